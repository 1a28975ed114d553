"""Cutting a numeric column into intervals: step 1 of HPWR.md. None is missing."""

from collections.abc import Sequence
from itertools import pairwise
from math import fsum, log2

from .symbols import Vector

Point = tuple[float, int, float]  # (value, class, weight)
TIE = 1e-10


def entropy_cuts(x: Sequence[float | None], y: Sequence[int], weights: Vector) -> list[float]:
    """Fayyad and Irani's cuts."""
    points = _known(x, y, weights)
    boundaries = _boundaries(points)
    return boundaries if len(boundaries) < 2 else _halve(points)


def quantile_cuts(x: Sequence[float | None], weights: Vector, n_bins: int = 5) -> list[float]:
    """The boundaries nearest to 1 / n_bins, 2 / n_bins, ... of the weight."""
    points = _known(x, [0] * len(x), weights)
    total = fsum(w for _, _, w in points)
    share = {cut: fsum(w for v, _, w in points if v <= cut) / total for cut in _boundaries(points)}
    cuts = set()
    for i in range(1, n_bins) if share else ():
        cuts.add(min(share, key=lambda cut: abs(share[cut] - (i / n_bins - TIE))))
    return sorted(cuts)


def interval_of(value: float | None, cuts: Sequence[float]) -> int | None:
    """The number of the interval, from 0. A value on a cut is below it."""
    return None if value is None else sum(value > cut for cut in cuts)


def _known(x: Sequence[float | None], y: Sequence[int], weights: Vector) -> list[Point]:
    return [(v, c, w) for v, c, w in zip(x, y, weights, strict=True) if v is not None and w > 0]


def _boundaries(points: list[Point]) -> list[float]:
    values = sorted({value for value, _, _ in points})
    return [a / 2 + b / 2 if a <= a / 2 + b / 2 < b else a for a, b in pairwise(values)]


def _measure(points: list[Point]) -> tuple[float, int, float]:
    """The weight n, the number of classes k and their entropy H, in bits."""
    weights = [fsum(w for _, c, w in points if c == k) for k in {c for _, c, _ in points}]
    n = fsum(weights)
    return n, len(weights), -fsum(w / n * log2(w / n) for w in weights)


def _halve(points: list[Point]) -> list[float]:
    n, k, H = _measure(points)
    trials = []
    for cut in _boundaries(points):
        low, high = [p for p in points if p[0] <= cut], [p for p in points if p[0] > cut]
        (n1, k1, H1), (n2, k2, H2) = _measure(low), _measure(high)
        gain = H - n1 / n * H1 - n2 / n * H2
        price = (log2(max(n - 1, 1)) + log2(3**k - 2) - k * H + k1 * H1 + k2 * H2) / n
        trials.append((gain, price, cut, low, high))
    if not trials:
        return []
    best = max(trial[0] for trial in trials)
    gain, price, cut, low, high = next(trial for trial in trials if trial[0] >= best - TIE)
    return [*_halve(low), cut, *_halve(high)] if gain > price else []
