"""What tells one booster from another: its start, its alpha and its update."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from csboost._adaboost.distribution import WRONG, Costs, Distribution, VoteDistribution, confusion
from csboost._core.adaboost import rules
from csboost._core.adaboost.rules import Update
from csboost._learner import Learner
from csboost._utils.params import check_option
from csboost._utils.typing import Floats

# The learner just boosted against has an alpha of 0 but for rounding.
NO_EDGE = 1e-10
# One alpha, or in RareBoost an array with one for each predicted class.
Vote = Any
_LOG_OF_LARGEST = math.log(sys.float_info.max) - 1


@dataclass(frozen=True)
class Rule:
    """A booster whose learners each vote for one class with one alpha."""

    update: Update = Update.ADABOOST
    # From the moments of D; None for the alpha that minimises Z.
    alpha: Callable[[Floats], float] | None = rules.adaboost_alpha
    starts_from_costs: bool = False
    # From costs whose largest is 1 to those that alpha and the update see.
    adjust_costs: Callable[[Costs], Costs] = lambda costs: costs

    def weigh(
        self,
        learner: Learner,
        distribution: Distribution,
        learning_rate: float,
        earlier: list[Vote],
    ) -> tuple[Vote, str | None]:
        """The vote of the learner just fitted, and the reason to stop, if there is one."""
        assert isinstance(distribution, VoteDistribution)
        distribution.evaluate(learner)
        if self.alpha is None:
            alpha = rules.exact_alpha(lambda at: distribution.log_slopes(self.update, at))
        else:
            alpha = self.alpha(distribution.moments())
        if alpha == math.inf or is_perfect(distribution):
            return decisive_vote(earlier, distribution), "perfect"
        if alpha <= NO_EDGE:
            return 1.0, "no_edge"
        return alpha * learning_rate, None

    def reweight(self, distribution: Distribution, vote: Vote) -> float:
        """Move to the next distribution, and return log Z."""
        return distribution.reweight(self.update, vote)

    def record(self, distribution: Distribution, vote: Vote, log_z: float) -> dict[str, float]:
        """The round's row of `history_`."""
        return {
            **self.describe(vote, distribution.positive),
            "Z": math.exp(min(log_z, _LOG_OF_LARGEST)),
            **confusion(distribution.cells, distribution.positive),
        }

    def describe(self, vote: Vote, positive: int) -> dict[str, float]:
        """The vote's entries in `history_`."""
        return {"alpha": vote}


class RareBoostRule(Rule):
    """One alpha for each predicted class (Sun et al. 2007, Eqs. 4.36 and 4.37)."""

    def weigh(
        self,
        learner: Learner,
        distribution: Distribution,
        learning_rate: float,
        earlier: list[Vote],
    ) -> tuple[Vote, str | None]:
        distribution.evaluate(learner)
        on = confusion(distribution.cells, distribution.positive)
        alphas = rules.rareboost_alphas(
            on["TP"], on["FP"], on["TN"], on["FN"], 0.5 / distribution.total
        )
        by_class = np.array(alphas[::-1] if distribution.positive else alphas)
        if np.abs(by_class).max() <= NO_EDGE:
            return np.ones(2), "no_edge"
        return by_class * learning_rate, "perfect" if is_perfect(distribution) else None

    def reweight(self, distribution: Distribution, vote: Vote) -> float:
        # A right row was called its own class, and a wrong one the other.
        return distribution.reweight(self.update, np.column_stack([vote, vote[::-1], vote[::-1]]))

    def describe(self, vote: Vote, positive: int) -> dict[str, float]:
        return {"alpha": vote[positive], "alpha_negative": vote[1 - positive]}


def decisive_vote(earlier: list[Vote], distribution: Distribution) -> float:
    """An infinite vote would decide alone, and so does this one."""
    return sum(earlier) + 0.5 * math.log(2 * distribution.total + 1)


def is_perfect(distribution: Distribution) -> bool:
    return not distribution.cells[:, WRONG:].any()


def scheduled(schedule: str, n_rounds: int) -> dict[str, Any]:
    """The fields of a Rule with AdaC2's update that apply the cost on a schedule."""
    check_option("cost_schedule", schedule, ("every_round", "once", "spread"))
    if schedule == "once":  # the loss of Eq. 4.22
        return {"starts_from_costs": True, "adjust_costs": lambda costs: costs.map(np.ones_like)}
    if schedule == "spread":
        return {"adjust_costs": lambda costs: costs.map(lambda C: C ** (1 / n_rounds))}
    return {}


def from_least(costs: Costs) -> Costs:
    """Costs whose least positive one is 1, as CSB1 and CSB2 have them."""
    return costs.map(lambda C: C / max(C[C > 0].min(), 1e-300))
