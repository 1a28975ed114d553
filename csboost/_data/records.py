"""Rows given at prediction as dicts, whose keys are the names of the columns."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from csboost._data.names import describe_missing
from csboost._data.series import Cells, objects
from csboost._data.table import Table


def is_records(X: Any) -> bool:
    if type(X) is dict:
        return True
    first = X[0] if isinstance(X, list | tuple) and X else X
    return isinstance(first, Mapping) and not hasattr(first, "tocsr")  # as SciPy's DOK has


class Records(Table):
    has_names = True

    def __init__(self, rows: list[list[Any]], names: list[Any]) -> None:
        self._rows, self.names, self.shape = rows, names, (len(rows), len(names))

    @cached_property
    def frame(self) -> nw.DataFrame[Any]:
        """Only for another library's estimator, or to show the rows."""
        backend: Any = next(filter(find_spec, ["pandas", "polars", "pyarrow"]), "pandas")
        columns = map(list, zip(*self._rows, strict=True))
        return nw.from_dict(dict(zip(self.names, columns, strict=True)), backend=backend)

    @cached_property
    def native(self) -> Any:
        return self.frame.to_native()

    def plain_rows(self) -> Sequence[Sequence[Any]]:
        return self._rows

    def _cells(self, position: int, as_nominal: bool) -> Cells:
        return Cells(self._array[:, position])

    @cached_property
    def _array(self) -> NDArray[np.object_]:
        return objects([cell for row in self._rows for cell in row]).reshape(self.shape)


def read_records(X: Any, names: Sequence[str] | None) -> Records:
    """`names` are those of fit, as text."""
    if names is None:
        raise ValueError(
            "X holds records, which are matched by name, but the model was fitted without column "
            "names. Fit it on a DataFrame, or pass each row as a list."
        )
    records = X if isinstance(X, list | tuple) else [X]
    rows: list[list[Any]] = []
    for record in records:
        try:
            # Looking in a defaultdict would add to it.
            if type(record) is dict:
                rows.append(list(map(record.__getitem__, names)))
                continue
        except KeyError:
            pass
        rows.append(_row(record, names, f"Record {len(rows)}" if records is X else "The record"))
    return Records(rows, names if isinstance(names, list) else _keys(records[0], names))


def _row(record: Any, names: Sequence[str], which: str) -> list[Any]:
    if not isinstance(record, Mapping):
        raise TypeError(f"{which} of X is a {type(record).__name__}, but the first is a dict.")
    by_name = {str(key): value for key, value in record.items()}
    if not by_name.keys() >= set(names) or len(by_name) < len(record):
        raise ValueError(
            f"{which} must have one key for each column, with None for a missing value. "
            f"{describe_missing(list(by_name), names)}"
        )
    return [by_name[name] for name in names]


def _keys(record: Mapping[Any, Any], names: Sequence[str]) -> list[Any]:
    """As the user writes them, where they are not text."""
    keys = {str(key): key for key in record}
    return [keys[name] for name in names]
