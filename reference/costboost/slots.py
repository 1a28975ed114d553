"""Which rows a training row may draw statistics from (Prokhorenkova et al. 2018).

It sees the other folds or, with `time`, the earlier periods. With `groups` as well, it sees only
the other folds of those.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from .buckets import N_FOLDS
from .maths import shares_of, sum_by
from .periods import N_PERIODS
from .table import Row


class Slot(NamedTuple):
    """A row's turn in time, and its fold. Either is None if it does not limit what the row sees."""

    turn: int | None
    fold: int | None
    is_hidden: bool = False  # whether it sees nothing

    def sees(self, other: "Slot") -> bool:
        if self.is_hidden:
            return False
        is_earlier = self.turn is None or (other.turn or 0) < self.turn
        return is_earlier and (self.fold is None or other.fold != self.fold)


NEW_ROW = Slot(None, None)  # it sees every training row

SlotOf = Callable[[Row], Slot]


def slots(rows: list[Row]) -> SlotOf:
    turn_of, has_groups = turns_in_time(rows), rows[0].group is not None
    if max(turn_of.values()) == 0:
        return lambda row: Slot(None, row.fold)
    return lambda row: Slot(turn_of[row.period, row.fold], row.fold if has_groups else None)


def coarse_slots(rows: list[Row]) -> SlotOf:
    """For the search for crossings: five turns at most, and with `groups` two folds in each."""
    turn_of, has_groups = turns_in_time(rows), rows[0].group is not None
    n_turns = max(turn_of.values()) + 1
    if n_turns == 1:
        return lambda row: Slot(None, row.fold)
    return lambda row: Slot(
        turn_of[row.period, row.fold] * N_FOLDS // n_turns, row.fold % 2 if has_groups else None
    )


def turns_in_time(rows: list[Row]) -> dict[tuple[int, int], int]:
    """The turn of each (period, fold). Usually it is the period.

    A large period, which is one tied time, has little to draw on unless much comes before it. Its
    folds then take turns. The last period never does, as it stands for the rows to come.
    """
    weight_of = sum_by((row.period, row.weight) for row in rows)
    shares = shares_of([weight_of[period] for period in sorted(weight_of)])
    turn_of, turn = {}, -1
    for period, (share, so_far) in enumerate(zip(shares, accumulate(shares), strict=True)):
        is_divided = share > max(3 / N_PERIODS, 0.6 * so_far) and period < len(shares) - 1
        for fold in range(N_FOLDS):
            if fold == 0 or is_divided:
                turn += 1
            turn_of[period, fold] = turn
    return turn_of
