"""The one warning at prediction: a batch's important columns are grossly unlike those of fit.

It looks at a few rows of a few columns. `inspection.monitor` makes the full comparison.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from csboost._costboost.sample import dense
from csboost._data.column_type import ColumnType
from csboost._data.profile import MISSING, OTHER, UNSEEN, ColumnProfile
from csboost._model import TreeModel
from csboost._utils.typing import Fields, Floats, Matrix
from csboost._utils.warnings import warn

LEAST_ROWS = 100  # in a batch, from which its shares are evidence
_MOST_COLUMNS = 6
_LEAST_IMPORTANCE = 0.03
# If no category has this share of the rows, they are like customers, and a batch may be all new.
_INDIVIDUAL_SHARE = 0.01
# By the golden ratio, as a fixed step through the rows may keep meeting the same value.
_SPREAD = np.sort(np.arange(400) * 0.6180339887498949 % 1)


def warn_if_unlike_training(
    X: Matrix, profile: Fields, model: TreeModel, importances: Floats, names: Sequence[Any]
) -> None:
    """X is an encoded batch of at least `LEAST_ROWS` rows."""
    schema, used, n_rows = model.schema, model.used_columns, X.shape[0]
    rows = slice(None) if n_rows <= len(_SPREAD) else (_SPREAD * n_rows).astype(np.intp)
    signs: dict[int, str] = {}
    for packed in profile["columns"][:_MOST_COLUMNS]:
        k, j = packed["column"], schema.sources[packed["column"]]
        if importances[j] < _LEAST_IMPORTANCE:
            break
        # A new code may well exceed the numbers of the old ones.
        if k != j or (used is not None and k not in used):
            continue
        cells = dense(X[:, k : k + 1])[rows, 0]
        if sign := _sign(cells, ColumnProfile.unpack(packed), schema.encoded_columns[k]):
            signs.setdefault(j, f"{names[j]!r} {sign}")
    if signs:
        warn(
            f"This batch is unlike the training rows: {'; '.join(signs.values())}. Check how it "
            "was read or joined. csboost.inspection.monitor shows what that does to the decisions."
        )


def _sign(cells: Floats, profile: ColumnProfile, column: ColumnType) -> str | None:
    """Each rule first asks what is quickest to answer, and nearly always ends there."""
    n_rows = len(cells)
    missing = np.count_nonzero(np.isnan(cells)) / n_rows
    if missing > 0.2 and _is_far_above(missing, profile.shares[:, MISSING].max(), 0.2, n_rows):
        usual = profile.shares[0, MISSING]
        return f"is missing in {missing:.0%} of its rows, against {usual:.0%} in fit"
    if profile.edges is None:
        unseen = np.count_nonzero(cells < 0) / n_rows
        if unseen <= 0.3 or profile.shares[0, :OTHER].max(initial=0) < _INDIVIDUAL_SHARE:
            return None
        excess = 0.8 if profile.has_open_categories(column) else 0.3
        if _is_far_above(unseen, profile.shares[:, UNSEEN].max(), excess, n_rows):
            return f"holds unknown categories in {unseen:.0%} of its rows"
    elif len(profile.values):
        outside = np.count_nonzero(profile.is_outside(cells)) / n_rows
        if outside <= 0.2 or (margin := profile.range_margin(column)) is None:
            return None
        is_nearly_all = not margin and outside > 0.9 * (1 - missing)
        if is_nearly_all or profile.is_outside(cells, max(margin, 1)).mean() > 0.2:
            low, high = profile.values[[0, -1]]
            return (
                f"is outside its usual range, {low:.4g} to {high:.4g}, in {outside:.0%} of its rows"
            )
    return None


def _is_far_above(share: float, usual: float, excess: float, n_rows: int) -> bool:
    return bool(share > usual + max(excess, 5 * np.sqrt(usual * (1 - usual) / n_rows)))
