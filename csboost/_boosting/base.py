"""What all boosters share: fitting by the one loop, and adding up the votes."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score
from sklearn.utils import Bunch, Tags, get_tags
from tqdm.auto import tqdm

from csboost._base import OwnLearner, TableClassifier
from csboost._boosting.distribution import Costs, Distribution, Floats
from csboost._boosting.foreign import ForeignLearner, class_numbers, class_shares
from csboost._boosting.held import can_hold, hold
from csboost._boosting.loop import Round, boost
from csboost._boosting.rules import Rule
from csboost._core.team import Team
from csboost._costs import class_costs
from csboost._hpwr.classifier import HPWRClassifier, as_proba, scores_of_each
from csboost._params import check_integer, check_real, check_verbose, count_threads
from csboost._table import Table, read_table, take_rows, warn_if_misaligned
from csboost._targets import check_row_values, positive_index
from csboost._training import Learner, TrainingSet, draw_seeds, read_training_set, set_fitted
from csboost._trees.c45 import C45Classifier
from csboost._trees.ensemble import Ensemble
from csboost._trees.tree import shares_of
from csboost._warnings import warn

# True while a search tries costs, most of which are bound to be poor: advice on them is noise.
on_trial = ContextVar("on_trial", default=False)


class Booster(TableClassifier):
    """A weighted vote of base estimators."""

    # Where the base estimators are our trees, they score together in one kernel call.
    _ensemble: Ensemble | None
    # For each round, [predicted class, output]: what it adds to the score.
    _votes: list[Floats]
    # After each round, the largest that a score can be.
    _reach: Floats
    # Whether a learner spreads its vote over the classes, by their probabilities.
    _votes_softly: ClassVar[bool] = False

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
        if _is_estimator(self.estimator):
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
        """The votes squeezed into (0, 1), in the order of `classes_`: a score, not a risk."""
        scores = self._scores(self._read(X))
        return _squeeze(scores, self._reach[-1])

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return map(_decision, self._staged_scores(self._read(X)))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """`predict` after each round."""
        return map(self._labels, self._staged_scores(self._read(X)))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(_squeeze, self._staged_scores(self._read(X)), self._reach)

    def staged_score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """Accuracy after each round."""
        return (accuracy_score(y, h, sample_weight=sample_weight) for h in self.staged_predict(X))

    @property
    def feature_importances_(self) -> Floats:
        self._check_fitted()
        importances = [model.feature_importances_ for model in self.estimators_]
        return shares_of(np.diff(self._reach, prepend=0) @ np.array(importances))

    @abstractmethod
    def _rule(self) -> Rule:
        """The rule that the arguments ask for, once they are checked."""

    def _costs(self, data: TrainingSet, positive: int, sample_cost: ArrayLike | None) -> Costs:
        return Costs(np.ones(len(data.classes)), by_row=False)

    def _base_estimator(self) -> Any:
        if self.estimator is None:
            return C45Classifier()
        if not _is_estimator(self.estimator) or not is_classifier(self.estimator):
            raise ValueError(
                f"estimator must be a scikit-learn classifier; got {self.estimator!r}."
            )
        return self.estimator

    def _learner(self, data: TrainingSet, team: Team) -> Learner:
        base = self._base_estimator()
        return base._learner(data, team) if _is_ours(base) else ForeignLearner(base, data)

    def _n_threads(self) -> int:
        if self.n_jobs is None and _is_ours(self.estimator):
            return count_threads(self.estimator.n_jobs)
        return count_threads(self.n_jobs)

    @contextmanager
    def _prepare(self, data: TrainingSet) -> Iterator[tuple[Learner, Team]]:
        """What `_fit` needs that no cost changes, so that a search can share it between fits."""
        with Team(self._n_threads()) as team:
            yield self._learner(data, team), team

    def _fit(
        self,
        data: TrainingSet,
        sample_cost: ArrayLike | None,
        prepared: tuple[Learner, Team] | None = None,
    ) -> Self:
        rule = self._checked_rule(len(data.classes))
        positive = positive_index(data.classes, data.class_weights, self.pos_label)
        costs = self._costs(data, positive, sample_cost)
        with nullcontext(prepared) if prepared else self._prepare(data) as (learner, team):
            start = data.weights * (costs.of_rows(data.y) if rule.starts_from_costs else 1.0)
            felt = rule.adjust_costs(costs)
            if can_hold(learner, rule, felt):
                distribution: Distribution = hold(learner, start, data, felt, positive)
            else:
                distribution = self._distribution(start, data, felt, positive, team)
            rounds = self._boost(learner, distribution, rule)
        mean_costs = costs.values
        if costs.by_row:
            mean_costs = np.bincount(data.y, data.weights * costs.values) / data.class_weights
        self._keep(rounds, data, positive, self._class_scale(mean_costs))
        if costs.values.min() < 1 and not on_trial.get():
            self._warn_if_one_answer(data)
        return self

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
        self, start: Floats, data: TrainingSet, costs: Costs, positive: int, team: Team
    ) -> Distribution:
        return Distribution(start, data.total, data.y, costs, len(data.classes), positive, team)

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
        self, rounds: list[Round], data: TrainingSet, positive: int, class_scale: Floats
    ) -> None:
        """Become the model of these rounds."""
        stop_reason = rounds[-1].stop_reason or "n_estimators"
        if stop_reason == "no_edge" and len(rounds) > 1:
            rounds = rounds[:-1]
        elif stop_reason == "no_edge" and not on_trial.get():
            warn(
                f"{type(self).__name__} stopped after one round: its first learner is no better "
                "than chance on the weighted rows, and is kept as the whole model. Use a stronger "
                "base estimator, such as a deeper tree"
                + (", or a cost ratio nearer to 1." if hasattr(self, "cost") else ".")
            )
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
        self, rounds: list[Round], data: TrainingSet, class_scale: Floats
    ) -> dict[str, Any]:
        """The attributes that `_scores` reads."""
        models = [one.model for one in rounds]
        votes = [_vote_table(one.vote * class_scale) for one in rounds]
        ensemble = None
        if isinstance(models[0], C45Classifier) and _is_ours(models[0]):
            trees, tables = [model._tree for model in models], votes
            if self._votes_softly:
                tables = [tree.proba @ table for tree, table in zip(trees, votes, strict=True)]
            ensemble = Ensemble(trees, tables, by_vote=not self._votes_softly)
        reach = np.cumsum([np.abs(table).max() for table in votes])
        return {"_votes": votes, "_reach": reach, "_ensemble": ensemble}

    def _warn_if_one_answer(self, data: TrainingSet) -> None:
        rows = np.arange(len(data.y)) if data.rows is None else data.rows
        # A few rows nearly always settle it.
        for some in (rows[:: len(rows) // 1000 + 1], data.rows):
            answers = self._labels(self._scores(read_table(take_rows(data.table, some))))
            if (answers != answers[0]).any():
                return
        warn(
            f"{type(self).__name__} gives every training row the same answer, "
            f"{answers[:1].tolist()[0]!r}. If that is the costly class, the costs are too "
            "lopsided: bring cost nearer to 1 or lower n_estimators, as these boosters apply it in "
            "every round. If it is not, raise cost or use a stronger base estimator."
        )

    def _scores(self, table: Table) -> Floats:
        if self._ensemble is None:
            return deque(self._staged_scores(table), maxlen=1)[0]
        return self._ensemble.scores(self.estimators_[0]._schema.encode(table), self._n_threads())

    def _staged_scores(self, table: Table) -> Iterator[Floats]:
        if self._ensemble is not None:
            X = self.estimators_[0]._schema.encode(table)
            yield from self._ensemble.staged_scores(X, self._n_threads())
            return
        scores = np.zeros(1)
        for answers, votes in zip(self._answers_of_each(table), self._votes, strict=True):
            scores = scores + (answers @ votes if self._votes_softly else votes[answers])
            yield scores

    def _answers_of_each(self, table: Table) -> Iterator[NDArray[Any]]:
        """Each learner's class numbers, or its probabilities if it votes softly."""
        models, softly = self.estimators_, self._votes_softly
        if isinstance(models[0], HPWRClassifier) and _is_ours(models[0]):
            each = scores_of_each(models, table, self._n_threads())
            return (as_proba(scores) if softly else scores.argmax(axis=1) for scores in each)
        answer = class_shares if softly else class_numbers
        return (answer(model, table.native, self.classes_) for model in models)

    def _labels(self, scores: Floats) -> NDArray[Any]:
        if scores.shape[1] == 1:
            return self.classes_.take(scores[:, 0] > 0)
        return self.classes_[scores.argmax(axis=1)]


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

    def _costs(self, data: TrainingSet, positive: int, sample_cost: ArrayLike | None) -> Costs:
        if sample_cost is None:
            values = class_costs(self.cost, data.classes, data.class_weights, positive)
        else:
            values = check_row_values(sample_cost, data.table.shape[0], "sample_cost")
            warn_if_misaligned(data.table, sample_cost, "sample_cost")
            values = values if data.rows is None else values[data.rows]
            if not values.any():
                raise ValueError("sample_cost is zero in every row of non-zero sample_weight.")
        return Costs(values / values.max(), by_row=sample_cost is not None)


def _is_estimator(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)


def _is_ours(estimator: Any) -> bool:
    """A subclass with a `fit` of its own must have it called."""
    return getattr(type(estimator), "fit", None) is OwnLearner.fit


def _vote_table(by_class: Floats) -> Floats:
    """Two classes share one score, on which the first pulls down and the second up."""
    return np.array([[-by_class[0]], [by_class[1]]]) if len(by_class) == 2 else np.diag(by_class)


def _decision(scores: Floats) -> Floats:
    return scores[:, 0] if scores.shape[1] == 1 else scores


def _squeeze(scores: Floats, reach: float) -> Floats:
    """Scores as shares. Divided by the most that they can be, they never saturate into ties."""
    scaled = scores * (2 / max(reach, 1e-300))
    if scores.shape[1] > 1:
        proba = softmax(scaled, axis=1)
        # Rounding must not make a tie of a win.
        winners = np.arange(len(scores)), scores.argmax(axis=1)
        tied = proba.argmax(axis=1) != winners[1]
        proba[winners] = np.where(tied, np.nextafter(proba.max(axis=1), 1), proba[winners])
        return proba
    second = expit(scaled)
    second[(second == 0.5) & (scores > 0)] = np.nextafter(0.5, 1)
    return np.concatenate([1 - second, second], axis=1)
