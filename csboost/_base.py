"""What our classifiers have in common."""

from abc import ABCMeta, abstractmethod
from math import prod
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from csboost._core.thread_pool import ThreadPool
from csboost._data.names import fitted_names, match_columns
from csboost._data.records import is_records, read_records
from csboost._data.table import Table, read_table
from csboost._data.training import TrainingSet, read_training_set
from csboost._learner import Learner, as_row_weights
from csboost._model import TreeModel
from csboost._store.pickling import Storable
from csboost._utils.params import count_threads, draw_seeds


class TableClassifier(Storable, ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """A classifier of raw tables."""

    _saved: ClassVar[dict[str, str]] = {"column_labels": "_column_labels"}
    _allow_sparse: ClassVar[bool] = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self._allow_sparse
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
        if is_records(X):
            return read_records(X, fitted_names(self))
        return match_columns(self, read_table(X, allow_sparse=self._allow_sparse))


class OwnLearner(TableClassifier):
    """A base estimator of ours: a booster has it prepare the table once for all rounds."""

    n_jobs: int | None

    @abstractmethod
    def _learner(self, data: TrainingSet, pool: ThreadPool) -> Learner: ...

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            NumPy, pandas, polars or Arrow. Text and categories need no encoding, and missing
            values need no imputing.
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
        with ThreadPool(count_threads(self.n_jobs, prod(data.table.shape))) as pool:
            fitted = self._learner(data, pool).fit(
                as_row_weights(data.weights, data.y, len(data.classes)), seed
            )
        parameters = self.get_params(deep=False)
        set_fitted(self, {k: v for k, v in vars(fitted).items() if k not in parameters})
        return self


class TreeClassifier(TableClassifier):
    """A classifier that may be a sum of our trees."""

    _packed = "_model"
    _model: Any  # the TreeModel; None in a booster of other learners

    def _model_in_use(self) -> Any:
        """`_model`, under any parameters that act on it without a refit."""
        return self._model


def tree_model_of(estimator: Any) -> TreeModel | None:
    """The trees behind a fitted estimator, if it is one of ours and has them."""
    if not isinstance(estimator, TreeClassifier):
        return None
    estimator._check_fitted()
    return estimator._model_in_use()


def trees_of(estimator: Any) -> TreeModel:
    """`tree_model_of` an estimator that is known to have them."""
    trees = tree_model_of(estimator)
    assert trees is not None
    return trees


def read_rows(estimator: TableClassifier, X: Any) -> Table:
    """X as the estimator's own predicting methods read it."""
    return estimator._read(X)


def is_estimator(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)


def is_own_learner(estimator: Any) -> bool:
    """A subclass with a `fit` of its own must have it called."""
    return getattr(type(estimator), "fit", None) is OwnLearner.fit


def set_fitted(estimator: Any, attributes: dict[str, Any]) -> None:
    """Replace the fitted state in one step, so that a fit that fails leaves the last one whole."""
    for name in [name for name in vars(estimator) if name.endswith("_") and name[0] != "_"]:
        delattr(estimator, name)
    vars(estimator).update(attributes)
