"""Target statistics of the joint levels of two or three columns."""

from collections.abc import Sequence

from csboost._costboost.features.crossing_search import find_crossings
from csboost._costboost.features.lookup import Lookup
from csboost._costboost.features.statistics import KeyTable
from csboost._costboost.features.training import ClassTraining


class Crossing(Lookup):
    kind = "crossing"

    @classmethod
    def fit(cls, training: ClassTraining) -> None:
        for factors in find_crossings(training):
            table = KeyTable(training, factors)
            table.add_lookup(cls, table.statistics(known=slice(None)))

    def describe(self, names: Sequence[str]) -> str | None:
        crossed = dict.fromkeys(names[j] for j in self.columns)  # a code and its number share one
        return " & ".join(crossed) if len(crossed) > 1 else None
