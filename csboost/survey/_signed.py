"""Signed feature selection (Zheng, Wu and Srihari 2004)."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csc_array, issparse
from scipy.special import rel_entr
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from csboost._base import set_fitted
from csboost._costs.positive import positive_index
from csboost._data.names import match_columns
from csboost._data.schema import learn_schema
from csboost._data.table import read_table
from csboost._data.training import read_training_set
from csboost._store.pickling import Storable
from csboost._utils.params import check_integer, check_option, check_real
from csboost._utils.typing import Floats


class SignedFeatureSelector(Storable, SelectorMixin, BaseEstimator):
    """Keeps set shares of features that point to the positive class and away from it.

    A two-sided score on imbalanced data picks mostly the former (Zheng, Wu and Srihari 2004).
    The method is defined for features that a row has or lacks. Our choices for the others: a row
    has a numeric feature if it is above the column's median (at it, if that is the largest value),
    which for a rare word means any count but 0; a nominal column stands for its most telling
    category, the later on a tie, so True or "yes"; missing values are not counted. Sparse X stays
    sparse, and a DataFrame stays one.

    Parameters
    ----------
    k : int, default=None
        The number of features to keep. None is half of them, rounded up.
    positive_share : float in [0, 1], default=0.5
        The share of them taken from the highest scores; the rest come from the lowest. Tune it.
    criterion : {"chi2", "information_gain", "odds_ratio"}, default="chi2"
        The first two get the sign of the association. The last is the logarithm of the odds ratio,
        with half a row added to each count.
    pos_label : label, default=None
        None is the rarest class. All the others are negative.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features_in_,)
        Above zero where having the feature points to the positive class.
    pos_label_, n_features_in_, feature_names_in_
        As in the boosters.
    """

    _support: NDArray[np.bool_]
    _keeps_frames: bool

    _saved: ClassVar[dict[str, str]] = {
        "column_labels": "_column_labels",
        "keeps_frames": "_keeps_frames",
        "support": "_support",
    }

    def __init__(
        self,
        k: int | None = None,
        *,
        positive_share: float = 0.5,
        criterion: str = "chi2",
        pos_label: Any = None,
    ) -> None:
        self.k = k
        self.positive_share = positive_share
        self.criterion = criterion
        self.pos_label = pos_label

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Score the features. The arguments are those of `C45Classifier.fit`; X may be sparse."""
        share = check_real("positive_share", self.positive_share, 1, allow_zero=True)
        check_option("criterion", self.criterion, ("chi2", "information_gain", "odds_ratio"))
        if sparse := issparse(X):
            X = csc_array(check_array(X, accept_sparse="csc", dtype=np.float64, input_name="X"))
        data = read_training_set(np.broadcast_to(0.0, X.shape) if sparse else X, y, sample_weight)
        n_features = data.table.shape[1]
        k = (n_features + 1) // 2 if self.k is None else check_integer("k", self.k, 1)
        positive = positive_index(data.classes, data.class_weights, self.pos_label)
        weights = data.weights * np.array([data.y == positive, data.y != positive])
        if sparse:
            scores = self._sparse_scores(X if data.rows is None else X[data.rows], weights)
        else:
            schema, X = learn_schema(data.table, data.rows, data.weights)
            columns = zip(X.T, schema.n_categories, strict=True)
            scores = np.array([self._score(*column, weights) for column in columns])

        # A column that does not vary has no score, and is the last choice of either end.
        k, support = min(k, n_features), np.zeros(n_features, dtype=bool)
        n_highest = int(k * share + 0.5)
        support[np.argsort(-scores, kind="stable")[:n_highest]] = True
        lowest = np.argsort(scores, kind="stable")
        support[lowest[~support[lowest]][: k - n_highest]] = True
        fitted = {name: value for name, value in data.attributes.items() if name != "classes_"}
        fitted["_keeps_frames"] = data.table.frame is not None
        fitted["pos_label_"] = data.classes.tolist()[positive]
        set_fitted(self, fitted | {"scores_": np.nan_to_num(scores), "_support": support})
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns of X; a DataFrame if `fit` had one too."""
        if issparse(X):
            return super().transform(X)
        chosen = self.get_support(indices=True)
        table = match_columns(self, read_table(X))
        if table.frame is None:
            return table.native[:, chosen]
        frame = table.frame[:, chosen.tolist()]
        return frame.to_native() if self._keeps_frames else frame.to_numpy()

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self._support

    def _score(self, values: NDArray[Any], n_categories: int, weights: Floats) -> float:
        """`weights` has a row for the positives and one for the negatives."""
        known = ~np.isnan(values)
        distinct, inverse = np.unique(values[known], return_inverse=True)
        if len(distinct) < 2:
            return np.nan
        counts: Floats = np.array([np.bincount(inverse, own[known]) for own in weights])
        totals = counts.sum(axis=1, keepdims=True)
        if n_categories:
            scores = _signed(self.criterion, counts, totals, weights.sum())
            size = np.abs(scores)
            return scores[np.flatnonzero(size >= size.max() * (1 - 1e-9))[-1]]
        median = int(np.searchsorted(counts.sum(axis=0).cumsum(), totals.sum() / 2))
        having = counts[:, min(median + 1, len(distinct) - 1) :].sum(axis=1, keepdims=True)
        return _signed(self.criterion, having, totals, weights.sum())[0]

    def _sparse_scores(self, X: Any, weights: Floats) -> Floats:
        having, totals = weights @ (X > 0), weights.sum(axis=1, keepdims=True)
        scores = np.where(
            having.any(axis=0), _signed(self.criterion, having, totals, totals.sum()), np.nan
        )
        # Only these can have a median other than 0.
        for j in np.flatnonzero(
            (having.sum(axis=0) > totals.sum() / 2) | ((X < 0).sum(axis=0) > 0)
        ):
            scores[j] = self._score(X[:, [j]].toarray()[:, 0], 0, weights)
        return scores


def _signed(criterion: str, having: Floats, totals: Floats, all_rows: float) -> Floats:
    """Score features from the positives and negatives that have them, as [class, feature]."""
    counts = np.array([having, (totals - having).clip(min=0)])
    if criterion == "odds_ratio":
        (a, b), (c, d) = np.log(counts + 0.5)
        return np.where(totals.all(), a + d - b - c, 0.0)
    (a, b), (c, d) = shares = counts / totals.sum()
    if criterion == "chi2":
        margins = (a + b) * (c + d) * (a + c) * (b + d)
        size = totals.sum() * (a * d - b * c) ** 2 / np.where(margins, margins, 1)
    else:
        expected = shares.sum(axis=0, keepdims=True) * shares.sum(axis=1, keepdims=True)
        size = rel_entr(shares, expected).sum(axis=(0, 1)) / np.log(2) * totals.sum() / all_rows
    return np.sign(a * d - b * c) * size
