"""A booster's training rows in this process."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csboost._adaboost.binned_weights import BinnedDistribution, LocalWeights, goes_by_cell
from csboost._adaboost.distribution import Costs, Distribution
from csboost._adaboost.rules import Rule
from csboost._c45.classifier import TreeLearner
from csboost._c45.growing import BinnedTable
from csboost._core.thread_pool import ThreadPool
from csboost._data.alignment import check_aligned
from csboost._data.targets import check_row_values
from csboost._data.training import TrainingSet
from csboost._learner import Learner
from csboost._utils.typing import Floats


@contextmanager
def prepare(booster: Any, data: TrainingSet) -> Iterator[tuple[Learner, ThreadPool]]:
    """What a fit needs that no cost changes, so that a search can share it between fits."""
    with ThreadPool(booster._n_threads(np.prod(data.table.shape))) as pool:
        yield booster._learner(data, pool), pool


@dataclass(frozen=True)
class LocalBoosterRows:
    summary: TrainingSet
    sample_cost: ArrayLike | None = None
    prepared: tuple[Learner, ThreadPool] | None = None

    def row_costs(self) -> tuple[Costs, Floats] | None:
        if self.sample_cost is None:
            return None
        data = self.summary
        values = check_row_values(self.sample_cost, data.table.shape[0], "sample_cost")
        check_aligned(X=data.table.native, sample_cost=self.sample_cost)
        values = values if data.rows is None else values[data.rows]
        if not values.any():
            raise ValueError("sample_cost is zero in every row of non-zero sample_weight.")
        values /= values.max()
        return Costs(values, True), np.bincount(data.y, data.weights * values) / data.class_weights

    @contextmanager
    def open(
        self, booster: Any, rule: Rule, costs: Costs, positive: int
    ) -> Iterator[tuple[Learner, Distribution]]:
        data = self.summary
        preparing = nullcontext(self.prepared) if self.prepared else prepare(booster, data)
        with preparing as (learner, pool):
            start = data.weights * (costs.of_rows(data.y) if rule.starts_from_costs else 1.0)
            costs = rule.adjust_costs(costs)
            if (grower := _histogram_grower(learner)) and goes_by_cell(rule, costs):
                start /= start.sum()
                root = grower.count(start, np.bincount(data.y, start).astype(np.float64))
                weights = LocalWeights(grower.shard)
                yield learner, BinnedDistribution(weights, root, data.total, costs, positive)
            else:
                yield learner, booster._distribution(start, data, data.y, costs, positive, pool)


def _histogram_grower(learner: Learner) -> BinnedTable | None:
    """The learner's grower, if it needs nothing of the rows but their histograms."""
    if not isinstance(learner, TreeLearner) or learner.factory.settings.raises:
        return None
    return learner.grower if isinstance(learner.grower, BinnedTable) else None
