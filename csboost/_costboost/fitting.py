"""Fits CostBoost from sums over rows, wherever they are."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr
from tqdm.auto import tqdm

from csboost._boosting.distribution import Floats
from csboost._boosting.loop import boost
from csboost._core.newton import NewtonGrower
from csboost._costboost.calibration import calibrate
from csboost._costboost.columns import Columns
from csboost._costboost.folds import count_distinct, plan_folds
from csboost._costboost.recipe import N_FOLDS, Recipe, recipe_for
from csboost._costboost.shard import Rows
from csboost._costboost.trees import Grown, assemble
from csboost._training import draw_seeds

_COARSE_BINS = 32


class Sampling(NamedTuple):
    rate: float  # the chance that a row is drawn
    floor: float  # the miss below which that chance falls in proportion
    trust: float  # how many times each row counts


class FoldLearner:
    """Grows one tree for each fold's model."""

    def __init__(self, grower: NewtonGrower, rows: Rows) -> None:
        self._grower = grower
        self._rows = rows

    def fit(self, weights: Sampling, seed: int) -> Grown:
        sizes, links, values, self.routing = self._grower.grow(self._rows, seed, *weights)
        self.last = Grown(sizes, links, values, np.empty(0, np.int64))
        return self.last


class Progress:
    """How the models do on their held-out rows, which also sets the next round's sampling."""

    def __init__(self, rows: Rows, recipe: Recipe, shares: Floats) -> None:
        self.rows = rows
        self.recipe = recipe
        self.miss = 1 - float(shares @ shares)
        self.loss = self._least_loss = self._loss_to_beat = math.inf
        self.n_rounds = self.n_kept = self._last_gain = 0
        self._base_loss = max(float(entr(shares).sum()), 1e-300)

    @property
    def weights(self) -> Sampling:
        floor = min(self.recipe.easy_rows * self.miss, 0.5)
        return Sampling(
            self.recipe.row_share, floor, self.recipe.trust(self.loss / self._base_loss)
        )

    def observe(self, grown: Grown, routing: tuple[Any, ...]) -> None:
        self._grown, self._routing = grown, routing

    def advance(self, rate: float) -> None:
        """Add the trees last observed to the models."""
        self._grown.values *= rate
        self._grown.ends, sums = self.rows.advance(*self._routing, self._grown.values)
        weight, loss, miss = sums.tolist()
        self.n_rounds += 1
        self.loss, self.miss = loss / max(weight, 1), miss / max(weight, 1)
        if self.loss < self._loss_to_beat:
            self._loss_to_beat = self.loss - self.recipe.tolerance * self._base_loss
            self._last_gain = self.n_rounds
        self._least_loss = min(self._least_loss, self.loss)
        if self.loss <= self._least_loss * (1 + self.recipe.slack):
            self.n_kept = self.n_rounds
            self.rows.keep()

    @property
    def has_stalled(self) -> bool:
        return self.n_rounds >= self.recipe.last_round(self._last_gain)


class NewtonRule:
    """Each leaf votes with a shrunk Newton step on the log loss (Friedman et al. 2000)."""

    def weigh(
        self, learner: FoldLearner, progress: Progress, learning_rate: float, earlier: list[Any]
    ) -> tuple[Any, str | None]:
        progress.observe(learner.last, learner.routing)
        rate = learning_rate * progress.recipe.learning_rate(len(earlier))
        return rate, "no_gain" if progress.has_stalled else None

    def reweight(self, progress: Progress, vote: float) -> float:
        progress.advance(vote)
        return 0.0  # nothing is normalised

    def record(self, progress: Progress, vote: Any, log_z: float) -> dict[str, float]:
        return {"loss": progress.loss}


def fit_rows(
    rows: Rows, columns: Columns, max_rounds: int, random_state: Any, verbose: int
) -> dict[str, Any]:
    """The fitted attributes that depend on the rows."""
    census = rows.census()
    class_weights = census.sum(axis=1)
    total, n_distinct = class_weights.sum(), count_distinct(census)
    recipe = recipe_for(n_distinct)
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
    progress = Progress(rows, recipe, class_weights / total)
    seeds = draw_seeds(random_state, max_rounds)
    running = boost(FoldLearner(grower, rows), progress, NewtonRule(), 1.0, seeds)
    rounds = list(tqdm(running, "CostBoostClassifier", unit="round") if verbose else running)

    slope, intercept = calibrate(rows.calibration_sums, prior, total / n_distinct)
    kept = [one.model for one in rounds[: progress.n_kept]]
    return {
        "n_rounds_": len(kept),
        "stop_reason_": rounds[-1].stop_reason or "n_estimators",
        "validation_loss_": np.array([one.record["loss"] for one in rounds]),
        "_class_weights": class_weights,
        "_ensemble": assemble(kept, columns, unit, slope / N_FOLDS),
        "_intercept": intercept,
    }


def _log_odds(class_weights: NDArray[np.float64]) -> Floats:
    logs = np.log(np.maximum(class_weights / class_weights.sum(), 1e-90))
    return np.diff(logs) if len(logs) == 2 else logs
