"""Each column's part in each row's score."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from csboost._base import tree_model_of
from csboost._c45.classifier import C45Classifier
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.adjusting import log_weights_of
from csboost._data.categories import distinct_values
from csboost._data.table import read_table
from csboost._data.targets import positive_index
from csboost._decision import bayes_threshold
from csboost._model import Link, TreeModel
from csboost._utils.params import count_threads
from csboost._utils.text import one_line
from csboost._utils.typing import Floats
from csboost._utils.wrappers import unwrap
from csboost.inspection._contributions import contributions_of
from csboost.inspection._names import column_names, number_text

PROBABILITY, VOTE, LOG_ODDS = Link.IDENTITY.value, Link.VOTE.value, Link.LOGIT.value


@dataclass(frozen=True, eq=False)
class Explanation:
    """`baseline + contributions.sum(axis=1)` is `scores`, up to rounding.

    Attributes
    ----------
    contributions : ndarray of shape (n_rows, n_features) or (n_rows, n_features, n_classes)
        The first shape where the explanation is of one class, `label`.
    baseline : float or ndarray of shape (n_classes,)
        The score before any column is looked at.
    scores : ndarray of shape (n_rows,) or (n_rows, n_classes)
    label : label or None
        The class that a higher score speaks for; None where there is a score for each.
    threshold : float or None
        Of two classes, the score above which the model predicts `label`.
    scale : str
        What the scores are: "probability", "vote" or "log-odds".
    feature_names : list of str
    classes : ndarray of shape (n_classes,)
    """

    contributions: Floats
    baseline: Any
    scores: Floats
    label: Any
    threshold: float | None
    scale: str
    feature_names: list[str]
    classes: NDArray[Any]
    _X: Any = field(repr=False)
    _pos_label: Any = field(repr=False)

    def toward(self, label: Any) -> "Explanation":
        """Return the explanation of one class's score."""
        known = self.classes.tolist()
        if not np.isscalar(label) or label not in known:
            raise ValueError(f"label={label!r} is not one of the labels {known}.")
        if label == self.label:
            return self
        threshold = self.threshold
        if self.label is None:
            k = known.index(label)
            parts = self.contributions[:, :, k], float(self.baseline[k]), self.scores[:, k]
        elif len(known) == 2:
            whole = float(self.scale == PROBABILITY)
            parts = 0.0 - self.contributions, whole - self.baseline, whole - self.scores
            threshold = None if threshold is None else whole - threshold
        else:
            raise ValueError(f"This explanation is of the class {self.label!r} alone.")
        contributions, baseline, scores = parts
        return replace(
            self,
            contributions=contributions,
            baseline=baseline,
            scores=scores,
            label=label,
            threshold=threshold,
        )

    def reasons(self, row: int = 0) -> list[tuple[str, float]]:
        """Return one row's ("column = value", contribution), largest first, leaving out zeros."""
        n_rows = len(self._of_one_class())
        if not isinstance(row, int | np.integer) or not -n_rows <= row < n_rows:
            raise ValueError(f"row must be the position of one of the {n_rows} rows; got {row!r}.")
        parts, table = self.contributions[row], read_table(self._X)
        found = []
        for j in np.argsort(-np.abs(parts), kind="stable")[: np.count_nonzero(parts)].tolist():
            (value,), _ = distinct_values(table.column(j, np.array([row])))
            text = number_text(value) if isinstance(value, float) else value
            fact = "is missing" if value is None else f"= {text}"
            found.append((one_line(f"{self.feature_names[j]} {fact}"), float(parts[j])))
        return found

    def to_frame(self, backend: Any = "pandas") -> Any:
        """Return the contributions as a "pandas", "polars" or "pyarrow" table."""
        frame = nw.from_numpy(self._of_one_class(), self.feature_names, backend=backend).to_native()
        if all(map(nw.dependencies.is_pandas_dataframe, (frame, self._X))):
            frame.index = self._X.index
        return frame

    def _of_one_class(self) -> Floats:
        if self.label is None:
            raise ValueError(
                f"This explanation is of each of {self.classes.tolist()}; choose one with "
                "toward(label)."
            )
        return self.contributions


def explain(
    model: Any, X: Any, *, label: Any = None, feature_names: Iterable[Any] | None = None
) -> Explanation:
    """Split each row's score into a baseline and a contribution from each column.

    Each split on a row's path changes the mean score of the training weight that has come that
    far, and the change is credited to the split column. In C4.5 a missing value sends the row
    down every branch and changes nothing, but if the tree then casts one whole vote, the missing
    columns get the difference. CostBoost learns where missing values go, and credits them as any
    value.

    Parameters
    ----------
    model : classifier
        A fitted `C45Classifier`, a booster of ours on such trees, or `CostBoostClassifier`. It may
        end a pipeline, whose transformed columns are then the ones explained, or win a search.
    X : array or DataFrame of shape (n_rows, n_features)
    label : label, default=None
        The class whose score to explain. None follows `decision_function`: `classes_[1]` of two
        classes, else every class.
    feature_names : list of str, default=None
        None is the names seen in `fit`, else x0, x1 and so on.

    Returns
    -------
    Explanation
        Of a booster's `decision_function`, a tree's `predict_proba`, or CostBoost's log odds.
    """
    model, transformers = unwrap(model)
    trees = _trees_of(model)
    scale = LOG_ODDS if trees.link is Link.ONE_VS_REST else trees.link.value
    names = column_names(model, transformers, feature_names)
    for step in transformers:
        X = step.transform(X)
    table = model._read(X)
    encoded = trees.encode(table)
    with ThreadPool(count_threads(model.n_jobs)) as pool:
        contributions, baseline = contributions_of(trees, encoded, pool)
    offsets = log_weights_of(trees)
    baseline, scores = baseline + offsets, trees.scores(encoded, pool.size) + offsets
    classes = model.classes_
    if isinstance(model, C45Classifier):
        pos_label = classes.tolist()[positive_index(classes, model._tree.class_weights[0], None)]
    else:
        pos_label = model.pos_label_
    found = Explanation(
        contributions, baseline, scores, None, None, scale, names, classes, table.native, pos_label
    )
    if len(classes) == 2:
        found = replace(
            found,
            contributions=contributions[:, :, -1],
            baseline=float(baseline[-1]),
            scores=scores[:, -1],
            label=classes.tolist()[1],
            threshold=_threshold(model, scale),
        )
    return found if label is None else found.toward(label)


def _trees_of(model: Any) -> TreeModel:
    if (trees := tree_model_of(model)) is None:
        members = getattr(model, "estimators_", None)
        of = f" of {type(members[0]).__name__}" if isinstance(members, list) else ""
        raise TypeError(
            "explain takes C45Classifier, csboost's boosters of it and CostBoostClassifier; got "
            f"{type(model).__name__}{of}. For another model, try "
            "sklearn.inspection.permutation_importance."
        )
    return trees


def _threshold(model: Any, scale: str) -> float | None:
    if scale != LOG_ODDS:
        return 0.5 if scale == PROBABILITY else 0.0
    return bayes_threshold(model._cost_matrix())
