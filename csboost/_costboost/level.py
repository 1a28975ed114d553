"""How the rate of a class moves over the periods, and how far a model should follow it."""

import numpy as np
from scipy.special import logit
from scipy.stats import poisson

from csboost._utils.typing import Floats
from csboost._utils.warnings import warn

_LEAST_AUTOCORRELATION = 0.4  # of 20 periods, chance passes this once in about 50 tables
_SHIFT_PRECISION = 25.0  # of the prior on a shift of the log odds, in positive rows
_COLLAPSED_SHARE, _LOW_SHARE, _COLLAPSE_CHANCE = 0.4, 0.8, 1e-4


def n_latest(n_periods: int) -> int:
    """The periods that stand for those to come: a fifth of them."""
    return max((n_periods + 2) // 5, 1)


def lasting_share(observed: Floats, expected: Floats, totals: Floats) -> float:
    """How much of the latest periods' excess of positives to expect in later rows.

    Each earlier point in time is a trial: how much of the shift just before it was still there
    just after? The answer is shrunk if the present shift is larger than those, or rests on few
    positives. The arguments count independent observations in each period.
    """
    n_periods = len(totals)
    width = n_latest(n_periods)

    def shift(start: int, stop: int) -> float:
        total = totals[start:stop].sum() + 1
        rates = [(one[start:stop].sum() + 0.5) / total for one in (observed, expected)]
        return float(logit(rates[0]) - logit(rates[1]))

    agreement = spread = 0.0
    for now in range(width + 1, n_periods - width + 1):
        before = shift(now - width, now) - shift(0, now)
        after = shift(now, now + width) - shift(0, now)
        agreement, spread = agreement + before * after, spread + before**2
    if agreement <= 0:
        return 0.0
    present = shift(n_periods - width, n_periods)
    n_positive = observed[-width:].sum()
    lasted = min(agreement / (spread + present**2 / 2), 1)
    return float(lasted * n_positive / (n_positive + _SHIFT_PRECISION))


def is_persistent(positives: Floats, totals: Floats) -> bool:
    """Whether each period's excess of positives foretells that of the next."""
    excess = (positives - totals * positives.sum() / totals.sum()) / np.sqrt(totals)
    return bool(excess[1:] @ excess[:-1] > _LEAST_AUTOCORRELATION * (excess @ excess) + 1e-9)


def count_collapsed(positives: Floats, totals: Floats) -> int:
    """How many of the last periods are in a steep fall from a rate that had held until then."""
    n_periods, rates = len(totals), positives / totals
    if n_periods < 5:
        return 0
    earlier = rates[: n_periods - n_periods // 3]
    usual = np.median(earlier)
    n_low = int(np.cumprod(rates[::-1] < _LOW_SHARE * usual).sum())
    if not 0 < n_low <= n_periods // 3 or rates[-1] >= _COLLAPSED_SHARE * earlier.min():
        return 0
    just_before = slice(-2 * n_low, -n_low)
    held = min(usual, positives[just_before].sum() / totals[just_before].sum())
    chance = poisson.cdf(round(positives[-n_low:].sum()), held * totals[-n_low:].sum())
    return n_low if chance < _COLLAPSE_CHANCE else 0


def warn_of_collapse(positives: Floats, totals: Floats, n_collapsed: int, order: str) -> None:
    usual = positives[:-n_collapsed].sum() / totals[:-n_collapsed].sum()
    warn(
        f"By {order}, the rarer class falls from {usual:.2%} of the earlier rows to "
        f"{positives[-1] / totals[-1]:.2%} of the latest. The likely cause is labels that arrive "
        "late, so the model does not follow the fall. Leave out the rows whose labels are not yet "
        "complete or, if the fall is real, set prevalence."
    )
