"""Which rows to flag: by expected gain, within a capacity, or at a promised error rate."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from math import comb, floor, fsum, inf
from sys import float_info

from .symbols import Vector


def expected_gain(p: float, fn: float, fp: float, tp: float = 0.0, tn: float = 0.0) -> float:
    """The expected cost of leaving a row, less that of flagging it (Elkan 2001, Eq. 1)."""
    return (p * fn + (1 - p) * tn) - (p * tp + (1 - p) * fp)


def fill_capacity(
    gains: Vector,
    efforts: Vector,
    periods: Sequence[Hashable],
    capacity: float | Mapping[Hashable, float],
    used: Mapping[Hashable, float] | None = None,
) -> list[bool]:
    """Take the rows that gain, by gain for each unit of effort, passing over any that do not fit.

    With equal efforts no choice gains more. Otherwise the best choice gains less than one row's
    gain more in each period (Dantzig 1957).
    """
    taken = [False] * len(gains)
    spent: dict[Hashable, list[float]] = {t: [(used or {}).get(t, 0.0)] for t in periods}
    capacities = capacity if isinstance(capacity, Mapping) else dict.fromkeys(periods, capacity)
    gainful = [i for i, gain in enumerate(gains) if gain > 0]
    for i in sorted(gainful, key=lambda i: -gains[i] / max(efforts[i], 1e-100)):
        limit = capacities[periods[i]] * (1 + 4 * float_info.epsilon)  # three times 0.1 fits 0.3
        if fsum([*spent[periods[i]], efforts[i]]) <= limit:
            spent[periods[i]].append(efforts[i])
            taken[i] = True
    return taken


def capacity_threshold(scores: Vector, efforts: Vector, budget: float) -> float:
    """The least score such that the efforts of the rows above it fit the budget."""
    rows = list(zip(scores, efforts, strict=True))
    return min(
        threshold
        for threshold in [-inf, *scores]
        if fsum(effort for score, effort in rows if score > threshold) <= budget * (1 + 1e-9)
    )


def umbrella_rank(m: int, b: float, confidence: float) -> int:
    """The largest r such that the r-th lowest of m scores is, at this confidence, a b-quantile or
    lower; 0 if there is none (Tong, Feng and Li 2018, proposition 1)."""
    rate, violation = Fraction(b), Fraction(0)
    for r in range(m):
        violation += comb(m, r) * rate**r * (1 - rate) ** (m - r)
        if violation > (1 - confidence) * (1 + 1e-12):
            return r
    return m


def effective_size(scores: Vector, groups: Sequence[Hashable], b: float) -> int:
    """How many independent rows some grouped ones are worth in estimating their b-quantile."""
    m, sizes = len(scores), Counter(groups)
    size = Fraction(m * m, sum(n * n for n in sizes.values()))  # were a group's rows all alike
    quantile = sorted(scores)[min(int(b * m), m - 1)]
    low = Counter(group for score, group in zip(scores, groups, strict=True) if score <= quantile)
    share = Fraction(low.total(), m)
    variance = sum((low[group] - share * n) ** 2 for group, n in sizes.items()) / Fraction(m * m)
    return floor(min(size, share * (1 - share) / variance) if variance else size)


def recall_threshold(
    scores: Vector, min_recall: float, confidence: float, groups: Sequence[Hashable] | None = None
) -> float:
    """Flag at or above this, given the scores of held-out positive rows."""
    return _lower_bound(scores, 1 - min_recall, confidence, groups)


def false_alarm_threshold(
    scores: Vector, max_rate: float, confidence: float, groups: Sequence[Hashable] | None = None
) -> float:
    """Flag strictly above this, given the scores of held-out negative rows."""
    return -_lower_bound([-score for score in scores], max_rate, confidence, groups)


def precision_threshold(
    scores: Vector, is_positive: Sequence[bool], min_precision: float, confidence: float
) -> float:
    """Flag at or above this, given the scores of independent held-out rows.

    Thresholds are tested from the highest down (Angelopoulos et al. 2021). Each of several starts
    adds its part of the level, and a test that fails spends all of it (Wiens 2003).
    """
    starts = _starts(sum(is_positive), min_precision, 1 - confidence)
    part, level, lowest = (1 - confidence) / len(starts), 0.0, inf
    for threshold in sorted(set(scores), reverse=True):
        flagged = [y for score, y in zip(scores, is_positive, strict=True) if score >= threshold]
        while starts and starts[0] <= len(flagged):
            starts, level = starts[1:], level + part
        if level and _binomial_tail(sum(flagged), len(flagged), min_precision) <= level:
            lowest = threshold
        else:
            level = 0.0
    if lowest == inf:
        raise ValueError("No threshold shows this precision.")
    return lowest


def _starts(n_positives: int, q: float, delta: float) -> list[int]:
    """Numbers of flagged rows that double, from the fewest that could pass to the most."""
    starts: list[int] = []
    while not starts or 2 * starts[-1] <= n_positives / q:
        n_starts, fewest = len(starts) + 1, 1
        while q**fewest > delta / n_starts:
            fewest += 1
        starts = [fewest * 2**k for k in range(n_starts)]
    return starts


def _binomial_tail(hits: int, n: int, q: float) -> float:
    """The probability of at least this many hits in n trials."""
    return fsum(comb(n, k) * q**k * (1 - q) ** (n - k) for k in range(hits, n + 1))


def _lower_bound(
    scores: Vector, b: float, confidence: float, groups: Sequence[Hashable] | None
) -> float:
    m = len(scores) if groups is None else effective_size(scores, groups, b)
    r = umbrella_rank(m, b, confidence)
    if r == 0:
        raise ValueError("There are too few held-out rows for this promise.")
    return sorted(scores)[(r - 1) * len(scores) // m]
