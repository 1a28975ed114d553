"""What our classifiers have in common."""

from abc import ABCMeta, abstractmethod
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from csboost._core.team import Team
from csboost._params import count_threads
from csboost._schema import check_columns
from csboost._store.pickling import VersionedPickle
from csboost._table import Table, read_table
from csboost._training import (
    Learner,
    TrainingSet,
    draw_seeds,
    given_weights,
    read_training_set,
    set_fitted,
)


class TableClassifier(VersionedPickle, ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """A classifier of raw tables."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_fitted(self) -> None:
        # scikit-learn's check builds the tags, which takes longer than scoring one row.
        if not hasattr(self, "classes_"):
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet; call 'fit' first."
            )

    def _read(self, X: Any) -> Table:
        """X as given to a predicting method."""
        self._check_fitted()
        table = read_table(X)
        check_columns(self, table)
        return table


class OwnLearner(TableClassifier):
    """A base estimator of ours: a booster has it prepare the table once for all rounds."""

    n_jobs: int | None

    @abstractmethod
    def _learner(self, data: TrainingSet, team: Team) -> Learner: ...

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            NumPy, pandas, polars or Arrow. Text, categorical and boolean columns are nominal,
            and missing values need no imputing.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Counts of rows: 2 is a repeated row and 0 a deleted one. Weights that sum to less
            than the number of non-zero rows are scaled up to it.

        Returns
        -------
        self
        """
        data = read_training_set(X, y, sample_weight)
        (seed,) = draw_seeds(getattr(self, "random_state", 0), 1)
        with Team(count_threads(self.n_jobs)) as team:
            fitted = self._learner(data, team).fit(given_weights(data), seed)
        parameters = self.get_params(deep=False)
        set_fitted(self, {k: v for k, v in vars(fitted).items() if k not in parameters})
        return self
