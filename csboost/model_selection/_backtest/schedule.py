"""Which rows each period of a backtest is scored on, and which it may learn from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csboost._data.groups_and_time import read_local_time
from csboost._periods import DAY, Periods, divide_time, read_length
from csboost._splits import period_split
from csboost._utils.typing import Floats

_PARTS_OF_A_PERIOD = 30  # which stand in for days where time is a number


@dataclass(frozen=True, eq=False)
class Schedule:
    time: Floats
    periods: Periods
    label_delay: float
    window: float
    scored: NDArray[np.intp]  # the rows of all the periods
    period_of_scored: NDArray[np.intp]

    @classmethod
    def read(
        cls, time: Any, n_rows: int, every: Any, start: Any, window: Any, label_delay: Any
    ) -> Self:
        moments, is_dated = read_local_time(time, n_rows)
        first = None if start is None else _read_start(start, is_dated)
        periods = divide_time(moments, is_dated, every, first)
        if first is None:
            first = _middle(moments, periods, every)
        scored = np.flatnonzero(moments >= first)
        if not len(scored):
            raise ValueError(f"start={start!r} is later than every row.")
        periods = periods.since(first, moments)
        return cls(
            moments,
            periods,
            0.0 if label_delay is None else read_length(label_delay, is_dated, "label_delay"),
            np.inf if window is None else read_length(window, is_dated, "window"),
            scored,
            periods.of(moments[scored]),
        )

    def training_rows(self, period: int) -> NDArray[np.intp]:
        start, stop = self.periods.starts[period], self.periods.stops[period]
        return period_split(self.time, start, stop, self.label_delay, self.window)[0]

    def deciding_periods(self, capacity_periods: NDArray[np.intp] | None) -> NDArray[np.intp]:
        """For each scored row, the period whose model decides it.

        A capacity's week may lie in two of the backtest's months. The model in use when the week
        starts then decides all of it, so that it has one capacity and not two.
        """
        if capacity_periods is None:
            return self.period_of_scored
        time, size = self.time[self.scored], capacity_periods.max() + 1
        first, last = np.full(size, np.inf), np.full(size, -np.inf)
        np.minimum.at(first, capacity_periods, time)
        np.maximum.at(last, capacity_periods, time)
        # Then it is a site, say, or all the rows: its capacity holds afresh in each period.
        if (last - first).max() > np.ptp(time) / 2:
            return self.period_of_scored
        return self.periods.of(first[capacity_periods])

    def days(self) -> NDArray[np.intp]:
        """For each scored row, a number for its day. They follow time, and none spans periods."""
        time, period = self.time[self.scored], self.period_of_scored
        if self.periods.is_dated:
            within = time // DAY
        else:
            start, stop = self.periods.starts[period], self.periods.stops[period]
            within = np.floor(_PARTS_OF_A_PERIOD * (time - start) / (stop - start))
        day = np.unique(within, return_inverse=True)[1]
        return np.unique(period * (day.max() + 1) + day, return_inverse=True)[1]


def _read_start(start: Any, is_dated: bool) -> float:
    try:
        moments, is_date = read_local_time([start], 1)
    except ValueError:
        is_date = None
    if is_date != is_dated:
        wanted = "a date, such as '2024-07-01'" if is_dated else "a number"
        raise ValueError(f"start must be {wanted}, as time is; got {start!r}.")
    return float(moments[0])


def _middle(time: Floats, periods: Periods, every: Any) -> float:
    """The start of the period from which on lie most nearly half of the rows."""
    if len(periods) < 2:
        raise ValueError(
            f"All the rows lie in one period at every={every!r}, so there is nothing earlier to "
            "learn from. Make every shorter."
        )
    n_earlier = np.bincount(periods.of(time)).cumsum()[:-1]
    return float(periods.starts[1:][np.abs(n_earlier - len(time) / 2).argmin()])
