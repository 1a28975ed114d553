"""Gradient boosting on the log loss (Friedman, Hastie and Tibshirani 2000; Friedman 2001)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr, xlogy

from csboost._core.gbdt.grower import NODE, GradientGrower
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.boosted_rows import BoostedRows, HeldOutRows, StepRequest, StepResult
from csboost._costboost.features.base import FeatureSet
from csboost._costboost.hyperparameters import Hyperparameters
from csboost._costboost.rows import ClassRows
from csboost._costboost.sources import RowSource
from csboost._costboost.validation import Segments
from csboost._splits import Role
from csboost._utils.typing import Floats

FIXED_POINT = 2.0**24  # the kernels add whole numbers, of which this many make 1


class NodeTotal(IntEnum):
    """What the kernel adds up over the rows that end at each node."""

    NEGATIVE = 0
    POSITIVE = 1
    HELD_OUT_GRADIENT = 2
    HELD_OUT_HESSIAN = 3
    HELD_OUT_LOSS = 4


class RoundTrees(NamedTuple):
    """One tree for each model, end to end."""

    node_bytes: NDArray[np.uint8]
    sizes: NDArray[np.int32]
    learning_rate: float
    totals: NDArray[np.int64]  # [node, `NodeTotal`]


class BoostedTrees(NamedTuple):
    """The trees end to end, in order of round and model."""

    sizes: NDArray[np.int32]  # [round, model]
    nodes: NDArray[Any]
    steps: Floats  # each node's value, times its round's learning rate
    totals: NDArray[np.int64]  # [node, `NodeTotal`]

    @classmethod
    def join(cls, rounds: list[RoundTrees]) -> Self:
        node_bytes, sizes, rates, totals = zip(*rounds, strict=True)
        nodes = np.concatenate(node_bytes).view(NODE)[:, 0]
        steps = np.repeat(rates, list(map(len, node_bytes))) * nodes["value"]
        return cls(np.array(sizes), nodes, steps, np.concatenate(totals))


@dataclass
class EarlyStopping:
    """Follows the held-out loss, and says how many rounds to keep."""

    params: Hyperparameters
    base_loss: float
    losses: list[float] = field(default_factory=list)
    n_kept: int = 0
    least_loss: float = math.inf
    _loss_to_beat: float = math.inf
    _last_gain: int = 0

    def observe(self, loss: float) -> bool:
        """Returns whether the rounds so far are the ones to keep."""
        self.losses.append(loss)
        if loss < self._loss_to_beat:
            self._loss_to_beat = loss - self.params.tolerance * self.base_loss
            self._last_gain = len(self.losses)
        self.least_loss = min(self.least_loss, loss)
        if loss <= self.least_loss * (1 + self.params.slack):
            self.n_kept = len(self.losses)
        return self.n_kept == len(self.losses)

    @property
    def has_stalled(self) -> bool:
        return len(self.losses) >= self.params.last_round(self._last_gain)


@dataclass(frozen=True)
class Boosted:
    prior: float  # the log odds that the models start from
    roles: NDArray[np.uint8]  # [model, segment]
    trees: BoostedTrees  # of the rounds to keep
    gradient_scales: list[float]  # of each round
    stopping: EarlyStopping
    # After the rounds to keep: the rows that each model held out, or that `boost` was asked for.
    held_out: RowSource[HeldOutRows]


@dataclass(frozen=True)
class GradientBooster:
    """Boosts models of one class against the rest."""

    rows: RowSource[ClassRows]
    segments: Segments
    positive: int
    params: Hyperparameters
    weight_scale: float  # a power of two, by which the kernels multiply the rows' weights
    pool: ThreadPool

    @property
    def unit(self) -> float:
        """What a row of weight 1 counts as in the kernels' sums."""
        return self.weight_scale * FIXED_POINT

    def boost(
        self,
        features: FeatureSet,
        usable: NDArray[np.int32],
        roles: NDArray[np.uint8],
        seeds: Iterable[int],
        gradient_scales: list[float] | None = None,
        scored: NDArray[np.bool_] | None = None,
    ) -> Boosted:
        """One round for each seed, or until the held-out loss stalls. `roles` is [model, segment].

        Models that hold out no rows run all rounds, with any `gradient_scales` given, and then
        keep their scores of the rows in `scored`, a mask like `roles`.
        """
        params, is_held_out = self.params, roles == Role.VALIDATE
        class_weights = self.segments.class_weights(self.positive)
        held_out_weights = self.segments.class_weights(self.positive, is_held_out)
        held_out_weight, is_in_time = (
            held_out_weights.sum(),
            self.segments.validates_later_rows(roles),
        )
        prior = math.log(class_weights[1]) - math.log(class_weights[0])
        shares = class_weights / class_weights.sum()
        stopping = EarlyStopping(params, max(-xlogy(shares, shares).sum(), 1e-300))
        n_bins, n_models = features.n_bins, len(roles)
        grower = GradientGrower(
            n_bins, usable, features.monotonic, features.first_known, n_models, params, self.pool
        )
        rows = self.rows.derive(BoostedRows, n_bins, roles, prior, self.weight_scale)

        def step(trees: Any, learning_rate: float, plan: Any) -> StepResult:
            request = StepRequest(trees, learning_rate, plan, params.sampling_threshold)
            return rows.advance(BoostedRows.step, request, replay=request._replace(plan=None))

        plans = map(grower.plan, seeds)
        rounds: list[RoundTrees] = []
        scales = [params.gradient_scale(1)]
        held_out, runs = None, self.segments.runs(is_held_out if scored is None else scored)
        plan = next(plans, None)
        result = step(None, 0.0, plan)
        while plan is not None and not stopping.has_stalled:
            scale = gradient_scales[len(rounds)] if gradient_scales else scales[-1]
            trees = grower.grow(plan, result.drawn, scale / self.unit)
            learning_rate = params.step_size(len(rounds))
            plan = next(plans, None)
            result = step(trees, learning_rate, plan)
            rounds.append(RoundTrees(*trees, learning_rate, result.totals))
            if held_out_weight:
                totals = result.totals.sum(axis=0).tolist()
                loss = totals[NodeTotal.HELD_OUT_LOSS] / (self.unit * held_out_weight)
                if is_in_time:  # the level of later rows is set apart from the trees
                    excess = totals[NodeTotal.HELD_OUT_GRADIENT] / self.unit
                    loss -= _loss_of_level(held_out_weights, excess)
                scales.append(params.gradient_scale(loss / stopping.base_loss))
                if stopping.observe(loss):
                    held_out = rows.derive(HeldOutRows, runs)
        if held_out is None:
            held_out = rows.derive(HeldOutRows, runs)
        else:
            rounds = rounds[: stopping.n_kept]
        return Boosted(prior, roles, BoostedTrees.join(rounds), scales, stopping, held_out)


def _loss_of_level(class_weights: Floats, excess: float) -> float:
    """About the part of the mean loss that is due to so many more positives than were expected."""
    observed = class_weights / class_weights.sum()
    expected = (class_weights + np.array([excess, -excess])) / class_weights.sum()
    return float(rel_entr(observed, expected.clip(1e-12)).sum())
