"""Cost-sensitive RealBoost: proposed in section 7 of Sun et al. 2007, derived from Eq. 4.13."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from csboost._boosting.base import CostSensitiveBooster, _is_ours
from csboost._boosting.distribution import Costs, Floats
from csboost._boosting.docs import COST, with_parameters
from csboost._boosting.foreign import class_shares
from csboost._boosting.loop import Round
from csboost._boosting.paper import SCHEDULE
from csboost._boosting.rules import NO_EDGE, Rule, is_perfect, scheduled
from csboost._core.team import Team
from csboost._core.weights import LEAST_WEIGHT
from csboost._schema import Matrix
from csboost._table import Table, take_rows
from csboost._training import Learner, RowWeights, TrainingSet
from csboost._trees.c45 import C45Classifier, TreeLearner
from csboost._trees.ensemble import Ensemble
from csboost._trees.growing import Settings
from csboost._trees.tree import Tree


def node_confidences(tree: Tree) -> Floats:
    """h for each [node, 1]. Half a row of each class keeps a pure leaf's finite."""
    return 0.5 * np.diff(np.log(tree.class_weights + 0.5), axis=1)


def confidences(proba: Floats, limit: float) -> Floats:
    """h for each [row, 1] from any learner's probabilities, at most `limit` either way."""
    return np.clip(0.5 * np.diff(np.log(np.maximum(proba, 1e-300)), axis=1), -limit, limit)


def confidence_limit(total: float) -> float:
    """That of a pure leaf that holds every row."""
    return float(0.5 * np.log(2 * total + 1))


def tree_confidences(tree: Tree, X: Matrix, team: Team) -> Floats:
    """h for each [row, 1]."""
    return Ensemble([tree], [node_confidences(tree)], False).scores_on(X, team)


def for_confidences(settings: Settings) -> Settings:
    return replace(settings, collapse=settings.prune)


class ConfidentTrees(TreeLearner):
    def confidences(self) -> Floats:
        return tree_confidences(self.grower.last, self.grower.X, self._team)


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


class CostedDistribution:
    """D for two classes and a real-valued h. The learner is given C D, not D."""

    cells: Floats  # as in a Distribution

    def __init__(
        self, start: Floats, total: float, y: NDArray[np.int32], costs: Costs, positive: int
    ) -> None:
        self.total = total
        self.y = y
        self.positive = positive
        self._C = costs.of_rows(y)
        self._move_to(start)

    @property
    def weights(self) -> RowWeights:
        class_totals = np.bincount(self.y, self._costed).astype(np.float64)
        return RowWeights(self._costed, self.total, class_totals)

    def test(self, learner: Any) -> None:
        self.observe(learner.confidences()[:, 0])

    def observe(self, h: Floats) -> None:
        """Take note of a learner's confidences, which are positive for the second class."""
        self.surest = float(np.abs(h).max())
        self.margins = np.where(self.y, h, -h)
        outcomes = ((h > NO_EDGE) != self.y) * (1 + (self.y != self.positive))
        self.cells = np.bincount(3 * self.y + outcomes, self._D, 6).astype(np.float64).reshape(2, 3)

    def reweight(self, rate: float) -> float:
        """Eq. 4.2 with h in place of alpha h. Returns log Z."""
        exponents = np.where(self._costed > 0, -rate * self.margins, -np.inf)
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
        self, learner: Any, distribution: Any, learning_rate: float, earlier: list[Any]
    ) -> tuple[Any, str | None]:
        distribution.test(learner)
        if distribution.surest <= NO_EDGE:
            return learning_rate, "no_edge"
        return learning_rate, "perfect" if is_perfect(distribution) else None

    def reweight(self, distribution: Any, vote: Any) -> float:
        return distribution.reweight(vote)


@with_parameters(COST, SCHEDULE)
class RealBoostClassifier(CostSensitiveBooster):
    """Cost-sensitive RealBoost, for two classes: AdaC2 with confidences in place of alpha.

    Each learner is fitted on the weights times the costs. A leaf of our tree answers half the log
    ratio of its class weights, and any other base estimator half the log odds of its
    `predict_proba`. `estimator_weights_` holds only `learning_rate`.
    """

    _votes_softly = True
    _limit: float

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

    def _learner(self, data: TrainingSet, team: Team) -> Learner:
        base = self._base_estimator()
        if isinstance(base, C45Classifier) and _is_ours(base):
            settings = base._settings(data.table.shape[1])
            return ConfidentTrees(base, for_confidences(settings), data, team)
        if not hasattr(base, "predict_proba"):
            raise ValueError(
                f"estimator must have predict_proba, for its confidences; {base!r} has not."
            )
        return ConfidentLearner(super()._learner(data, team), data)

    def _distribution(
        self, start: Floats, data: TrainingSet, costs: Costs, positive: int, team: Team
    ) -> Any:
        return CostedDistribution(start, data.total, data.y, costs, positive)

    def _voting(
        self, rounds: list[Round], data: TrainingSet, class_scale: Floats
    ) -> dict[str, Any]:
        limit, ensemble = confidence_limit(data.total), None
        votes = [np.array([[-one.vote], [one.vote]]) for one in rounds]
        reach = [one.vote * limit for one in rounds]
        if isinstance(rounds[0].model, C45Classifier) and _is_ours(rounds[0].model):
            tables = [one.vote * node_confidences(one.model._tree) for one in rounds]
            ensemble = Ensemble([one.model._tree for one in rounds], tables, by_vote=False)
            reach = [np.abs(table).max() for table in tables]
        return {"_votes": votes, "_reach": np.cumsum(reach), "_ensemble": ensemble, "_limit": limit}

    def _answers_of_each(self, table: Table) -> Iterator[NDArray[Any]]:
        """Each learner's confidence, as an amount for the class that it favours."""
        for proba in super()._answers_of_each(table):
            yield np.maximum(confidences(proba, self._limit) * [-1, 1], 0)
