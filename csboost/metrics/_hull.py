"""The ROC convex hull (Provost and Fawcett) and its dual, the cost curve (Drummond and Holte)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import auc, roc_auc_score, roc_curve

from csboost._costs.forms import OutcomeCosts, cost_matrix
from csboost._costs.positive import cost_settings, doubt, doubt_error
from csboost._data.alignment import check_aligned
from csboost._data.targets import check_row_numbers
from csboost._utils.warnings import warn
from csboost.metrics._outcomes import positive_of_truth, read_truth

_COLLINEAR = 1e-14  # rates lie in [0, 1], so rounding moves them by about 1e-16
_PLAINLY_REVERSED = 0.1  # an AUC that is suspect on however few rows

RocPoints = tuple[NDArray[np.float64], NDArray[np.float64]]  # FPR and TPR


class OperatingPoint(NamedTuple):
    """Call a row positive where `model`'s score >= `threshold`, at this mean cost a row."""

    model: Any
    threshold: float
    fpr: float
    tpr: float
    expected_cost: float


class CostCurve(NamedTuple):
    """The corners of a cost curve, which is straight between them."""

    probability_cost: NDArray[np.float64]
    normalized_cost: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class RocHull:
    """The vertices of a ROC convex hull, from (0, 0) to (1, 1).

    Attributes
    ----------
    fpr, tpr : ndarray
        The rates at each vertex.
    models : list
        The name of the model at each vertex; None for a single unnamed score.
    thresholds : ndarray
        A row is positive where that model's score >= its threshold. The two ends are the
        constant decisions, with thresholds inf and -inf.
    pos_label : label
        The positive class.
    """

    fpr: NDArray[np.float64]
    tpr: NDArray[np.float64]
    models: list[Any]
    thresholds: NDArray[np.float64]
    pos_label: Any
    _classes: NDArray[Any] = field(repr=False)
    _class_weights: NDArray[Any] = field(repr=False)
    # By class: what a mistake costs beyond the right decision, and what that costs.
    _mean_row_costs: NDArray[np.float64] = field(repr=False)
    _mean_right_costs: tuple[float, ...] = field(default=(0.0, 0.0), repr=False)
    _is_positive_named: bool = field(default=True, repr=False)

    @property
    def auc(self) -> float:
        """The area under the hull."""
        return float(auc(self.fpr, self.tpr))

    def best(self, cost: Any = None, *, prevalence: float | None = None) -> OperatingPoint:
        """Return the vertex of least expected cost; on a tie, the one with fewer alarms.

        Parameters
        ----------
        cost : number, dict, "balanced" or 2 x 2 matrix, default=None
            As in `misclassification_cost`. With per-row costs in the hull, it multiplies what each
            mistake costs beyond the right decision.
        prevalence : float, default=None
            The share of positive rows where the model will be used. None is that in `y_true`.
        """
        (hit, miss), (alarm, calm) = self._stakes(cost, prevalence)
        expected = hit * self.tpr + miss * (1 - self.tpr) + alarm * self.fpr + calm * (1 - self.fpr)
        at = int(np.argmax(expected <= expected.min() + 1e-12 * abs(expected.min())))
        values = (float(column[at]) for column in (self.thresholds, self.fpr, self.tpr, expected))
        return OperatingPoint(self.models[at], *values)

    def probability_cost(self, cost: Any) -> float:
        """Where these costs lie on the x axis of a cost curve."""
        (hit, miss), (alarm, calm) = self._stakes(cost, None)
        missed, alarmed = max(miss - hit, 0), max(alarm - calm, 0)
        return float(missed / (missed + alarmed))

    def _stakes(self, cost: Any, prevalence: float | None) -> NDArray[np.float64]:
        """The cost matrix, positive class first, with each row times its class's share."""
        positive = self._classes.tolist().index(self.pos_label)
        negative = 1 - positive
        shares = self._class_weights / self._class_weights.sum()
        if prevalence is not None:
            if not (isinstance(prevalence, Real) and 0 < prevalence < 1):
                raise ValueError(f"prevalence must lie between 0 and 1; got {prevalence!r}.")
            shares[[positive, negative]] = prevalence, 1 - prevalence
        matrix = cost_matrix(cost, self._classes, shares, positive)
        settings = cost_settings(cost, prevalence=prevalence)
        if settings and not self._is_positive_named:
            why = doubt(self._classes, self._class_weights, prevalence=prevalence)
            if why is not None:
                raise doubt_error(settings[0], why, self._classes, self._class_weights)
        if (matrix.diagonal() >= matrix[[0, 1], [1, 0]]).all():
            raise ValueError(f"No mistake costs more than the right decision at cost={cost!r}.")
        by_class = matrix.T * self._mean_row_costs + self._mean_right_costs
        stakes = (by_class * shares).T
        return stakes[np.ix_([positive, negative], [positive, negative])]


def roc_convex_hull(
    y_true: ArrayLike,
    y_score: ArrayLike | Mapping[Any, ArrayLike],
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    fn_cost: ArrayLike | None = None,
    fp_cost: ArrayLike | None = None,
    tp_cost: ArrayLike | None = None,
    tn_cost: ArrayLike | None = None,
) -> RocHull:
    """Return the upper convex hull of the ROC points of one or several models.

    Only a vertex of the hull can be the cheapest model and threshold, whatever the costs.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        True labels, of two classes.
    y_score : array-like, or dict from a model's name to an array-like
        One score a row, higher for the positive class (`y_pred == pos_label` will do), or the
        whole output of `predict_proba`, of which the positive class's column is taken.
    pos_label : label, default=None
        The positive class. None is the class of least weight in `y_true`.
    sample_weight : array-like of shape (n_rows,), default=None
        How many rows each row counts for.
    fn_cost, fp_cost, tp_cost, tn_cost : number or array-like of shape (n_rows,), default=None
        Per-row costs, as in `misclassification_cost`. Each row is then weighted by how much more
        its mistake costs than its right decision. That is negative for a positive row that is
        cheaper to miss, so the true positive rate can exceed 1.

    Returns
    -------
    RocHull
        With `fpr`, `tpr`, `models`, `thresholds`, `pos_label`, `auc` and `best(cost)`.
    """
    by_row = {"fn_cost": fn_cost, "fp_cost": fp_cost, "tp_cost": tp_cost, "tn_cost": tn_cost}
    return hull_and_curves(y_true, y_score, pos_label, sample_weight, **by_row)[0]


def hull_and_curves(
    y_true: ArrayLike,
    y_score: ArrayLike | Mapping[Any, ArrayLike],
    pos_label: Any,
    sample_weight: ArrayLike | None,
    **by_row: ArrayLike | None,
) -> tuple[RocHull, dict[Any, RocPoints]]:
    """Return the hull, and each model's own ROC curve."""
    classes, codes, weights = read_truth(y_true, sample_weight)
    class_weights = np.bincount(codes, weights)
    if np.count_nonzero(class_weights) != 2:
        raise ValueError(
            f"y_true must hold two classes; it holds {classes[class_weights > 0].tolist()}. For "
            "one class against the rest, pass y_true == label with pos_label=True."
        )
    positive = positive_of_truth(classes, codes, weights, pos_label, cost_settings(**by_row))
    label = classes.tolist()[positive]
    is_positive = codes == positive
    costs = OutcomeCosts.read(len(codes), **by_row)
    right = weights * costs.right(is_positive)
    stakes = weights * (costs.wrong(is_positive) - costs.right(is_positive))
    _check_stakes(stakes, is_positive)

    scores = y_score if isinstance(y_score, Mapping) else {None: y_score}
    if not scores:
        raise ValueError("y_score is an empty dict.")
    check_aligned(y_true=y_true, sample_weight=sample_weight, **by_row)
    points, curves = [], {}
    for model, (key, given) in enumerate(scores.items()):
        name = "y_score" if key is None else f"y_score[{key!r}]"
        score = _read_score(given, name, len(codes), len(classes), positive)
        check_aligned(y_true=y_true, **{name: given})
        fpr, tpr, thresholds = roc_curve(is_positive, score, sample_weight=stakes)
        curves[key] = fpr, tpr
        thresholds[-1] = -np.inf
        points.append(np.column_stack([fpr, tpr, thresholds, np.full(len(fpr), model)]))
        # With no pos_label and one column, the likeliest mistake needs less evidence.
        is_suspect = pos_label is None and positive == 0 and np.ndim(given) == 1
        if auc(fpr, tpr) < 0.5 and is_suspect:
            raise ValueError(
                f"{name} is lower for the rarer class, {label!r}, and may be the score of "
                f"{classes.tolist()[-1]!r}, as decision_function and predict_proba(X)[:, 1] are. "
                "Pass pos_label to say which class it scores, or the whole of predict_proba(X)."
            )
        if auc(fpr, tpr) < 0.5 and _looks_reversed(is_positive, score, weights):
            warn(
                f"{name} is lower for the positive class {label!r}, and looks reversed. "
                f"decision_function and predict_proba(X)[:, 1] score {classes.tolist()[-1]!r}. "
                "Negate it, pass the whole of predict_proba(X), or check pos_label."
            )

    fpr, tpr, thresholds, models = _upper_hull(np.concatenate(points)).T
    names = list(scores)
    present = class_weights > 0
    hull = RocHull(
        fpr,
        tpr,
        [names[int(model)] for model in models],
        thresholds,
        label,
        classes[present],
        class_weights[present],
        np.bincount(codes, stakes)[present] / class_weights[present],
        tuple((np.bincount(codes, right)[present] / class_weights[present]).tolist()),
        pos_label is not None,
    )
    return hull, curves


def cost_curve(
    y_true: ArrayLike,
    y_score: ArrayLike | Mapping[Any, ArrayLike],
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    fn_cost: ArrayLike | None = None,
    fp_cost: ArrayLike | None = None,
    tp_cost: ArrayLike | None = None,
    tn_cost: ArrayLike | None = None,
) -> CostCurve:
    """Return the least normalised expected cost at every ratio of costs and of classes.

    Each ROC point is the line `FPR (1 - x) + (1 - TPR) x` over the probability cost
    `x = p+ C_P / (p+ C_P + p- C_N)`, and the curve is their lower envelope. The parameters are
    those of `roc_convex_hull`.

    Returns
    -------
    probability_cost, normalized_cost : ndarray
        The curve's corners, from x = 0 to x = 1; `numpy.interp` gives any other point.
    """
    by_row = {"fn_cost": fn_cost, "fp_cost": fp_cost, "tp_cost": tp_cost, "tn_cost": tn_cost}
    hull, _ = hull_and_curves(y_true, y_score, pos_label, sample_weight, **by_row)
    return corners(hull.fpr, hull.tpr)


def corners(fpr: NDArray[np.float64], tpr: NDArray[np.float64]) -> CostCurve:
    """Return the cost curve of some ROC points, which include (0, 0) and (1, 1)."""
    fpr, tpr = _upper_hull(np.column_stack([fpr, tpr])).T
    run, rise = np.diff(fpr), np.diff(tpr)
    x = run / (run + np.maximum(rise, 0))  # where the lines of neighbouring vertices cross
    y = fpr[1:] * (1 - x) + (1 - tpr[1:]) * x
    inside = (x > 0) & (x < 1)
    return CostCurve(np.r_[0.0, x[inside], 1.0], np.r_[0.0, y[inside], 1 - tpr.max()])


def _check_stakes(stakes: NDArray[np.float64], is_positive: NDArray[np.bool_]) -> None:
    if (perverse := ~is_positive & (stakes < 0)).any():
        raise ValueError(
            f"fp_cost is below tn_cost in row {perverse.argmax()}: a ROC curve cannot show a false "
            "alarm that gains."
        )
    if not (stakes[is_positive].sum() > 0 and stakes[~is_positive].any()):
        raise ValueError(
            "Mistakes on one class cost no more than right decisions: fn_cost - tp_cost, fp_cost - "
            "tn_cost or sample_weight is zero for every row of one class, or less in all."
        )


def _looks_reversed(
    is_positive: NDArray[np.bool_], score: NDArray[np.float64], weights: NDArray[np.float64]
) -> bool:
    """Whether the AUC is further below a half than chance would put it (Mann and Whitney 1947)."""
    sides = (weights[side] / weights[side].max() for side in (is_positive, ~is_positive))
    m, n = (side.sum() ** 2 / np.square(side).sum() for side in sides)  # Kish's effective sizes
    error = np.sqrt((m + n + 1) / (12 * m * n))
    area = roc_auc_score(is_positive, score, sample_weight=weights)
    return bool(area < max(0.5 - 3 * error, _PLAINLY_REVERSED))


def _read_score(
    score: Any, name: str, n_rows: int, n_classes: int, positive: int
) -> NDArray[np.float64]:
    if np.shape(score) == (n_rows, n_classes):
        columns = [check_row_numbers(column, n_rows, name) for column in np.asarray(score).T]
        if not np.allclose(np.sum(columns, axis=0), 1, atol=0.02):  # a file may have rounded them
            raise ValueError(
                f"{name} has a column for each class, but its rows do not sum to 1 as those of "
                "predict_proba do. Pass the scores of several models as a dict, by name."
            )
        score = columns[positive]
    values = check_row_numbers(score, n_rows, name)
    if np.isinf(values).any():
        raise ValueError(f"{name} contains infinity, first in row {np.isinf(values).argmax()}.")
    return values


def _upper_hull(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the rows on the upper hull of columns 0 and 1; of equal rows, the first."""
    points = points[(points[:, 0] > 0) | (points[:, 1] >= 0)]  # it starts at the origin
    points = points[np.lexsort((points[:, 1], points[:, 0]))]
    points = points[np.r_[True, np.diff(points[:, :2], axis=0).any(axis=1)]]
    # Andrew's monotone chain; Qhull refuses the flat hull of a constant score.
    chain: list[list[float]] = []
    for point in points.tolist():
        while len(chain) > 1:
            (x0, y0, *_), (x1, y1, *_) = chain[-2:]
            run, rise = point[0] - x0, point[1] - y0
            if (y1 - y0) * run - (x1 - x0) * rise > _COLLINEAR * (run + abs(rise)):
                break
            chain.pop()
        chain.append(point)
    return np.array(chain)
