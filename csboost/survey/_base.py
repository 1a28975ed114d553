"""What the survey's classifiers have in common."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, get_tags

from csboost._base import TableClassifier, is_estimator, set_fitted
from csboost._costs.positive import positive_of_summary
from csboost._data.table import Table
from csboost._data.training import TrainingSet, read_training_set
from csboost._utils.typing import Floats
from csboost._utils.warnings import Advice, warn

RowNumbers = NDArray[np.intp]


class SurveyClassifier(TableClassifier):
    """Reads the arguments of `fit`, and leaves the method to `_learn`."""

    _proba_is_score: ClassVar[bool] = True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = getattr(self, "estimator", None)
        if is_estimator(inner):
            tags.input_tags.allow_nan = get_tags(inner).input_tags.allow_nan
        return tags

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            NumPy, pandas, polars or Arrow, with text columns and missing values. An `estimator`
            from another library gets the rows as they are.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Counts of rows: 2 is a repeated row and 0 a deleted one.

        Returns
        -------
        self
        """
        return self._fit(read_training_set(X, y, sample_weight))

    def _fit(self, data: TrainingSet, **options: Any) -> Self:
        if not get_tags(self).classifier_tags.multi_class:
            require_two_classes(data, type(self).__name__)
        fitted = dict(data.attributes)
        positive = positive_of_summary(self, data)
        if hasattr(self, "pos_label"):
            fitted["pos_label_"] = data.classes.tolist()[positive]
        set_fitted(self, fitted | self._learn(data, positive, **options))
        return self

    @abstractmethod
    def _learn(self, data: TrainingSet, positive: int) -> dict[str, Any]:
        """The fitted attributes."""

    @property
    def _positive(self) -> int:
        return int(self.classes_.tolist().index(self.pos_label_))


class TwoClassClassifier(SurveyClassifier):
    """A method that is defined for a positive and a negative class only."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class MarginClassifier(TwoClassClassifier):
    """Calls a row positive where its margin is above zero."""

    @abstractmethod
    def _margin(self, table: Table) -> Floats: ...

    def decision_function(self, X: Any) -> Floats:
        """A score that is above zero for `classes_[1]`, whichever class is the positive one."""
        margin = self._margin(self._read(X))
        # A tie is negative however the labels sort.
        margin[margin == 0] = -np.finfo(np.float64).tiny
        return margin if self._positive else -margin

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row."""
        scores = self.decision_function(X)
        return self.classes_.take(scores > 0)


def require_two_classes(data: TrainingSet, name: str) -> None:
    if len(data.classes) > 2:
        raise ValueError(
            f"Only binary classification is supported. y holds {len(data.classes)} classes, and "
            f"{name} takes two."
        )


def warn_if_one_answer(model: Any, data: TrainingSet, predicted: NDArray[Any]) -> None:
    """`predicted` are the class numbers that a cost-sensitive model gives to its training rows."""
    if (predicted == predicted[0]).all():
        message = (
            f"{type(model).__name__} gives every training row the same answer, "
            f"{data.classes.tolist()[predicted[0]]!r}. If that is the costly class, the costs are "
            "too lopsided: bring cost nearer to 1. If it is not, raise cost or use a stronger "
            "estimator."
        )
        warn(Advice(message))
