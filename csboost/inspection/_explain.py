"""Each column's part in each row's score."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from scipy.special import expit

from csboost._base import tree_model_of
from csboost._c45.classifier import C45Classifier
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.adjusting import log_weights_of
from csboost._costs.decision import bayes_threshold, break_even
from csboost._costs.forms import Costs
from csboost._costs.positive import is_label, positive_index
from csboost._data.table import Table, read_table
from csboost._model import Link, TreeModel
from csboost._policy.classifier import PolicyClassifier
from csboost._utils.params import check_integer, check_option, count_threads
from csboost._utils.text import one_line
from csboost._utils.typing import Fields, Floats
from csboost._utils.wrappers import unwrap
from csboost.inspection._contributions import METHODS, contributions_of, for_softmax
from csboost.inspection._names import cell_texts, column_names

PROBABILITY, VOTE, LOG_ODDS = Link.IDENTITY.value, Link.VOTE.value, Link.LOGIT.value
_ROUNDING = 1e-12  # a contribution this small is what is left of terms that cancel


@dataclass(frozen=True, eq=False)
class Explanation:
    """The result of `explain`: each column's contribution to each row's score.

    `baseline + contributions.sum(axis=1)` is `scores`, up to rounding.

    Attributes
    ----------
    contributions : ndarray of shape (n_rows, n_features) or (n_rows, n_features, n_classes)
        The first shape where the explanation is of one class, `label`.
    baseline : float or ndarray of shape (n_classes,)
        The score before any column is looked at.
    scores : ndarray of shape (n_rows,) or (n_rows, n_classes)
    label : label or None
        The class that a higher score favours; None where there is a score for each.
    threshold : float, ndarray of shape (n_rows,) or None
        With two classes, the score above which the model predicts `label`. There is one for each
        row under a policy, or where costs were given by outcome.
    scale : str
        What the scores are: "probability", "vote" or "log-odds".
    feature_names : list of str
    classes : ndarray of shape (n_classes,)
    """

    contributions: Floats
    baseline: Any
    scores: Floats
    label: Any
    threshold: Any
    scale: str
    feature_names: list[str]
    classes: NDArray[Any]
    _X: Any = field(repr=False)
    _pos_label: Any = field(repr=False)  # or the class that was asked for
    # By column, the rows whose cell the model has no code for: it is missing, or unseen.
    _uncoded: dict[int, NDArray[np.bool_]] | None = field(default=None, repr=False)
    # Of a one-vs-rest model, where a column raises a class's own log odds: [row, column, class].
    _raises: NDArray[np.bool_] | None = field(default=None, repr=False)

    def toward(self, label: Any) -> "Explanation":
        """Return the explanation of one class's score."""
        known = self.classes.tolist()
        if not is_label(label) or label not in known:
            raise ValueError(f"label={label!r} is not one of the labels {known}.")
        if label == self.label:
            return self if label == self._pos_label else replace(self, _pos_label=label)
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
            _pos_label=label,
        )

    def reasons(self, row: int = 0) -> list[tuple[str, float]]:
        """Return one row's ("column = value", contribution), largest first, leaving out zeros."""
        n_rows = len(self._of_one_class())
        if not isinstance(row, int | np.integer) or not -n_rows <= row < n_rows:
            raise ValueError(f"row must be the position of one of the {n_rows} rows; got {row!r}.")
        parts, table = self.contributions[row], read_table(self._X, allow_sparse=True)
        columns = np.argsort(-np.abs(parts), kind="stable")[: np.count_nonzero(parts)].tolist()
        rows = np.array([row % n_rows])
        return [(self._facts(table, j, rows)[0], float(parts[j])) for j in columns]

    def adverse_reasons(self, n: int = 3, backend: Any = "pandas") -> Any:
        """Return a table of the `n` columns that most raise each row's probability.

        That is the probability of the positive class, unless another was asked for by `label` or
        `toward`. A column that lowers it is never listed, so a row may have fewer reasons.

        Parameters
        ----------
        n : int, default=3
        backend : {"pandas", "polars", "pyarrow"}, default="pandas"

        Returns
        -------
        table
            One row for each row explained, with the columns `reason_1` ("column = value"),
            `contribution_1`, `reason_2` and so on. They are null where there is no such reason.
        """
        n = min(check_integer("n", n, 1), len(self.feature_names))
        parts = self.toward(self._pos_label).contributions
        if self._raises is not None:
            parts = parts * self._raises[:, :, self.classes.tolist().index(self._pos_label)]
        columns = np.argsort(-parts, axis=1, kind="stable")[:, :n]
        parts = np.take_along_axis(parts, columns, axis=1)
        is_adverse = parts > _ROUNDING * np.abs(parts[:, :1]).clip(min=1)
        texts, table = np.full(parts.shape, "", object), read_table(self._X, allow_sparse=True)
        for j in np.unique(columns[is_adverse]).tolist():
            places = np.nonzero(is_adverse & (columns == j))
            texts[places] = self._facts(table, j, places[0])
        found: Fields = {}
        # Nulls are made last, as pandas 2 would cast them to the text "None".
        with_nulls: Fields = {}
        for k in range(n):
            reason, contribution = f"reason_{k + 1}", f"contribution_{k + 1}"
            found |= {reason: texts[:, k].tolist(), contribution: parts[:, k]}
            has_reason = nw.when(nw.col(reason) != "")
            with_nulls |= {name: has_reason.then(name) for name in (reason, contribution)}
        return self._indexed(nw.from_dict(found, backend=backend).select(**with_nulls).to_native())

    def to_frame(self, backend: Any = "pandas") -> Any:
        """Return the contributions as a "pandas", "polars" or "pyarrow" table."""
        frame = nw.from_numpy(self._of_one_class(), self.feature_names, backend=backend)
        return self._indexed(frame.to_native())

    def _indexed(self, frame: Any) -> Any:
        if all(map(nw.dependencies.is_pandas_dataframe, (frame, self._X))):
            frame.index = self._X.index
        return frame

    def _facts(self, table: Table, j: int, rows: NDArray[np.intp]) -> NDArray[np.object_]:
        """ "column = value" for some rows."""
        texts, inverse = cell_texts(table.column(j, rows))
        is_uncoded = np.zeros(len(texts), bool)
        if self._uncoded and j in self._uncoded:
            is_uncoded[inverse] = self._uncoded[j][rows]
        facts = (
            "is missing" if text is None else f"= {text}{' (unseen category)' * is_unseen}"
            for text, is_unseen in zip(texts, is_uncoded.tolist(), strict=True)
        )
        return np.array([one_line(f"{self.feature_names[j]} {fact}") for fact in facts], object)[
            inverse
        ]

    def _of_one_class(self) -> Floats:
        if self.label is None:
            raise ValueError(
                f"This explanation is of each of {self.classes.tolist()}; choose one with "
                "toward(label)."
            )
        return self.contributions


def explain(
    model: Any,
    X: Any,
    *,
    label: Any = None,
    feature_names: Iterable[Any] | None = None,
    method: str = "path",
    cost: Any = None,
    fn_cost: ArrayLike | None = None,
    fp_cost: ArrayLike | None = None,
    tp_cost: ArrayLike | None = None,
    tn_cost: ArrayLike | None = None,
) -> Explanation:
    """Split each row's score into a baseline and a contribution from each column.

    Parameters
    ----------
    model : classifier
        A fitted `C45Classifier`, a booster of ours on such trees, or `CostBoostClassifier`. It may
        be inside a search or a `PolicyClassifier`, or be the last step of a pipeline, whose
        transformed columns are then the ones explained.
    X : array or DataFrame of shape (n_rows, n_features)
    label : label, default=None
        The class whose score to explain. As in `decision_function`, None is `classes_[1]` if there
        are two classes, and every class if there are more.
    feature_names : list of str, default=None
        None is the names seen in `fit`, else x0, x1 and so on.
    method : {"path", "shapley"}, default="path"
        "path" credits each split on a row's path with the change that it makes to the mean score.
        "shapley" gives exact tree Shapley values, which take longer and do not depend on which of
        two interacting columns a tree splits first. Either way, crossed columns share their joint
        credit equally. Boosters whose trees vote for a class, such as AdaC2, have only "path".
    cost, fn_cost, fp_cost, tp_cost, tn_cost : default=None
        As in `CostBoostClassifier.predict`. They change only `threshold`.

    Returns
    -------
    Explanation
        It explains a booster's `decision_function`, a tree's `predict_proba`, or CostBoost's log
        odds.
    """
    check_option("method", method, tuple(METHODS))
    model, transformers = unwrap(model)
    policy, X_of_policy = None, _transformed(X, transformers)
    X = X_of_policy
    if isinstance(model, PolicyClassifier):
        policy, (model, inner) = model, unwrap(model.estimator_)
        X = _transformed(policy._features(X), inner)
        transformers = inner if policy._dropped else transformers + inner
    trees = _trees_of(model, method)
    scale = LOG_ODDS if trees.link is Link.ONE_VS_REST else trees.link.value
    names = column_names(model, transformers, feature_names)
    table = model._read(X)
    encoded, classes = trees.encode(table), model.classes_
    costs = (cost, fn_cost, fp_cost, tp_cost, tn_cost)
    if any(given is not None for given in costs) and (policy or scale != LOG_ODDS):
        raise ValueError(
            f"explain takes costs only for CostBoostClassifier; {type(policy or model).__name__} "
            "decides by its own parameters."
        )
    with ThreadPool(count_threads(model.n_jobs)) as pool:
        contributions, baseline = contributions_of(trees, encoded, pool, METHODS[method])
    scores = trees.scores(encoded, pool.size)
    raises = None
    if trees.link is Link.ONE_VS_REST:
        raises = contributions > _ROUNDING
        contributions, baseline, scores = for_softmax(contributions, baseline, scores)
        baseline, scores = (one + log_weights_of(trees) for one in (baseline, scores))
    found = Explanation(
        contributions,
        baseline,
        scores,
        None,
        None,
        scale,
        names,
        classes,
        table.native,
        _pos_label(policy or model),
        _uncoded(trees, encoded),
        raises,
    )
    if len(classes) == 2:
        if policy is not None:
            threshold = _threshold_of_policy(policy, X_of_policy, table.shape[0], scale)
        elif scale == LOG_ODDS:
            threshold = _break_even(model._costs(X, table.shape[0], *costs))
        else:
            threshold = 0.5 if scale == PROBABILITY else 0.0
        found = replace(
            found,
            contributions=contributions[:, :, -1],
            baseline=float(found.baseline[-1]),
            scores=found.scores[:, -1],
            label=classes.tolist()[1],
            threshold=threshold,
        )
    return found if label is None else found.toward(label)


def _transformed(X: Any, transformers: list[Any]) -> Any:
    for step in transformers:
        X = step.transform(X)
    return X


def _trees_of(model: Any, method: str) -> TreeModel:
    if (trees := tree_model_of(model)) is None:
        members = getattr(model, "estimators_", None)
        of = f" of {type(members[0]).__name__}" if isinstance(members, list) else ""
        raise TypeError(
            "explain takes C45Classifier, csboost's boosters of it and CostBoostClassifier; got "
            f"{type(model).__name__}{of}. For another model, try "
            "sklearn.inspection.permutation_importance."
        )
    if method == "shapley" and trees.submodels[0].ensemble.by_vote:
        raise ValueError(
            f"The trees of {type(model).__name__} cast whole votes, which method='shapley' cannot "
            "divide. Use method='path', or CostBoostClassifier."
        )
    return trees


def _pos_label(model: Any) -> Any:
    if not isinstance(model, C45Classifier):
        return model.pos_label_
    classes = model.classes_
    return classes.tolist()[positive_index(classes, model._tree.class_weights[0], None)]


def _uncoded(trees: TreeModel, encoded: Any) -> dict[int, NDArray[np.bool_]]:
    found = {}
    for j in np.flatnonzero(trees.schema.n_categories).tolist():
        codes = encoded[:, [j]]
        is_uncoded = ~((codes.toarray() if issparse(codes) else codes)[:, 0] >= 0)
        if is_uncoded.any():
            found[j] = is_uncoded
    return found


def _break_even(costs: Costs) -> Any:
    """As the log odds of the second class."""
    if (by_row := costs.by_row) is None:
        return bayes_threshold(costs.matrix)
    return break_even(by_row.fn - by_row.tp, by_row.fp - by_row.tn) * (2 * costs.positive - 1)


def _threshold_of_policy(policy: PolicyClassifier, X: Any, n_rows: int, scale: str) -> Any:
    if scale == VOTE:
        return None
    log_odds = policy._rule().log_odds_at(policy.threshold_, X, n_rows) * (2 * policy._positive - 1)
    return log_odds if scale == LOG_ODDS else expit(log_odds)
