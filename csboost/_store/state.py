"""An estimator as plain data, which pickles and saved files both hold (docs/model-format.md).

Each estimator declares its own state (see `pickling.Storable`). Any change to fitted attributes or
state raises VERSION and adds a step to `migrations`.
"""

from dataclasses import fields
from functools import cache
from inspect import Parameter, signature
from typing import Any

from csboost._store import is_public
from csboost._store.migrations import upgrade
from csboost._utils.typing import Fields
from csboost._version import __version__

VERSION = 3


@cache
def public_base(kind: type) -> type:
    """The estimator of ours that a class is, or derives from."""
    return next(filter(is_public, kind.__mro__), object)


@cache
def parameters_of(kind: type) -> Fields:
    """The constructor's arguments, with their defaults."""
    return {name: one.default for name, one in signature(kind).parameters.items()}


def check_version(version: int, release: Any, what: str) -> None:
    if version > VERSION:
        raise ValueError(
            f"{what} is from a newer csboost ({release!s:.40}, format version {version}). This is "
            f"csboost {__version__}, which reads up to version {VERSION}; upgrade it."
        )


def migrate(kind: type, version: int, attributes: Fields, state: Fields) -> None:
    """Bring what an earlier version stored up to date."""
    if version < VERSION:
        upgrade(public_base(kind).__name__, version, attributes, state)
    add_new_parameters(kind, attributes)


def add_new_parameters(kind: type, attributes: Fields) -> None:
    """Those that came after the estimator was stored take their defaults."""
    base = public_base(kind)
    for name, default in parameters_of(base).items():
        is_overridden = hasattr(kind, name) and not hasattr(base, name)
        if name not in attributes and default is not Parameter.empty and not is_overridden:
            attributes[name] = default


def field_names(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]


def fields_of(holder: Any) -> Fields:
    """A dataclass as a dict. Unlike `asdict`, this copies no array."""
    return {name: getattr(holder, name) for name in field_names(holder)}
