"""Gradient boosting on the log loss (Friedman et al. 2000), from sums over rows."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr
from tqdm.auto import tqdm

from csboost._core.gbdt.newton import NewtonGrower
from csboost._costboost.calibration import calibrate
from csboost._costboost.columns import Columns
from csboost._costboost.folds import count_distinct, plan_folds
from csboost._costboost.hyperparameters import N_FOLDS, Hyperparameters, hyperparameters_for
from csboost._costboost.shard import Rows
from csboost._costboost.trees import Grown, assemble
from csboost._data.schema import Schema
from csboost._model import Link, TreeModel
from csboost._utils.params import draw_seeds
from csboost._utils.typing import Floats

_COARSE_BINS = 32


class EarlyStopping:
    """Follows the held-out loss, and says how many rounds to keep."""

    def __init__(self, params: Hyperparameters, base_loss: float) -> None:
        self._params, self._tolerance = params, params.tolerance * base_loss
        self._least_loss = self._loss_to_beat = math.inf
        self.losses: list[float] = []
        self.n_kept = self._last_gain = 0

    def observe(self, loss: float) -> bool:
        """Returns whether the rounds so far are the ones to keep."""
        self.losses.append(loss)
        if loss < self._loss_to_beat:
            self._loss_to_beat, self._last_gain = loss - self._tolerance, len(self.losses)
        self._least_loss = min(self._least_loss, loss)
        if loss <= self._least_loss * (1 + self._params.slack):
            self.n_kept = len(self.losses)
        return self.n_kept == len(self.losses)

    @property
    def has_stalled(self) -> bool:
        return len(self.losses) >= self._params.last_round(self._last_gain)


def boost(
    rows: Rows, grower: NewtonGrower, params: Hyperparameters, shares: Floats, seeds: Iterable[int]
) -> tuple[list[Grown], list[float], str]:
    """The rounds to keep, the held-out loss after each that was run, and why it stopped."""
    base_loss = max(float(entr(shares).sum()), 1e-300)
    stopping, rounds = EarlyStopping(params, base_loss), []
    loss, abs_residual, is_last = math.inf, 1 - float(shares @ shares), False
    for number, seed in enumerate(seeds):
        floor = min(params.easy_rows * abs_residual, 0.5)
        scale = params.trust(loss / base_loss)
        sizes, links, values, routing = grower.grow(rows, seed, params.row_share, floor, scale)
        values *= params.learning_rate(number)
        ends, sums = rows.advance(*routing, values)
        rounds.append(Grown(sizes, links, values, ends))
        weight, *totals = sums.tolist()
        loss, abs_residual = (total / max(weight, 1) for total in totals)
        is_last = stopping.has_stalled
        if stopping.observe(loss):
            rows.keep()
        if is_last:
            break
    return rounds[: stopping.n_kept], stopping.losses, "no_gain" if is_last else "n_estimators"


def fit_rows(
    rows: Rows, schema: Schema, columns: Columns, max_rounds: int, random_state: Any, verbose: int
) -> dict[str, Any]:
    """The fitted attributes that depend on the rows."""
    census = rows.census()
    class_weights = census.sum(axis=1)
    total, n_distinct = class_weights.sum(), count_distinct(census)
    recipe = hyperparameters_for(n_distinct)
    prior = _log_odds(class_weights)
    unit = math.ldexp(1.0, math.frexp(total * (1 + 1e-9))[1] - 57)
    usable, is_nominal = columns.usable, columns.n_categories > 0
    is_coarse = bool((is_nominal | (columns.n_bins <= _COARSE_BINS)).all())
    rows.settle(plan_folds(census, N_FOLDS, is_coarse), N_FOLDS, prior, unit)

    grower = NewtonGrower(
        columns.n_bins[usable],
        is_nominal[usable],
        columns.gaps[usable],
        N_FOLDS,
        len(prior),
        unit,
        max_depth=recipe.max_depth,
        column_share=recipe.column_share,
        n_cuts=recipe.n_cuts,
        shrinkage=recipe.shrinkage,
        least_curvature=recipe.least_curvature,
        max_step=recipe.max_step,
        noise=recipe.noise,
        handicap=recipe.handicap,
        toll=recipe.toll,
    )
    seeds: Iterable[int] = draw_seeds(random_state, max_rounds)
    if verbose:
        seeds = tqdm(seeds, "CostBoostClassifier", unit="round")
    kept, losses, stop_reason = boost(rows, grower, recipe, class_weights / total, seeds)

    slope, intercept = calibrate(rows.calibration_sums, prior, total / n_distinct)
    ensemble = assemble(kept, columns, unit, slope / N_FOLDS)
    return {
        "n_rounds_": len(kept),
        "stop_reason_": stop_reason,
        "validation_loss_": np.array(losses),
        "_class_weights": class_weights,
        "_model": TreeModel.of(schema, ensemble, Link.LOGIT, intercept=intercept),
    }


def _log_odds(class_weights: NDArray[np.float64]) -> Floats:
    logs = np.log(np.maximum(class_weights / class_weights.sum(), 1e-90))
    return np.diff(logs) if len(logs) == 2 else logs
