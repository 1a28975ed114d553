"""Pickles that carry a version, and name no private module but `csboost._store`."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, SupportsIndex

from csboost._store import blank
from csboost._store.constant import is_constant, pack_constant, unpack_constant
from csboost._store.migrations.pickled_vars import upgrade_vars
from csboost._store.routing import set_requests, take_requests
from csboost._store.state import VERSION, add_new_parameters, check_version, migrate, public_base
from csboost._utils.typing import Fields
from csboost._version import __version__

_KEY = "_csboost"
_MEMBERS = ("estimators_", "estimator_", "final_estimator_")


class Storable:
    """For estimators, before BaseEstimator among the bases.

    Public fitted attributes are stored as they are, and so is what is not ours, such as the
    attributes of a subclass. An estimator declares its private ones:

    - `_saved` maps a stored name to an attribute that is plain data, and adds to its bases' own.
    - `_pack` and `_unpack` convert the rest, once the attribute that `_packed` names is there.
    - `_check_stored(stored)`, a class method, checks what a file holds. Without one, the
      estimator can only be pickled.
    """

    _saved: ClassVar[dict[str, str]] = {}
    _packed: ClassVar[str | None] = None

    @classmethod
    def _pack(cls, attributes: Fields) -> Fields:
        """Take attributes out of a copy of `vars(estimator)`, and return them as plain data."""
        return {}

    @classmethod
    def _unpack(cls, attributes: Fields, state: Fields) -> Fields:
        """The attributes that `_pack` took."""
        return {}

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        kind: type = type(self)
        if public_base(kind) is not kind:
            return super().__reduce_ex__(protocol)
        return blank, (kind.__name__,), self.__getstate__()

    def __getstate__(self) -> Fields:
        attributes = dict(vars(self))
        state = pack(type(self), attributes)
        # As data, or scikit-learn's own version would matter to a model that is all ours.
        _map_members(attributes, lambda m: {_KEY: pack_constant(m)} if is_constant(m) else m)
        ours = {"version": VERSION, "csboost": __version__, "state": state}
        if requests := take_requests(attributes):
            ours["requests"] = requests
        return attributes | {_KEY: ours}

    def __setstate__(self, stored: Fields) -> None:
        attributes = dict(stored)
        # A subclass with a `__getstate__` of its own may have stored `vars(self)` as it was.
        if ours := attributes.pop(_KEY, None):
            check_version(ours["version"], ours["csboost"], f"This pickled {type(self).__name__}")
            state = dict(ours["state"])
            migrate(type(self), ours["version"], attributes, state)
            _map_members(attributes, _restored)
            attributes = unpack(type(self), attributes, state)
        vars(self).update(attributes)
        _upgrade_vars(self)
        set_requests(self, (ours or {}).get("requests") or take_requests(vars(self)))

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        own = cls.__setstate__
        if own is Storable.__setstate__:
            return

        @wraps(own)
        def set_and_upgrade(self: Any, stored: Any) -> None:
            own(self, stored)
            _upgrade_vars(self)

        cls.__setstate__ = set_and_upgrade  # type: ignore[method-assign]


def _upgrade_vars(estimator: Any) -> None:
    kind: type = type(estimator)
    attributes = vars(estimator)
    if public_base(kind) is not kind:
        if state := upgrade_vars(attributes):
            attributes.update(unpack(kind, attributes, state))
        add_new_parameters(kind, attributes)


def pack(kind: Any, attributes: Fields) -> Fields:
    """Take our private attributes out of a copy of `vars(estimator)`, and return their state."""
    plain = _plain_state(kind).items()
    state = {key: attributes.pop(name) for key, name in plain if name in attributes}
    return state | kind._pack(attributes) if kind._packed in attributes else state


def unpack(kind: Any, attributes: Fields, state: Fields) -> Fields:
    """The inverse of `pack`: all of `vars(estimator)`."""
    plain = _plain_state(kind)
    found = attributes | {name: state[key] for key, name in plain.items() if key in state}
    return found | kind._unpack(attributes, state) if state.keys() - plain.keys() else found


def _plain_state(kind: type) -> dict[str, str]:
    return {
        key: name for base in kind.__mro__ for key, name in vars(base).get("_saved", {}).items()
    }


def _map_members(attributes: Fields, change: Callable[[Any], Any]) -> None:
    for name in attributes.keys() & _MEMBERS:
        held = attributes[name]
        attributes[name] = list(map(change, held)) if type(held) is list else change(held)


def _restored(member: Any) -> Any:
    return unpack_constant(member[_KEY]) if type(member) is dict and _KEY in member else member
