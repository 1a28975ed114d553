"""The objects that users can import."""

import pkgutil
from importlib import import_module

import csboost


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
