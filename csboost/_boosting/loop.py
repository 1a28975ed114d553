"""The one boosting loop (Sun et al. 2007, Fig. 1, with the stopping conditions of section 6)."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol


class Round(NamedTuple):
    model: Any
    vote: Any
    record: dict[str, float]  # its row of `history_`
    stop_reason: str | None


class Fits(Protocol):
    def fit(self, weights: Any, seed: int) -> Any: ...


class Weighs(Protocol):
    @property
    def weights(self) -> Any:
        """What the learner is to make of each row in the coming round."""


class Steps(Protocol):
    """What the loop asks of a rule; `rules.Rule` says what each step means."""

    def weigh(
        self, learner: Any, distribution: Any, learning_rate: float, earlier: list[Any]
    ) -> tuple[Any, str | None]: ...

    def reweight(self, distribution: Any, vote: Any) -> float: ...

    def record(self, distribution: Any, vote: Any, log_z: float) -> dict[str, float]: ...


def boost(
    learner: Fits, distribution: Weighs, rule: Steps, learning_rate: float, seeds: Iterator[int]
) -> Iterator[Round]:
    """One round for each seed, or up to the first that has a reason to stop."""
    votes: list[Any] = []
    for seed in seeds:
        model = learner.fit(distribution.weights, seed)
        vote, stop_reason = rule.weigh(learner, distribution, learning_rate, votes)
        votes.append(vote)
        log_z = rule.reweight(distribution, vote)
        yield Round(model, vote, rule.record(distribution, vote, log_z), stop_reason)
        if stop_reason:
            return
