"""Lazy scoring, a partition at a time."""

from copy import deepcopy
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask import delayed, is_dask_collection
from dask.dataframe.dispatch import meta_nonempty
from dask.dataframe.utils import make_meta
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from csboost._base import TableClassifier, read_rows
from csboost._costs.forms import OUTCOME_COSTS
from csboost._policy.base import Policy
from csboost._policy.queries import actions_of, decider_of, inputs_of, row_rule_of
from csboost._utils.params import one_thread_by_default
from csboost._utils.warnings import collected
from csboost.dask._collections import partitions_of
from csboost.dask._internals import with_text_names_in_parquet
from csboost.dask._partitions import as_rows


def predict(estimator: Any, X: Any, **keywords: Any) -> Any:
    """The class of each row, or its action under an `ActionPolicy`, lazily and in X's partitions.

    Parameters
    ----------
    estimator : a fitted classifier or policy
        It need not have been fitted on a cluster.
    X : Dask array or DataFrame of shape (n_samples, n_features)
    **keywords
        For the estimator's `predict`, such as CostBoost's `cost`, `fn_cost`, `fp_cost`, `tp_cost`
        and `tn_cost`. One that has a value for each row is a Dask Series in the partitions of the
        DataFrame X, or a Dask array beside an array.

    Returns
    -------
    labels : Dask array, or Series with the index of X
    """
    return _lazily(estimator, "predict", X, keywords)


def predict_proba(estimator: Any, X: Any) -> Any:
    """The estimator's `predict_proba`, lazily and in the partitions of X.

    Parameters
    ----------
    estimator : a fitted classifier
    X : Dask array or DataFrame of shape (n_samples, n_features)

    Returns
    -------
    proba : Dask array, or DataFrame with the index of X and `classes_` for its columns
    """
    proba = _lazily(estimator, "predict_proba", X, {})
    return with_text_names_in_parquet(proba) if isinstance(proba, dd.DataFrame) else proba


class _Scorer:
    """A method of a model as it is now, whatever happens to that before the work is done."""

    def __init__(self, model: Any, method: str, fixed: dict[str, Any], by_row: list[str]) -> None:
        self._method = getattr(deepcopy(model), method)
        self._labels = actions_of(model) if method == "predict" else model.classes_
        self._fixed = fixed
        self._by_row = by_row
        self.tail = () if method == "predict" else (len(self._labels),)
        self.dtype = np.dtype(np.float64) if self.tail else self._labels.dtype

    def score(self, X: Any, *by_row: Any) -> Any:
        values: NDArray[Any] = np.empty((0, *self.tail), self.dtype)
        if len(X):
            keywords = self._fixed | dict(zip(self._by_row, by_row, strict=True))
            # A partition is no random sample, so it may well be unlike the training rows.
            with one_thread_by_default(), collected():
                values = self._method(X, **keywords)
        if not isinstance(X, pd.DataFrame):
            return values
        if self.tail:
            return pd.DataFrame(values, X.index, self._labels)
        return pd.Series(values, X.index, pd.Series(self._labels).dtype)


def _score(X: Any, scorer: _Scorer, *by_row: Any) -> Any:
    return scorer.score(X, *by_row)


def _lazily(model: Any, method: str, X: Any, keywords: dict[str, Any]) -> Any:
    check_is_fitted(model)
    if method == "predict" and isinstance(decider := decider_of(model), Policy):
        row_rule_of(decider, "a partition")
    X = as_rows("X", X)
    by_row = {k: _beside(X, k, v) for k, v in keywords.items() if is_dask_collection(v)}
    fixed = {name: value for name, value in keywords.items() if name not in by_row}
    for name in OUTCOME_COSTS.keys() & fixed.keys():
        if np.ndim(fixed[name]):
            raise TypeError(f"{name} must be a number or a Dask collection, as X is one.")
    scorer = _Scorer(model, method, fixed, list(by_row))
    _check_columns(
        model, np.zeros((1, X.shape[1])) if isinstance(X, da.Array) else meta_nonempty(make_meta(X))
    )
    shared = delayed(scorer, traverse=False)  # once in the graph, not once in each task
    if isinstance(X, dd.DataFrame):
        return _score_frame(X, shared, list(by_row.values()), scorer.score(make_meta(X)))
    return da.blockwise(
        _score,
        "ik" if scorer.tail else "i",
        *(X, "ij", shared, None),
        *(item for values in by_row.values() for item in (values, "i")),
        new_axes={"k": scorer.tail[0]} if scorer.tail else None,
        concatenate=True,
        align_arrays=False,
        meta=np.empty((0, *scorer.tail), scorer.dtype),
    )


def _score_frame(X: dd.DataFrame, scorer: Any, by_row: list[dd.Series], meta: Any) -> Any:
    if not by_row:
        return dd.map_partitions(
            _score, X, scorer, meta=meta, align_dataframes=False, enforce_metadata=False
        )
    # As separate tasks, which the optimiser cannot merge differently for X and for the costs.
    partitions = zip(*map(partitions_of, [X, *by_row]), strict=True)
    tasks = [delayed(_score)(rows, scorer, *costs) for rows, *costs in partitions]
    return dd.from_delayed(tasks, meta=meta, divisions=X.divisions, verify_meta=False)


def _check_columns(model: Any, example: Any) -> None:
    """Wrong columns need not wait for `compute`."""
    if isinstance(model, Policy):
        _check_columns(model.estimator_, inputs_of(model, example))
    elif isinstance(model, TableClassifier):
        read_rows(model, example)


def _beside(X: Any, name: str, values: Any) -> Any:
    """A value for each row, in the partitions of X."""
    if isinstance(X, dd.DataFrame):
        if isinstance(values, dd.Series) and values.npartitions == X.npartitions:
            return values
    elif isinstance(values, da.Array) and values.ndim == 1:
        if not np.isnan(X.shape[0] + values.shape[0]):
            return values.rechunk(X.chunks[:1])
        if values.numblocks[0] == X.numblocks[0]:
            return values
    kind = "Series" if isinstance(X, dd.DataFrame) else "array of one dimension"
    raise ValueError(f"{name} must be a Dask {kind}, in the partitions of X.")
