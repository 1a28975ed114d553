"""Allocates cases to the actions that have a capacity, for the greatest expected gain.

A case is a row, or all the rows of one unit in one period. Its gain from an action is what that
saves against the best action that has no capacity.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.selection import fill_capacity
from csboost._core.transport import transport
from csboost._policy.relaxation import solve_relaxation
from csboost._utils.typing import Floats

Codes = NDArray[np.intp]

UNALLOCATED = -1
LEAST_DIVISOR = 1e-100  # in place of 0, so that a case that takes no effort still has a rank
# Three efforts of 0.1 fit a capacity of 0.3, although as doubles they add up to more.
ROUNDING = 1 + 4 * float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Cases:
    gains: Floats  # [case, action]
    efforts: Floats  # [case, action]
    periods: Codes  # [case]

    def take(self, cases: Codes) -> Self:
        return type(self)(self.gains[cases], self.efforts[cases], self.periods[cases])

    def gain_per_effort(self, action: int) -> Floats:
        return self.gains[:, action] / np.maximum(self.efforts[:, action], LEAST_DIVISOR)


def room_left(capacities: Floats, used: Floats | float) -> Floats:
    """What efforts may still add up to. A case that takes no effort always fits."""
    return np.maximum(capacities * ROUNDING - used, 0.0)


def allocate(cases: Cases, room: Floats) -> Codes:
    """Each case's action or UNALLOCATED, within the room that is left, which is [period, action].

    If the cases of a period take equal efforts for an action, no allocation gains more. Otherwise
    the best gains less than one case's gain more, for each action and period.
    """
    actions = np.full(len(cases.periods), UNALLOCATED, np.intp)
    if room.shape[1] == 1:
        actions[fill(cases, room, cases.gains[:, 0] > 0)] = 0
        return actions
    is_useful = np.zeros(len(actions), bool)
    for gains in cases.gains.T:
        is_useful |= gains > 0
    useful = np.flatnonzero(is_useful)
    useful = useful[_order_by_period(cases.periods[useful], len(room))]
    if len(useful):
        actions[useful] = _allocate_sorted(cases.take(useful), room)
    return actions


def fill(cases: Cases, room: Floats, is_eligible: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For one action: take eligible cases by gain per effort, skipping any that do not fit."""
    return _fill(cases, 0, room, _ranked(cases, 0, is_eligible))


def best_at_prices(gains: Floats, efforts: Floats, prices: Floats) -> Codes:
    """Each case's action or UNALLOCATED, if it pays for the effort that it takes."""
    net_gains = gains - prices * efforts
    return np.where(net_gains.max(axis=1) > 0, net_gains.argmax(axis=1), UNALLOCATED)


def share_among_ties(cases: Cases, actions: Codes) -> Floats:
    """[case, action]: the share of the cases just like each one that were given the action."""
    keys = np.column_stack([cases.periods, cases.gains, cases.efforts])
    order = np.lexsort(keys.T)
    is_new = np.append(True, (keys[order[1:]] != keys[order[:-1]]).any(axis=1))
    kinds = np.empty(len(order), np.intp)
    kinds[order] = np.cumsum(is_new) - 1
    counts = [np.bincount(kinds, actions == action) for action in range(cases.gains.shape[1])]
    return (np.column_stack(counts) / np.bincount(kinds)[:, np.newaxis])[kinds]


def _ranked(cases: Cases, action: int, is_eligible: NDArray[np.bool_]) -> Codes:
    """The eligible cases: the most gain per effort first, and the earlier on a tie."""
    eligible = np.flatnonzero(is_eligible)
    return eligible[np.argsort(-cases.gain_per_effort(action)[eligible], kind="stable")]


def _fill(cases: Cases, action: int, room: Floats, order: Codes) -> NDArray[np.bool_]:
    return fill_capacity(order, cases.efforts[:, action], cases.periods, room[:, action])


def _order_by_period(periods: Codes, n_periods: int) -> Codes:
    # NumPy sorts 16-bit numbers in linear time.
    return np.argsort(periods.astype(np.min_scalar_type(n_periods)), kind="stable")


def _allocate_sorted(cases: Cases, room: Floats) -> Codes:
    """For several actions, and cases that are in the order of their periods."""
    present = np.flatnonzero(np.bincount(cases.periods))
    starts = np.append(np.searchsorted(cases.periods, present), len(cases.periods))
    least = np.minimum.reduceat(cases.efforts, starts[:-1])
    most = np.maximum.reduceat(cases.efforts, starts[:-1])
    if (least != most).any():
        return _allocate_unequal(cases, room, starts)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        slots = np.where(most > 0, room[present] / most, np.inf)
    slots = np.minimum(slots, len(cases.periods)).astype(np.intp)
    actions = transport(np.ascontiguousarray(cases.gains), starts, slots)
    return np.where(actions == room.shape[1], UNALLOCATED, actions)


def _allocate_unequal(cases: Cases, room: Floats, starts: Codes) -> Codes:
    """Keep the whole cases of each period's linear program, and fill the room that they leave."""
    planned = np.empty(len(cases.periods), np.intp)
    gains = np.where(cases.efforts <= room[cases.periods], cases.gains, 0.0)
    for start, stop in pairwise(starts):
        own = slice(start, stop)
        shares, _ = solve_relaxation(gains[own], cases.efforts[own], room[cases.periods[start]])
        is_whole = shares.max(axis=1) > 1 - 1e-7
        planned[own] = np.where(is_whole, shares.argmax(axis=1), UNALLOCATED)
    actions = np.full(len(planned), UNALLOCATED, np.intp)
    for action in range(room.shape[1]):
        ranked = _ranked(cases, action, cases.gains[:, action] > 0)
        is_spare = (planned == UNALLOCATED) & (actions == UNALLOCATED)
        # The planned cases are counted too, as the solver may pass a capacity by its tolerance.
        order = np.concatenate([ranked[planned[ranked] == action], ranked[is_spare[ranked]]])
        actions[_fill(cases, action, room, order)] = action
    return actions
