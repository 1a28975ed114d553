"""The figures of a backtest, with intervals that take whole days and periods as the draws."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from csboost._utils.intervals import MIN_PERIODS, UNKNOWN, Estimate
from csboost._utils.period_intervals import total_over_periods
from csboost._utils.typing import Floats
from csboost.model_selection._backtest.sums import MEASURES, Design, Sums

CONFIDENCE = 0.95
_FEW_DAYS, _MANY_ROWS = 12, 100  # the second counts a day's positives
_SHARES = ("recall", "precision", "false_alarm_rate")


@dataclass(frozen=True, eq=False, repr=False)
class BacktestFindings:
    periods: list[Any]
    pos_label: Any
    decided_by: dict[str, str]
    _sums: dict[str, Sums]
    _period_of_day: NDArray[np.intp]
    _design: Design

    @property
    def names(self) -> list[str]:
        return list(self._sums)

    @property
    def measures(self) -> list[str]:
        """Those that at least one model has."""
        return [name for name in MEASURES if any(_has(one, name) for one in self._sums.values())]

    @property
    def default_measure(self) -> str:
        """The money saved, or the recall if there are no costs."""
        return "money_saved" if "money_saved" in self.measures else "recall"

    @property
    def overall(self) -> dict[str, dict[str, Estimate]]:
        """For each model and measure, its `(value, low, high)` over all the periods."""
        return {
            name: {measure: self._estimate(name, measure) for measure in self.measures}
            for name in self.names
        }

    def difference(self, a: str, b: str, measure: str | None = None) -> Estimate:
        """Return model a's figure less model b's, as `(value, low, high)` at 95% confidence.

        Both are taken on the same days. `measure=None` is "money_saved", or "recall" if there are
        no costs. With fewer than six days there is no interval, and `low` and `high` are NaN.
        """
        measure = self._check_measure(measure)
        (first, first_errors), (second, second_errors) = (self._of(one, measure) for one in (a, b))
        return self._with_interval(first - second, first_errors - second_errors)

    def by_period(self, name: str, measure: str | None = None) -> Floats:
        """Return a model's figure in each of `periods`; NaN where it is not defined."""
        measure, sums = self._check_measure(measure), self._sums_of(name)
        if not _has(sums, measure):
            return np.full(len(self.periods), np.nan)
        above, below = MEASURES[measure]
        totals = self._per_period(above, name)
        if below is None:
            return totals
        divisors = self._per_period(below, name)
        return np.divide(totals, divisors, out=np.full(len(totals), np.nan), where=divisors > 0)

    def _per_period(self, key: str, name: str | None = None) -> Floats:
        sums = self._sums[self.names[0] if name is None else name][key]
        return np.bincount(self._period_of_day, sums).astype(np.float64)

    def _estimate(self, name: str, measure: str) -> Estimate:
        value, errors = self._of(name, measure)
        if measure == "flagged":  # it is counted, and a capacity may fix it
            return Estimate(value, value, value)
        _, low, high = self._with_interval(value, errors)
        if measure in _SHARES and not errors.any():  # nothing shows how it would vary
            return Estimate(value, np.nan, np.nan)
        if MEASURES[measure][1] is not None:
            low, high = np.clip([low, high], 0, 1 if measure in _SHARES else None).tolist()
        return Estimate(value, low, high)

    def _of(self, name: str, measure: str) -> tuple[float, Floats]:
        """The figure, and each day's part in its error. That of a ratio is to first order."""
        sums = self._sums_of(name)
        above, below = MEASURES[measure]
        if not _has(sums, measure) or (below is not None and not sums[below].any()):
            return np.nan, np.zeros(len(self._period_of_day))
        if below is None:
            return float(sums[above].sum()), sums[above]
        ratio = float(sums[above].sum() / sums[below].sum())
        return ratio, (sums[above] - ratio * sums[below]) / sums[below].sum()

    def _with_interval(self, value: float, errors: Floats) -> Estimate:
        n_days = len(errors)
        if np.isnan(value):
            return UNKNOWN
        if n_days < MIN_PERIODS:
            return Estimate(value, np.nan, np.nan)
        if n_days <= _FEW_DAYS and self._per_period("n_positives").sum() >= _MANY_ROWS * n_days:
            # Such days, as where only the month is recorded, are sums with no heavy tail to miss.
            below = above = _student_margin(errors)
        else:
            total, low, high = total_over_periods(errors, confidence=CONFIDENCE)
            below, above = total - low, high - total
        if len(self.periods) >= MIN_PERIODS:
            # Each period has a model of its own, so its days may err together.
            margin = _student_margin(np.bincount(self._period_of_day, errors - errors.mean()))
            below, above = max(below, margin), max(above, margin)
        return Estimate(value, value - below, value + above)

    def _sums_of(self, name: str) -> Sums:
        if name not in self._sums:
            raise ValueError(f"{name!r} is not one of the models {self.names}.")
        return self._sums[name]

    def _check_measure(self, measure: str | None) -> str:
        if measure is None:
            return self.default_measure
        if measure not in self.measures:
            hint = " Money needs costs." if measure in ("money_saved", "cost") else ""
            raise ValueError(f"measure must be one of {self.measures}; got {measure!r}.{hint}")
        return measure


def _student_margin(draws: NDArray[Any]) -> float:
    """Of their sum."""
    t = stdtrit(len(draws) - 1, (1 + CONFIDENCE) / 2)
    return float(t * np.sqrt(len(draws)) * draws.std(ddof=1))


def _has(sums: Sums, measure: str) -> bool:
    return all(key is None or key in sums for key in MEASURES[measure])
