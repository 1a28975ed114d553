"""Shapley values by their definition, to which the kernel for trees is held."""

from collections.abc import Callable
from itertools import combinations
from math import comb, fsum


def shapley_values(worth: Callable[[frozenset[int]], float], n_players: int) -> list[float]:
    """What each player adds to a coalition's worth, averaged over every order of joining."""
    players = range(n_players)
    worths = {
        frozenset(members): worth(frozenset(members))
        for size in range(n_players + 1)
        for members in combinations(players, size)
    }
    return [
        fsum(
            (worths[S | {j}] - worths[S]) / (n_players * comb(n_players - 1, len(S)))
            for S in worths
            if j not in S
        )
        for j in players
    ]
