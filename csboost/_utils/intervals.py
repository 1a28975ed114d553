"""Confidence intervals in closed form, from rows that are independent or that come in groups."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from csboost._utils.typing import Floats


class Estimate(NamedTuple):
    """A figure and its interval. NaN where the rows cannot give one."""

    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(float(number * factor) for number in self))


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


class Sample:
    """Weights count rows. With `groups` it is the groups that are independent, not the rows."""

    def __init__(self, weights: Floats, groups: NDArray[np.intp] | None, confidence: float) -> None:
        self.weights, self.confidence = weights, confidence
        self.groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
        self.size = float(weights.sum())
        self._n_units = self.size if self.groups is None else self.groups.max(initial=-1) + 1

    def take(self, rows: Any) -> "Sample":
        groups = None if self.groups is None else self.groups[rows]
        return Sample(self.weights[rows], groups, self.confidence)

    def total(self, values: Floats) -> Estimate:
        """For this many rows. Money is skewed, which Hall's (1992) transformation allows for."""
        total = float(self.weights @ values)
        if self._n_units < 2:
            return Estimate(total, np.nan, np.nan)
        scale = np.abs(values).max() or 1.0
        variance, third = self._moments((values - total / self.size) / scale)
        skew, points = third / (variance**1.5 or 1), np.array([1, -1]) * self._t()
        if abs(skew) > 1e-6:
            points = 3 / skew * (np.cbrt(1 + skew * (points - skew / 6)) - 1)
        return Estimate(total, *(total - points * np.sqrt(variance) * scale).tolist())

    def share(self, is_in: NDArray[np.bool_]) -> Estimate:
        """Wilson's interval, at the number of independent rows that the groups are worth."""
        if not self.size:
            return UNKNOWN
        share, n = min(float(self.weights @ is_in) / self.size, 1.0), self.size
        if self.groups is not None:
            if self._n_units < 2:
                return Estimate(share, np.nan, np.nan)
            variance = self._moments(is_in - share)[0]
            if is_in.all() or not is_in.any():
                n /= self._rows_per_unit()  # nothing shows how alike a group's rows are
            elif variance > n * share * (1 - share):
                n *= n * share * (1 - share) / variance
        z = self._quantile()
        centre, half = n * share + z * z / 2, z * np.sqrt(n * share * (1 - share) + z * z / 4)
        low, high = ((centre + sign * half) / (n + z * z) for sign in (-1, 1))
        return Estimate(share, float(np.clip(low, 0, share)), float(np.clip(high, share, 1)))

    def ratio(self, is_in: NDArray[np.bool_], expected: Floats) -> Estimate:
        """A count over its expected value: Poisson's score interval, at the dispersion seen."""
        count, wanted = float(self.weights @ is_in), float(self.weights @ expected)
        if not wanted:
            return UNKNOWN
        if self._n_units < 2:
            return Estimate(count / wanted, np.nan, np.nan)
        dispersion = self._rows_per_unit()
        if count:
            dispersion = self._moments(is_in - count / wanted * expected)[0] / count
        step = dispersion * self._quantile() ** 2
        centre, half = count + step / 2, np.sqrt(step * (count + step / 4))
        return Estimate(count, np.clip(centre - half, 0, count), centre + half).times(1 / wanted)

    def _moments(self, residuals: NDArray[Any]) -> tuple[float, float]:
        """The variance and third moment of the sum, were the units drawn again."""
        counts = self.weights
        if self.groups is not None:
            residuals = np.bincount(self.groups, self.weights * residuals)
            counts = np.ones(len(residuals))
        squares = residuals * residuals
        correction = self._n_units / (self._n_units - 1)
        return float(counts @ squares) * correction, float(counts @ (squares * residuals))

    def _rows_per_unit(self) -> float:
        if self.groups is None:
            return 1.0
        sizes = np.bincount(self.groups, self.weights)
        return float(sizes @ sizes) / self.size

    def _t(self) -> float:
        return float(stdtrit(self._n_units - 1, (1 + self.confidence) / 2))

    def _quantile(self) -> float:
        return float(ndtri((1 + self.confidence) / 2)) if self.groups is None else self._t()
