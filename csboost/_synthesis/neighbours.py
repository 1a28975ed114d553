"""The search for neighbours that SMOTE is given."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

_PAIRS_AT_A_TIME = 1 << 20
_FEWEST_ROWS = 64


class BlockedNeighbours(NearestNeighbors):
    """A few rows at a time. All at once would take a gigabyte, and be deaf to Ctrl-C."""

    def kneighbors(self, X: Any, **options: Any) -> NDArray[np.intp]:
        step = max(_PAIRS_AT_A_TIME // self.n_samples_fit_, _FEWEST_ROWS)
        search = super().kneighbors
        starts = range(0, X.shape[0], step)
        return np.concatenate([search(X[start : start + step], **options) for start in starts])
