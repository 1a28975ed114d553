"""The features of categorical columns: a rank if they are few or ordered, or else statistics."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from operator import itemgetter

from .features import Feature
from .frequency import Frequency
from .identifiers import identifier_slot
from .maths import sum_by
from .slots import SlotOf
from .statistics import feature_of, statistic_features, varies
from .table import Column, Row

FEW_CATEGORIES = 16


def category_features(
    columns: list[Column],
    rows: list[Row],
    monotonic: Sequence[int],
    slot_of: SlotOf,
    frequency: Frequency,
) -> list[Feature]:
    features = []
    for j, column in enumerate(columns):
        if column.ranks is None and len(column.codes) > FEW_CATEGORIES:
            own_slot_of = identifier_slot if column.is_identifier else slot_of
            features += statistic_features(rows, (j,), itemgetter(j), own_slot_of, frequency)
        elif column.codes:
            feature = rank_feature(j, column, rows, bool(monotonic[j]), slot_of, frequency)
            if varies(feature, rows):
                features.append(feature)
    return features


def rank_feature(
    j: int,
    column: Column,
    rows: list[Row],
    is_constrained: bool,
    slot_of: SlotOf,
    frequency: Frequency,
) -> Feature:
    """An unseen category has no rank, so the trees take it for a missing number."""
    weight_of = sum_by((row.x[j], row.weight) for row in rows)
    codes = list(column.codes.values())
    if column.ranks is not None:
        order = sorted(codes, key=column.ranks.__getitem__)
    elif is_constrained:  # False and True
        order = codes
    else:  # by frequency, and not by label
        order = sorted(codes, key=lambda code: -weight_of[code])
    rank_of: dict[Hashable, float] = {code: rank for rank, code in enumerate(order)}
    if not is_constrained:  # a constraint must not bind the missing category
        rank_of = {k: rank for k, rank in rank_of.items() if (j, k) not in frequency.rare}
        rank_of[None] = -1
    feature = feature_of(lambda code, _: rank_of.get(code), rows, (j,), itemgetter(j), slot_of)
    return replace(
        feature,
        first_bin_is_missing=None in weight_of and not is_constrained,
        is_code=len(codes) <= FEW_CATEGORIES and not is_constrained,
    )
