"""Cost-sensitive RealBoost: proposed in section 7 of Sun et al. 2007, derived from Eq. 4.13."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from csboost._adaboost import storage
from csboost._adaboost.base import CostSensitiveBooster, voting_attributes
from csboost._adaboost.distribution import ConfidenceDistribution, Costs, Distribution
from csboost._adaboost.docstrings import COST, with_parameters
from csboost._adaboost.foreign import class_shares
from csboost._adaboost.loop import Round
from csboost._adaboost.paper import SCHEDULE
from csboost._adaboost.rules import NO_EDGE, Rule, Vote, is_perfect, scheduled
from csboost._base import is_own_learner
from csboost._c45.classifier import C45Classifier, TreeFactory, TreeLearner
from csboost._c45.growing import Settings
from csboost._core.adaboost.rules import Update
from csboost._core.adaboost.weights import LEAST_WEIGHT
from csboost._core.thread_pool import ThreadPool
from csboost._data.table import Table, take_rows
from csboost._data.training import ClassSummary, TrainingSet
from csboost._learner import Learner, RowWeights
from csboost._store.checks import Stored
from csboost._store.field_checks import require
from csboost._tree.ensemble import Ensemble
from csboost._tree.tree import Tree
from csboost._utils.typing import Floats, Matrix


def node_confidences(tree: Tree) -> Floats:
    """h for each [node, 1]. Half a row of each class keeps a pure leaf's finite."""
    return 0.5 * np.diff(np.log(tree.class_weights + 0.5), axis=1)


def confidences(proba: Floats, limit: float) -> Floats:
    """h for each [row, 1] from any learner's probabilities, at most `limit` either way."""
    return np.clip(0.5 * np.diff(np.log(np.maximum(proba, 1e-300)), axis=1), -limit, limit)


def confidence_limit(total: float) -> float:
    """That of a pure leaf that holds every row."""
    return float(0.5 * np.log(2 * total + 1))


def tree_confidences(tree: Tree, X: Matrix, pool: ThreadPool) -> Floats:
    """h for each [row, 1]."""
    return Ensemble([tree], [node_confidences(tree)], False).scores_on(X, pool)


def for_confidences(settings: Settings) -> Settings:
    return replace(settings, collapse=settings.prune)


class ConfidentLearner:
    """Any other learner, whose confidence comes from its probabilities."""

    def __init__(self, learner: Learner, data: TrainingSet) -> None:
        self._learner = learner
        self._data = data
        self._X = take_rows(data.table, data.rows)
        self.classify = learner.classify

    def fit(self, weights: RowWeights, seed: int) -> Any:
        self._last = self._learner.fit(weights, seed)
        return self._last

    def confidences(self) -> Floats:
        proba = class_shares(self._last, self._X, self._data.classes)
        return confidences(proba, confidence_limit(self._data.total))


class CostedDistribution(ConfidenceDistribution):
    """D for two classes and a real-valued h. The learner is given C D, not D."""

    def __init__(
        self, start: Floats, total: float, y: NDArray[np.int32], costs: Costs, positive: int
    ) -> None:
        super().__init__(total, positive)
        self.y = y
        self._C = costs.of_rows(y)
        self._move_to(start)

    @property
    def weights(self) -> RowWeights:
        class_totals = np.bincount(self.y, self._costed).astype(np.float64)
        return RowWeights(self._costed, self.total, class_totals)

    def evaluate(self, learner: Learner) -> None:
        if isinstance(learner, TreeLearner):
            h = tree_confidences(learner.grower.last, learner.grower.X, learner.pool)
        else:
            assert isinstance(learner, ConfidentLearner)
            h = learner.confidences()
        self.observe(h[:, 0])

    def observe(self, h: Floats) -> None:
        """Take note of a learner's confidences, which are positive for the second class."""
        self.max_confidence = float(np.abs(h).max())
        self.margins = np.where(self.y, h, -h)
        outcomes = ((h > NO_EDGE) != self.y) * (1 + (self.y != self.positive))
        self.cells = np.bincount(3 * self.y + outcomes, self._D, 6).astype(np.float64).reshape(2, 3)

    def reweight(self, update: Update, alpha: float | Floats) -> float:
        """Eq. 4.2 with h in place of alpha h. Returns log Z."""
        exponents = np.where(self._costed > 0, -alpha * self.margins, -np.inf)
        largest = exponents.max()
        if largest == -np.inf:  # a shard may have no row that costs anything
            return -np.inf
        log_costed = np.log(self.costed_sum)
        return float(
            largest + log_costed + self._move_to(self._costed * np.exp(exponents - largest))
        )

    def _move_to(self, weights: Floats) -> float:
        """Normalise, and return the logarithm of the divisor."""
        total = weights.sum()
        self._D = weights / total
        costed = self._C * self._D
        self.costed_sum = max(costed.sum(), LEAST_WEIGHT)
        self._costed = np.maximum(costed / self.costed_sum, LEAST_WEIGHT * (self._C > 0))
        return float(np.log(total))


class RealBoostRule(Rule):
    """The learner's confidence is its vote, so the only alpha is the learning rate."""

    def weigh(
        self,
        learner: Learner,
        distribution: Distribution,
        learning_rate: float,
        earlier: list[Vote],
    ) -> tuple[Vote, str | None]:
        assert isinstance(distribution, ConfidenceDistribution)
        distribution.evaluate(learner)
        if distribution.max_confidence <= NO_EDGE:
            return learning_rate, "no_edge"
        return learning_rate, "perfect" if is_perfect(distribution) else None


@with_parameters(COST, SCHEDULE)
class RealBoostClassifier(CostSensitiveBooster):
    """Cost-sensitive RealBoost, for two classes: AdaC2 with confidences in place of alpha.

    Each learner is fitted on the weights times the costs. A leaf of our tree outputs half the log
    ratio of its class weights, and any other base estimator half the log odds of its
    `predict_proba`. `estimator_weights_` holds only `learning_rate`.
    """

    _votes_softly = True
    _limit: float

    _saved: ClassVar[dict[str, str]] = {"confidence_limit": "_limit"}

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        cost: Any = 1.25,
        cost_schedule: str = "every_round",
        pos_label: Any = None,
        learning_rate: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            estimator,
            n_estimators=n_estimators,
            pos_label=pos_label,
            learning_rate=learning_rate,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.cost = cost
        self.cost_schedule = cost_schedule

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _rule(self) -> Rule:
        return RealBoostRule(**scheduled(self.cost_schedule, self.n_estimators))

    def _learner(self, data: TrainingSet, pool: ThreadPool) -> Learner:
        base = self._base_estimator()
        if isinstance(base, C45Classifier) and is_own_learner(base):
            factory, X = TreeFactory.encoding(base, data)
            factory.settings = for_confidences(factory.settings)
            return TreeLearner(factory, factory.grower(X, data.y, data.weights, pool), pool)
        if not hasattr(base, "predict_proba"):
            raise ValueError(
                f"estimator must have predict_proba, for its confidences; {base!r} has not."
            )
        return ConfidentLearner(super()._learner(data, pool), data)

    def _distribution(
        self,
        start: Floats,
        summary: ClassSummary,
        y: NDArray[np.int32],
        costs: Costs,
        positive: int,
        pool: ThreadPool,
    ) -> Distribution:
        return CostedDistribution(start, summary.total, y, costs, positive)

    def _voting(
        self, rounds: list[Round], data: ClassSummary, class_scale: Floats
    ) -> dict[str, Any]:
        limit, ensemble = confidence_limit(data.total), None
        votes = [np.array([[-one.vote], [one.vote]]) for one in rounds]
        largest = [one.vote * limit for one in rounds]
        if isinstance(rounds[0].model, C45Classifier) and is_own_learner(rounds[0].model):
            tables = [one.vote * node_confidences(one.model._tree) for one in rounds]
            ensemble = Ensemble([one.model._tree for one in rounds], tables, by_vote=False)
            largest = [np.abs(table).max() for table in tables]
        return voting_attributes(rounds, votes, largest, ensemble) | {"_limit": limit}

    def _predictions_of_each(self, table: Table) -> Iterator[NDArray[Any]]:
        """Each learner's confidence, as an amount for the class that it favours."""
        for proba in super()._predictions_of_each(table):
            yield np.maximum(confidences(proba, self._limit) * [-1, 1], 0)

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        storage.check(stored, True, (), "confidence_limit")
        limit, is_binary = stored.state["confidence_limit"], stored.n_classes() == 2
        require(is_binary and type(limit) is float and limit > 0, "confidence_limit is wrong")
