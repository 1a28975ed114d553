"""The public signatures, and whether every call that suited a pinned one suits it still.

    python tests/support/signatures.py

pins what has been added, and refuses if anything pinned has been broken.
"""

import inspect
import json
import pkgutil
import sys
from functools import cached_property
from importlib import import_module
from pathlib import Path

import csboost

PINNED = Path(__file__).resolve().parents[1] / "store" / "signatures.json"
# Users get these from public functions, and never import them.
RESULTS = {
    "csboost.metrics._hull": ["CostCurve", "OperatingPoint", "RocHull"],
    "csboost.model_selection._results": ["Comparison", "CostSweep"],
    "csboost._hpwr.items": ["Interval"],
    "csboost._hpwr.rules": ["Pattern"],
}


def public_objects():
    """By dotted name, from each public module whose extra is installed."""
    names = {one.name for one in pkgutil.iter_modules(csboost.__path__)} | {"reference"}
    found = {}
    for name in ["csboost", *(f"csboost.{one}" for one in sorted(names) if one[0] != "_")]:
        try:
            module = import_module(name)
        except ImportError as error:
            if "pip install" not in str(error):
                raise
            found[name] = error
        else:
            found |= {f"{name}.{one}": getattr(module, one) for one in module.__all__}
    return found


def parameters(function):
    """As they are written, without annotations."""
    found = []
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.KEYWORD_ONLY and not any(text[0] == "*" for text in found):
            found.append("*")
        found.append(str(one.replace(annotation=one.empty)))
        if one.kind is one.POSITIONAL_ONLY:
            found[-1] = f"/{found[-1]}"
    return found[1:] if found[:1] == ["self"] else found


def members(kind):
    """Our own methods with their parameters, and fields and properties with None."""
    found = {}
    for base in reversed(kind.__mro__):
        if not base.__module__.startswith(("csboost", "reference")):
            continue
        for name in [*vars(base), *inspect.get_annotations(base)]:
            member = getattr(kind, name, None)
            # scikit-learn makes the set_*_request methods, from those that are pinned here.
            if name[0] != "_" and not name.endswith("_request"):
                is_method = inspect.isroutine(member) and not isinstance(member, cached_property)
                is_field = name in getattr(kind, "_fields", ())
                found[name] = parameters(member) if is_method and not is_field else None
    return found


def current():
    """Also returns the modules that cannot be imported here."""
    found, absent = {}, []
    for name, one in public_objects().items():
        if isinstance(one, ImportError):
            absent.append(name)
            continue
        written = parameters(one) if callable(one) else None
        # A constructor with a private parameter is for our own use.
        found[name] = None if any(text[0] == "_" for text in written or ()) else written
        if isinstance(one, type):
            found |= {f"{name}.{key}": value for key, value in members(one).items()}
    for module, names in RESULTS.items():
        for name in names:
            kind = getattr(import_module(module), name)
            found |= {f"{name}.{key}": value for key, value in members(kind).items()}
    return found, absent


def accepts(now, pinned):
    """Parameters may be added, with defaults, where they move no other; or gain a default."""
    if now is None or pinned is None:
        return now is pinned
    before, after = _by_name(pinned), _by_name(now)
    for name, (place, default) in before.items():
        if name not in after or place not in (None, after[name][0]):
            return False
        if default not in (None, after[name][1]):
            return False
    return all(
        name in before or name[0] == "*" or default is not None
        for name, (_, default) in after.items()
    )


def _by_name(written):
    """Each parameter's position and default; None where it has none."""
    found, has_places = {}, True
    for place, text in enumerate(written):
        name, _, default = text.partition("=")
        if name != "*":
            key = "*" * name.count("*") or name  # *args and **kwargs may be renamed
            found[key] = (place if has_places and key != "**" else None, default or None)
        has_places &= name[0] != "*"
    return found


def broken(pinned, found, absent):
    return [
        f"{name}: was {old}, is {found.get(name, 'gone')}"
        for name, old in pinned.items()
        if not name.startswith(tuple(f"{module}." for module in absent))
        and (name not in found or not accepts(found[name], old))
    ]


if __name__ == "__main__":
    pinned = json.loads(PINNED.read_text()) if PINNED.exists() else {}
    found, absent = current()
    if faults := broken(pinned, found, absent):
        sys.exit("\n".join(faults))
    lines = [f"{json.dumps(k)}: {json.dumps(v)}" for k, v in sorted((pinned | found).items())]
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
