"""Every kind of encoder, in the order in which they are fitted."""

from csboost._costboost.features.base import (
    FeatureEncoder,
    FeatureSet,
    FoldEncoder,
    NumericEncoder,
)
from csboost._costboost.features.categories import CategoryLookup
from csboost._costboost.features.crossings import Crossing
from csboost._costboost.features.dates import DatePart
from csboost._costboost.features.deviations import Deviation
from csboost._costboost.features.numbers import Number
from csboost._costboost.features.relations import Relation
from csboost._costboost.features.training import ClassTraining, TableTraining
from csboost._costboost.features.words import WordScore

_NUMERIC: tuple[type[NumericEncoder], ...] = (Number, DatePart, Relation)
_OUT_OF_FOLD: tuple[type[FoldEncoder], ...] = (CategoryLookup, Crossing, Deviation)

_ALL: tuple[type[FeatureEncoder], ...] = (*_NUMERIC, WordScore, *_OUT_OF_FOLD)

KINDS = {one.kind: one for one in _ALL}


def find_numbers(training: TableTraining) -> list[NumericEncoder]:
    """In the order of the columns, with those of several columns last."""
    found = [encoder for kind in _NUMERIC for encoder in kind.fit(training)]
    return sorted(found, key=lambda encoder: (len(encoder.columns), encoder.columns))


def encode_for_class(training: ClassTraining) -> FeatureSet:
    for kind in _OUT_OF_FOLD:
        kind.fit(training)
    return training.features
