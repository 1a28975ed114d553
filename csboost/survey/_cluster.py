"""Cluster-based over-sampling (Jo and Japkowicz 2004)."""

from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, check_array, indexable

from csboost._base import set_fitted
from csboost._data.training import TrainingSet, read_training_set
from csboost._store.pickling import Storable
from csboost._utils.indexing import rows_of
from csboost._utils.neighbours import without_openmp
from csboost._utils.params import check_integer, draw_seeds
from csboost.survey._base import RowNumbers
from csboost.survey._points import learn_embedding

try:
    from imblearn.base import BaseSampler
    from imblearn.utils import check_target_type
except ImportError:
    BaseSampler = BaseEstimator


class ClusterOverSampler(Storable, BaseSampler):
    """Copies rows until both the classes and the clusters within them are even.

    The method of Jo and Japkowicz (2004), as an imbalanced-learn sampler; it needs
    `pip install "csboost[resample]"`. k-means runs inside each class. Every cluster of the largest
    class grows to the size of its largest, and each other class to that new total, in equal
    clusters. No row is removed or altered, so text and missing values stay as they are. For the
    clustering, numbers are standardised, a missing value stands at its column's mean and categories
    are 1 apart.

    Parameters
    ----------
    n_clusters : int, default=3
        Clusters in each class; fewer where it has fewer distinct rows.
    random_state : int or RandomState, default=None
        Seeds the clustering and the copies.

    Attributes
    ----------
    sample_indices_ : ndarray
        The row of X behind each row of the result: all of X in order, then the copies.
    clusters_ : ndarray of shape (n_samples,)
        Each row's cluster within its class.
    sampling_strategy_ : dict
        The number of copies made for each class.
    n_features_in_, feature_names_in_
        As in the boosters.
    """

    def __init__(
        self, n_clusters: int = 3, *, random_state: int | np.random.RandomState | None = None
    ) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        if hasattr(tags, "sampler_tags"):
            tags.sampler_tags.sample_indices = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the rows to copy. X is an array, a sparse matrix or a DataFrame."""
        if BaseSampler is BaseEstimator:
            raise ImportError(
                'ClusterOverSampler needs imbalanced-learn: pip install "csboost[resample]"'
            )
        k = check_integer("n_clusters", self.n_clusters, 1)
        if np.asarray(y).ndim == 2:  # imbalanced-learn also takes a column for each class
            y = check_target_type(np.asarray(y))
        data, points = _read(X, y)
        (seed,) = draw_seeds(self.random_state, 1)
        rng = np.random.default_rng(seed)
        clusters = np.empty(len(data.y), np.intp)
        copies, added, total = [], {}, 0
        for label in np.argsort(-data.class_weights, kind="stable"):
            rows = np.flatnonzero(data.y == label)
            clusters[rows] = _cluster(points[rows], k, seed)
            sizes = np.bincount(clusters[rows])
            total = total or len(sizes) * sizes.max()
            targets = total // len(sizes) + (np.arange(len(sizes)) < total % len(sizes))
            lacking = (targets - sizes).clip(min=0)
            copies += [rng.choice(rows[clusters[rows] == c], n) for c, n in enumerate(lacking)]
            added[data.classes.tolist()[label]] = int(lacking.sum())
        fitted = {name: value for name, value in data.attributes.items() if name != "classes_"}
        fitted["sample_indices_"] = np.concatenate([np.arange(len(data.y)), *copies])
        set_fitted(self, fitted | {"clusters_": clusters, "sampling_strategy_": added})
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return X and y with the copies after them, each in its own type."""
        return self._fit_resample(X, y)

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        rows = self.fit(X, y).sample_indices_
        X, y = (rows_of(given, rows) for given in indexable(X, y))
        return _renumbered(X), _renumbered(y)


def _read(X: Any, y: Any) -> tuple[TrainingSet, Any]:
    """The training set and its points, which are sparse if X is."""
    if not hasattr(X, "nnz") and not hasattr(X, "sparse"):
        data = read_training_set(X, y, None)
        return data, learn_embedding(data)[1]
    points = check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")
    data = read_training_set(X, y, None, allow_sparse=True)
    return data, StandardScaler(with_mean=False).fit_transform(points)


def _cluster(points: Any, k: int, seed: int) -> RowNumbers:
    # Distinct rows differ along a random direction; rounding hides the order of summation.
    direction = np.random.default_rng(seed).random(points.shape[1])
    k = min(k, len(np.unique((points @ direction).round(9))))
    with without_openmp():
        labels = KMeans(k, n_init=3, random_state=seed).fit_predict(points)
    return np.unique(labels, return_inverse=True)[1]


def _renumbered(rows: Any) -> Any:
    """A pandas index would repeat its labels."""
    is_pandas = nw.dependencies.is_pandas_dataframe(rows) or nw.dependencies.is_pandas_series(rows)
    return rows.reset_index(drop=True) if is_pandas else rows
