"""What a fit on rows that are elsewhere, such as on a cluster, asks of the estimator."""

from typing import Any

from csboost._core.thread_pool import ThreadPool
from csboost._costboost.classifier import CostBoostClassifier
from csboost._costboost.sources import TableSource
from csboost._data.schema import Schema
from csboost._data.training import ClassSummary


def check_parameters(model: CostBoostClassifier) -> None:
    model._check_parameters()


def fit_source(
    model: CostBoostClassifier,
    source: TableSource,
    summary: ClassSummary,
    schema: Schema,
    names: list[Any],
    pool: ThreadPool,
) -> None:
    model._fit_source(source, summary, schema, names, pool)


def warn_if_constant(model: CostBoostClassifier, rows: Any) -> None:
    model._warn_if_constant(model._encode(rows))
