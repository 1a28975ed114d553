"""scikit-learn's searches for near rows, made safe for Ctrl-C and for a fork."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import ThreadpoolController

_PAIRS_AT_A_TIME = 1 << 20
_FEWEST_ROWS = 64
_CELLS_WORTH_FILLING = 1 << 23


def without_openmp() -> AbstractContextManager[Any]:
    """Once OpenMP has started its threads, it hangs in any forked child."""
    return _openmp().limit(limits=1)


class BlockedNeighbours(NearestNeighbors):
    """A few rows at a time. All at once would take a gigabyte, and be deaf to Ctrl-C."""

    def fit(self, X: Any, y: None = None) -> Self:
        # The sparse search, which SMOTENC would use, is many times slower.
        n_cells = X.shape[0] * X.shape[1]
        self._fills = issparse(X) and n_cells <= max(_CELLS_WORTH_FILLING, 4 * X.nnz)
        return super().fit(X.toarray() if self._fills else X)

    def kneighbors(self, X: Any, **options: Any) -> NDArray[np.intp]:
        X = X.toarray() if self._fills else X
        step = max(_PAIRS_AT_A_TIME // self.n_samples_fit_, _FEWEST_ROWS)
        search, starts = super().kneighbors, range(0, X.shape[0], step)
        with without_openmp():
            return np.concatenate([search(X[start : start + step], **options) for start in starts])


class RememberedNeighbours(BlockedNeighbours):
    """For a sampler that is given the same rows again and again, and asks for their neighbours."""

    _found: NDArray[np.intp] | None = None

    def __sklearn_clone__(self) -> Self:
        return self

    def fit(self, X: Any, y: None = None) -> Self:
        return super().fit(X) if self._found is None else self

    def kneighbors(self, X: Any, **options: Any) -> NDArray[np.intp]:
        if self._found is None:
            self._found = super().kneighbors(X, **options)
        return self._found


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
