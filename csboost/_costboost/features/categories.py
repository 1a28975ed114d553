"""A categorical column: a code where the categories are few or ordered, and else statistics."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._costboost.features.factors import BinnedFactor
from csboost._costboost.features.lookup import Lookup
from csboost._costboost.features.statistics import KeyFeature, KeyTable
from csboost._costboost.features.training import ClassTraining

FEW_CATEGORIES = 16


class CategoryLookup(Lookup):
    kind = "category"

    @classmethod
    def fit(cls, training: ClassTraining) -> None:
        for column, n_levels in training.binner.n_levels.items():
            table = KeyTable(training, (BinnedFactor.of_categories(column, n_levels),))
            weights = table.found.sums.sum(axis=(1, 2))
            direction, has_missing = int(training.monotonic[column]), bool(weights[0] > 0)
            is_kept = training.frequency.is_kept[column]
            ranks = training.schema.columns[column].ranks
            if ranks is not None:
                features = [_codes(ranks, is_kept, direction, has_missing)]
            elif n_levels - 1 > FEW_CATEGORIES:
                features = table.statistics(known=slice(1, None))
            elif direction:  # booleans
                features = [_codes(np.arange(n_levels - 1), is_kept, direction, has_missing)]
            else:
                # By frequency, which unlike an order by label tells a row nothing of its own.
                commonest_first = np.argsort(-weights[1:], kind="stable")
                features = [_codes(np.argsort(commonest_first), is_kept, direction, has_missing)]
            table.add_lookup(cls, features)


def _codes(
    ranks: ArrayLike, is_kept: NDArray[np.bool_], direction: int, has_missing: bool
) -> KeyFeature:
    """A missing value has a code of its own, so that NaN is left for unseen and rare categories.

    A constraint must not bind the missing value, so there it is NaN too.
    """
    missing = np.nan if direction else -1
    codes = np.concatenate([[missing], ranks, [np.nan]]).astype(np.float32)
    codes[:-1][~is_kept] = np.nan
    is_code = len(is_kept) - 1 <= FEW_CATEGORIES and not direction
    return KeyFeature(
        codes[:-1, np.newaxis], codes, direction, has_missing and not direction, is_code
    )
