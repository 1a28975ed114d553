"""The search for columns whose joint levels explain what the pilot model leaves unexplained."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from math import log, prod, sqrt
from typing import NamedTuple

from .bins import bin_of
from .categories import FEW_CATEGORIES
from .deviations import deviation
from .features import Feature
from .frequency import Frequency
from .numeric import Numbers
from .pilot import Pilot
from .slots import SlotOf
from .statistics import statistic_features
from .table import Cells, Column, Row

MOST_PAIRS, MOST_TRIPLES, MOST_DEVIATIONS = 12, 3, 4
SHARE_OF_PARTS = 0.8  # of the z-score of each of its parts, which a crossing must pass
# These bound the time of the search and the size of what it finds.
MOST_FIRSTS, MOST_SECONDS, MOST_KEYS = 8, 32, 2**19


class Factor(NamedTuple):
    """A column as levels: its categories, or a number's intervals. Missing values are one more."""

    column: int
    n_levels: int
    edges: list[float] | None = None  # for a number

    def level(self, x: Cells) -> Hashable:
        return x[self.column] if self.edges is None else bin_of(x[self.column], self.edges)


Crossing = tuple[Factor, ...]


def columns_to_cross(columns: list[Column], monotonic: Sequence[int]) -> list[int]:
    """Every crossing has one of these, as the trees cross the others well enough alone."""
    return [j for j in free_columns(columns, monotonic) if len(columns[j].codes) > FEW_CATEGORIES]


def free_columns(columns: list[Column], monotonic: Sequence[int]) -> list[int]:
    """A crossing would break a constraint, or give away the statistics that an identifier hides."""
    return [j for j, column in enumerate(columns) if not (monotonic[j] or column.is_identifier)]


def find_crossings(
    columns: list[Column], numbers: Numbers, monotonic: Sequence[int], pilot: Pilot, depth: int
) -> list[Crossing]:
    """None has more columns than a tree's `depth`. The search knows a factor by its place."""
    n_firsts, factors = choose_factors(columns, numbers, monotonic, pilot)
    levels = [[factor.level(row.x) for row in pilot.rows] for factor in factors]
    # About the highest z-score that chance gives among so many pairs.
    least_z = sqrt(2 * log(2 * n_firsts * len(factors) + 20))

    def keys(places: tuple[int, ...]) -> list[Hashable]:
        return list(zip(*(levels[i] for i in places), strict=True))

    @cache
    def z(*places: int) -> float:
        return pilot.z_score(keys(places))

    def extend(places: tuple[int, ...], others: Iterable[int]) -> list[tuple[int, ...]]:
        """With each factor of another column, where that passes chance and both of its parts."""
        taken = {factors[i].column for i in places}
        return [
            tuple(sorted((*places, i)))
            for i in others
            if factors[i].column not in taken
            and z(*places, i) > max(least_z, SHARE_OF_PARTS * z(*places), SHARE_OF_PARTS * z(i))
        ]

    def has_few_keys(places: tuple[int, ...]) -> bool:
        n_possible = prod(factors[i].n_levels for i in places)
        n_found = len(set(keys(places)))
        return n_possible <= MOST_KEYS or (
            n_possible < 2**62 and n_found - 1 <= MOST_KEYS * pilot.share
        )

    def best(found: list[tuple[int, ...]], most: int) -> list[tuple[int, ...]]:
        ranked = sorted(set(found), key=lambda places: (-round(z(*places), 6), places))
        return list(filter(has_few_keys, ranked))[:most]

    # An ordered column has only its rank so far, and gets statistics if that leaves much over.
    alone = [(i,) for i in range(n_firsts) if columns[factors[i].column].ranks and z(i) > least_z]
    pairs, triples = [], []
    if depth >= 2:
        found = [pair for i in range(n_firsts) for pair in extend((i,), range(i + 1, len(factors)))]
        pairs = best(found, MOST_PAIRS)
    if depth >= 3:
        found = [one for pair in pairs[:MOST_TRIPLES] for one in extend(pair, range(len(factors)))]
        triples = best(found, MOST_TRIPLES)
    return [tuple(factors[i] for i in places) for places in [*alone, *pairs, *triples]]


def choose_factors(
    columns: list[Column], numbers: Numbers, monotonic: Sequence[int], pilot: Pilot
) -> tuple[int, list[Factor]]:
    """Those of the columns that the pilot split on most, and how many of them may come first."""
    factors_of = {j: [Factor(j, len(c.codes) + 1)] for j, c in enumerate(columns) if c.codes}
    for j, number in numbers.of_column.items():
        if number not in numbers.clocks:  # intervals of time would not recur in later rows
            factors_of[j] = [in_intervals(number, 3)]
            if number.n_bins > 4:
                factors_of[j].append(in_intervals(number, 10))
    free = set(factors_of).intersection(free_columns(columns, monotonic))
    ranked = sorted(free, key=lambda j: (-pilot.n_splits[j], j))
    firsts = [j for j in ranked if j in columns_to_cross(columns, monotonic)][:MOST_FIRSTS]
    seconds = [j for j in ranked[:MOST_SECONDS] if j not in firsts]
    return len(firsts), [factor for j in firsts + seconds for factor in factors_of[j]]


def in_intervals(number: Feature, n: int) -> Factor:
    """A number in at most n intervals, each of about as many bins."""
    last_bins = sorted({max(k * number.n_bins // n, 1) - 1 for k in range(1, n)})
    edges = [number.edges[last] for last in last_bins if last < len(number.edges)]
    return Factor(number.columns[0], len(edges) + 2, edges)


def crossing_features(
    crossings: list[Crossing],
    numbers: Numbers,
    rows: list[Row],
    slot_of: SlotOf,
    frequency: Frequency,
) -> list[Feature]:
    """Their statistics, and deviations for the first few pairs of a category and a number."""
    features, pairs = [], []
    for crossing in crossings:

        def key_of(x: Cells, crossing: Crossing = crossing) -> Hashable:
            return tuple(factor.level(x) for factor in crossing)

        columns = tuple(factor.column for factor in crossing)
        features += statistic_features(rows, columns, key_of, slot_of, frequency)
        if len(columns) == 2 and columns[1] in numbers.of_column and columns not in pairs:
            pairs.append(columns)
    for category, number in pairs[:MOST_DEVIATIONS]:
        features.append(deviation(category, numbers.of_column[number], rows, slot_of, frequency))
    return features
