"""Finds the categorical columns that the trees split on often, for no gain on held-out rows."""

from collections import Counter
from collections.abc import Sequence
from math import fsum, log

from .boosting import Boosted, held_out_gains
from .features import Feature, by_column
from .maths import sum_by
from .table import Column, Row, class_weights

# A column earns its place with so many nats, which chance seldom gives, or with this share of all
# the gain, since in a small table real columns gain little too.
LEAST_GAIN, LEAST_GAIN_SHARE = 4, 0.01
LEAST_SPLIT_SHARE = 0.4  # less is not worth a second fit
LATE_EVIDENCE = 3  # in nats, beyond the logarithm of the number of categories


def useless_features(
    columns: Sequence[Column], rows: list[Row], validated: Boosted, observation_weight: float
) -> list[Feature]:
    """All that are made from such columns."""
    scorings = Counter(i for division in validated.divisions for i in division.validate)
    gains = by_column(validated.features, held_out_gains(rows, validated), len(columns))
    gains = [gain / max(scorings.values()) / observation_weight for gain in gains]
    least_gain = min(LEAST_GAIN, LEAST_GAIN_SHARE * fsum(gains))
    held_out = [rows[i] for i in scorings]
    is_in_time = all(row.period for row in held_out)
    useless = {
        j
        for j, column in enumerate(columns)
        if column.codes
        and gains[j] < least_gain
        and not (is_in_time and stands_out(j, held_out, observation_weight))
    }
    found = [one for one in validated.features if useless.intersection(one.columns)]
    trees = [tree for one in validated.rounds for tree in one.trees]
    split_on = [validated.features[split.feature] for tree in trees for split in tree.splits()]
    n_wasted = sum(feature in found for feature in split_on)
    return found if n_wasted > LEAST_SPLIT_SHARE * len(split_on) else []


def stands_out(j: int, late: list[Row], observation_weight: float) -> bool:
    """A category may have turned bad only in the latest rows, which no model has yet learnt."""
    total = sum_by((row.x[j], row.weight) for row in late)
    of_class = sum_by(((row.x[j], row.label), row.weight) for row in late)
    overall = class_weights(late, 2)
    evidence = sum_by(
        (code, weight * log(weight / total[code] * fsum(overall) / overall[label]))
        for (code, label), weight in of_class.items()
    )
    return max(evidence.values()) / observation_weight > LATE_EVIDENCE + log(len(total))
