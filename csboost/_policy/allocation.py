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
_WHOLE = 1 - 1e-7  # a share that is 1 but for the solver's tolerance
_SWEEPS = 8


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
    """Round each period's linear program, whose solution is given by a price for each action.

    The solver takes milliseconds for even a small period. So prices are first found by sorting, and
    it gets only the periods where those do not prove their own allocation good enough.
    """
    gains = np.where(cases.efforts <= room[cases.periods], cases.gains, 0.0)
    cases = Cases(gains, cases.efforts, cases.periods)
    prices = _prices_by_sorting(cases, room)
    planned = best_at_prices(gains, cases.efforts, prices[cases.periods])
    actions = _within_room(cases, room, planned)
    is_proven = _is_near_best(cases, room, prices, actions)
    for start, stop in pairwise(starts):
        own, period = np.arange(start, stop), cases.periods[start]
        if not is_proven[period]:
            shares, _ = solve_relaxation(gains[own], cases.efforts[own], room[period])
            planned[own] = np.where(shares.max(axis=1) > _WHOLE, shares.argmax(axis=1), UNALLOCATED)
    solved = np.flatnonzero(~is_proven[cases.periods])
    actions[solved] = _within_room(cases.take(solved), room, planned[solved])
    return actions


def _prices_by_sorting(cases: Cases, room: Floats) -> Floats:
    """[period, action]: each price in turn is set to just clear its capacity, given the others."""
    prices = np.zeros(room.shape)
    for _ in range(_SWEEPS):
        for action in range(room.shape[1]):
            net_gains = cases.gains - prices[cases.periods] * cases.efforts
            alternatives = np.delete(net_gains, action, axis=1).max(axis=1).clip(0)
            divisors = np.maximum(cases.efforts[:, action], LEAST_DIVISOR)
            bids = (cases.gains[:, action] - alternatives) / divisors
            # Prices only rise, so a lower bid cannot set one.
            bidders = np.flatnonzero(bids > prices[cases.periods, action])
            order = bidders[np.argsort(-bids[bidders])]
            outbid = order[~_fill(cases, action, room, order)[order]]
            np.maximum.at(prices[:, action], cases.periods[outbid], bids[outbid])
        # A case that no action suits at these prices will suit none at higher ones.
        is_left = (cases.gains > prices[cases.periods] * cases.efforts).any(axis=1)
        cases = cases.take(np.flatnonzero(is_left))
    return prices


def _is_near_best(cases: Cases, room: Floats, prices: Floats, actions: Codes) -> NDArray[np.bool_]:
    """[period]: whether the best allocation gains at most one mean case's charge more per action.

    By duality, none gains more than the price of all the room plus each case's best net gain.
    """
    charges = prices[cases.periods] * cases.efforts
    net_gains = (cases.gains - charges).max(axis=1).clip(0)
    is_given = actions[:, np.newaxis] == np.arange(room.shape[1])
    shortfalls = net_gains - (cases.gains * is_given).sum(axis=1)
    gaps = (prices * room).sum(axis=1) + np.bincount(cases.periods, shortfalls, len(room))
    allowed = np.zeros(len(room))
    for action, is_own in enumerate(is_given.T):
        periods = cases.periods[is_own]
        paid = np.minimum(charges[is_own, action], cases.gains[is_own, action])
        n_cases = np.bincount(periods, minlength=len(room))
        allowed += np.bincount(periods, paid, len(room)) / n_cases.clip(1)
    return gaps <= allowed + 1e-9 * np.bincount(cases.periods, net_gains, len(room))


def _within_room(cases: Cases, room: Floats, planned: Codes) -> Codes:
    """Keep the planned cases that fit, the best first, and fill the room that they leave."""
    actions = np.full(len(planned), UNALLOCATED, np.intp)
    for action in range(room.shape[1]):
        ranked = _ranked(cases, action, cases.gains[:, action] > 0)
        is_spare = (planned == UNALLOCATED) & (actions == UNALLOCATED)
        order = np.concatenate([ranked[planned[ranked] == action], ranked[is_spare[ranked]]])
        actions[_fill(cases, action, room, order)] = action
    return actions
