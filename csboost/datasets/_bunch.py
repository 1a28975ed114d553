"""Turns a table of text cells into what the loaders return."""

from collections.abc import Collection, Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
from sklearn.utils import Bunch

TARGET = "class"


def make_bunch(
    columns: Mapping[str, Sequence[str]],
    *,
    numeric: Collection[str],
    missing: str,
    pos_label: str,
    about: str,
    credit: str,
    return_X_y: bool,
    as_frame: bool,
) -> Any:
    """Type the columns: those in `numeric` as floats, the others as nominal."""
    features = {
        name: np.array([np.nan if cell == missing else float(cell) for cell in cells])
        if name in numeric
        else np.array([None if cell == missing else cell for cell in cells], dtype=object)
        for name, cells in columns.items()
        if name != TARGET
    }
    labels = np.array(columns[TARGET])
    if as_frame:
        try:
            import pandas as pd
        except ImportError as error:
            raise ImportError("as_frame=True needs pandas: pip install pandas") from error
        data = pd.DataFrame(features).astype(
            {name: "category" for name in features if name not in numeric}
        )
        target = pd.Series(labels, name=TARGET)
    else:
        data, target = np.column_stack(list(features.values())), labels
    if return_X_y:
        return data, target

    nominal = [index for index, name in enumerate(features) if name not in numeric]
    counts = (
        f"{len(labels)} rows and {len(features)} features, {len(nominal)} of them nominal. "
        f"The positive class is {pos_label!r} ({np.sum(labels == pos_label)} rows)."
    )
    credit = f"Credit: {credit}; from the UCI Machine Learning Repository."
    return Bunch(
        data=data,
        target=target,
        frame=data.join(target) if as_frame else None,
        feature_names=list(features),
        target_names=np.unique(labels),
        pos_label=pos_label,
        categorical_features=nominal,
        DESCR="\n\n".join(fill(text, 88) for text in (about, counts, credit)),
    )
