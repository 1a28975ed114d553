"""ROC curves with their convex hull, and the same facts as cost curves."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from csboost._costs.forms import OUTCOME_COSTS
from csboost._costs.positive import choose_positive, cost_settings
from csboost._pages import literal
from csboost.metrics._hull import RocHull, RocPoints, corners, hull_and_curves
from csboost.metrics._outcomes import read_truth
from csboost.plot._canvas import Display, line_style

_BEST_OF_ALL = {"color": "black", "linestyle": "--", "linewidth": 1.2}
_CHANCE = {"color": "grey", "linestyle": ":", "linewidth": 1}
_CHOICE = {"color": "black", "marker": "*", "markersize": 13, "linestyle": "", "clip_on": False}


class _ScoresDisplay(Display):
    def __init__(self, hull: RocHull, curves: Mapping[Any, RocPoints]) -> None:
        self.hull = hull
        self.curves = curves

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_score: ArrayLike | Mapping[Any, ArrayLike],
        *,
        pos_label: Any = None,
        sample_weight: ArrayLike | None = None,
        fn_cost: ArrayLike | None = None,
        fp_cost: ArrayLike | None = None,
        tp_cost: ArrayLike | None = None,
        tn_cost: ArrayLike | None = None,
        cost: Any = None,
        name: str | None = None,
        ax: Any = None,
        **line_options: Any,
    ) -> Self:
        """Draw one model's scores, or a dict of them by name.

        `cost` marks the cheapest model and threshold, and `name` names a single score. The
        other arguments are those of `csboost.metrics.roc_convex_hull`, and of `plot`.
        """
        if name is not None and not isinstance(y_score, Mapping):
            y_score = {name: y_score}
        by_row = {"fn_cost": fn_cost, "fp_cost": fp_cost, "tp_cost": tp_cost, "tn_cost": tn_cost}
        found = hull_and_curves(y_true, y_score, pos_label, sample_weight, **by_row)
        return cls(*found).plot(ax, cost=cost, **line_options)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        *,
        pos_label: Any = None,
        name: str | None = None,
        **options: Any,
    ) -> Self:
        """Draw a fitted classifier, or a dict of them by name, on rows that it has not seen.

        `pos_label=None` is the first classifier's positive class, if it has one. The options are
        those of `from_predictions`.
        """
        models = estimator
        if not isinstance(estimator, Mapping):
            models = {type(estimator).__name__ if name is None else name: estimator}
        classes, codes, weights = read_truth(y, options.get("sample_weight"), "y")
        costs = {name: options.get(name) for name in ("cost", *OUTCOME_COSTS)}
        positive = choose_positive(
            classes,
            np.bincount(codes, weights),
            pos_label,
            used_by=cost_settings(**costs),
            class_rows=np.bincount(codes, weights > 0),
            estimator=next(iter(models.values()), None),
        )
        pos_label = classes.tolist()[positive]
        scores = {key: _score(model, X, pos_label) for key, model in models.items()}
        return cls.from_predictions(y, scores, pos_label=pos_label, **options)

    def plot(self, ax: Any = None, *, cost: Any = None, **line_options: Any) -> Self:
        """Draw on `ax`, or on a new figure.

        `cost` marks `hull.best(cost)`. The options go to `Axes.plot` for each model's line.
        """
        best = None if cost is None else self.hull.best(cost)
        ax = self._axes(ax)
        self.lines_ = {}
        for key, curve in self.curves.items():
            label = "model" if key is None else literal(key)
            style = line_style({"label": label}, line_options)
            (self.lines_[key],) = ax.plot(*self._line(curve), **style)
        self._frame(ax)
        self.best_marker_ = None
        if best is not None:
            who = "score" if best.model is None else literal(best.model)
            rule = f"{who} ≥ {best.threshold:.3g}"
            if np.isinf(best.threshold):
                rule = "always positive" if best.threshold < 0 else "never positive"
            at = self._point(best.fpr, best.tpr, cost)
            (self.best_marker_,) = ax.plot(*at, label=f"cheapest: {rule}", **_CHOICE)
        ax.legend(loc=self._legend_at)
        return self

    _legend_at: str

    def _line(self, curve: RocPoints) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        raise NotImplementedError

    def _frame(self, ax: Any) -> None:
        """Draw the best of all the models, the constant decisions and the axes."""
        raise NotImplementedError

    def _point(self, fpr: float, tpr: float, cost: Any) -> tuple[float, float]:
        raise NotImplementedError


class RocHullDisplay(_ScoresDisplay):
    """The ROC curve of each model, and the convex hull of them all.

    Make one with `from_estimator` or `from_predictions`.

    Attributes
    ----------
    hull : result of `csboost.metrics.roc_convex_hull`
    curves : dict from a model's name to its (fpr, tpr)
    lines_ : dict from a model's name to Line2D
    hull_line_ : Line2D
    best_marker_ : Line2D or None
    ax_, figure_
    """

    _legend_at = "lower right"

    def _line(self, curve: RocPoints) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return curve

    def _frame(self, ax: Any) -> None:
        hull = self.hull
        label = f"convex hull (area {hull.auc:.3f})"
        (self.hull_line_,) = ax.plot(hull.fpr, hull.tpr, marker=".", label=label, **_BEST_OF_ALL)
        ax.plot([0, 1], [0, 1], **_CHANCE)
        ax.set(
            xlabel="False positive rate",
            ylabel=f"True positive rate (positive: {literal(hull.pos_label)})",
            xlim=(-0.01, 1.01),
            ylim=(-0.01, hull.tpr.max() + 0.01),
            aspect="equal",
        )

    def _point(self, fpr: float, tpr: float, cost: Any) -> tuple[float, float]:
        return fpr, tpr


class CostCurveDisplay(_ScoresDisplay):
    """Each model's least expected cost, at every ratio of costs and of classes.

    Make one with `from_estimator` or `from_predictions`. See `csboost.metrics.cost_curve`.

    Attributes
    ----------
    hull : result of `csboost.metrics.roc_convex_hull`
    curves : dict from a model's name to its (fpr, tpr)
    lines_ : dict from a model's name to Line2D
    envelope_line_ : Line2D or None
        The best of several models.
    best_marker_ : Line2D or None
    ax_, figure_
    """

    _legend_at = "upper left"

    def _line(self, curve: RocPoints) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return corners(*curve)

    def _frame(self, ax: Any) -> None:
        self.envelope_line_ = None
        if len(self.curves) > 1:
            envelope = corners(self.hull.fpr, self.hull.tpr)
            (self.envelope_line_,) = ax.plot(*envelope, label="best of all", **_BEST_OF_ALL)
        label = "best constant decision"
        if label not in ax.get_legend_handles_labels()[1]:
            ax.plot([0, 0.5, 1], [0, 0.5, 0], label=label, **_CHANCE)
        ax.set(
            xlabel=f"Probability cost (positive: {literal(self.hull.pos_label)})",
            ylabel="Normalised expected cost",
            xlim=(0, 1),
            ylim=(1 - self.hull.tpr.max(), 0.55),
        )

    def _point(self, fpr: float, tpr: float, cost: Any) -> tuple[float, float]:
        x = self.hull.probability_cost(cost)
        return x, fpr * (1 - x) + (1 - tpr) * x


def _score(model: Any, X: Any, pos_label: Any) -> NDArray[np.float64]:
    check_is_fitted(model)
    known = model.classes_.tolist()
    if len(known) != 2 or pos_label not in known:
        raise ValueError(
            f"The classifier must have two classes, {pos_label!r} among them; it has {known}."
        )
    column = known.index(pos_label)
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)[:, column]
    return model.decision_function(X) * (1 if column else -1)
