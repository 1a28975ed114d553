"""The one boosting loop (Sun et al. 2007, Fig. 1, with the stopping conditions of section 6)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from csboost._adaboost.distribution import Distribution
from csboost._adaboost.rules import Rule, Vote
from csboost._learner import Learner


class Round(NamedTuple):
    model: Any
    vote: Vote
    record: dict[str, float]  # its row of `history_`
    stop_reason: str | None


def boost(
    learner: Learner,
    distribution: Distribution,
    rule: Rule,
    learning_rate: float,
    seeds: Iterator[int],
) -> Iterator[Round]:
    """One round for each seed, or up to the first that has a reason to stop."""
    votes: list[Vote] = []
    for seed in seeds:
        model = learner.fit(distribution.weights, seed)
        vote, stop_reason = rule.weigh(learner, distribution, learning_rate, votes)
        votes.append(vote)
        log_z = rule.reweight(distribution, vote)
        yield Round(model, vote, rule.record(distribution, vote, log_z), stop_reason)
        if stop_reason:
            return
