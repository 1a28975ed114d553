"""A classifier that reads its probability from the table, so that a test can choose it."""

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator


class FirstColumn(ClassifierMixin, BaseEstimator):
    """Column 0 is the probability of class 1. It remembers what `fit` was given."""

    def fit(self, X, y, sample_weight=None, groups=None, time=None):
        self.classes_, self.X_ = np.array([0, 1]), X
        self.weights_, self.groups_, self.time_ = sample_weight, groups, time
        return self

    def predict_proba(self, X):
        p = X[:, 0] if isinstance(X, np.ndarray) else nw.from_native(X)[:, 0].to_numpy()
        return np.transpose([1 - p, p]).astype(float)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


FROZEN = FrozenEstimator(FirstColumn().fit(None, None))


def calibrated(n_rows, seed=0):
    """One column of probabilities, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    p = rng.beta(0.7, 3, n_rows)
    return p[:, np.newaxis], (rng.random(n_rows) < p).astype(int)
