"""The functions of one feature that the linear term weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import fsum, inf, sqrt

from .bins import Bin, bin_of
from .features import Feature
from .ridge import Vector, dot

MOST_CELLS = 64
REACH = 1.0  # how far edges may lie beyond the inner four fifths, in spans of those
SKEWED = 0.8  # a number whose correlation with its rank is less


@dataclass(frozen=True)
class Curve:
    """A feature's bins merged into cells, with a last cell for missing values."""

    feature: Feature
    edges: list[float]
    shares: list[float]  # of the rows in each cell
    functions: list[list[float]]  # each has a value for each cell

    def cell(self, bin_: Bin) -> int:
        if bin_ is None:
            return len(self.edges) + 1
        return bin_of([*self.feature.edges, inf][bin_], self.edges) or 0


def curve_of(feature: Feature, bins: Sequence[Bin], weights: Vector) -> Curve:
    """The codes of categories get a function each. A number gets its value, and its rank too if
    it is skewed. A missing value is at the mean, and has a function of its own."""
    stride = len(feature.edges) // MOST_CELLS + 1
    edges = sorted(set(feature.edges if stride == 1 else feature.edges[1:-1:stride]))
    curve, total = Curve(feature, edges, [0.0] * (len(edges) + 2), []), fsum(weights)
    for bin_, weight in zip(bins, weights, strict=True):
        curve.shares[curve.cell(bin_)] += weight / total
    known, cells = curve.shares[:-1], range(len(edges) + 1)
    is_flag = feature.is_code or len(edges) < 2
    if len(edges) < 2:
        functions = [list(map(float, cells))]
    elif feature.is_code:
        functions = [[float(cell == own) for cell in cells] for own in cells]
    else:
        functions = value_and_rank(edges, known)
    if feature.first_bin_is_missing:
        known[0] = 0  # an unseen category is at the mean of the others
    for function in functions:
        add_standardised(curve, [*centred(function, known), 0], is_flag)
    add_standardised(curve, [0.0] * len(known) + [1.0], True)
    return curve


def value_and_rank(edges: list[float], shares: Vector) -> list[list[float]]:
    n_outer = (len(edges) + 6) // 10
    low, high = edges[n_outer], edges[-1 - n_outer]
    edges = [min(max((edge - low) / (high - low), -REACH), 1 + REACH) for edge in edges]
    # The outer cells are taken to be as wide as the next.
    bounds = [2 * edges[0] - edges[1], *edges, 2 * edges[-1] - edges[-2]]
    value = [(a + b) / 2 for a, b in pairwise(bounds)]
    rank = [below - own / 2 for below, own in zip(accumulate(shares), shares, strict=True)]

    def covariance(a: Vector, b: Vector) -> float:
        products = [x * y for x, y in zip(centred(a, shares), centred(b, shares), strict=True)]
        return dot(products, shares)

    spread = covariance(value, value) * covariance(rank, rank)
    return [value, rank] if covariance(value, rank) ** 2 < SKEWED**2 * spread else [value]


def centred(function: Vector, shares: Vector) -> list[float]:
    mean = dot(function, shares) / (fsum(shares) or 1)
    return [value - mean for value in function]


def add_standardised(curve: Curve, function: Vector, is_flag: bool) -> None:
    """A flag keeps its scale, so that a rare one is shrunk as much as its few rows call for."""
    function = centred(function, curve.shares)
    deviation = sqrt(dot([value**2 for value in function], curve.shares))
    if deviation > 1e-7:
        curve.functions.append([value / (0.5 if is_flag else deviation) for value in function])
