"""CostBoost on a cluster: `fit_rows`, on the sum of one Shard for each worker."""

from typing import Any

import numpy as np

from csboost._core.team import Team
from csboost._costboost.columns import Columns
from csboost._costboost.estimator import CostBoostClassifier
from csboost._costboost.fitting import fit_rows
from csboost._costboost.shard import Shard
from csboost._training import set_fitted
from csboost.dask._crew import Crew
from csboost.dask._parts import Part
from csboost.dask._station import Binned, man_stations
from csboost.dask._survey import Survey

_NEED_NO_ANSWER = ("settle", "keep")


def fit_costboost(
    model: CostBoostClassifier, crew: Crew, parts: list[Part], survey: Survey
) -> None:
    """`CostBoostClassifier.fit`, for rows that are elsewhere."""
    label = model._check_arguments(survey.classes, survey.class_weights)
    tops, n_categories = survey.tops, survey.schema.n_categories
    edges = Columns(tops, n_categories, np.ones(len(tops), bool)).edges  # gaps do not move them
    columns = Columns(tops, n_categories, man_stations(crew, parts, survey, edges, model.n_jobs))
    crew.tell("build", _shard, columns.usable, len(survey.classes))
    fitted = fit_rows(_Shards(crew), columns, model.n_estimators, model.random_state, model.verbose)
    set_fitted(model, survey.attributes | fitted | {"pos_label_": label, "_schema": survey.schema})


def advise_on_costboost(model: CostBoostClassifier, sample: Any) -> None:
    model._warn_if_one_answer(model._encode(sample))


class _Shards:
    """Passes each call of `Rows` to every worker's Shard, and adds up the answers."""

    def __init__(self, crew: Crew) -> None:
        self._crew = crew

    def __getattr__(self, method: str) -> Any:
        call = self._crew.tell if method in _NEED_NO_ANSWER else self._crew.total
        return lambda *arguments: call(f"built.{method}", *arguments)


def _shard(rows: Binned, team: Team, number: int, usable: Any, n_classes: int) -> Shard:
    bins = np.empty((len(rows.y), len(usable)), np.uint8)
    for start in range(0, len(bins), step := 1 << 13):
        bins[start : start + step] = rows.bins[start : start + step, usable]
    weights = np.broadcast_to(1.0, len(bins)) if rows.weights is None else rows.weights
    return Shard(bins, rows.y.astype(np.int32), weights, n_classes, team)
