"""A fitted CostBoost: from a new row to its probabilities, and to the cheapest decision."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import fsum
from typing import Any

from .boosting import Boosted
from .features import by_column
from .maths import root, shares_of, sigmoid
from .new_categories import Offsets
from .table import Cells, Column, encode


@dataclass(frozen=True)
class ClassModel:
    """One class against the rest."""

    validated: Boosted  # the models that chose the number of rounds
    final: Boosted  # the same ones or, with `time`, those that were fitted again on all rows
    slope: float
    intercept: float
    gains: list[float]  # of each feature, on the held-out rows
    linear: Callable[[Cells], float] | None = None  # see linear.py
    offsets: Offsets = field(default_factory=dict)

    def log_odds(self, x: Cells) -> float:
        bins = [feature.bin(x) for feature in self.final.features]
        steps = [
            one.learning_rate * tree.predict(bins)
            for one in self.final.rounds
            for tree in one.trees
        ]
        offset = fsum(amount for (j, code), amount in self.offsets.items() if x[j] == code)
        of_trees = self.slope * fsum(steps) / len(self.final.divisions)
        return of_trees + (self.linear(x) if self.linear else 0) + self.intercept + offset


@dataclass(frozen=True)
class CostBoost:
    columns: list[Column]
    classes: list[Any]
    positive: int  # the place of the positive class
    models: dict[int, ClassModel]  # by the place of the class; of two classes, only the rarer
    anchor: int  # of more than two, the class whose probability the others must not move

    def probabilities(self, x: Sequence[Any]) -> list[float]:
        """Of each class, in sorted order."""
        cells = encode(x, self.columns)
        log_odds = {k: model.log_odds(cells) for k, model in self.models.items()}
        if len(self.classes) == 2:
            ((rarer, f),) = log_odds.items()
            return [sigmoid(f if k == rarer else -f) for k in (0, 1)]
        own, shifted = log_odds[self.anchor], reconcile(list(log_odds.values()))
        scale = sigmoid(-own) / sigmoid(-shifted[self.anchor])
        return [
            sigmoid(own) if k == self.anchor else scale * sigmoid(f) for k, f in enumerate(shifted)
        ]

    def probability(self, x: Sequence[Any]) -> float:
        """Of the positive class."""
        return self.probabilities(x)[self.positive]

    def decide(self, x: Sequence[Any], fn_cost: float, fp_cost: float) -> int:
        """1 if flagging the row has the lower expected cost (Elkan 2001, Eq. 2), and else 0."""
        return int(self.probability(x) > fp_cost / (fp_cost + fn_cost))

    @property
    def n_rounds(self) -> int:
        return max(len(model.final.rounds) for model in self.models.values())

    @property
    def stop_reason(self) -> str:
        has_stalled = all(model.validated.has_stalled for model in self.models.values())
        return "no_gain" if has_stalled else "n_estimators"

    @property
    def losses(self) -> list[float]:
        """The held-out loss after each round, summed over the classes' models."""
        curves = [model.validated.losses for model in self.models.values()]
        longest = max(map(len, curves))
        return [fsum(curve[min(t, len(curve) - 1)] for curve in curves) for t in range(longest)]

    @property
    def importances(self) -> list[float]:
        """Each column's share of the fall in held-out loss."""
        features = [one for model in self.models.values() for one in model.validated.features]
        gains = [gain for model in self.models.values() for gain in model.gains]
        return shares_of([max(gain, 0) for gain in by_column(features, gains, len(self.columns))])


def reconcile(log_odds: Sequence[float]) -> list[float]:
    """Each class's log odds against the rest, shifted together so that the probabilities sum to 1.

    Of all such probabilities these are the nearest, by the sum of the Bernoulli KL divergences.
    """
    offset = root(lambda t: fsum(sigmoid(f + t) for f in log_odds) - 1, -100, 100)
    return [f + offset for f in log_odds]
