"""The paper's boosters on a cluster: what the loop sees on the client, and the rows behind it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp
from sklearn.base import clone

from csboost._adaboost.base import Booster
from csboost._adaboost.binned_weights import BinnedDistribution, goes_by_cell
from csboost._adaboost.distribution import (
    ConfidenceDistribution,
    Costs,
    Distribution,
    VoteDistribution,
)
from csboost._adaboost.real import (
    CostedDistribution,
    RealBoostRule,
    for_confidences,
    tree_confidences,
)
from csboost._adaboost.rules import Rule
from csboost._c45.classifier import TreeFactory, TreeLearner
from csboost._c45.growing import FromHistograms
from csboost._core.adaboost.rules import Update
from csboost._core.adaboost.weights import LEAST_WEIGHT
from csboost._core.c45.histograms import BinnedRows
from csboost._core.thread_pool import ThreadPool
from csboost._data.table import read_table
from csboost._data.training import ClassSummary
from csboost._learner import Learner, RowWeights
from csboost._tree.binning import edges_of
from csboost._tree.ensemble import classify, voter
from csboost._tree.tree import Tree
from csboost._utils.params import count_threads
from csboost._utils.typing import Floats
from csboost.dask._actor_pool import ActorPool
from csboost.dask._partitions import Part
from csboost.dask._shards import Shards
from csboost.dask._summary import Summary
from csboost.dask._worker_state import Binned, load_workers

_MOST_CLIENT_THREADS = 4  # to choose splits, while the workers wait


@dataclass(frozen=True)
class ClusterRows:
    """A booster's `RowSource` on the workers."""

    actors: ActorPool
    parts: list[Part]
    summary: Summary
    has_row_costs: bool

    def row_costs(self) -> tuple[Costs, Floats] | None:
        """The rows keep their costs, and the least stands for them here."""
        if not self.has_row_costs:
            return None
        least, largest = self.summary.cost_range
        if not largest:
            raise ValueError("sample_cost is zero in every row of non-zero sample_weight.")
        return Costs(np.array([least / largest]), True), self.summary.class_costs / largest

    @contextmanager
    def open(
        self, booster: Booster, rule: Rule, costs: Costs, positive: int
    ) -> Iterator[tuple[Learner, Distribution]]:
        actors, summary, n_classes = self.actors, self.summary, len(self.summary.classes)
        n_jobs = booster.estimator.n_jobs if booster.n_jobs is None else booster.n_jobs
        load_workers(actors, self.parts, summary, edges_of(summary.bin_upper_bounds), n_jobs)
        actors.tell("build", WorkerRows, n_classes)
        shards = Shards(actors)
        pool = ThreadPool(min(count_threads(n_jobs or -1), _MOST_CLIENT_THREADS))
        factory = TreeFactory(booster.estimator, summary.attributes, summary.schema)
        settings = factory.settings
        if isinstance(rule, RealBoostRule):
            settings = for_confidences(settings)
        splitter = settings.splitter(summary.schema.n_categories, n_classes, summary.total)
        grower = FromHistograms(shards, summary.bin_upper_bounds, settings, splitter, pool)
        distribution: Distribution
        if goes_by_cell(rule, costs):
            start = costs.values if rule.starts_from_costs else np.ones(n_classes)
            start = start / (start @ summary.class_weights)
            root = grower.count(start, start * summary.class_weights)
            costs = rule.adjust_costs(costs)
            distribution = BinnedDistribution(shards, root, summary.total, costs, positive)
        else:
            # A rule may hold functions that cannot be pickled, so the workers make their own.
            classes = ClassSummary(summary.classes, summary.class_weights, {})
            found = actors.ask("built.distribute", clone(booster), classes, costs, positive)
            distribution = MixtureDistribution(actors, found, summary.total, positive)
        with pool:
            yield TreeLearner(factory, grower, pool), distribution


def advise_on_booster(booster: Booster, sample: Any) -> None:
    booster._warn_if_constant(read_table(sample), None)


class MixtureDistribution(VoteDistribution, ConfidenceDistribution):
    """D where each row changes in its own way: a mixture of one distribution on each worker.

    Those each sum to 1, and the client keeps the logarithm of each one's share.
    """

    def __init__(self, actors: ActorPool, found: list[Any], total: float, positive: int) -> None:
        super().__init__(total, positive)
        self._actors = actors
        self._log_shares = np.zeros(len(found))
        self._move(found)

    @property
    def weights(self) -> RowWeights:
        return self._weights

    def evaluate(self, learner: Learner) -> None:
        assert isinstance(learner, TreeLearner)
        cells, found = zip(*self._actors.ask("built.evaluate", learner.grower.last), strict=True)
        shares = _shares(self._log_shares)
        self.cells = np.tensordot(shares, cells, 1)
        self._found = np.array(found)
        self.max_confidence = float(self._found.max())

    def moments(self) -> Floats:
        return np.tensordot(_shares(self._log_shares), self._found, 1)

    def log_slopes(self, update: Update, alpha: float) -> Floats:
        slopes = self._actors.ask("built.distribution.log_slopes", update, alpha)
        return np.logaddexp.reduce(self._log_shares[:, np.newaxis] + slopes)

    def reweight(self, update: Update, alpha: float | Floats) -> float:
        return self._move(self._actors.ask("built.reweight", update, alpha))

    def _move(self, found: list[Any]) -> float:
        log_z, learnt, class_totals = map(np.array, zip(*found, strict=True))
        logs = self._log_shares + log_z
        log_total = float(logsumexp(logs))
        self._log_shares = logs - log_total if log_total > -np.inf else logs
        shares = _shares(self._log_shares + np.log(learnt))
        self._weights = RowWeights(shares, self.total, shares @ class_totals)
        return log_total


def _shares(logs: Floats) -> Floats:
    if logs.max() == -np.inf:
        return np.zeros_like(logs)
    shares = np.exp(logs - logs.max())
    return np.maximum(shares / shares.sum(), LEAST_WEIGHT * (logs > -np.inf))


class WorkerRows:
    """One worker's BinnedRows, and its part of a MixtureDistribution if there is one."""

    distribution: Any = None

    def __init__(self, rows: Binned, pool: ThreadPool, number: int, n_classes: int) -> None:
        self.shard = BinnedRows(rows.bins, rows.y, n_classes, None, pool)
        self._rows = rows
        self._pool = pool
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

    def distribute(
        self, booster: Booster, summary: ClassSummary, costs: Costs, positive: int
    ) -> Any:
        """Costs by row come as the least of all, since a rule may measure the others by it."""
        rule, y, own = booster._rule(), self._rows.y.astype(np.int32), self._rows.costs
        if own is None:
            effective_costs = rule.adjust_costs(costs)
        else:
            joined = Costs(np.concatenate([own, costs.values]), True)
            costs, effective_costs = (
                Costs(own, True),
                rule.adjust_costs(joined).map(lambda C: C[:-1]),
            )
        start = self._times_given(np.ones(len(y)))
        start *= costs.of_rows(y) if rule.starts_from_costs else 1.0
        log_total = np.log(total) if (total := start.sum()) else -np.inf
        if not total:
            start += 1  # any will do for a share of 0
        self.distribution = booster._distribution(
            start, summary, y, effective_costs, positive, self._pool
        )
        return self._report(log_total)

    def evaluate(self, tree: Tree) -> tuple[Floats, Any]:
        """The cells, and the one other thing that the rule will ask for."""
        own, bins = self.distribution, self.shard.bins
        if isinstance(own, CostedDistribution):
            own.observe(tree_confidences(tree, bins, self._pool)[:, 0])
            return own.cells, own.max_confidence
        own.observe(classify(tree, bins, self._pool))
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
