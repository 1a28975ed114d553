"""Pairs the rows of X with their labels, weights and costs, a partition of X at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask import delayed
from numpy.typing import NDArray

from csboost._data.alignment import check_aligned
from csboost._data.table import Table, read_table
from csboost._data.targets import check_raw_labels, check_row_values, class_positions, encode_labels
from csboost._utils.typing import Floats
from csboost.dask._collections import partitions_of
from csboost.dask._tasks import Tasks

_FRAMES = (dd.DataFrame, dd.Series)


@dataclass(frozen=True)
class Partition:
    """A partition's rows of non-zero weight."""

    table: Table
    kept: NDArray[np.intp] | None  # None for all
    labels: NDArray[Any]
    weights: Floats | None
    costs: Floats | None

    def class_numbers(self, classes: NDArray[Any]) -> NDArray[np.int32]:
        present, y = encode_labels(self.labels)
        positions = class_positions(present.tolist(), classes)
        if None in positions:
            raise changed()
        return np.array(positions, np.int32)[y]


@dataclass(frozen=True)
class Place:
    """What is known of a partition before it is read."""

    number: int
    n_rows: int
    n_kept: int

    @contextmanager
    def read(self, given: dict[str, Any]) -> Iterator[Partition]:
        """Check a partition. Row numbers in an error count from its start, so the error says so."""
        try:
            yield self._rows(given)
        except ValueError as error:
            raise ValueError(f"In partition {self.number} of X: {error}") from None

    def _rows(self, given: dict[str, Any]) -> Partition:
        if any(len(values) != self.n_rows for values in given.values()):
            raise changed()
        table = read_table(given["X"])
        for name in given.keys() - {"X"}:
            check_aligned(X=table.native, **{name: given[name]})
        labels = check_raw_labels(given["y"])
        weights, costs = (
            _row_values(given[name], name) if name in given else None
            for name in ("sample_weight", "sample_cost")
        )
        if weights is None:
            return Partition(table, None, labels, None, costs)
        kept = np.flatnonzero(weights)
        if len(kept) != self.n_kept:
            raise changed()
        return Partition(
            table,
            None if len(kept) == self.n_rows else kept,
            labels[kept],
            weights[kept],
            None if costs is None else costs[kept],
        )


# A partition that has rows of non-zero weight, and the task that gives its share of each argument.
Part = tuple[Place, Any]


def changed() -> ValueError:
    return ValueError(
        "The data changed between two readings. Seed whatever draws rows at random, or persist it."
    )


def as_rows(name: str, values: Any) -> Any:
    """A Dask collection whose partitions hold whole rows."""
    if not isinstance(values, (da.Array, *_FRAMES)):
        raise TypeError(
            f"{name} must be a Dask array, DataFrame or Series; got {type(values).__name__}. Wrap "
            "it with dask.array.from_array or dask.dataframe.from_pandas, or, if everything fits "
            "in memory, call the estimator's own method."
        )
    if values.ndim != 2 if name == "X" else values.ndim not in (1, 2):
        raise ValueError(f"{name} must be {2 if name == 'X' else 1}D; it is {values.ndim}D.")
    return values.rechunk({1: -1}) if isinstance(values, da.Array) and values.ndim == 2 else values


def align(tasks: Tasks, given: dict[str, Any]) -> tuple[list[Part], bool]:
    """The parts, and whether any row has a weight of 0.

    Rows are paired by position, as in scikit-learn, however each argument is partitioned.
    """
    measured = tasks.compute([delayed(list)(_lengths(values)) for values in given.values()])
    lengths = dict(zip(given, measured, strict=True))
    sizes = lengths["X"]
    for name, own in lengths.items():
        if sum(own) != sum(sizes):
            raise ValueError(
                f"Found input variables with inconsistent numbers of samples: {name} has "
                f"{sum(own)} values for {sum(sizes)} rows."
            )
    if not sum(sizes):
        raise ValueError("Found X with 0 sample(s) while a minimum of 1 is required.")

    def in_step(name: str) -> list[Any]:
        return _recut(partitions_of(given[name]), lengths[name], sizes)

    # Frames that line up are computed as one, so that a file is read, or a shuffle made, once.
    frames = [name for name in given if isinstance(given[name], _FRAMES) and lengths[name] == sizes]
    pieces = {name: in_step(name) for name in given if name not in frames}
    shares = _zipped({name: given[name] for name in frames}) if frames else [{}] * len(sizes)
    kept = sizes
    if "sample_weight" in given:
        kept = tasks.compute([delayed(_count_kept)(piece) for piece in in_step("sample_weight")])
        if not sum(kept):
            raise ValueError(
                "sample_weight is zero in every row; at least one value must be positive."
            )
    if pieces:
        shares = [
            delayed(dict)(share, **{name: own[i] for name, own in pieces.items()})
            for i, share in enumerate(shares)
        ]
    parts = [(Place(i, sizes[i], kept[i]), shares[i]) for i in np.flatnonzero(kept).tolist()]
    return parts, kept != sizes


def concatenate(pieces: list[Any]) -> Any:
    return np.concatenate(pieces) if isinstance(pieces[0], np.ndarray) else pd.concat(pieces)


def join_fields(parts: list[Any], first: int = 0) -> list[Any]:
    """Each field of some dataclasses from the `first` on, end to end; None where they have none."""
    fields = list(zip(*(vars(part).values() for part in parts), strict=True))[first:]
    return [None if own[0] is None else np.concatenate(own) for own in fields]


def _lengths(values: Any) -> list[Any]:
    if isinstance(values, _FRAMES):
        values = values.index  # which a columnar file gives without reading a column
    elif not np.isnan(values.shape[0]):
        return list(values.chunks[0])
    return [delayed(len)(partition) for partition in partitions_of(values)]


def _zipped(frames: dict[str, Any]) -> list[Any]:
    joined = dd.map_partitions(
        _named,
        *frames.values(),
        names=tuple(frames),
        meta=(None, object),
        align_dataframes=False,
        enforce_metadata=False,
    )
    return partitions_of(joined)


def _named(*pieces: Any, names: tuple[str, ...]) -> dict[str, Any]:
    return dict(zip(names, pieces, strict=True))


def _recut(partitions: list[Any], lengths: list[int], sizes: list[int]) -> list[Any]:
    """The same rows, in pieces of these sizes."""
    if lengths == sizes:
        return partitions
    starts, pieces = np.cumsum([0, *lengths]), []
    for start, stop in pairwise(np.cumsum([0, *sizes])):
        sources = np.flatnonzero(np.minimum(starts[1:], stop) > np.maximum(starts[:-1], start))
        cuts = [
            delayed(_cut)(partitions[i], max(start - starts[i], 0), stop - starts[i])
            for i in sources
        ]
        pieces.append(delayed(concatenate)(cuts) if cuts else np.empty(0))
    return pieces


def _cut(values: Any, start: int, stop: int) -> Any:
    return getattr(values, "iloc", values)[start:stop]


def _row_values(values: Any, name: str) -> Floats:
    return check_row_values(values, len(values), name, allow_all_zero=True)


def _count_kept(weights: Any) -> int:
    """A bad weight counts, so that its partition is read and refused."""
    values = np.asarray(weights)
    return len(values) - int((values[~pd.isna(values)] == 0).sum())
