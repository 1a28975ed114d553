"""The paper's boosters on a cluster: what the loop sees on the client, and the rows behind it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp
from sklearn.base import clone

from csboost._boosting.base import Booster
from csboost._boosting.distribution import Costs, Floats
from csboost._boosting.held import HeldDistribution, goes_by_cell
from csboost._boosting.real import (
    CostedDistribution,
    RealBoostRule,
    for_confidences,
    tree_confidences,
)
from csboost._core.histograms import Shard
from csboost._core.rules import Update
from csboost._core.team import Team
from csboost._core.weights import LEAST_WEIGHT
from csboost._params import count_threads
from csboost._table import Table, read_table
from csboost._targets import positive_index
from csboost._training import RowWeights, TrainingSet, read_training_set
from csboost._trees.bins import edges_of
from csboost._trees.c45 import C45Classifier, with_tree
from csboost._trees.ensemble import classify, voter
from csboost._trees.growing import FromHistograms
from csboost._trees.tree import Tree
from csboost.dask._crew import Crew
from csboost.dask._parts import Part
from csboost.dask._shards import Shards
from csboost.dask._station import Binned, man_stations
from csboost.dask._survey import Survey

_MOST_CLIENT_THREADS = 4  # to choose splits, while the workers wait


def fit_booster(
    booster: Booster, crew: Crew, parts: list[Part], survey: Survey, by_row: bool
) -> bool:
    """`Booster._fit`, for rows that are elsewhere. `by_row` says that they have costs.

    Returns whether the costs differ.
    """
    classes, class_weights = survey.classes, survey.class_weights
    no_rows = Table(None, (0, len(survey.tops)), [], None)
    data = TrainingSet(
        no_rows, None, classes, np.empty(0, np.int32), np.empty(0), class_weights, survey.attributes
    )
    rule = booster._checked_rule(len(classes))
    positive = positive_index(classes, class_weights, booster.pos_label)
    if by_row:
        least, largest = survey.cost_range
        if not largest:
            raise ValueError("sample_cost is zero in every row of non-zero sample_weight.")
        costs, mean_costs = Costs(np.array([least / largest]), True), survey.class_costs / largest
    else:
        costs = booster._costs(data, positive, None)
        mean_costs = costs.values

    n_jobs = booster.estimator.n_jobs if booster.n_jobs is None else booster.n_jobs
    man_stations(crew, parts, survey, edges_of(survey.tops), n_jobs)
    crew.tell("build", WorkerRows, len(classes))
    shards = Shards(crew)
    team = Team(min(count_threads(n_jobs or -1), _MOST_CLIENT_THREADS))
    is_confident = isinstance(rule, RealBoostRule)
    learner: Any = ClusterLearner(booster.estimator, shards, survey, is_confident, team)
    distribution: Any
    if goes_by_cell(rule, costs):
        start = costs.values if rule.starts_from_costs else np.ones(len(classes))
        start = start / (start @ class_weights)
        counts = learner.grower.count(start, start * class_weights)
        felt = rule.adjust_costs(costs)
        distribution = HeldDistribution(shards, counts, data.total, felt, positive)
    else:
        # A rule may hold functions that cannot be pickled, so the workers make their own.
        found = crew.ask("built.distribute", clone(booster), data, costs, positive)
        distribution = SpreadDistribution(crew, found, data.total, positive)
    with team:
        rounds = booster._boost(learner, distribution, rule)
    booster._keep(rounds, data, positive, booster._class_scale(mean_costs))
    return bool(min(costs.values.min(), mean_costs.min()) < 1 - 1e-12)


def advise_on_booster(booster: Booster, sample: Any) -> None:
    n_rows = read_table(sample).shape[0]
    booster._warn_if_one_answer(read_training_set(sample, np.arange(n_rows) % 2, None))


class ClusterLearner:
    """A TreeLearner whose histograms come from the workers."""

    def __init__(
        self,
        template: C45Classifier,
        shards: Shards,
        survey: Survey,
        is_confident: bool,
        team: Team,
    ) -> None:
        settings = template._settings(len(survey.tops))
        if is_confident:
            settings = for_confidences(settings)
        splitter = settings.splitter(
            survey.schema.n_categories, len(survey.classes), survey.class_weights.sum()
        )
        self.grower = FromHistograms(shards, survey.tops, settings, splitter, team)
        self._template = clone(template)
        self._survey = survey

    def fit(self, weights: RowWeights, seed: int) -> C45Classifier:
        tree = self.grower.grow(weights, seed)
        return with_tree(self._template, self._survey.attributes, self._survey.schema, tree)

    def voter(self) -> Tree:
        """Not compiled, as it has to travel."""
        return self.grower.last


class SpreadDistribution:
    """D where each row changes in its own way: a mixture of one distribution on each worker.

    Those each sum to 1, and the client keeps the logarithm of each one's share.
    """

    cells: Floats

    def __init__(self, crew: Crew, found: list[Any], total: float, positive: int) -> None:
        self.total = total
        self.positive = positive
        self._crew = crew
        self._log_shares = np.zeros(len(found))
        self._move(found)

    def test(self, learner: ClusterLearner) -> None:
        cells, found = zip(*self._crew.ask("built.test", learner.voter()), strict=True)
        shares = _shares(self._log_shares)
        self.cells = np.tensordot(shares, cells, 1)
        self._found = np.array(found)

    @property
    def surest(self) -> float:
        return float(self._found.max())

    def moments(self) -> Floats:
        return np.tensordot(_shares(self._log_shares), self._found, 1)

    def log_slopes(self, update: Update, alpha: float) -> Floats:
        slopes = self._crew.ask("built.distribution.log_slopes", update, alpha)
        return np.logaddexp.reduce(self._log_shares[:, np.newaxis] + slopes)

    def reweight(self, *step: Any) -> float:
        return self._move(self._crew.ask("built.reweight", *step))

    def _move(self, found: list[Any]) -> float:
        log_z, learnt, class_totals = map(np.array, zip(*found, strict=True))
        logs = self._log_shares + log_z
        log_total = float(logsumexp(logs))
        self._log_shares = logs - log_total if log_total > -np.inf else logs
        shares = _shares(self._log_shares + np.log(learnt))
        self.weights = RowWeights(shares, self.total, shares @ class_totals)
        return log_total


def _shares(logs: Floats) -> Floats:
    if logs.max() == -np.inf:
        return np.zeros_like(logs)
    shares = np.exp(logs - logs.max())
    return np.maximum(shares / shares.sum(), LEAST_WEIGHT * (logs > -np.inf))


class WorkerRows:
    """One worker's Shard, and its part of a SpreadDistribution if there is one."""

    distribution: Any = None

    def __init__(self, rows: Binned, team: Team, number: int, n_classes: int) -> None:
        self.shard = Shard(rows.bins, rows.y, n_classes, None, team)
        self._rows = rows
        self._team = team
        self._number = number
        self._n_classes = n_classes

    def reweigh(self, weights: Floats, units: Floats) -> NDArray[np.int64]:
        """`weights` are each worker's share of the distribution, or else each class's factor."""
        if self.distribution is None:
            own = np.asarray(self.shard.weights)  # a second array would set the peak of memory
            for k, factor in enumerate(weights):
                np.copyto(own, factor, where=self._rows.y == k)
            return self.shard.reweigh(self._times_given(own), units)
        with np.errstate(divide="ignore"):
            return self.shard.reweigh(self._learnt, units / weights[self._number])

    def histograms(self, sent: NDArray[np.bool_], *request: Any) -> NDArray[np.int64]:
        return self.shard.histograms(*request)[sent]

    def tally(self, tree: Tree, positive: int) -> tuple[Floats, Floats]:
        return self.shard.tally(voter(tree), positive)

    def distribute(self, booster: Booster, data: TrainingSet, costs: Costs, positive: int) -> Any:
        """Costs by row come as the least of all, since a rule may measure the others by it."""
        rule, y, own = booster._rule(), self._rows.y.astype(np.int32), self._rows.costs
        if own is None:
            felt = rule.adjust_costs(costs)
        else:
            joined = Costs(np.concatenate([own, costs.values]), True)
            costs, felt = Costs(own, True), rule.adjust_costs(joined).map(lambda C: C[:-1])
        start = self._times_given(np.ones(len(y)))
        start *= costs.of_rows(y) if rule.starts_from_costs else 1.0
        log_total = np.log(total) if (total := start.sum()) else -np.inf
        if not total:
            start += 1  # any will do for a share of 0
        self.distribution = booster._distribution(
            start, replace(data, y=y), felt, positive, self._team
        )
        return self._report(log_total)

    def test(self, tree: Tree) -> tuple[Floats, Any]:
        """The cells, and the one other thing that the rule will ask for."""
        own, bins = self.distribution, self.shard.bins
        if isinstance(own, CostedDistribution):
            own.observe(tree_confidences(tree, bins, self._team)[:, 0])
            return own.cells, own.surest
        classes = np.empty(len(bins), np.int32)
        classify(tree, bins, classes, self._team)
        own.observe(classes)
        return own.cells, own.moments()

    def reweight(self, *step: Any) -> Any:
        return self._report(self.distribution.reweight(*step))

    def _report(self, log_z: float) -> tuple[float, float, Floats]:
        """Log Z, the sum of what the learner is given before it is normalised, and its classes."""
        self._learnt, _, class_totals, _ = self.distribution.weights
        learnt = getattr(self.distribution, "costed_sum", 1.0)
        return log_z, learnt, np.pad(class_totals, (0, self._n_classes - len(class_totals)))

    def _times_given(self, values: Floats) -> Floats:
        if self._rows.weights is not None:
            values *= self._rows.weights
        return values
