"""Changes as few cells of a column as will give it the distribution that it had in training.

Scoring the rows again then shows what the column's change has done to the decisions.
"""

import numpy as np
from numpy.typing import NDArray

from csboost._data.profile import MISSING, OTHER, UNSEEN, ColumnProfile
from csboost._model import UNSEEN as UNSEEN_CODE
from csboost._utils.typing import Floats


def repaired(cells: Floats, profile: ColumnProfile, n_categories: int, keep_values: bool) -> Floats:
    """With `keep_values`, as for dates, only missing and unseen cells are repaired."""
    rng, usual = np.random.default_rng(0), profile.shares[0]
    if profile.edges is not None and not keep_values:
        cells = _with_usual_quantiles(cells, profile, rng)
    bins = profile.bins(cells)
    shares = np.bincount(bins, minlength=profile.n_bins) / len(bins)
    wanted = usual.copy()
    if (keep_values or profile.edges is not None) and shares[:UNSEEN].any():
        wanted[:UNSEEN] = shares[:UNSEEN] * (usual[:UNSEEN].sum() / shares[:UNSEEN].sum())
    excess, lack = (shares - wanted).clip(0), (wanted - shares).clip(0)
    if lack.sum() < 1e-9:
        return cells
    moving = np.flatnonzero(rng.random(len(bins)) * shares[bins] < excess[bins])
    targets = rng.choice(profile.n_bins, len(moving), p=lack / lack.sum())
    cells = cells.copy()
    cells[moving] = _cells_in(targets, profile, n_categories, rng)
    return cells


def _with_usual_quantiles(
    cells: Floats, profile: ColumnProfile, rng: np.random.Generator
) -> Floats:
    """Each number keeps its rank, so a change of unit is undone."""
    known, usual = np.flatnonzero(~np.isnan(cells)), profile.shares[0, :OTHER]
    if not len(known) or not usual.any():
        return cells
    known = rng.permutation(known)  # so that ties are broken at random
    in_order = known[np.argsort(cells[known], kind="stable")]
    ranks = (np.arange(len(known)) + 0.5) / len(known)
    targets = np.searchsorted(np.cumsum(usual / usual.sum())[:-1], ranks)
    values = cells[in_order]
    stays = (profile.bins(values) == targets) & ~profile.is_outside(values, margin=1)
    cells = cells.copy()
    cells[in_order] = np.where(stays, values, profile.values[targets])
    return cells


def _cells_in(
    bins: NDArray[np.intp], profile: ColumnProfile, n_categories: int, rng: np.random.Generator
) -> Floats:
    by_bin = np.append(profile.values, np.full(3, np.nan))
    by_bin[UNSEEN], by_bin[MISSING] = UNSEEN_CODE, np.nan
    cells, is_other = by_bin[bins], bins == profile.n_bins + OTHER
    if len(others := np.setdiff1d(np.arange(n_categories), profile.values)):
        cells[is_other] = rng.choice(others, np.count_nonzero(is_other))
    return cells
