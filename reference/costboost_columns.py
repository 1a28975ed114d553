"""What CostBoost makes of a table before it boosts: bins, folds, target statistics and dates."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from datetime import datetime, timedelta
from itertools import accumulate
from math import fsum, sqrt
from typing import NamedTuple

from .hashing import row_hash

Value = float | None
MAX_BINS, N_FOLDS, N_BUCKETS, SMOOTHING = 255, 5, 2**15, 10


class Row(NamedTuple):
    bins: Sequence[int | None]
    y: int
    weight: float
    fold: int
    key: int  # decides the rounds in which it is drawn; 0 for all


class Slot(NamedTuple):
    """A row's period and fold. Either is None if it does not limit what the row may see."""

    period: int | None
    fold: int | None

    def sees(self, other: "Slot") -> bool:
        is_earlier = self.period is None or (other.period or 0) < self.period
        return is_earlier and (self.fold is None or other.fold != self.fold)


def find_edges(column: Sequence[Value], y: Sequence[int], weights: Sequence[float]) -> list[float]:
    """A value's claim on the bins is its weight, its weight within its class, and its extremity.

    A value with a large claim has empty bins beside it, so every tree's grid can cut it off.
    """
    of_class = [fsum(w for w, y_i in zip(weights, y, strict=True) if y_i == k) for k in (0, 1)]
    plain, balanced = defaultdict[float, float](float), defaultdict[float, float](float)
    for x, y_i, w in zip(column, y, weights, strict=True):
        if x is not None:
            plain[x] += w
            balanced[x] += w / of_class[y_i]
    values = sorted(plain)
    places = list(range(len(values)))
    if len(values) > MAX_BINS:
        own, total = [plain[x] for x in values], fsum(plain.values())
        tails = [w / min(m, total - m) for w, m in zip(own, _middles(own), strict=True)]
        parts = zip(*map(_shares, (own, [balanced[x] for x in values], tails)), strict=True)
        claims = [2 * a + b + c for a, b, c in parts]
        most = 16 * fsum(claims) / MAX_BINS  # no value takes more than 16 bins
        for _ in range(20):
            most = 16 * fsum(min(claim, most) for claim in claims) / MAX_BINS
        shares = _shares([min(claim, most) for claim in claims])
        places = [int(middle * MAX_BINS * (1 - 1e-9)) for middle in _middles(shares)]
    return [
        (values[i] + values[i + 1]) / 2 + (values[i + 1] - values[i]) / 2**20
        for i in range(len(values) - 1)
        for _ in range(places[i + 1] - places[i])
    ]


def bin_of(x: Value, edges: list[float]) -> int | None:
    return None if x is None else bisect_left(edges, x)


def assign_folds(
    bins: Sequence[Sequence[int | None]],
    y: Sequence[int],
    weights: Sequence[float],
    is_coarse: bool,
) -> list[Row]:
    """Equal rows share a bucket, and the buckets go round the folds, the rarer class's first."""
    merged = defaultdict[tuple[tuple[int | None, ...], int], float](float)
    for own, y_i, w in zip(bins, y, weights, strict=True):
        merged[tuple(own), y_i] += w
    buckets = defaultdict[int, list[float]](lambda: [0.0, 0.0])
    for (own, y_i), w in merged.items():
        buckets[row_hash(own) % N_BUCKETS][y_i] += w
    rarer = min((1, 0), key=lambda k: sum(w[k] > 0 for w in buckets.values()))
    order = sorted(buckets, key=lambda bucket: (not buckets[bucket][rarer], bucket))
    fold_of = {bucket: place % N_FOLDS for place, bucket in enumerate(order)}
    patterns = Counter(row_hash(own) % N_BUCKETS for own in {own for own, _ in merged})
    mixed = {bucket for bucket, w in buckets.items() if all(w) and patterns[bucket] == 1}
    frequent, rows = frequent_patterns(buckets, mixed, is_coarse), []
    # Where many of a class's rows have its least weight, that is the weight of one observation.
    of_class = [[w[k] for w in buckets.values() if w[k]] for k in (0, 1)]
    units = [max(min(own), 1) if own.count(min(own)) >= 20 else 1 for own in of_class]
    for (own, y_i), w in merged.items():
        key = row_hash(own)
        bucket = key % N_BUCKETS
        if bucket not in frequent:
            rows.append(Row(own, y_i, w, fold_of[bucket], key >> 32))
            continue
        # Held out whole it could never be learnt, so its copies go round the folds, 0s before 1s.
        n = buckets[bucket][y_i] / units[y_i]
        first = fold_of[bucket] + int(buckets[bucket][0] / units[0] * y_i % N_FOLDS)
        for turn in range(N_FOLDS):
            if copies := n // N_FOLDS + min(max(n % N_FOLDS - turn, 0), 1):
                rows.append(Row(own, y_i, w * copies / n, (first + turn) % N_FOLDS, 0))
    return rows


def frequent_patterns(
    buckets: dict[int, list[float]], mixed: set[int], is_coarse: bool
) -> set[int]:
    """The buckets whose rows are equal by nature, and are not copies of one observation."""
    of_class = [fsum(w[k] for w in buckets.values()) for k in (0, 1)]
    total, rarer = fsum(of_class), int(of_class[1] < of_class[0])
    in_mixed = fsum(buckets[bucket][rarer] for bucket in mixed)
    if total >= 2 * len(buckets) and in_mixed > 0.3 * of_class[rarer]:
        return set(buckets)  # copies would agree on their class
    repeats = is_coarse and total >= 4 * len(buckets)
    others = [sum(w[k] > 0 for w in buckets.values()) - 1 for k in (0, 1)]

    def is_spike(w: float, k: int) -> bool:
        return w > of_class[k] / 16 and w * others[k] >= 10 * (of_class[k] - w)

    return {
        bucket
        for bucket, w in buckets.items()
        if (sum(w) >= total / 1024 and (repeats or bucket in mixed))
        or any(map(is_spike, w, (0, 1)))
    }


def target_statistics(
    keys: Sequence[Hashable], y: Sequence[int], weights: Sequence[float], slots: Sequence[Slot]
) -> Callable[[Hashable, Slot], tuple[float, float]]:
    """For a key: its smoothed excess of positives, and its share, among the rows that a slot sees.

    This is the encoding of Micci-Barreca (2001), held out as in Prokhorenkova et al. (2018). A key
    is a category or a tuple of levels. An excess is over the rate in the row's own slot, where
    missing categories do not count. `Slot(None, None)`, as for a new row, sees everything.
    """
    rows = list(zip(keys, y, weights, slots, strict=True))
    positive, known = Counter[Slot](), Counter[Slot]()
    for key, y_i, w, slot in rows:
        positive.update({slot: w * y_i * (key is not None)})
        known.update({slot: w * (key is not None)})

    def statistics(key: Hashable, slot: Slot) -> tuple[float, float]:
        seen = [row for row in rows if slot.sees(row[3])]
        own = [(w, y_i - positive[s] / (known[s] or 1)) for k, y_i, w, s in seen if k == key]
        n, total = fsum(w for w, _ in own), fsum(row[2] for row in seen)
        return fsum(w * excess for w, excess in own) / (n + SMOOTHING), n / (total or 1)

    return statistics


def deviation(own: int | None, others: Sequence[tuple[int | None, float]]) -> int | None:
    """A number's bin less the mean of the (bin, weight) that the row sees in its category."""
    known = [(b, w) for b, w in others if b is not None]
    if own is None or not known:
        return None
    return own - int(fsum(b * w for b, w in known) / fsum(w for _, w in known) + 0.5)


def crossing_gain(
    keys: Sequence[Hashable],
    g: Sequence[float],
    h: Sequence[float],
    slots: Sequence[Slot],
    l2: float,
) -> float:
    """The z-score of giving each row the Newton step of the rows with its key that it may see."""
    steps = []
    for key, slot in zip(keys, slots, strict=True):
        seen = [i for i, other in enumerate(keys) if other == key and slot.sees(slots[i])]
        steps.append(fsum(g[i] for i in seen) / (fsum(h[i] for i in seen) + l2))
    variance = fsum(h_i * step**2 for h_i, step in zip(h, steps, strict=True))
    return fsum(g_i * step for g_i, step in zip(g, steps, strict=True)) / sqrt(variance or 1)


def calendar_parts(seconds: int) -> tuple[int, int, int, int]:
    """The month, the day of the month, the weekday and the second of the day."""
    when = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    return when.month, when.day, when.weekday(), seconds % 86400


def _shares(amounts: list[float]) -> list[float]:
    total = fsum(amounts)
    return [amount / total for amount in amounts]


def _middles(amounts: list[float]) -> list[float]:
    return [end - amount / 2 for end, amount in zip(accumulate(amounts), amounts, strict=True)]
