"""Estimators as JSON, and back: each is checked before it is built."""

from enum import Enum
from typing import Any

from csboost._store import PUBLIC_MODULES, class_named, is_public
from csboost._store.checks import Checker
from csboost._store.constant import is_constant, pack_constant, unpack_constant
from csboost._store.field_checks import require
from csboost._store.pickling import pack, unpack
from csboost._store.routing import set_requests, take_requests
from csboost._store.state import migrate, parameters_of
from csboost._store.values import Decoder, Encoder, UnsupportedError
from csboost._utils.typing import Fields

_SECTIONS = ("parameters", "attributes", "state")
# What the learners of one ensemble do not share.
_OWN = ("tree", "rules", "feature_importances_")
_LEARNERS = ("C45Classifier", "HPWRClassifier")


class ModelEncoder(Encoder):
    def encode(self, value: Any) -> Any:
        if type(value) is list and value and type(value[0]).__name__ in _LEARNERS:
            return self._members(value) or super().encode(value)
        return super().encode(value)

    def other(self, value: Any) -> Any:
        if is_constant(value):
            return {"$constant": self.fields(pack_constant(value))}
        return {"$estimator": self.estimator(value)}

    def estimator(self, model: Any) -> Fields:
        sections = _sections(model)
        return {"class": type(model).__name__} | {k: self.fields(v) for k, v in sections.items()}

    def _members(self, models: list[Any]) -> Fields | None:
        """Learners with what they share written once; None unless that is all but `_OWN`."""
        if len(set(map(type, models))) > 1:
            return None
        each = list(map(_sections, models))
        own = [{name: _take(fields) for name, fields in one.items()} for one in each]
        first = each[0]
        if any(one.keys() != first.keys() for one in each):
            return None
        if not all(_alike(self, first[name], one[name]) for one in each for name in first):
            return None
        shared = {name: self.fields(fields) for name, fields in first.items()}
        return {
            "$members": {
                "shared": {"class": type(models[0]).__name__} | shared,
                "each": [{k: self.fields(v) for k, v in one.items() if v} for one in own],
            }
        }


class ModelDecoder(Decoder):
    def __init__(self, size: int, version: int) -> None:
        super().__init__(size)
        self._version = version
        self._checker = Checker()

    def other(self, tag: str, content: Any) -> Any:
        if tag == "$estimator":
            return self.estimator(content)
        if tag == "$constant":
            return unpack_constant(self.decode(content))
        if tag != "$members":
            return super().other(tag, content)
        name = content["shared"]["class"]
        require(name in _LEARNERS, "only trees and HPWR learners can share their columns")
        shared = self._sections(content["shared"])
        require(sum(map(len, shared.values())) < 100, "learners share too many fields")
        models = []
        for own in map(self._sections, content["each"]):
            keys = {key for fields in own.values() for key in fields}
            require(keys <= {*_OWN} and not keys.isdisjoint(_OWN[:2]), "a learner has wrong fields")
            models.append(self._build(name, **{k: v | own[k] for k, v in shared.items()}))
        return models

    def estimator(self, data: Fields) -> Any:
        return self._build(data["class"], **self._sections(data))

    def _sections(self, data: Fields) -> dict[str, Fields]:
        sections = (*_SECTIONS, "requests")
        require(data.keys() <= {"class", *sections}, "an estimator has an unknown section")
        return {
            name: {key: self.decode(value) for key, value in data.get(name, {}).items()}
            for name in sections
        }

    def _build(
        self, name: str, parameters: Fields, attributes: Fields, state: Fields, requests: Fields
    ) -> Any:
        require(
            name in PUBLIC_MODULES and hasattr(class_named(name), "_check_stored"),
            f"the class {name!r:.60} is unknown",
        )
        kind, given = class_named(name), set(parameters)
        require(given.isdisjoint(attributes), "a name is both a parameter and an attribute")
        attributes = parameters | attributes
        migrate(kind, self._version, attributes, state)
        expected = parameters_of(kind).keys()
        wrong = (given & attributes.keys()) - expected | expected - attributes.keys()
        require(not wrong, f"{name} has unknown or missing parameters, {sorted(wrong)!s:.100}")
        self._checker.check(kind, attributes, state)
        model: Any = object.__new__(kind)
        vars(model).update(unpack(kind, attributes, state))
        set_requests(model, requests)
        return model


def _sections(model: Any) -> dict[str, Fields]:
    kind: type = type(model)
    if not is_public(kind) or not hasattr(kind, "_check_stored"):
        raise UnsupportedError(model)
    attributes = dict(vars(model))
    state = pack(kind, attributes)
    parameters = {name: attributes.pop(name) for name in parameters_of(kind)}
    if isinstance(parameters.get("pos_label"), Enum):  # it equals the label, which is plain
        parameters["pos_label"] = parameters["pos_label"].value
    sections = dict(zip(_SECTIONS, (parameters, attributes, state), strict=True))
    sections["requests"] = take_requests(attributes)
    return {name: fields for name, fields in sections.items() if fields}


def _take(fields: Fields) -> Fields:
    return {key: fields.pop(key) for key in _OWN if key in fields}


def _alike(encoder: Encoder, first: Fields, second: Fields) -> bool:
    # By repr, to which 1, 1.0 and True differ.
    return first.keys() == second.keys() and all(
        value is second[key] or repr(encoder.encode(value)) == repr(encoder.encode(second[key]))
        for key, value in first.items()
    )
