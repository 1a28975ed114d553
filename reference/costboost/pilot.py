"""A short first model, and the test of whether a key explains what that model leaves over."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from math import fsum, sqrt

from .boosting import boost, derivatives
from .features import Feature, by_column
from .settings import Options, Settings
from .slots import Slot, coarse_slots
from .statistics import visible_sums
from .table import Row, class_weights
from .validation import all_rows

PILOT_ROUNDS, PILOT_RATE, PILOT_DEPTH = 12, 0.3, 2
ROWS_PER_CLASS = 25_000  # about the most that the test reads
L2 = 2


@dataclass(frozen=True)
class Pilot:
    n_splits: list[float]  # on each column
    # A sample of the rows, each with its slot and its weighted gradient and hessian.
    rows: list[Row]
    slots: list[Slot]
    g: list[float]
    h: list[float]
    share: float  # of the commoner class that is in the sample

    def z_score(self, keys: Sequence[Hashable]) -> float:
        """Of giving each row the Newton step of the rows with its key that it may see."""
        G = visible_sums(zip(keys, self.slots, self.g, strict=True))
        H = visible_sums(zip(keys, self.slots, self.h, strict=True))
        steps = [
            G(key, slot) / (H(key, slot) + L2 / self.share)
            for key, slot in zip(keys, self.slots, strict=True)
        ]
        agreement = fsum(g * step for g, step in zip(self.g, steps, strict=True))
        variance = fsum(h * step**2 for h, step in zip(self.h, steps, strict=True))
        return agreement * sqrt(self.share / variance) if variance else 0.0


def run_pilot(
    rows: list[Row], features: list[Feature], settings: Settings, options: Options
) -> Pilot:
    settings = replace(settings, fixed_rate=PILOT_RATE, max_depth=PILOT_DEPTH)
    seeds = range(options.seed, options.seed + PILOT_ROUNDS)
    rounds = boost(rows, features, options.monotonic, all_rows(rows, 1), settings, seeds).rounds
    split_on = [split.feature for one in rounds for split in one.trees[0].splits()]
    n_splits = [split_on.count(f) for f in range(len(features))]

    shares = [min(ROWS_PER_CLASS / weight, 1) for weight in class_weights(rows, 2)]
    sample, g, h = [], [], []
    for row, f in zip(rows, rounds[-1].F[0], strict=True):
        if row.key <= shares[row.label] * 2**32:
            gradient, hessian = derivatives(row.label, f)
            sample.append(row)
            g.append(gradient * row.weight / shares[row.label])
            h.append(hessian * row.weight / shares[row.label])
    slots = list(map(coarse_slots(rows), sample))
    n_columns = len(options.monotonic)
    return Pilot(by_column(features, n_splits, n_columns), sample, slots, g, h, min(shares))
