"""Finds the categorical columns that the trees split on often, for no gain on held-out rows."""

from math import log

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from csboost._costboost.boosting import Boosted, GradientBooster
from csboost._costboost.features.base import FeatureSet
from csboost._costboost.features.categories import CategoryLookup
from csboost._costboost.features.factors import BinnedFactor, Factor
from csboost._costboost.features.statistics import KeyedRows
from csboost._costboost.trees import count_splits, held_out_gains
from csboost._splits import Role

# A column earns its place with so many nats, which chance seldom gives, or with this share of all
# the gain, since in a small table real columns gain little too.
_LEAST_GAIN, _LEAST_GAIN_SHARE = 4.0, 0.01
_LEAST_SPLIT_SHARE = 0.4  # less is not worth a second fit
_LATE_EVIDENCE = 3.0  # in nats, beyond the logarithm of the number of categories


def useless_features(
    booster: GradientBooster, features: FeatureSet, validated: Boosted, group_weight: float
) -> NDArray[np.intp]:
    """All that are made from such columns. `group_weight` is that of one observation."""
    feature_map = features.feature_map(features.all)
    n_columns = 1 + max(map(max, feature_map.sources))
    n_scorings = (validated.roles == Role.VALIDATE).sum(axis=0).max()
    gains = feature_map.to_columns(held_out_gains(validated.trees, len(features)), n_columns)
    gains /= booster.unit * group_weight * n_scorings
    least_gain = min(_LEAST_GAIN, _LEAST_GAIN_SHARE * gains.sum())
    factors = [one.factors[0] for one in feature_map.encoders if type(one) is CategoryLookup]
    weak = [factor for factor in factors if gains[factor.column] < least_gain]
    n_splits = count_splits(validated.trees, len(features))

    def worth_dropping(dropped: list[Factor]) -> NDArray[np.intp]:
        columns = {factor.column for factor in dropped}
        found = np.flatnonzero([not columns.isdisjoint(one) for one in feature_map.sources])
        return found if n_splits[found].sum() > _LEAST_SPLIT_SHARE * n_splits.sum() else found[:0]

    if not len(worth_dropping(weak)):  # as is usual, which spares a pass over the rows for each
        return np.empty(0, np.intp)
    return worth_dropping(
        [one for one in weak if not _stands_out_late(booster, one, validated, group_weight)]
    )


def _stands_out_late(
    booster: GradientBooster, factor: Factor, validated: Boosted, group_weight: float
) -> bool:
    """A category may have turned bad only in the latest rows, which no model has yet learnt."""
    if not booster.segments.validates_later_rows(validated.roles):
        return False
    is_late = (validated.roles == Role.VALIDATE).any(axis=0).astype(np.intp)
    keyed = booster.rows.derive(KeyedRows, (BinnedFactor(factor),), is_late)
    late = keyed.total(KeyedRows.sums, booster.unit).sums[:, 1] / (booster.unit * group_weight)
    late = late[late.any(axis=1)]
    expected = late.sum(axis=1, keepdims=True) * late.sum(axis=0) / late.sum()
    return bool(rel_entr(late, expected).sum(axis=1).max() > _LATE_EVIDENCE + log(len(late)))
