"""What boosting returns: the record of each round, and the final classifier of Fig. 1."""

from collections.abc import Callable
from dataclasses import dataclass
from math import fsum
from typing import Any

Classifier = Callable[[Any], Any]  # from one row of X to its label


@dataclass(frozen=True)
class Round:
    """One round whose classifier was kept."""

    classifier: Classifier
    D: list[float]  # what the classifier was trained on
    h: list[Any]  # its label for each training row
    error: float  # the part of D on the wrong rows
    alpha: Any  # its vote, after the learning rate; RareBoost's is the pair (alpha_p, alpha_n)
    Z: float  # the normaliser of the update at that alpha
    D_next: list[float]


@dataclass(frozen=True)
class Ensemble:
    """The rounds, and why they ended: "n_estimators", "perfect" or "no_edge"."""

    rounds: list[Round]
    stop_reason: str
    class_factors: dict[Any, float]  # what each class's votes are multiplied by, in class order
    pos_label: Any

    def votes(self, x: Any) -> dict[Any, float]:
        """Add up the votes for each class. With two, their difference is f(x) of Eq. 3.9."""
        cast: dict[Any, list[float]] = {label: [] for label in self.class_factors}
        for round_ in self.rounds:
            label, alpha = round_.classifier(x), round_.alpha
            if isinstance(alpha, tuple):
                alpha = alpha[0] if label == self.pos_label else alpha[1]
            cast[label].append(alpha)
        return {label: factor * fsum(cast[label]) for label, factor in self.class_factors.items()}

    def predict(self, x: Any) -> Any:
        """H(x). A tie goes to the first class."""
        votes = self.votes(x)
        return max(votes, key=votes.__getitem__)  # Eq. 3.2
