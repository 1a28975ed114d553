"""The biased minimax probability machine (Huang, Yang, King and Lyu 2004)."""

from typing import Any, ClassVar

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import brentq

from csboost._data.table import Table
from csboost._data.training import TrainingSet
from csboost._store.checks import Stored
from csboost._store.field_checks import finite, require
from csboost._utils.params import check_real
from csboost._utils.typing import Fields, Floats
from csboost._utils.warnings import warn
from csboost.survey._base import MarginClassifier
from csboost.survey._points import Embedding, count_stored_axes, learn_embedding


class BiasedMinimaxClassifier(MarginClassifier):
    """The hyperplane with the best worst-case recall (Huang, Yang, King and Lyu 2004).

    For every distribution with the classes' means and covariances, at least `negative_bound` of
    the negatives and `positive_bound_` of the positives fall on their own side, and no hyperplane
    promises more for the positives. Real data does better than these bounds: on Gaussian classes
    a bound of 0.5 gives 84%. A missing value stands at its column's mean, and each category is an
    axis.

    Parameters
    ----------
    negative_bound : float in (0, 1), default=0.5
        The share of the negatives that must be right. Raise it for fewer false alarms.
    ridge : float, default=1e-6
        Added to each variance, in units of the column's own. Raise it for few rows and many
        columns; the bounds then become more cautious.
    pos_label : label, default=None
        None is the rarer class.

    Attributes
    ----------
    positive_bound_ : float
        The guaranteed recall. It is 0, with a warning, where the classes overlap too much.
    classes_, pos_label_, n_features_in_, feature_names_in_
        As in the boosters.
    """

    _embedding: Embedding
    _normal: Floats
    _offset: float

    _packed = "_embedding"
    _saved: ClassVar[dict[str, str]] = {"normal": "_normal", "offset": "_offset"}

    def __init__(
        self, negative_bound: float = 0.5, *, ridge: float = 1e-6, pos_label: Any = None
    ) -> None:
        self.negative_bound = negative_bound
        self.ridge = ridge
        self.pos_label = pos_label

    def _margin(self, table: Table) -> Floats:
        return self._embedding.embed(table) @ self._normal - self._offset

    def _learn(self, data: TrainingSet, positive: int) -> dict[str, Any]:
        bound = check_real("negative_bound", self.negative_bound, 1)
        if bound == 1:
            raise ValueError("negative_bound must be below 1.")
        ridge = check_real("ridge", self.ridge)
        embedding, points = learn_embedding(data)
        (mean_p, cov_p), (mean_n, cov_n) = (
            _moments(points[own], data.weights[own], ridge)
            for own in (data.y == positive, data.y != positive)
        )
        k0 = np.sqrt(bound / (1 - bound))
        try:
            normal, k = _best_normal(mean_p - mean_n, cov_p, cov_n, k0)
        except np.linalg.LinAlgError:
            raise ValueError(f"The columns are collinear; raise ridge above {ridge:g}.") from None
        spread = np.sqrt(normal @ cov_n @ normal)
        if k <= 0:
            most = 1 / (1 + spread**2) if spread else 0.0
            warn(
                f"The classes overlap too much to guarantee any recall at negative_bound={bound:g}"
                f", so positive_bound_ is 0. Lower negative_bound to under {most:.3g}."
            )
        return {
            "positive_bound_": float(k**2 / (1 + k**2)) if k > 0 else 0.0,
            "_embedding": embedding,
            "_normal": normal,
            "_offset": float(normal @ mean_n + k0 * spread),
        }

    @classmethod
    def _pack(cls, attributes: Fields) -> Fields:
        return attributes.pop("_embedding").pack()

    @classmethod
    def _unpack(cls, attributes: Fields, state: Fields) -> Fields:
        return {"_embedding": Embedding.unpack(state)}

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        stored.has_two_classes("positive_bound_", "axes columns normal offset")
        finite(stored.state, "normal", count_stored_axes(stored))
        require(type(stored.state["offset"]) is float, "offset is not a number")


def _moments(points: Floats, weights: Floats, ridge: float) -> tuple[Floats, Floats]:
    shares = weights / weights.sum()
    mean = shares @ points
    centred = points - mean
    return mean, (centred.T * shares) @ centred + ridge * np.eye(len(mean))


def _best_normal(gap: Floats, cov_p: Floats, cov_n: Floats, k0: float) -> tuple[Floats, float]:
    """The w with w'gap = 1 that maximises k = (1 - k0 sqrt(w'S_n w)) / sqrt(w'S_p w), and k.

    At the maximum, w is parallel to inv(t S_p + (1 - t) S_n) gap for some t in [0, 1]. In a basis
    that makes both matrices diagonal, finding it is one root of a function of t.
    """
    if np.abs(gap).max() < 1e-12:
        return np.zeros_like(gap), 0.0
    ratios, basis = eigh(cov_p, cov_n)
    ratios, along = ratios.clip(min=1e-30), basis.T @ gap

    def candidate(t: float) -> tuple[Floats, float, float]:
        """w in that basis, its k, and the imbalance of the stationarity condition."""
        w = along / (t * ratios + 1 - t if t < 1 else ratios)
        w /= w @ along
        spread_p, spread_n = np.sqrt(w**2 @ ratios), np.sqrt(w @ w)
        k = (1 - k0 * spread_n) / spread_p
        return w, k, (1 - t) * k * spread_n - t * k0 * spread_p

    # t = 0 keeps the negatives tightest, so where it fails every w does.
    t = brentq(lambda t: candidate(t)[2], 0, 1, xtol=1e-15) if candidate(0)[1] > 0 else 0
    w, k, _ = candidate(t)
    return basis @ w, k
