"""Reads `by`, and divides the rows into subgroups of which none is small enough to be a person."""

import re
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from csboost._data.groups_and_time import is_column_name, one_per_row
from csboost._data.selection import get_column, table_of
from csboost.inspection._names import cell_texts

MIN_ROWS = 5
POOLED = f"(under {MIN_ROWS} rows each)"
MISSING = "(missing)"
_MAX_SUBGROUPS = 1000

Subgroups = list[tuple[str, NDArray[np.intp]]]


class Grouping(NamedTuple):
    name: str
    labels: list[str]  # numbers in their order, then text, then the missing value
    codes: NDArray[np.intp]


def read_groupings(by: Any, X: Any, n_rows: int) -> list[Grouping]:
    """One for each column of `by`."""
    if by is None:
        return []
    if is_column_name(by):
        by = [by]
    elif not _names_columns(by, X, n_rows):
        frame = nw.from_native(by, eager_only=True, pass_through=True)
        if not isinstance(frame, nw.DataFrame):
            return [_grouping(getattr(by, "name", None), by, n_rows)]
        X, by = by, frame.columns
    return [_grouping(name, get_column(X, name, "by"), n_rows) for name in dict.fromkeys(by)]


def crossed(groupings: list[Grouping]) -> Grouping:
    """Each combination of their values that some row has."""
    if len(groupings) == 1:
        return groupings[0]
    codes = np.zeros(len(groupings[0].codes), np.intp)
    for grouping in groupings:
        keys = codes * len(grouping.labels) + grouping.codes
        _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    labels = [", ".join(one.labels[one.codes[row]] for one in groupings) for row in firsts.tolist()]
    return Grouping(" and ".join(one.name for one in groupings), labels, codes)


def divide(grouping: Grouping, rows: NDArray[np.intp]) -> Subgroups:
    """Each subgroup's name and its share of `rows`. The small ones are pooled, and come last."""
    labels, codes = [*grouping.labels, POOLED], grouping.codes[rows]
    codes = np.where(np.bincount(codes)[codes] < MIN_ROWS, len(labels) - 1, codes)
    present, sizes = np.unique(codes, return_counts=True)
    if len(present) > _MAX_SUBGROUPS:
        raise _too_many(len(present))
    parts = np.split(rows[np.argsort(codes, kind="stable")], np.cumsum(sizes)[:-1])
    return [(labels[code], part) for code, part in zip(present.tolist(), parts, strict=True)]


def _names_columns(by: Any, X: Any, n_rows: int) -> bool:
    """Whether a list holds names of columns, and not a value for each row."""
    if not isinstance(by, list | tuple) or not by or not all(map(is_column_name, by)):
        return False
    names = set(table_of(X).names)
    if len(by) == n_rows:
        return len(set(by)) == n_rows and names.issuperset(by)
    return not names.isdisjoint(by)


def _grouping(name: Any, values: Any, n_rows: int) -> Grouping:
    column = one_per_row(values, n_rows, "by")
    texts, inverse = cell_texts(column)
    labels = list(dict.fromkeys(texts))
    if column.cells.dtype.kind == "O":
        labels.sort(key=_natural)
    elif len(labels) > _MAX_SUBGROUPS:
        raise _too_many(len(labels))
    position = {label: k for k, label in enumerate(labels)}
    return Grouping(
        "subgroup" if name in (None, "") else str(name),
        [label or MISSING for label in labels],
        np.array([position[text] for text in texts], np.intp)[inverse],
    )


def _too_many(n_values: int) -> ValueError:
    return ValueError(
        f"by has {n_values:,} distinct values, and a report takes at most {_MAX_SUBGROUPS:,}. Bin "
        "it first; or, if it names entities, pass it as groups."
    )


def _natural(text: str | None) -> tuple[bool, float, str]:
    """Orders text by the number that it starts with, as in "(5, 10]" and "(10, 15]"."""
    number = re.match(r"[(\[]?(-?(\d+(\.\d+)?|inf\b))", text or "")
    return text is None, float(number[1]) if number else np.inf, text or ""
