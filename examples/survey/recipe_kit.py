"""What the recipes share. They take raw tables, with text and missing values, and need pandas."""

import argparse
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from csboost import C45Classifier
from csboost.datasets import load_hepatitis
from csboost.model_selection import compare


def plain(X: Any) -> pd.DataFrame:
    """Any table as a pandas one, of floats and categoricals, with NaN for every missing value."""
    frame = X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X)
    frame = frame.reset_index(drop=True).rename(columns=str).convert_dtypes()
    kinds = {name: float if frame[name].dtype.kind in "fiu" else object for name in frame}
    nominal = {name: "category" for name, kind in kinds.items() if kind is object}
    return frame.astype(kinds).astype(nominal)


class Numeric(TransformerMixin, BaseEstimator):
    """For the methods that need numbers: imputes, standardises, and one-hot encodes."""

    def fit(self, X: Any, y: Any = None) -> Self:
        numbers = make_pipeline(
            SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
        )
        categories = OneHotEncoder(max_categories=50, handle_unknown="ignore", sparse_output=False)
        self.encoder_ = make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")),
            (categories, make_column_selector(dtype_exclude="number")),
        ).fit(plain(X))
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        return self.encoder_.transform(plain(X))


class TwoClassRecipe(ClassifierMixin, BaseEstimator):
    """A subclass learns from a mask of the positive rows, and scores those above zero."""

    pos_label: Any

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, counts = np.unique(y, return_counts=True)
        if len(self.classes_) != 2:
            raise ValueError(f"{type(self).__name__} takes two classes; y has {len(counts)}.")
        rarer = int(counts[1] <= counts[0])
        known = self.classes_.tolist()
        if self.pos_label not in (None, *known):
            raise ValueError(f"pos_label is {self.pos_label!r}, but the labels are {known}.")
        self.positive_ = rarer if self.pos_label is None else known.index(self.pos_label)
        self.learn(X, np.asarray(y) == self.classes_[self.positive_])
        return self

    def learn(self, X: Any, positive: NDArray[np.bool_]) -> None:
        raise NotImplementedError

    def margin(self, X: Any) -> NDArray[np.float64]:
        raise NotImplementedError

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        return self.margin(X) * (1 if self.positive_ else -1)  # for classes_[1], as is the custom

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


def splits(n: int) -> StratifiedShuffleSplit:
    return StratifiedShuffleSplit(n, test_size=0.2, random_state=0)


def demonstrate(methods: Mapping[str, Any]) -> None:
    """Compare some methods with the plain tree on the Hepatitis data."""
    parser = argparse.ArgumentParser(description=demonstrate.__doc__)
    parser.add_argument("--splits", type=int, default=10, help="the number of 80/20 splits")
    cv = splits(parser.parse_args().splits)
    X, y = load_hepatitis(return_X_y=True, as_frame=True)
    methods = {"C4.5": C45Classifier(), **methods}
    print(compare(methods, X, y, measure="f_measure", decide="predict", cv=cv, cost=5, verbose=1))
