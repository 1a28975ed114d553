"""CostBoost on a cluster: the local fit, with its rows on the workers."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from dask import delayed

from csboost._core.thread_pool import ThreadPool
from csboost._costboost.binning import BinnedRows, Binner
from csboost._costboost.classifier import CostBoostClassifier
from csboost._costboost.rows import TrainingRows
from csboost._costboost.sample import EncodedRows, Sample
from csboost._costboost.validation import read_groups
from csboost._data.groups_and_time import read_time
from csboost._data.targets import encode_labels
from csboost._utils.params import count_threads
from csboost._utils.warnings import collected
from csboost.dask._actor_pool import ActorPool
from csboost.dask._partitions import Part, Place, changed, reduced
from csboost.dask._summary import Summary
from csboost.dask._worker_state import load_workers


def fit_costboost(
    model: CostBoostClassifier, actors: ActorPool, parts: list[Part], summary: Summary
) -> None:
    with ThreadPool(min(count_threads(model.n_jobs or -1), 4)) as pool:
        source = ClusterRows(actors, parts, summary, model.n_jobs)
        model._fit_source(source, summary, summary.schema, summary.names, pool)


def advise_on_costboost(model: CostBoostClassifier, sample: Any) -> None:
    model._warn_if_constant(model._encode(sample))


@dataclass(frozen=True)
class ClusterRows:
    """CostBoost's `RowSource` on the workers."""

    actors: ActorPool
    parts: list[Part]
    summary: Summary
    n_jobs: int | None

    def head(self, n_rows: int) -> EncodedRows:
        tasks, summary = [], delayed(self.summary, traverse=False)
        for place, given in self.parts:
            if n_rows > 0:
                tasks.append(delayed(_encode)(given, place, summary).take(slice(n_rows)))
            n_rows -= place.n_kept
        fields = zip(*(vars(one).values() for one in self.actors.compute(tasks)), strict=True)
        joined: list[Any] = [None if own[0] is None else np.concatenate(own) for own in fields]
        return EncodedRows(*joined)

    def sample(self, n_classes: int) -> Sample:
        summary = delayed(self.summary, traverse=False)
        tasks = [delayed(_draw)(given, place, summary) for place, given in self.parts]
        return self.actors.compute([reduced(_sum, tasks)])[0]

    def load(self, binner: Binner, n_classes: int) -> None:
        load_workers(self.actors, self.parts, self.summary, binner, self.n_jobs, _bin)
        self.actors.tell("build", _hold, n_classes)

    def tell(self, method: str, *arguments: Any) -> None:
        self.actors.tell(f"built.{method}", *arguments)

    def total(self, method: str, *arguments: Any) -> Any:
        return self.actors.total(f"built.{method}", *arguments)


def _encode(given: dict[str, Any], place: Place, summary: Summary) -> EncodedRows:
    with collected(), place.read(given) as rows:
        present, y = encode_labels(rows.labels)
        if not np.isin(present, summary.classes).all():
            raise changed()
        kept = slice(None) if rows.kept is None else rows.kept
        return EncodedRows(
            summary.schema.encode(rows.table, rows.kept),
            np.searchsorted(summary.classes, present).astype(np.int32)[y],
            None if rows.weights is None else rows.weights * summary.weight_scale,
            read_groups(given["groups"], place.n_rows)[kept] if "groups" in given else None,
            read_time(given["time"], place.n_rows)[kept] if "time" in given else None,
        )


def _draw(given: dict[str, Any], place: Place, summary: Summary) -> Sample:
    return Sample.draw(_encode(given, place, summary), len(summary.classes))


def _sum(samples: list[Sample]) -> Sample:
    return reduce(add, samples)


def _bin(given: dict[str, Any], place: Place, plan: tuple[Summary, Binner]) -> BinnedRows:
    return plan[1].bin(_encode(given, place, plan[0]), ThreadPool())


def _hold(rows: BinnedRows, pool: ThreadPool, number: int, n_classes: int) -> TrainingRows:
    return TrainingRows(rows, n_classes, pool)
