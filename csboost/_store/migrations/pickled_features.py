"""Stands in for `csboost._tree.features`, which a subclass that pickled its `vars` may name."""

from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from csboost._store.migrations.costboost import listed_features
from csboost._utils.typing import Fields


class _Number(NamedTuple):
    column: int
    part: int


class _Factor(NamedTuple):
    column: int
    n_levels: int
    edges: Any


class _Encoding(NamedTuple):
    factors: Any
    keys: Any
    values: Any
    centred: Any


class _FeatureMap:
    """Becomes today's `FeatureMap` as it is unpickled."""

    def __setstate__(self, state: Fields) -> None:
        numbers = np.array(state["numbers"], np.int32).reshape(-1, 2)
        encodings = [encoding._asdict() for encoding in state["encodings"]]
        listed = listed_features({"numbers": numbers, "encodings": encodings}) or []
        kinds = import_module("csboost._costboost.features.kinds").KINDS
        vars(self)["encoders"] = tuple(kinds[one["kind"]].unpack(one) for one in listed)
        self.__class__ = import_module("csboost._costboost.features.base").FeatureMap


# The names that those pickles use.
Number, Factor, Encoding, FeatureMap = _Number, _Factor, _Encoding, _FeatureMap
