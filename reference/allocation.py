"""Which action each row gets, where some actions have a capacity in each period."""

from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from itertools import permutations
from math import fsum, inf

from .symbols import Vector

Costs = Sequence[Vector]  # [row][action]


def expected_costs(p: Vector, cost: Sequence[Vector]) -> list[float]:
    """One row's cost of each action, from `cost[class][action]` (Elkan 2001, Eq. 1)."""
    return [
        fsum(p_j * c for p_j, c in zip(p, column, strict=True))
        for column in zip(*cost, strict=True)
    ]


def best_at_prices(costs: Vector, efforts: Vector, prices: Vector, room: Vector) -> int:
    """One row's action of least cost plus price times effort, of those that it has room for.

    An action with no capacity has a price of 0 and infinite room, and wins a tie.
    """
    possible = [a for a in range(len(costs)) if efforts[a] <= room[a]]
    return min(possible, key=lambda a: (costs[a] + prices[a] * efforts[a], room[a] < inf))


def allocate(
    costs: Costs, periods: Sequence[Hashable], slots: Mapping[Hashable, Vector]
) -> list[int]:
    """The actions of least total cost, where action `a` takes `slots[period][a]` rows at most."""
    actions = [0] * len(costs)
    for period in set(periods):
        rows = [i for i in range(len(costs)) if periods[i] == period]
        for i, action in zip(rows, transport([costs[i] for i in rows], slots[period]), strict=True):
            actions[i] = action
    return actions


def transport(costs: Costs, slots: Vector) -> list[int]:
    """For one period. At least one action has infinite slots.

    Every row starts in such an action. The allocation is the best one once no chain of moves
    saves anything (Klein 1967).
    """
    exact = [[Fraction(cost) for cost in row] for row in costs]
    actions = [list(slots).index(inf)] * len(costs)
    while moves := _saving_chain(exact, slots, actions):
        for i, action in moves:
            actions[i] = action
    return actions


def _saving_chain(
    costs: list[list[Fraction]], slots: Vector, actions: list[int]
) -> list[tuple[int, int]]:
    """Moves of a row from each action to the next, in a cycle or to one that has room."""
    for length in range(2, len(slots) + 1):
        for chain in permutations(range(len(slots)), length):
            steps = list(zip(chain, [*chain[1:], chain[0]], strict=True))
            has_room = actions.count(chain[-1]) + 1 <= slots[chain[-1]]
            for tried in [steps, steps[:-1]] if has_room else [steps]:
                if any(source not in actions for source, _ in tried):
                    continue
                moves = [_cheapest_move(costs, actions, *step) for step in tried]
                if sum(costs[i][target] - costs[i][actions[i]] for i, target in moves) < 0:
                    return moves
    return []


def _cheapest_move(
    costs: list[list[Fraction]], actions: list[int], source: int, target: int
) -> tuple[int, int]:
    rows = [i for i, action in enumerate(actions) if action == source]
    return min(rows, key=lambda i: costs[i][target] - costs[i][source]), target


def merge_units(
    gains: Vector, efforts: Vector, periods: Sequence[Hashable], units: Sequence[Hashable]
) -> dict[tuple[Hashable, Hashable], tuple[float, float]]:
    """For each unit in each period, what all its rows gain together, and their one effort."""
    rows: dict[tuple[Hashable, Hashable], list[int]] = {}
    for i, case in enumerate(zip(periods, units, strict=True)):
        rows.setdefault(case, []).append(i)
    return {
        case: (fsum(gains[i] for i in own), max(efforts[i] for i in own))
        for case, own in rows.items()
    }
