"""The one boosting loop (Sun et al. 2007, Fig. 1, with the stopping conditions of section 6)."""

import math
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from csboost._boosting.distribution import Distribution, confusion
from csboost._boosting.rules import Rule
from csboost._training import Learner

_LOG_OF_LARGEST = math.log(sys.float_info.max) - 1


class Round(NamedTuple):
    model: Any
    vote: Any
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
    votes: list[Any] = []
    for seed in seeds:
        model = learner.fit(distribution.weights, seed)
        vote, stop_reason = rule.weigh(learner, distribution, learning_rate, votes)
        votes.append(vote)
        log_z = rule.reweight(distribution, vote)
        record = {
            **rule.describe(vote, distribution.positive),
            "Z": math.exp(min(log_z, _LOG_OF_LARGEST)),
            **confusion(distribution.cells, distribution.positive),
        }
        yield Round(model, vote, record, stop_reason)
        if stop_reason:
            return
