"""One value of each type that a saved model can hold. The fixtures have them, so only add."""

import copy
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
from sklearn.model_selection import PredefinedSplit, RepeatedStratifiedKFold, StratifiedKFold
from stored import fitted

VALUES = {
    "plain": [None, True, 1, 1.0, -0.0, 5e-324, 2**70, "", "$tuple", 'é\n"\\\ud800\x00😀'],
    "not finite": [np.nan, np.inf, -np.inf],
    "collections": [(1, [2]), {3}, frozenset("a"), range(2, 9, 3), {}, ()],
    "keys": [{1: "a", "1": "b", (2, 3): None}, {"$array": 1}, {"a": 1, "$b": 2}],
    "atoms": [b"\xff", date(2007, 4, 1), datetime(2007, 4, 1, 9), Decimal("1.10"), Fraction(1, 3)],
    "scalars": [np.float32(0.1), np.float64(np.nan), np.uint8(3), np.bool_(True), np.str_("a")],
    "arrays": [
        np.array([[0.1, np.nan], [np.inf, -np.inf]]),
        np.array([0.1], np.float32),
        np.array([2**64 - 1], np.uint64),
        np.array([True]),
        np.array(["a", "süd"], "U7"),
        np.array([1, "a", None, 1.0], object),
        np.empty((0, 3), np.int32),
    ],
    "masked": np.ma.MaskedArray([1.0, 2.0], [False, True]),
    "random state": np.random.RandomState(3),
    "splitters": [
        StratifiedKFold(3, shuffle=True, random_state=1),
        RepeatedStratifiedKFold(n_splits=2, n_repeats=3),
        PredefinedSplit([0, 1, -1]),
    ],
}


def model_with_values():
    model = copy.copy(fitted("Shrink"))
    model.values = VALUES
    return model
