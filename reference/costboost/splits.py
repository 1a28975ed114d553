"""The cut that one feature offers at one node."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from math import fsum, sqrt
from typing import NamedTuple

from .bins import Bin
from .settings import Settings

TIE = 1e-6  # a gain that is within this share of another is no better


class Drawn(NamedTuple):
    """A row that was drawn for a tree."""

    bins: Sequence[Bin]
    g: float  # the gradient of minus the loss
    h: float  # the hessian


class Sums(NamedTuple):
    G: float
    H: float

    @classmethod
    def of(cls, rows: Sequence[Drawn]) -> "Sums":
        return cls(fsum(row.g for row in rows), fsum(row.h for row in rows))

    def plus(self, other: "Sums") -> "Sums":
        return Sums(self.G + other.G, self.H + other.H)

    def minus(self, other: "Sums") -> "Sums":
        return Sums(self.G - other.G, self.H - other.H)

    def leaf_value(self, l2: float, low: float, high: float) -> float:
        """A shrunk Newton step (Chen and Guestrin 2016, Eq. 5), within bounds."""
        return min(max(self.G / (self.H + l2), low), high)

    def gain(self, l2: float) -> float:
        """Twice the loss that the step saves (Chen and Guestrin 2016, Eq. 6)."""
        return self.G**2 / (self.H + l2)


class Grid(NamedTuple):
    """One feature as one tree sees it, with its bins merged into cells."""

    feature: int
    last_bins: list[int]  # of each cell
    sign: int  # of its monotonic constraint
    first_bin_is_missing: bool


class Split(NamedTuple):
    feature: int
    last_left: int  # a bin
    missing_left: bool
    sign: int  # of the monotonic constraint between its two sides

    def goes_left(self, bins: Sequence[Bin]) -> bool:
        own = bins[self.feature]
        return self.missing_left if own is None else own <= self.last_left


class Candidate(NamedTuple):
    split: Split
    gain: float  # of its two sides


def choose_cut(
    rows: list[Drawn],
    grid: Grid,
    bounds: tuple[float, float],
    settings: Settings,
    u: Sequence[float],
) -> tuple[Split, float] | None:
    """A random cut (Geurts, Ernst and Wehenkel 2006), unless the best one beats it by a margin.

    Returns it with its z, the root of its gain (Chen and Guestrin 2016, Eq. 7). `u` holds three
    uniform numbers.
    """
    u_cut, u_position, u_direction = u
    found = candidates(rows, grid, bounds, settings.l2, u_position, u_direction)
    if not found:
        return None
    unsplit = Sums.of(rows).gain(settings.l2)

    def z(gain: float) -> float:
        return sqrt(gain - unsplit) if gain - unsplit > 1e-9 else 0.0

    highest = max(candidate.gain for candidate in found)
    best = next(candidate for candidate in found if candidate.gain >= highest * (1 - TIE))
    random = found[int(u_cut * len(found))]
    if z(random.gain) > z(highest) - settings.best_split_margin:
        return random.split, z(random.gain)
    return best.split, z(highest) - settings.best_split_margin


def candidates(
    rows: list[Drawn],
    grid: Grid,
    bounds: tuple[float, float],
    l2: float,
    u_position: float,
    u_direction: float,
) -> list[Candidate]:
    """A cut after each cell that has rows, with any missing values first right and then left."""
    cells = sum_by_cell(rows, grid)
    missing, total = cells.pop(None, None), Sums.of(rows)
    filled = sorted(cell for cell in cells if cell is not None)
    up_to = list(accumulate((cells[cell] for cell in filled), Sums.plus))

    # With no missing values to learn from, a draw by weight makes many trees average the sides.
    ignored = cells[0].H if grid.first_bin_is_missing and 0 in cells else 0.0
    drawn_weight = ignored + u_direction * (total.H - ignored)

    found = []
    for missing_left in (False, True) if missing else (False,):
        for place, cell in enumerate(filled):
            left = up_to[place].plus(missing) if missing and missing_left else up_to[place]
            right = total.minus(left)
            if place + 1 < len(filled):
                # Any cut in the empty cells that follow is as good.
                last = cell + int(u_position * (filled[place + 1] - cell))
                sign = grid.sign
            elif missing and not missing_left:
                # This parts off the missing values, which no constraint concerns.
                last, sign = len(grid.last_bins) - 1, 0
            else:
                continue
            if sign and sign * (right.leaf_value(l2, *bounds) - left.leaf_value(l2, *bounds)) <= 0:
                continue
            goes_left = missing_left if missing else drawn_weight < left.H
            split = Split(grid.feature, grid.last_bins[last], goes_left, sign)
            found.append(Candidate(split, left.gain(l2) + right.gain(l2)))
    return found


def sum_by_cell(rows: list[Drawn], grid: Grid) -> dict[int | None, Sums]:
    """The histogram. Missing values have the cell None."""
    by_cell = defaultdict[int | None, list[Drawn]](list)
    for row in rows:
        own = row.bins[grid.feature]
        by_cell[None if own is None else bisect_left(grid.last_bins, own)].append(row)
    return {cell: Sums.of(own) for cell, own in by_cell.items()}
