"""Confidence intervals in closed form, from rows that may come in groups and in periods."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from csboost._utils.typing import Floats

MIN_PERIODS = 6  # fewer say too little about how periods differ
_MAX_RUNS = 30
_TAIL_ROWS = 20
_TAIL_FACTOR = 3  # by simulation, enough for lognormal amounts with a sigma of up to 2
_FEW = 10  # below this count, Wilson's interval can cover as little as 84% of the time


class Estimate(NamedTuple):
    """A figure and its interval. NaN where the rows cannot give one."""

    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(float(number * factor) for number in self))


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


class PossibleValues(NamedTuple):
    """What each row's value might have been, and how likely that was: both [row, class]."""

    values: Floats
    probabilities: Floats


class IntervalEstimator:
    """Rows whose weights count them. An interval is for another sample of this size.

    With `groups`, it is the groups that are independent draws, not the rows. With at least
    `MIN_PERIODS` `periods`, which sort in the order of time, the periods are draws too. Each
    interval is the widest that these give.
    """

    def __init__(
        self,
        weights: Floats,
        groups: NDArray[np.intp] | None,
        confidence: float,
        periods: NDArray[Any] | None = None,
    ) -> None:
        self.weights, self.confidence, self.periods = weights, confidence, periods
        self.groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
        self.size = float(weights.sum())
        runs = None if periods is None else runs_of_periods(periods)
        self.has_periods = runs is not None
        self._clusters = [codes for codes in (self.groups, runs) if codes is not None]
        self._tail = (1 - confidence) / 2
        self._z = -float(ndtri(self._tail))

    def take(self, rows: Any, factors: Floats | None = None) -> "IntervalEstimator":
        """Some of the rows. `factors`, one for each row taken, multiply their weights."""
        weights = self.weights[rows] if factors is None else self.weights[rows] * factors
        groups = None if self.groups is None else self.groups[rows]
        periods = None if self.periods is None else self.periods[rows]
        return IntervalEstimator(weights, groups, self.confidence, periods)

    def total(self, values: Floats, outcomes: PossibleValues | None = None) -> Estimate:
        """The sum of the values, which may be skewed or nearly all 0, as money is.

        The deviations above the mean and those below it each get Fay and Feuer's (1997) gamma
        interval, and the two are combined as in Zou and Donner (2008). That interval allows for
        one more deviation than was seen. `outcomes` tell how large it would be, even if none was.
        """
        total = float(self.weights @ values)
        if not self._has_spread():
            return Estimate(total, np.nan, np.nan)
        mean = total / self.size
        scale = float(np.abs(values - mean).max()) or 1.0  # so that squares do not overflow
        deviations = (values - mean) / scale
        unseen = np.zeros(2)
        if outcomes is not None:
            chances = (self.weights[:, np.newaxis] * outcomes.probabilities).ravel()
            unseen = _typical_sizes((outcomes.values.ravel() - mean) / scale, chances)
        unseen = np.maximum(unseen, _typical_sizes(deviations, self.weights))
        unseen *= [_tail_allowance(side, self.weights) for side in (-values, values)]
        margins = self._margins(deviations, self.weights, unseen)
        row_variance = float(self.weights @ deviations**2)
        for codes in self._clusters:
            sums = np.bincount(codes, self.weights * deviations).astype(np.float64)
            design_effect = max(float(sums @ sums) / (row_variance or 1), 1)
            margins = np.maximum(
                margins, self._margins(sums, np.ones(len(sums)), design_effect * unseen)
            )
        below, above = (margins * scale).tolist()
        return Estimate(total, total - below, total + above)

    def share(self, is_in: NDArray[Any], least_variance: float = 0) -> Estimate:
        """The share of the rows that are in. A row may be partly in.

        `least_variance` is that of the share, where the caller knows it to exceed the binomial's.
        """
        if not self.size:
            return UNKNOWN
        share = min(float(self.weights @ is_in) / self.size, 1.0)
        if not self._has_groups_enough():
            return Estimate(share, np.nan, np.nan)
        binomial = self.size * share * (1 - share)
        dispersion = self._dispersion(is_in - share, binomial, least_variance * self.size**2)
        n_trials = self.size / dispersion
        low, high = self._count_limits(share * n_trials, n_trials)
        return Estimate(share, min(low / n_trials, share), min(max(high / n_trials, share), 1.0))

    def ratio(self, is_in: NDArray[Any], expected: Floats) -> Estimate:
        """A count over the sum of the probabilities that foretold it."""
        count, wanted = float(self.weights @ is_in), float(self.weights @ expected)
        if not wanted:
            return UNKNOWN
        ratio = count / wanted
        if not self._has_groups_enough():
            return Estimate(ratio, np.nan, np.nan)
        residuals = is_in - ratio * expected
        seen = float(self.weights @ residuals**2)
        # If each probability is out by the same factor, the count varies as a binomial of this
        # many trials. The rows may show more variance than that, but are not trusted to show less.
        n_trials = wanted**2 / (float(self.weights @ expected**2) or np.finfo(float).tiny)
        if count:
            n_trials = max(n_trials, count**2 / (count - seen) if seen < count else np.inf)
        n_trials = max(min(n_trials + self._z**2, self.size), count)
        binomial = count * (1 - count / n_trials)
        dispersion = self._dispersion(residuals, binomial, seen)
        low, high = self._count_limits(count / dispersion, n_trials / dispersion)
        low, high = min(low * dispersion, count), max(high * dispersion, count)
        return Estimate(ratio, low / wanted, high / wanted)

    def _has_groups_enough(self) -> bool:
        return self.groups is None or self.groups.max(initial=0) > 0

    def _has_spread(self) -> bool:
        return self.size >= 2 and self._has_groups_enough()

    def _widening(self, n_draws: float) -> float:
        """By how much an interval grows because its variance is estimated from so few draws."""
        t = -float(stdtrit(n_draws - 1, self._tail))
        return t / self._z * float(np.sqrt(n_draws / (n_draws - 1)))

    def _margins(self, deviations: Floats, counts: Floats, unseen: Floats) -> Floats:
        """How far a total may be below, and above, that of draws with these deviations."""
        unseen_fall, unseen_rise = np.maximum(unseen, _typical_sizes(deviations, counts))
        fewer_falls, more_falls = self._gamma((-deviations).clip(0), counts, unseen_fall)
        fewer_rises, more_rises = self._gamma(deviations.clip(0), counts, unseen_rise)
        margins = np.hypot([more_falls, more_rises], [fewer_rises, fewer_falls])
        return margins * self._widening(float(counts.sum()))

    def _gamma(self, sizes: Floats, counts: Floats, unseen: float) -> tuple[float, float]:
        """How far a sum of sizes that arrive at random may fall, and rise."""

        def quantile(mean: float, variance: float, level: float) -> float:
            if not variance:
                return mean
            return float(gammaincinv(mean**2 / variance, level)) * variance / mean

        total, variance = float(counts @ sizes), float(counts @ sizes**2)
        low = quantile(total, variance, self._tail)
        high = quantile(total + unseen, variance + unseen**2, 1 - self._tail)
        return total - low, high - total

    def _dispersion(self, residuals: Floats, binomial: float, least: float) -> float:
        """A count's variance over the binomial's, and at least 1 (Korn and Graubard 1998)."""
        if binomial < 1e-9 * self.size:
            # The rows all agree, so nothing shows how alike those of a group are. Assume the worst.
            if self.groups is None:
                return 1.0
            sizes = np.bincount(self.groups, self.weights)
            return max(float(sizes @ sizes) / self.size, 1.0)
        variance = max(binomial, least)
        for codes in self._clusters:
            sums = np.bincount(codes, self.weights * residuals)
            variance = max(variance, float(sums @ sums) * self._widening(len(sums)) ** 2)
        return variance / binomial

    def _count_limits(self, count: float, n_trials: float) -> tuple[float, float]:
        """Wilson's limits for a binomial's mean, or Clopper and Pearson's if a count is small."""
        z, others = self._z, max(n_trials - count, 0.0)
        centre, half = count + z * z / 2, z * np.sqrt(count * others / n_trials + z * z / 4)
        low, high = (centre - half) / (n_trials + z * z), (centre + half) / (n_trials + z * z)
        if min(count, others) < _FEW:
            low = min(low, betaincinv(count, others + 1, self._tail) if count else 0)
            high = max(high, betaincinv(count + 1, others, 1 - self._tail) if others else 1)
        return float(max(low, 0) * n_trials), float(high * n_trials)


def runs_of_periods(periods: NDArray[Any]) -> NDArray[np.intp] | None:
    """Codes that join consecutive periods, since neighbours are alike. None if they are too few."""
    distinct, codes = np.unique(periods, return_inverse=True)
    if len(distinct) < MIN_PERIODS:
        return None
    return codes * min(len(distinct), _MAX_RUNS) // len(distinct)


def _typical_sizes(deviations: Floats, counts: Floats) -> Floats:
    """The size of a fall and of a rise, as means in which each deviation is weighted by itself."""
    falls, rises = (-deviations).clip(0), deviations.clip(0)
    return np.array([counts @ sizes**2 / (counts @ sizes or 1) for sizes in (falls, rises)])


def _tail_allowance(values: Floats, counts: Floats) -> float:
    """How much larger than a typical rise the next may be, since samples miss a heavy tail.

    It grows with Hill's (1975) index of the largest values, and with the share that are above 0.
    """
    is_rise = values > 0
    sizes, weights = values[is_rise], counts[is_rise]
    n_largest = min(weights.sum() // 2, _TAIL_ROWS)
    if n_largest < 2:
        return 1.0
    order = np.argsort(-sizes)
    reached = weights[order].cumsum()
    last = np.searchsorted(reached, n_largest, side="right")
    excesses = np.log(sizes[order[:last]] / sizes[order[last]])
    index = min(float(weights[order[:last]] @ excesses / n_largest), 1.0)
    return 1 + _TAIL_FACTOR * index * float(weights.sum() / counts.sum())
