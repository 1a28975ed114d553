"""How the rate of a class moves over the periods, and how far a model should follow it.

Each list has a sum of independent observations for each period.
"""

from itertools import pairwise, takewhile
from math import exp, fsum, lgamma, log, sqrt
from statistics import median

LEAST_AUTOCORRELATION = 0.4
SHIFT_PRECISION = 25  # of the prior on a shift of the log odds, in positive rows
COLLAPSED_SHARE, LOW_SHARE, COLLAPSE_CHANCE = 0.4, 0.8, 1e-4


def n_latest(n_periods: int) -> int:
    """The periods that stand for those to come: a fifth of them."""
    return max((n_periods + 2) // 5, 1)


def lasting_share(observed: list[float], expected: list[float], totals: list[float]) -> float:
    """How much of the latest periods' excess of positives to expect in later rows.

    It is the slope of each earlier shift's sequel on that shift, shrunk if the present shift is
    larger than those, or rests on few positives.
    """
    n, width = len(totals), n_latest(len(totals))

    def log_odds(positives: list[float], start: int, stop: int) -> float:
        n_positive = fsum(positives[start:stop])
        return log((n_positive + 0.5) / (fsum(totals[start:stop]) - n_positive + 0.5))

    def shift(start: int, stop: int) -> float:
        return log_odds(observed, start, stop) - log_odds(expected, start, stop)

    trials = [
        (shift(now - width, now) - shift(0, now), shift(now, now + width) - shift(0, now))
        for now in range(width + 1, n - width + 1)
    ]
    agreement = fsum(before * after for before, after in trials)
    if agreement <= 0:
        return 0.0
    spread = fsum(before**2 for before, _ in trials) + shift(n - width, n) ** 2 / 2
    n_positive = fsum(observed[-width:])
    return min(agreement / spread, 1) * n_positive / (n_positive + SHIFT_PRECISION)


def is_persistent(positives: list[float], totals: list[float]) -> bool:
    """Whether each period's excess of positives foretells that of the next."""
    rate = fsum(positives) / fsum(totals)
    excess = [(k - rate * n) / sqrt(n) for k, n in zip(positives, totals, strict=True)]
    covariance = fsum(a * b for a, b in pairwise(excess))
    return covariance > LEAST_AUTOCORRELATION * fsum(a**2 for a in excess) + 1e-9


def count_collapsed(positives: list[float], totals: list[float]) -> int:
    """How many of the last periods are in a steep fall from a rate that had held until then."""
    n, rates = len(totals), [k / total for k, total in zip(positives, totals, strict=True)]
    if n < 5:
        return 0
    earlier = rates[: n - n // 3]
    usual = median(earlier)
    n_low = len(list(takewhile(lambda rate: rate < LOW_SHARE * usual, reversed(rates))))
    if not 0 < n_low <= n // 3 or rates[-1] >= COLLAPSED_SHARE * min(earlier):
        return 0
    held = min(usual, fsum(positives[-2 * n_low : -n_low]) / fsum(totals[-2 * n_low : -n_low]))
    mean, found = held * fsum(totals[-n_low:]), round(fsum(positives[-n_low:]))
    poisson = fsum(exp(k * log(mean) - mean - lgamma(k + 1)) for k in range(found + 1))
    return n_low if poisson < COLLAPSE_CHANCE else 0
