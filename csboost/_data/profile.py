"""How the cells of an encoded column were distributed, in a few numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csboost._data.column_type import ColumnType
from csboost._data.kinds import ColumnKind
from csboost._store.field_checks import array, check_keys, require
from csboost._utils.distinct import sum_by_value
from csboost._utils.typing import Fields, Floats

# The last three bins of any column. A category that is not among the commonest is OTHER.
OTHER, UNSEEN, MISSING = -3, -2, -1
N_STRETCHES = 4  # of the training rows in order of time

_QUANTILES = np.array([0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99])
_MOST_CATEGORIES = 30
_TRENDING, _TRENDING_MARGIN = 0.3, 10.0
_WHOLE = 2**16 - 1  # a share of 1, as it is stored


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """The bins are quantile ranges or common categories, and then OTHER, UNSEEN and MISSING."""

    column: int  # of the encoded matrix
    values: Floats  # the median of each range, or the code of each category; in increasing order
    edges: Floats | None  # between the ranges; None for categories
    # [stretch, bin]: of all rows, and then of each stretch of time if they had one.
    stored_shares: NDArray[np.uint16]

    @classmethod
    def of(
        cls,
        column: int,
        is_categorical: bool,
        cells: Floats,
        weights: Floats,
        counts: Floats,
        stretches: NDArray[np.intp] | None,
    ) -> Self:
        """`counts` say how much of `min_frequency` each row makes up; no range has less."""
        if is_categorical:
            values, edges = _commonest_codes(cells, weights), None
        else:
            values, edges = _quantile_ranges(cells, weights, counts)
        n_bins, bins = len(values) + 3, _bins(cells, values, edges)
        totals = np.bincount(bins, weights, n_bins)[np.newaxis]
        if stretches is not None:
            by_stretch = np.bincount(stretches * n_bins + bins, weights, N_STRETCHES * n_bins)
            totals = np.vstack([totals, by_stretch.reshape(N_STRETCHES, n_bins)])
            totals = totals[totals.any(axis=1)]
        shares = totals / totals.sum(axis=1, keepdims=True)
        return cls(column, values, edges, np.round(shares * _WHOLE).astype(np.uint16))

    @cached_property
    def shares(self) -> Floats:
        return self.stored_shares / self.stored_shares.sum(axis=1, keepdims=True)

    @property
    def n_bins(self) -> int:
        return len(self.values) + 3

    def bins(self, cells: Floats) -> NDArray[np.intp]:
        return _bins(cells, self.values, self.edges)

    def is_outside(self, cells: Floats, margin: float = 0.0) -> NDArray[np.bool_]:
        """Whether each number lies beyond the usual range by this share of its width."""
        low, high = self.values[[0, -1]].tolist()
        # A number may have been rounded to a float32 on its way.
        slack = margin * high - margin * low + 1e-6 * max(abs(low), abs(high))
        return (cells < low - slack) | (cells > high + slack)

    @property
    def usual_outside(self) -> float:
        """The most of the training rows that lay beyond the medians of the outer ranges.

        That is 1% in a large table. A range of over a tenth of the rows is one frequent value.
        """
        return float(self.shares[0, [0, len(self.values) - 1]].clip(max=0.1).sum() / 2)

    def distance(self, shares: Floats) -> Floats:
        """How far the known values of each [..., bin] are from those of all training rows.

        It is Kolmogorov's distance for numbers, and the total variation for categories.
        """
        differences = _among_known(shares) - _among_known(self.shares[0])
        if self.edges is None:
            distances = np.abs(differences).sum(axis=-1) / 2
        else:
            distances = np.abs(differences.cumsum(axis=-1)).max(axis=-1)
        is_comparable = shares[..., :UNSEEN].any(axis=-1) & self.shares[0, :UNSEEN].any()
        return np.where(is_comparable, distances, 0.0)

    @cached_property
    def usual_distance(self) -> float:
        """The most by which a stretch of the training rows differed from them all."""
        return float(self.distance(self.shares).max())

    def range_margin(self, column: ColumnType) -> float | None:
        """For `is_outside`; None for categories, and for dates, which always leave their range.

        So will a number that moved with time in training, but not by far.
        """
        if self.edges is None or not len(self.values) or column.kind is ColumnKind.DATETIME:
            return None
        return 0.0 if self.usual_distance < _TRENDING else _TRENDING_MARGIN

    def has_open_categories(self, column: ColumnType) -> bool:
        """Whether it is like customers or products, of which new ones keep coming."""
        return len(column.categories) > _MOST_CATEGORIES or self.shares[0, UNSEEN] > 0.05

    def pack(self) -> Fields:
        return {
            "column": self.column,
            "values": self.values,
            "edges": self.edges,
            "shares": self.stored_shares,
        }

    @classmethod
    def unpack(cls, packed: Fields) -> Self:
        return cls(packed["column"], packed["values"], packed["edges"], packed["shares"])

    @staticmethod
    def check(packed: Any, n_categories: NDArray[np.intp]) -> None:
        """`n_categories` is -1 for a numeric column."""
        check_keys(packed, ["column", "values", "edges", "shares"], "a column's profile")
        column, values = packed["column"], array(packed, "values", np.float64, None)
        require(type(column) is int and 0 <= column < len(n_categories), "a profile has no column")
        require(np.isfinite(values).all(), "a profile's values are not finite")
        require((values[1:] > values[:-1]).all(), "a profile's values are out of order")
        if packed["edges"] is None:
            is_code = (values >= 0) & (values < n_categories[column]) & (values % 1 == 0)
            require(n_categories[column] > 0 and is_code.all(), "a profile has unknown categories")
        else:
            edges = array(packed, "edges", np.float64, max(len(values) - 1, 0))
            is_between = (values[:-1] <= edges) & (edges < values[1:])
            require(n_categories[column] <= 0 and is_between.all(), "a profile's edges are wrong")
        shares = array(packed, "shares", np.uint16, None, len(values) + 3)
        require(len(shares) and shares.any(axis=1).all(), "a profile's shares are empty")


def stretches_of(time: Floats | None, weights: Floats) -> NDArray[np.intp] | None:
    """Each row's stretch of time. They have about equal weights."""
    if time is None or not np.ptp(time):
        return None
    order = np.argsort(time, kind="stable")
    up_to = np.cumsum(weights[order])
    ends = np.searchsorted(up_to, np.arange(1, N_STRETCHES) / N_STRETCHES * up_to[-1])
    return np.searchsorted(time[order[ends]], time)


def _bins(cells: Floats, values: Floats, edges: Floats | None) -> NDArray[np.intp]:
    n_bins = len(values) + 3
    if edges is None:
        places = np.searchsorted(values, cells)
        bins = np.where(np.append(values, -np.inf)[places] == cells, places, n_bins + OTHER)
        bins[cells < 0] = n_bins + UNSEEN
    else:
        bins = np.searchsorted(edges, cells)
    bins[np.isnan(cells)] = n_bins + MISSING
    return bins


def _among_known(shares: Floats) -> Floats:
    known = shares[..., :UNSEEN]
    return known / known.sum(axis=-1, keepdims=True).clip(1e-300)


def _commonest_codes(cells: Floats, weights: Floats) -> Floats:
    is_known = cells >= 0
    totals = np.bincount(cells[is_known].astype(np.intp), weights[is_known])
    commonest = np.argsort(-totals, kind="stable")[:_MOST_CATEGORIES]
    return np.sort(commonest[totals[commonest] > 0]).astype(np.float64)


def _quantile_ranges(cells: Floats, weights: Floats, counts: Floats) -> tuple[Floats, Floats]:
    ordered, sums = sum_by_value(cells, np.array([weights, counts]))
    up_to, counted = (np.append(0, own.cumsum()) for own in sums)
    if counted[-1] < 1 - 1e-6:
        return np.empty(0), np.empty(0)
    # A range ends after the value at each quantile. One that many rows have starts a range too.
    starts = _places_at(up_to, _QUANTILES * up_to[-1])
    stops, is_frequent = starts + 1, sums[0, starts] > 0.05 * up_to[-1]
    cuts = [0]
    for cut in np.union1d(stops, starts[is_frequent]).tolist():
        if min(counted[cut] - counted[cuts[-1]], counted[-1] - counted[cut]) >= 1 - 1e-6:
            cuts.append(cut)
    bounds = up_to[[*cuts, len(ordered)]]
    medians = ordered[_places_at(up_to, (bounds[:-1] + bounds[1:]) / 2)]
    medians = medians.clip(ordered[cuts], ordered[np.array([*cuts[1:], len(ordered)]) - 1])
    below, above = ordered[np.array(cuts[1:], np.intp) - 1], ordered[cuts[1:]]
    middles = below / 2 + above / 2
    return medians, np.where((below <= middles) & (middles < above), middles, below)


def _places_at(up_to: Floats, weights: Floats) -> NDArray[np.intp]:
    # Not at a tie, which the order of a sum could break either way.
    return np.searchsorted(up_to[1:-1], weights * (1 - 1e-9))
