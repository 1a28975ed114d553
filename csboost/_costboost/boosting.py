"""Gradient boosting on the log loss (Friedman, Hastie and Tibshirani 2000; Friedman 2001)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from csboost._core.gbdt.grower import Grower
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.encoding import Features
from csboost._costboost.hyperparameters import Hyperparameters
from csboost._costboost.rows import RowSource
from csboost._costboost.validation import Role, Segments

ONE = 2.0**24  # what a gradient, a hessian or a loss of 1 counts as in the kernels' sums
NEGATIVE, POSITIVE, HELD_OUT_GRADIENT, HELD_OUT_HESSIAN, HELD_OUT_LOSS = range(5)


class Round(NamedTuple):
    """One tree for each model, as [model, node], padded to the size of the largest."""

    nodes: NDArray[Any]
    sizes: NDArray[np.int32]
    learning_rate: float
    totals: NDArray[np.int64]  # as from `Gradients.step`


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
    rounds: list[Round]  # those to keep
    gradient_scales: list[float]  # of each round
    stopping: EarlyStopping


@dataclass(frozen=True)
class Booster:
    """Boosts models of one class against the rest."""

    source: RowSource
    segments: Segments
    positive: int
    params: Hyperparameters
    unit: float  # what a row of weight 1 counts as in the kernels' sums, over `ONE`
    pool: ThreadPool

    def boost(
        self,
        features: Features,
        usable: NDArray[np.int32],
        roles: NDArray[np.uint8],
        seeds: Iterable[int],
        gradient_scales: list[float] | None = None,
    ) -> Boosted:
        """One round for each seed, or until the held-out loss stalls.

        Models that hold out no rows run all rounds, with any `gradient_scales` given.
        """
        source, params, weights_of = self.source, self.params, self.segments.class_weights
        weights = weights_of(self.positive)
        prior = math.log(weights[1]) - math.log(weights[0])
        held_out = weights_of(self.positive, roles == Role.VALIDATE).sum()
        shares = weights / weights.sum()
        stopping = EarlyStopping(params, max(-xlogy(shares, shares).sum(), 1e-300))
        grower = Grower(
            features.n_bins,
            usable,
            features.monotonic,
            features.first_known,
            len(roles),
            params,
            self.pool,
        )
        source.tell("start", features.n_bins, roles, prior, self.unit)

        plans = map(grower.plan, seeds)
        rounds: list[Round] = []
        plan, scales = next(plans, None), [params.gradient_scale(1)]
        step = source.total("step", None, 0.0, plan, params.sampling_threshold)
        while plan is not None and not stopping.has_stalled:
            scale = gradient_scales[len(rounds)] if gradient_scales else scales[-1]
            trees = grower.grow(plan, step.drawn, scale / (self.unit * ONE))
            plan, learning_rate = next(plans, None), params.step_size(len(rounds))
            # One pass over the rows adds these trees and draws the rows for the next.
            step = source.total("step", trees, learning_rate, plan, params.sampling_threshold)
            rounds.append(Round(*trees, learning_rate, step.totals))
            if held_out:
                loss = int(step.totals[..., HELD_OUT_LOSS].sum()) / (self.unit * ONE * held_out)
                scales.append(params.gradient_scale(loss / stopping.base_loss))
                if stopping.observe(loss):
                    source.tell("keep", roles == Role.VALIDATE)
        return Boosted(prior, rounds[: stopping.n_kept or None], scales, stopping)
