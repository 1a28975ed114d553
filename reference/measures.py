"""The evaluation measures of section 2.3 of Sun et al. (2007). A ratio 0 / 0 is taken as 0."""

from itertools import pairwise
from math import fsum, inf, sqrt
from typing import Any, NamedTuple

from .symbols import Labels, Vector


class Confusion(NamedTuple):
    """Table 1, as counts or as sums of weights."""

    TP: float
    FP: float
    TN: float
    FN: float

    @property
    def tp_rate(self) -> float:
        return _ratio(self.TP, self.TP + self.FN)

    @property
    def tn_rate(self) -> float:
        return _ratio(self.TN, self.TN + self.FP)

    @property
    def fp_rate(self) -> float:
        return _ratio(self.FP, self.TN + self.FP)

    @property
    def fn_rate(self) -> float:
        return _ratio(self.FN, self.TP + self.FN)

    @property
    def pp_value(self) -> float:
        return _ratio(self.TP, self.TP + self.FP)

    @property
    def np_value(self) -> float:
        return _ratio(self.TN, self.TN + self.FN)

    @property
    def recall(self) -> float:
        return self.tp_rate  # Eq. 2.2

    @property
    def precision(self) -> float:
        return self.pp_value  # Eq. 2.3

    @property
    def f_measure(self) -> float:
        R, P = self.recall, self.precision
        return _ratio(2 * R * P, R + P)  # Eq. 2.4

    @property
    def g_mean(self) -> float:
        return sqrt(self.tp_rate * self.tn_rate)  # Eq. 2.6


def confusion(y: Labels, h: Labels, D: Vector | None = None, *, pos_label: Any = +1) -> Confusion:
    """Count the rows in each cell of Table 1 or, given `D`, add up their weights (section 5)."""
    rows = list(zip([1.0] * len(y) if D is None else D, y, h, strict=True))
    return Confusion(
        TP=fsum(D_i for D_i, y_i, h_i in rows if y_i == pos_label and h_i == pos_label),
        FP=fsum(D_i for D_i, y_i, h_i in rows if y_i != pos_label and h_i == pos_label),
        TN=fsum(D_i for D_i, y_i, h_i in rows if y_i != pos_label and h_i != pos_label),
        FN=fsum(D_i for D_i, y_i, h_i in rows if y_i == pos_label and h_i != pos_label),
    )


def roc_points(y: Labels, scores: Vector, *, pos_label: Any = +1) -> list[tuple[float, float]]:
    """Return (FP rate, TP rate) at each threshold, from (0, 0) to (1, 1) (section 2.3.3)."""
    positive = [y_i == pos_label for y_i in y]
    tables = [
        confusion(positive, [score > threshold for score in scores], pos_label=True)
        for threshold in [*sorted(set(scores), reverse=True), -inf]
    ]
    return [(table.fp_rate, table.tp_rate) for table in tables]


def auc(y: Labels, scores: Vector, *, pos_label: Any = +1) -> float:
    """The area under the ROC curve (section 2.3.3)."""
    points = roc_points(y, scores, pos_label=pos_label)
    return fsum((x1 - x0) * (y0 + y1) / 2 for (x0, y0), (x1, y1) in pairwise(points))


def _ratio(a: float, b: float) -> float:
    return a / b if b else 0.0
