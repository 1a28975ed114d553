"""One part of the rows, with the odds that some models give them as they are boosted."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from csboost._core.gbdt.gradients import Gradients
from csboost._costboost.calibration import LineSums, line_sums
from csboost._costboost.rows import ClassRows
from csboost._costboost.scores import N_BINS, count_scores
from csboost._costboost.validation import SegmentRun
from csboost._utils.typing import Floats


class StepRequest(NamedTuple):
    """One pass over the rows, which adds a tree to each model and draws the rows for its next."""

    # From `GradientGrower.grow`; None adds no tree.
    trees: tuple[NDArray[Any], NDArray[np.int32]] | None
    learning_rate: float
    plan: tuple[NDArray[Any], ...] | None  # from `GradientGrower.plan`; None draws no rows
    sampling_threshold: float


@dataclass(frozen=True, eq=False)
class StepResult:
    totals: NDArray[np.int64]  # [node, `NodeTotal`]
    drawn: list[NDArray[np.uint8]]  # each model's rows

    def __add__(self, other: Self) -> "StepResult":
        drawn = [np.concatenate(pair) for pair in zip(self.drawn, other.drawn, strict=True)]
        return StepResult(self.totals + other.totals, drawn)


class BoostedRows:
    """`roles` is [model, segment]. Every model starts at the log odds `prior`."""

    def __init__(
        self,
        rows: ClassRows,
        n_bins: NDArray[np.int32],
        roles: NDArray[np.uint8],
        prior: float,
        unit: float,
    ) -> None:
        self.rows, self.prior, folded = rows, prior, rows.folded
        self._gradients = Gradients(
            rows.features,
            n_bins,
            rows.y,
            folded.weights,
            folded.keys,
            folded.bounds,
            roles,
            prior,
            unit,
            folded.pool,
        )

    @property
    def odds(self) -> NDArray[np.float32]:
        """[model, row], against the row's own class."""
        return self._gradients.odds

    def step(self, request: StepRequest) -> StepResult:
        return StepResult(*self._gradients.step(*request))


class HeldOutRows:
    """A copy of the models' present odds, for some runs of segments."""

    def __init__(self, boosted: BoostedRows, runs: list[SegmentRun]) -> None:
        self.rows, self._prior = boosted.rows, boosted.prior
        bounds, odds = boosted.rows.folded.bounds.tolist(), boosted.odds
        self._periods, self._odds = [run.period for run in runs], []
        for run in runs:
            rows = slice(bounds[run.start], bounds[run.stop])
            self._odds.append((rows, odds[run.model, rows].copy()))

    def odds(self) -> NDArray[np.float32]:
        """Against each row's own class, where one model has scored it; otherwise NaN."""
        odds = np.full(len(self.rows.y), np.nan, np.float32)
        for rows, own in self._odds:
            odds[rows] = own
        return odds

    def scores(self) -> list[tuple[slice, Floats]]:
        """Each run of rows, and what the trees have added to their log odds."""
        return [(rows, self._scores(rows, odds)) for rows, odds in self._odds]

    def _scores(self, rows: slice, odds: NDArray[np.float32]) -> Floats:
        scores = np.log(odds, dtype=np.float64)
        scores *= 1 - 2 * self.rows.y[rows].view(np.int8)
        scores -= self._prior
        return scores

    def line_sums(self, slope: float, intercepts: Floats, periods: range | None = None) -> LineSums:
        y, weights_of = self.rows.y, self.rows.folded.weights_of
        total = LineSums(np.zeros(2), np.zeros((2, 2)))
        for period, (rows, odds) in zip(self._periods, self._odds, strict=True):
            if periods is None or period in periods:
                column = self._scores(rows, odds)[:, np.newaxis]
                total += line_sums(column, y[rows], weights_of(rows), slope, intercepts)
        return total

    def period_sums(self, slope: float, intercept: float) -> Floats:
        """[(positive weight, that which the models expect, all weight), period]."""
        y, folded = self.rows.y, self.rows.folded
        sums = np.zeros((3, folded.shape[0]))
        for period, (rows, scores) in zip(self._periods, self.scores(), strict=True):
            weights, p = folded.weights_of(rows), expit(slope * scores + intercept)
            sums[:, period] += (weights * y[rows]).sum(), (weights * p).sum(), weights.sum()
        return sums

    def score_counts(self, slope: float, intercept: float) -> Floats:
        """`scores.count_scores` of the calibrated log odds."""
        y, weights_of = self.rows.y, self.rows.folded.weights_of
        counts = np.zeros((2, N_BINS))
        for rows, scores in self.scores():
            counts += count_scores(slope * scores + intercept, y[rows], weights_of(rows))
        return counts
