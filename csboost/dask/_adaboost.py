"""The paper's boosters on a cluster: what the loop sees on the client, and the rows behind it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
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
from csboost._adaboost.remote import checked_rule, start_distribution
from csboost._adaboost.rules import Rule
from csboost._c45.classifier import TreeFactory, TreeLearner
from csboost._c45.growing import FromHistograms
from csboost._core.adaboost.rules import Update
from csboost._core.adaboost.weights import LEAST_WEIGHT
from csboost._core.bins import aligned_bytes, bin_values
from csboost._core.c45.histograms import RoutedRows
from csboost._core.thread_pool import ThreadPool
from csboost._data.training import ClassSummary
from csboost._learner import Learner, RowWeights
from csboost._tree.binning import edges_of
from csboost._tree.ensemble import classify, voter
from csboost._tree.tree import Tree
from csboost._utils.typing import Floats
from csboost._utils.warnings import collected
from csboost.dask._actor_pool import ActorPool
from csboost.dask._histograms import ClusterHistograms
from csboost.dask._partitions import Place, join_fields
from csboost.dask._summary import Summary
from csboost.dask._worker_state import BinnedPartition


@dataclass(frozen=True)
class ClusterBoosterRows:
    """A booster's `BoosterRows` on the workers."""

    actors: ActorPool
    summary: Summary
    pool: ThreadPool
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
        actors.load(_bin, edges_of(summary.bin_upper_bounds), partial(_build, n_classes))
        histograms, pool = ClusterHistograms(actors), self.pool
        factory = TreeFactory(booster.estimator, summary.attributes, summary.schema)
        settings = factory.settings
        if isinstance(rule, RealBoostRule):
            settings = for_confidences(settings)
        splitter = settings.splitter(summary.schema.n_categories, n_classes, summary.total)
        grower = FromHistograms(histograms, summary.bin_upper_bounds, settings, splitter, pool)
        distribution: Distribution
        if goes_by_cell(rule, costs):
            start = costs.values if rule.starts_from_costs else np.ones(n_classes)
            start = start / (start @ summary.class_weights)
            root = grower.count(start, start * summary.class_weights)
            costs = rule.adjust_costs(costs)
            distribution = BinnedDistribution(histograms, root, summary.total, costs, positive)
        else:
            # A rule may hold functions that cannot be pickled, so the workers make their own.
            classes = ClassSummary(summary.classes, summary.class_weights, {})
            found = actors.total("distribute", clone(booster), classes, costs, positive)
            distribution = MixtureDistribution(actors, found, summary.total, positive)
        yield TreeLearner(factory, grower, pool), distribution


@dataclass(frozen=True)
class _Reduced:
    """A result that the workers combine by another function than a sum."""

    combine: np.ufunc
    value: Any

    def __add__(self, other: Self) -> "_Reduced":
        return _Reduced(self.combine, self.combine(self.value, other.value))


class MixtureDistribution(VoteDistribution, ConfidenceDistribution):
    """D where each row changes in its own way: a mixture of one distribution on each worker.

    Those each sum to 1, and each worker keeps the logarithm of its own share.
    """

    def __init__(self, actors: ActorPool, found: _Reduced, total: float, positive: int) -> None:
        super().__init__(total, positive)
        self._actors = actors
        self._normalise(found)

    @property
    def weights(self) -> RowWeights:
        return self._weights

    def evaluate(self, learner: Learner) -> None:
        assert isinstance(learner, TreeLearner)
        self.cells, self._moments, largest = self._actors.total("evaluate", learner.grower.last)
        self.max_confidence = largest.value

    def moments(self) -> Floats:
        return self._moments

    def log_slopes(self, update: Update, alpha: float) -> Floats:
        return self._actors.total("log_slopes", update, alpha).value

    def reweight(self, update: Update, alpha: float | Floats) -> float:
        return self._normalise(self._actors.total("reweight", update, alpha))

    def _normalise(self, found: _Reduced) -> float:
        """`found` is as in `WorkerRows._log_sums`. Returns log Z."""
        divisors = np.where(found.value[:2] > -np.inf, found.value[:2], 0)
        self._actors.tell("normalise", divisors)
        self._weights = RowWeights(np.empty(0), self.total, _share(found.value[2:] - divisors[1]))
        return float(found.value[0])


def _share(logs: Any) -> Any:
    return np.maximum(np.exp(logs), LEAST_WEIGHT * (logs > -np.inf))


@dataclass(frozen=True, eq=False)
class _Binned:
    bins: NDArray[np.uint8]
    y: NDArray[np.unsignedinteger]
    weights: Floats | None  # counts of rows; None for 1 each
    costs: Floats | None  # over the largest of all


def _bin(given: dict[str, Any], place: Place, summary: Summary, edges: Floats) -> BinnedPartition:
    # The summary has given any warnings already.
    with collected(), place.read(given) as rows:
        bins = bin_values(summary.schema.encode(rows.table, rows.kept), edges, ThreadPool())
        y = rows.class_numbers(summary.classes).astype(np.min_scalar_type(len(summary.classes)))
    weights = None if rows.weights is None else rows.weights * summary.weight_scale
    costs = None if rows.costs is None else rows.costs / summary.cost_range[1]
    checksum = int(bins.sum(axis=1, dtype=np.uint32) @ (y + np.uint64(1)))
    check = np.bincount(y, weights, len(summary.classes)), checksum
    return BinnedPartition(_Binned(bins, y, weights, costs), check)


def _build(n_classes: int, parts: list[_Binned], pool: ThreadPool) -> list["WorkerRows"]:
    others = join_fields(parts, 1)
    room = aligned_bytes((parts[0].bins.shape[1], len(others[0]))).T
    rows = _Binned(np.concatenate([part.bins for part in parts], out=room), *others)
    parts.clear()
    return [WorkerRows(rows, pool, n_classes)]


class WorkerRows:
    """One worker's RoutedRows, and its part of a MixtureDistribution if there is one."""

    distribution: Any = None

    def __init__(self, rows: _Binned, pool: ThreadPool, n_classes: int) -> None:
        self.shard = RoutedRows(rows.bins, rows.y, n_classes, None, pool)
        self._rows = rows
        self._pool = pool
        self._n_classes = n_classes
        self._log_shares = np.zeros(2)  # of D, and of what the learner is given

    def reweigh(self, weights: Floats, units: Floats) -> NDArray[np.int64]:
        """`weights` are each class's factor, unless there is a distribution."""
        if self.distribution is None:
            own = np.asarray(self.shard.weights)  # a second array would set the peak of memory
            for k, factor in enumerate(weights):
                np.copyto(own, factor, where=self._rows.y == k)
            return self.shard.reweigh(self._times_given(own), units)
        with np.errstate(divide="ignore"):
            return self.shard.reweigh(self._learnt, units / _share(self._log_shares[1]))

    def histograms(self, sent: NDArray[np.bool_], *request: Any) -> NDArray[np.int64]:
        return self.shard.histograms(*request)[sent]

    def tally(self, tree: Tree, positive: int) -> tuple[Floats, Floats]:
        return self.shard.tally(voter(tree), positive)

    def distribute(
        self, booster: Booster, summary: ClassSummary, costs: Costs, positive: int
    ) -> _Reduced:
        """Costs by row come as the least of all, since a rule may measure the others by it."""
        rule, y, own = checked_rule(booster), self._rows.y.astype(np.int32), self._rows.costs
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
        self.distribution = start_distribution(
            booster, start, summary, y, effective_costs, positive, self._pool
        )
        return self._log_sums(log_total)

    def evaluate(self, tree: Tree) -> tuple[Floats, Floats | None, _Reduced]:
        """The cells, the moments of a vote, and the largest confidence."""
        own, bins, share = self.distribution, self.shard.bins, _share(self._log_shares[0])
        if isinstance(own, CostedDistribution):
            own.observe(tree_confidences(tree, bins, self._pool)[:, 0])
            return share * own.cells, None, _Reduced(np.maximum, own.max_confidence)
        own.observe(classify(tree, bins, self._pool))
        return share * own.cells, share * own.moments(), _Reduced(np.maximum, 1.0)

    def log_slopes(self, *step: Any) -> _Reduced:
        return _Reduced(np.logaddexp, self._log_shares[0] + self.distribution.log_slopes(*step))

    def reweight(self, *step: Any) -> _Reduced:
        return self._log_sums(self.distribution.reweight(*step))

    def normalise(self, log_divisors: Floats) -> None:
        self._log_shares = self._log_shares - log_divisors

    def _log_sums(self, log_z: float) -> _Reduced:
        """Logarithms of this part of Z, of the learner's weights, and of each class of those."""
        self._learnt, _, class_totals, _ = self.distribution.weights
        learnt = getattr(self.distribution, "costed_sum", 1.0)
        self._log_shares = self._log_shares[0] + log_z + np.log([1.0, learnt])
        with np.errstate(divide="ignore"):
            by_class = np.log(np.pad(class_totals, (0, self._n_classes - len(class_totals))))
        return _Reduced(np.logaddexp, np.append(self._log_shares, self._log_shares[1] + by_class))

    def _times_given(self, values: Floats) -> Floats:
        if self._rows.weights is not None:
            values *= self._rows.weights
        return values
