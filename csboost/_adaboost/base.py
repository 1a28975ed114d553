"""What all boosters share: fitting by the one loop, and adding up the votes."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score
from sklearn.utils import Bunch, Tags, get_tags
from tqdm.auto import tqdm

from csboost._adaboost import storage
from csboost._adaboost.distribution import Costs, Distribution, RowDistribution
from csboost._adaboost.foreign import ForeignLearner, class_numbers, class_shares
from csboost._adaboost.local import LocalBoosterRows
from csboost._adaboost.loop import Round, boost
from csboost._adaboost.rules import Rule
from csboost._base import TreeClassifier, is_estimator, is_own_learner, set_fitted
from csboost._c45.classifier import C45Classifier
from csboost._core.thread_pool import ThreadPool
from csboost._costs.forms import class_costs
from csboost._costs.positive import positive_of_summary
from csboost._data.table import Table, read_table, take_rows
from csboost._data.training import ClassSummary, TrainingSet, read_training_set
from csboost._hpwr.classifier import HPWRClassifier, as_proba, scores_of_each
from csboost._learner import Learner
from csboost._model import vote_shares
from csboost._store.checks import Stored
from csboost._tree.ensemble import Ensemble
from csboost._tree.tree import shares_of
from csboost._utils.params import (
    check_integer,
    check_real,
    check_verbose,
    count_threads,
    draw_seeds,
)
from csboost._utils.typing import Fields, Floats
from csboost._utils.warnings import Advice, warn


class BoosterRows(Protocol):
    """The training rows of a booster, in this process or on a cluster."""

    @property
    def summary(self) -> ClassSummary: ...

    def row_costs(self) -> tuple[Costs, Floats] | None:
        """Any `sample_cost` over its largest, and each class's mean of that."""

    def open(
        self, booster: "Booster", rule: Rule, costs: Costs, positive: int
    ) -> AbstractContextManager[tuple[Learner, Distribution]]:
        """A learner on the rows, and the first distribution."""


class Booster(TreeClassifier):
    """A weighted vote of base estimators."""

    _saved: ClassVar[dict[str, str]] = {"reach": "_max_score"}
    _max_score: Floats  # after each round, the most that the votes can add up to
    # For each round, [predicted class, output]: what it adds to the score.
    _votes: list[Floats]
    # Whether a learner spreads its vote over the classes, by their probabilities.
    _votes_softly: ClassVar[bool] = False
    _proba_is_score: ClassVar[bool] = True

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        pos_label: Any = None,
        learning_rate: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.pos_label = pos_label
        self.learning_rate = learning_rate
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if is_estimator(self.estimator):
            tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        return tags

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the booster.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            NumPy, pandas, polars or Arrow. Our own base estimators take text and missing values.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Counts of rows: 2 is a repeated row and 0 a deleted one.

        Returns
        -------
        self
        """
        return self._fit(read_training_set(X, y, sample_weight), None)

    def decision_function(self, X: Any) -> Floats:
        """The summed votes: for two classes the paper's f(x), positive for `classes_[1]`."""
        return _decision(self._scores(self._read(X)))

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with most votes; the first of `classes_` on a tie."""
        return self._labels(self._scores(self._read(X)))

    def predict_proba(self, X: Any) -> Floats:
        """The votes scaled into (0, 1), in the order of `classes_`. They are not calibrated."""
        scores = self._scores(self._read(X))
        return vote_shares(scores, self._max_score[-1])

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return map(_decision, self._staged_scores(self._read(X)))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """`predict` after each round."""
        return map(self._labels, self._staged_scores(self._read(X)))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(vote_shares, self._staged_scores(self._read(X)), self._max_score)

    def staged_score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """Accuracy after each round."""
        return (accuracy_score(y, h, sample_weight=sample_weight) for h in self.staged_predict(X))

    @property
    def feature_importances_(self) -> Floats:
        self._check_fitted()
        importances = [model.feature_importances_ for model in self.estimators_]
        return shares_of(np.diff(self._max_score, prepend=0) @ np.array(importances))

    @abstractmethod
    def _rule(self) -> Rule:
        """The rule that the arguments ask for, once they are checked."""

    def _class_costs(self, summary: ClassSummary, positive: int) -> Floats:
        return np.ones(len(summary.classes))

    def _base_estimator(self) -> Any:
        if self.estimator is None:
            return C45Classifier()
        if not is_estimator(self.estimator) or not is_classifier(self.estimator):
            raise ValueError(
                f"estimator must be a scikit-learn classifier; got {self.estimator!r}."
            )
        return self.estimator

    def _learner(self, data: TrainingSet, pool: ThreadPool) -> Learner:
        base = self._base_estimator()
        return base._learner(data, pool) if is_own_learner(base) else ForeignLearner(base, data)

    def _n_threads(self, n_cells: float = np.inf) -> int:
        if self.n_jobs is None and is_own_learner(self.estimator):
            return count_threads(self.estimator.n_jobs, n_cells)
        return count_threads(self.n_jobs, n_cells)

    def _fit(self, data: TrainingSet, sample_cost: ArrayLike | None) -> Self:
        if self._fit_source(LocalBoosterRows(data, sample_cost)):
            self._warn_if_constant(data.table, data.rows)
        return self

    def _fit_source(self, source: BoosterRows) -> bool:
        """Fit on rows that may be anywhere. Returns whether their costs differ."""
        summary = source.summary
        rule = self._checked_rule(len(summary.classes))
        positive = positive_of_summary(self, summary)
        if (by_row := source.row_costs()) is not None:
            costs, mean_costs = by_row
        else:
            mean_costs = self._class_costs(summary, positive)
            costs = Costs(mean_costs, by_row=False)
        with source.open(self, rule, costs, positive) as (learner, distribution):
            rounds = self._boost(learner, distribution, rule)
        self._keep(rounds, summary, positive, self._class_scale(mean_costs))
        return bool(min(costs.values.min(), mean_costs.min()) < 1 - 1e-12)

    def _checked_rule(self, n_classes: int) -> Rule:
        check_integer("n_estimators", self.n_estimators, 1)
        check_real("learning_rate", self.learning_rate)
        check_verbose(self.verbose)
        if n_classes > 2 and not get_tags(self).classifier_tags.multi_class:
            raise ValueError(
                f"Only binary classification is supported. y holds {n_classes} classes, and "
                f"{type(self).__name__} takes two."
            )
        return self._rule()

    def _distribution(
        self,
        start: Floats,
        summary: ClassSummary,
        y: NDArray[np.int32],
        costs: Costs,
        positive: int,
        pool: ThreadPool,
    ) -> Distribution:
        return RowDistribution(start, summary, y, costs, positive, pool)

    def _boost(self, learner: Learner, distribution: Distribution, rule: Rule) -> list[Round]:
        source = self.random_state
        if source is None:
            source = getattr(self.estimator, "random_state", None)
        rounds = boost(
            learner,
            distribution,
            rule,
            float(self.learning_rate),
            draw_seeds(source, self.n_estimators),
        )
        if self.verbose:
            rounds = tqdm(rounds, type(self).__name__, self.n_estimators, unit="round")
        return list(rounds)

    def _class_scale(self, mean_costs: Floats) -> Floats:
        """What a vote for each class is multiplied by."""
        return np.ones_like(mean_costs)

    def _keep(
        self, rounds: list[Round], data: ClassSummary, positive: int, class_scale: Floats
    ) -> None:
        """Become the model of these rounds."""
        stop_reason = rounds[-1].stop_reason or "n_estimators"
        if stop_reason == "no_edge" and len(rounds) > 1:
            rounds = rounds[:-1]
        elif stop_reason == "no_edge":
            message = (
                f"{type(self).__name__} stopped after one round: its first learner is no better "
                "than chance on the weighted rows, and is kept as the whole model. Use a stronger "
                "base estimator, such as a deeper tree"
                + (", or a cost ratio nearer to 1." if hasattr(self, "cost") else ".")
            )
            warn(Advice(message))
        history = {key: np.array([one.record[key] for one in rounds]) for key in rounds[0].record}
        fitted = {
            "estimators_": [one.model for one in rounds],
            "estimator_weights_": np.array([one.vote for one in rounds]),
            "pos_label_": data.classes.tolist()[positive],
            "stop_reason_": stop_reason,
            "history_": Bunch(**history),
        }
        set_fitted(self, data.attributes | fitted | self._voting(rounds, data, class_scale))

    def _voting(
        self, rounds: list[Round], data: ClassSummary, class_scale: Floats
    ) -> dict[str, Any]:
        """The attributes that `_scores` reads."""
        models = [one.model for one in rounds]
        votes = [_vote_table(one.vote * class_scale) for one in rounds]
        ensemble = None
        if isinstance(models[0], C45Classifier) and is_own_learner(models[0]):
            trees, tables = [model._tree for model in models], votes
            if self._votes_softly:
                tables = [tree.proba @ table for tree, table in zip(trees, votes, strict=True)]
            ensemble = Ensemble(trees, tables, by_vote=not self._votes_softly)
        return voting_attributes(rounds, votes, [np.abs(one).max() for one in votes], ensemble)

    def _warn_if_constant(self, table: Table, kept: NDArray[np.intp] | None) -> None:
        rows = np.arange(table.shape[0]) if kept is None else kept
        # A few rows nearly always show two predictions.
        for some in (rows[:: len(rows) // 1000 + 1], kept):
            predicted = self._labels(self._scores(read_table(take_rows(table, some))))
            if (predicted != predicted[0]).any():
                return
        message = (
            f"{type(self).__name__} gives every training row the same answer, "
            f"{predicted[:1].tolist()[0]!r}. If that is the costly class, the costs are too "
            "lopsided: bring cost nearer to 1 or lower n_estimators, as these boosters apply it in "
            "every round. If it is not, raise cost or use a stronger base estimator."
        )
        warn(Advice(message))

    def _scores(self, table: Table) -> Floats:
        if self._model is None:
            return deque(self._staged_scores(table), maxlen=1)[0]
        return self._model.scores(self._model.encode(table), self._n_threads())

    def _staged_scores(self, table: Table) -> Iterator[Floats]:
        if self._model is not None:
            X = self._model.encode(table)
            yield from self._model.ensemble.staged_scores(X, self._n_threads())
            return
        scores = np.zeros(1)
        for predicted, votes in zip(self._predictions_of_each(table), self._votes, strict=True):
            scores = scores + (predicted @ votes if self._votes_softly else votes[predicted])
            yield scores

    def _predictions_of_each(self, table: Table) -> Iterator[NDArray[Any]]:
        """Each learner's class numbers, or its probabilities if it votes softly."""
        models, softly = self.estimators_, self._votes_softly
        if isinstance(models[0], HPWRClassifier) and is_own_learner(models[0]):
            each = scores_of_each(models, table, self._n_threads())
            return (as_proba(scores) if softly else scores.argmax(axis=1) for scores in each)
        predict = class_shares if softly else class_numbers
        return (predict(model, table.native, self.classes_) for model in models)

    def _labels(self, scores: Floats) -> NDArray[Any]:
        if scores.shape[1] == 1:
            return self.classes_.take(scores[:, 0] > 0)
        return self.classes_[scores.argmax(axis=1)]

    @classmethod
    def _pack(cls, attributes: Fields) -> Fields:
        return storage.pack(attributes)

    @classmethod
    def _unpack(cls, attributes: Fields, state: Fields) -> Fields:
        return storage.unpack(attributes, state)

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        storage.check(stored, cls._votes_softly, (), "")


class CostSensitiveBooster(Booster):
    """A booster with the paper's costs, which it divides by the largest."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sample_cost": True}

    cost: Any

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        sample_cost: ArrayLike | None = None,
    ) -> Self:
        """Fit the booster.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            NumPy, pandas, polars or Arrow. Our own base estimators take text and missing values.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Counts of rows: 2 is a repeated row and 0 a deleted one.
        sample_cost : array-like of shape (n_samples,), default=None
            The cost of misclassifying each row, the paper's C_i. It replaces `cost`.

        Returns
        -------
        self
        """
        return self._fit(read_training_set(X, y, sample_weight), sample_cost)

    def _class_costs(self, summary: ClassSummary, positive: int) -> Floats:
        values = class_costs(self.cost, summary.classes, summary.class_weights, positive)
        return values / values.max()


def voting_attributes(
    rounds: list[Round], votes: list[Floats], largest: list[float], ensemble: Ensemble | None
) -> Fields:
    """`largest` is the most that each round can add to a score."""
    members, max_score = [one.model for one in rounds], np.cumsum(largest)
    model = None if ensemble is None else storage.voting_model(members, ensemble, max_score)
    return {"_votes": votes, "_max_score": max_score, "_model": model}


def _vote_table(by_class: Floats) -> Floats:
    """Two classes share one score, on which the first pulls down and the second up."""
    return np.array([[-by_class[0]], [by_class[1]]]) if len(by_class) == 2 else np.diag(by_class)


def _decision(scores: Floats) -> Floats:
    return scores[:, 0] if scores.shape[1] == 1 else scores
