"""Offsets for the categories that first appear in the latest rows, and stand out there.

The number of rounds was chosen by models that had not met them.
"""

from collections.abc import Callable, Sequence
from math import fsum, log

from .frequency import Frequency
from .maths import root, sigmoid, sum_by
from .statistics import SMOOTHING
from .table import Cells, Row, Value, class_weights
from .validation import first_late_period

MOST_EARLY_SHARE = 0.1  # of a new category's rows
EVIDENCE = 6  # in nats, beyond the logarithm of the number of new categories
MOST_OFFSETS = 32

Offsets = dict[tuple[int, Value], float]  # by column and category


def new_category_offsets(
    rows: list[Row],
    sample: list[Row],
    columns: Sequence[int],
    frequency: Frequency,
    observation_weight: float,
    log_odds: Callable[[Cells], float],
) -> Offsets:
    """Only the one of these `columns` with the most evidence gets any."""
    start = first_late_period(rows)
    if start is None or not columns:
        return {}
    evidence = {j: evidence_in(j, rows, start, frequency, observation_weight) for j in columns}
    j = max(columns, key=lambda j: round(fsum(evidence[j].values()), 6))
    offsets = {}
    for code in evidence[j]:
        if sampled := [row for row in sample if row.x[j] == code]:
            counts = class_weights([row for row in rows if row.x[j] == code], 2)
            scored = [(row.weight, log_odds(row.x)) for row in sampled]
            offsets[j, code] = offset_for(scored, [n / observation_weight for n in counts])
    return offsets


def offset_for(scored: list[tuple[float, float]], counts: list[float]) -> float:
    """It brings the rows' mean probability to their rate, smoothed toward that mean."""

    def mean_at(offset: float) -> float:
        total = fsum(weight * sigmoid(f + offset) for weight, f in scored)
        return total / fsum(weight for weight, _ in scored)

    rate = (counts[1] + SMOOTHING * mean_at(0)) / (fsum(counts) + SMOOTHING)
    return root(lambda offset: mean_at(offset) - rate, -30, 30)


def evidence_in(
    j: int, rows: list[Row], start: int, frequency: Frequency, observation_weight: float
) -> dict[Value, float]:
    """The log likelihood ratio of a new category's own rate to the late rows', if it is high."""
    total = sum_by((row.x[j], row.weight) for row in rows)
    early = sum_by((row.x[j], row.weight) for row in rows if row.period < start)
    of_class = sum_by(((row.x[j], row.label), row.weight) for row in rows)
    late = class_weights([row for row in rows if row.period >= start], 2)
    evidence = dict[Value, float]()
    for code in sorted(code for code in total if code is not None):
        if early.get(code, 0) < MOST_EARLY_SHARE * total[code] and (j, code) not in frequency.rare:
            terms = [
                weight * log(weight / total[code] * fsum(late) / late[label])
                for label in (0, 1)
                if (weight := of_class.get((code, label)))
            ]
            evidence[code] = round(fsum(terms) / observation_weight, 6)
    best = sorted(evidence, key=lambda code: -evidence[code])[:MOST_OFFSETS]
    return {code: evidence[code] for code in best if evidence[code] > EVIDENCE + log(len(evidence))}
