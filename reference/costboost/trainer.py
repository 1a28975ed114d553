"""Boosts and calibrates one class's model, once its features are made."""

from dataclasses import dataclass
from math import fsum
from typing import NamedTuple

from .boosting import Boosted, boost, held_out, held_out_gains
from .calibration import Platt
from .features import Feature
from .level import count_collapsed, lasting_share, n_latest
from .maths import sigmoid, sum_by
from .model import ClassModel
from .selection import useless_features
from .settings import Options, Settings
from .table import Column, Row, class_weights
from .validation import Division, all_rows, cross_validation, later_rows

MOST_REFITTED = 3  # models
# The share of the held-out loss that a row's place in time must save, and that columns which seem
# useless must. Either must also save so many nats.
TIME_MARGIN, SELECTION_MARGIN, EVIDENCE = 0.01, 0.002, 4


class Line(NamedTuple):
    slope: float
    intercept: float


@dataclass(frozen=True)
class Trainer:
    columns: list[Column]
    rows: list[Row]
    settings: Settings
    observation_weight: float
    options: Options

    @property
    def trust(self) -> float:
        """The share of its slope that a model keeps. A few held-out rows may agree by chance."""
        n_rows = min(class_weights(self.rows, 2)) * self.settings.row_scale
        return min(max((n_rows - 1) / 5, 0.1), 1)

    def train(self, features: list[Feature], clocks: list[Feature], n_classes: int) -> ClassModel:
        later = later_rows(self.rows, self.settings.n_validated)
        if later is None:
            folds = cross_validation(self.rows, self.settings.n_models)
            validated = self.select(self.validate(features, folds))
            return self.model(validated, validated, self.line(validated))

        totals = self.by_period([(row, 1.0) for row in self.rows])
        positives = self.by_period([(row, row.label) for row in self.rows])
        n_collapsed = count_collapsed(positives, totals) if n_classes == 2 else 0
        validated = self.validate([one for one in features if one not in clocks], later)
        if clocks and not n_collapsed:
            with_time = self.validate(features, later)
            if self.is_clearly_better(with_time, validated, TIME_MARGIN):
                validated = with_time
        validated = self.select(validated)
        final, line = self.refit(validated), self.line(validated)
        if line.slope:
            line = Line(line.slope, self.level(final, line.slope, len(totals) - n_collapsed))
        return self.model(validated, final, line)

    def model(self, validated: Boosted, final: Boosted, line: Line) -> ClassModel:
        return ClassModel(validated, final, *line, held_out_gains(self.rows, validated))

    def seeds(self, n_rounds: int) -> range:
        return range(self.options.seed << 32, (self.options.seed << 32) + n_rounds)

    def validate(self, features: list[Feature], divisions: list[Division]) -> Boosted:
        seeds = self.seeds(self.options.max_rounds)
        return boost(self.rows, features, self.options.monotonic, divisions, self.settings, seeds)

    def select(self, validated: Boosted) -> Boosted:
        """Boost again without the columns that earned nothing, unless that does clearly worse."""
        useless = useless_features(self.columns, self.rows, validated, self.observation_weight)
        kept = [one for one in validated.features if one not in useless]
        if not useless or not kept:
            return validated
        fewer = self.validate(kept, validated.divisions)
        return validated if self.is_clearly_better(validated, fewer, SELECTION_MARGIN) else fewer

    def refit(self, validated: Boosted) -> Boosted:
        """As many rounds again, on all rows."""
        divisions = all_rows(self.rows, min(self.settings.n_models, MOST_REFITTED))
        scales = [one.gradient_scale for one in validated.rounds]
        features, signs = validated.features, self.options.monotonic
        seeds = self.seeds(len(scales))
        return boost(self.rows, features, signs, divisions, self.settings, seeds, scales)

    def line(self, validated: Boosted) -> Line:
        if not validated.features:  # the base rate is all that there is to know
            return Line(0.0, validated.prior)
        scored = held_out(self.rows, validated.divisions, validated.rounds[-1].F)
        platt = Platt(scored, validated.prior, self.observation_weight)
        slope = self.trust * platt.slope()
        return Line(slope, platt.intercept(slope))

    def is_clearly_better(self, new: Boosted, old: Boosted, margin: float) -> bool:
        scored = {i for division in old.divisions for i in division.validate}
        n_scored = fsum(self.rows[i].weight for i in scored) / self.observation_weight
        loss = min(old.losses)
        return min(new.losses) < loss - max(margin * loss, EVIDENCE / n_scored)

    def level(self, final: Boosted, slope: float, n_periods: int) -> float:
        """The intercept: between that of the first `n_periods` and that of the last of them."""
        scored = [
            (row._replace(weight=row.weight / len(final.divisions)), f)
            for F in final.rounds[-1].F
            for row, f in zip(self.rows, F, strict=True)
            if row.period < n_periods
        ]
        late = [(row, f) for row, f in scored if row.period >= n_periods - n_latest(n_periods)]
        overall = Platt(scored, final.prior, self.observation_weight).intercept(slope)
        latest = Platt(late, final.prior, self.observation_weight).intercept(slope)
        share = lasting_share(
            self.by_period([(row, row.label) for row, _ in scored]),
            self.by_period(
                [(row, sigmoid(slope * (f - final.prior) + overall)) for row, f in scored]
            ),
            self.by_period([(row, 1.0) for row, _ in scored]),
        )
        return overall + share * (latest - overall)

    def by_period(self, amounts: list[tuple[Row, float]]) -> list[float]:
        sums = sum_by((row.period, row.weight * amount) for row, amount in amounts)
        return [sums[period] / self.observation_weight for period in sorted(sums)]
