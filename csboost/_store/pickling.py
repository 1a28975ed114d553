"""Pickles that carry a version, and name no private module but `csboost._store`."""

from collections.abc import Callable
from typing import Any, SupportsIndex

from csboost._store import blank
from csboost._store.constant import is_constant, pack_constant, unpack_constant
from csboost._store.state import VERSION, Fields, check_version, migrate, pack, public_base, unpack
from csboost._version import __version__

_KEY = "_csboost"
_MEMBERS = ("estimators_", "estimator_", "final_estimator_")


class VersionedPickle:
    """For estimators, before BaseEstimator among the bases.

    What is not ours, such as the attributes of a subclass, stays in the state under its own name.
    """

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        kind: type = type(self)
        if public_base(kind) is not kind:
            return super().__reduce_ex__(protocol)
        return blank, (kind.__name__,), self.__getstate__()

    def __getstate__(self) -> Fields:
        attributes = dict(vars(self))
        state = pack(attributes)
        # As data, or scikit-learn's own version would matter to a model that is all ours.
        _map_members(attributes, lambda m: {_KEY: pack_constant(m)} if is_constant(m) else m)
        return attributes | {_KEY: {"version": VERSION, "csboost": __version__, "state": state}}

    def __setstate__(self, stored: Fields) -> None:
        attributes = dict(stored)
        # A subclass with a `__getstate__` of its own may have stored `vars(self)` as it was.
        if ours := attributes.pop(_KEY, None):
            check_version(ours["version"], ours["csboost"], f"This pickled {type(self).__name__}")
            state = dict(ours["state"])
            migrate(type(self), ours["version"], attributes, state)
            _map_members(attributes, _restored)
            attributes = unpack(attributes, state)
        vars(self).update(attributes)


def _map_members(attributes: Fields, change: Callable[[Any], Any]) -> None:
    for name in attributes.keys() & _MEMBERS:
        held = attributes[name]
        attributes[name] = list(map(change, held)) if type(held) is list else change(held)


def _restored(member: Any) -> Any:
    return unpack_constant(member[_KEY]) if type(member) is dict and _KEY in member else member
