"""Boosts and calibrates one class's model, once its features are made."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.boosted_rows import HeldOutRows
from csboost._costboost.boosting import Boosted, GradientBooster
from csboost._costboost.calibration import LineSums, fit_line
from csboost._costboost.features.base import FeatureSet
from csboost._costboost.level import count_collapsed, lasting_share, n_latest, warn_of_collapse
from csboost._costboost.options import FitOptions
from csboost._costboost.selection import useless_features
from csboost._splits import Role
from csboost._utils.typing import Floats

N_REFITTED = 3  # the most final models, where there is a `time`
# The share of the held-out loss that a row's place in time must save, and that columns which seem
# useless must. Either must also save so many nats.
_TIME_MARGIN, _SELECTION_MARGIN, _EVIDENCE = 0.01, 0.002, 4.0


class Calibrated(NamedTuple):
    boosted: Boosted
    usable: NDArray[np.int32]  # the features that the trees could split on
    slope: float
    intercept: float


@dataclass(frozen=True)
class Trainer:
    booster: GradientBooster
    features: FeatureSet
    group_weight: float  # that of one independent observation
    options: FitOptions

    @property
    def trust(self) -> float:
        """The share of its slope that a model keeps. A few held-out rows may agree by chance."""
        n_rows = self.booster.segments.class_weights(self.booster.positive).min()
        return float(np.clip((n_rows * self.booster.params.row_scale - 1) / 5, 0.1, 1))

    def train(self, trending: list[int]) -> tuple[Calibrated, Calibrated]:
        """The models that were validated, and the final ones. Without `time` they are the same."""
        segments = self.booster.segments
        later = segments.later_rows(self.booster.positive, self.booster.params.n_validated)
        if later is None:
            roles = segments.cross_validation(self.booster.params.n_models)
            validated = self._select(self._validate(self.features.all, roles))
            return validated, validated
        n_collapsed = self._count_collapsed()
        validated = self._validate(np.delete(self.features.all, trending), later)
        if trending and not n_collapsed:
            with_time = self._validate(self.features.all, later)
            if self._is_clearly_better(with_time, validated, _TIME_MARGIN):
                validated = with_time
        validated = self._select(validated)
        return validated, self._refit(validated, len(segments.weights) - n_collapsed)

    def _validate(self, usable: NDArray[np.int32], roles: NDArray[np.uint8]) -> Calibrated:
        """Boost until the held-out loss stalls, and calibrate on the held-out rows."""
        seeds = self.options.seeds(self.options.max_rounds)
        boosted = self.booster.boost(self.features, usable, roles, seeds)
        if not len(usable):  # the base rate is all that there is to know
            return Calibrated(boosted, usable, 0.0, boosted.prior)
        slope, intercept = _calibrate(boosted, self.group_weight)
        if self.trust < 1:
            slope, intercept = _calibrate(boosted, self.group_weight, self.trust * slope)
        return Calibrated(boosted, usable, slope, intercept)

    def _select(self, validated: Calibrated) -> Calibrated:
        """Boost again without the columns that earned nothing, unless that does clearly worse."""
        boosted, usable = validated.boosted, validated.usable
        if not len(usable):
            return validated
        useless = useless_features(self.booster, self.features, boosted, self.group_weight)
        kept = usable[~np.isin(usable, useless)]
        if len(kept) in (0, len(usable)):
            return validated
        fewer = self._validate(kept, boosted.roles)
        return validated if self._is_clearly_better(validated, fewer, _SELECTION_MARGIN) else fewer

    def _is_clearly_better(self, new: Calibrated, old: Calibrated, margin: float) -> bool:
        is_held_out = (old.boosted.roles == Role.VALIDATE).any(axis=0, keepdims=True)
        weight = self.booster.segments.class_weights(self.booster.positive, is_held_out).sum()
        loss = old.boosted.stopping.least_loss
        needed = max(margin * loss, _EVIDENCE * self.group_weight / weight)
        return new.boosted.stopping.least_loss < loss - needed

    def _count_collapsed(self) -> int:
        """The last periods, if the rarer of two classes all but vanishes in them."""
        weights = self.booster.segments.weights.sum(axis=1) / self.group_weight
        if weights.shape[1] > 2:
            return 0
        positives, totals = weights[:, self.booster.positive], weights.sum(axis=1)
        n_collapsed = count_collapsed(positives, totals)
        if n_collapsed:
            warn_of_collapse(positives, totals, n_collapsed, "time")
        return n_collapsed

    def _refit(self, validated: Calibrated, n_periods: int) -> Calibrated:
        """As many rounds again on all rows. The first `n_periods` set the level of later rows."""
        old, usable, slope, _ = validated
        roles = self.booster.segments.all_rows(min(self.booster.params.n_models, N_REFITTED))
        seeds, scored = self.options.seeds(len(old.trees.sizes)), np.ones(roles.shape, bool)
        boosted = self.booster.boost(
            self.features, usable, roles, seeds, old.gradient_scales, scored
        )
        if not slope:
            return validated._replace(boosted=boosted)
        row_weight = self.group_weight * len(roles)  # as every model scores every row
        periods = range(n_periods)
        _, overall = _calibrate(boosted, row_weight, slope, periods)
        _, latest = _calibrate(boosted, row_weight, slope, periods[-n_latest(n_periods) :])
        sums = boosted.held_out.total(HeldOutRows.period_sums, slope, overall)
        share = lasting_share(*sums[:, :n_periods] / row_weight)
        return Calibrated(boosted, usable, slope, overall + share * (latest - overall))


def _calibrate(
    boosted: Boosted, row_weight: float, slope: float | None = None, periods: range | None = None
) -> tuple[float, float]:
    def sums_at(slope: float, intercepts: Floats) -> LineSums:
        return boosted.held_out.total(HeldOutRows.line_sums, slope, intercepts, periods)

    slope, intercepts = fit_line(sums_at, np.array([boosted.prior]), row_weight, slope)
    return slope, float(intercepts[0])
