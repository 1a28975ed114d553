"""Notices pandas arguments whose rows would be paired by position against their labels."""

from typing import Any

import narwhals as nw

from csboost._utils.warnings import warn


def warn_if_misaligned(**by_name: Any) -> None:
    """pandas users expect rows to be paired by label, and scikit-learn pairs them by position."""
    is_frame, is_series = nw.dependencies.is_pandas_dataframe, nw.dependencies.is_pandas_series
    indexes = {name: v.index for name, v in by_name.items() if is_frame(v) or is_series(v)}
    first = next(iter(indexes), "")
    for name, index in indexes.items():
        if not indexes[first].equals(index) and indexes[first].isin(index).all():
            warn(
                f"{first} and {name} have the same index labels in different orders. Rows are "
                f"paired by position: pass {name}.loc[{first}.index] to pair them by label, or "
                f"{name}.to_numpy() if the positions are right."
            )
