"""Refuses pandas arguments whose rows would be paired by position against their labels."""

from typing import Any

import narwhals as nw


def check_aligned(**by_name: Any) -> None:
    """pandas users expect rows to be paired by label, and scikit-learn pairs them by position."""
    is_frame, is_series = nw.dependencies.is_pandas_dataframe, nw.dependencies.is_pandas_series
    indexes = {name: v.index for name, v in by_name.items() if is_frame(v) or is_series(v)}
    first = next(iter(indexes), "")
    for name, index in indexes.items():
        if not indexes[first].equals(index) and indexes[first].isin(index).all():
            raise ValueError(
                f"{first} and {name} have the same index labels in different orders. Pass "
                f"{name}.loc[{first}.index] to pair their rows by label, or {name}.to_numpy() to "
                "pair them by position."
            )
