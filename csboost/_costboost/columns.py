"""How the columns are binned. Shards agree on this before they look at a row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from csboost._core.bins import bin_values
from csboost._core.thread_pool import ThreadPool
from csboost._utils.typing import Matrix

# A tree has at most 256 nodes, and a missing value takes the number after the last category.
MAX_CATEGORIES = 250
_CELLS_AT_A_TIME = 1 << 22


@dataclass(frozen=True, eq=False)
class Columns:
    bin_upper_bounds: NDArray[np.float64]  # as from `find_bin_upper_bounds`
    n_categories: NDArray[np.int32]  # 0 for a numeric column
    gaps: NDArray[np.bool_]  # whether any training row lacks a value

    @cached_property
    def n_bins(self) -> NDArray[np.int32]:
        return np.isfinite(self.bin_upper_bounds).sum(axis=1, dtype=np.int32)

    @cached_property
    def usable(self) -> NDArray[np.intp]:
        """The columns that are not constant. The kernels see no others."""
        return np.flatnonzero(self.n_bins + self.gaps > 1)

    @cached_property
    def edges(self) -> NDArray[np.float64]:
        """[column, bin]: halfway to the next top, which leaves a margin on both sides of a cut."""
        low, high = self.bin_upper_bounds[:, :-1], self.bin_upper_bounds[:, 1:]
        # The slack keeps a value that is the midpoint in decimals on one side at any scale.
        middle = low / 2 + high / 2 + (high / 2**20 - np.where(np.isinf(low), 0, low) / 2**20)
        edges = np.full_like(self.bin_upper_bounds, np.inf)
        edges[:, :-1] = np.where((middle < high) | np.isinf(high), middle, low)
        return edges

    def bin(self, X: Matrix, pool: ThreadPool) -> NDArray[np.uint8]:
        """The bins of the usable columns, row by row."""
        bins = np.empty((len(X), len(self.usable)), np.uint8)
        step = _CELLS_AT_A_TIME // X.shape[1] + 1
        for start in range(0, len(X), step):
            rows = slice(start, start + step)
            bins[rows] = bin_values(X[rows], self.edges, pool)[:, self.usable]
        return bins
