"""The tables that speed is measured on."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.datasets import make_classification


def rare(n_rows: int, seed: int = 0) -> tuple[NDArray[np.float32], NDArray[Any]]:
    """Thirty float32 columns, about 1.1% positives, overlapping classes, a little label noise."""
    X, y = make_classification(
        n_samples=n_rows,
        n_features=30,
        n_informative=10,
        n_redundant=5,
        n_clusters_per_class=3,
        weights=[0.99],
        flip_y=0.002,
        random_state=seed,
    )
    return X.astype(np.float32), y


def with_text(n_rows: int, seed: int) -> pd.DataFrame:
    """30 columns, of which 10 are text with from 4 to 2,048 categories."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 20))).add_prefix("x")
    for j in range(10):
        X[f"code{j}"] = [f"c{code}" for code in rng.integers(0, 4 << j, n_rows)]
    return X
