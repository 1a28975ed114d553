"""From probabilities and costs to the decision of least expected cost (Elkan 2001).

A cost matrix has the true classes in its rows, and the decisions in its columns.
"""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from csboost._costs.forms import OutcomeCosts
from csboost._costs.table import CostTable
from csboost._utils.typing import Floats


class ProbabilityModel(Protocol):
    def proba(self, scores: Floats) -> Floats: ...


def expected_gains(probability: Floats, costs: OutcomeCosts) -> Floats:
    """What flagging each row is expected to save, against leaving it alone."""
    return probability * (costs.fn - costs.tp) - (1 - probability) * (costs.fp - costs.tn)


def break_even(benefit: Floats, harm: Floats) -> Floats:
    """The log odds above which it pays to gain `benefit` if positive, and lose `harm` if not.

    Infinite where one decision is never the dearer, and NaN where it pays below a point.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        log_odds = np.log(np.maximum(harm, 0)) - np.log(np.maximum(benefit, 0))
    log_odds[(benefit <= 0) & (harm >= 0)] = np.inf
    log_odds[(benefit == 0) & (harm < 0)] = -np.inf
    return log_odds


def regrets(matrix: Floats) -> tuple[float, float]:
    """For each of two true classes, what the wrong decision costs beyond the right one."""
    return matrix[0, 1] - matrix[0, 0], matrix[1, 0] - matrix[1, 1]


def bayes_threshold(matrix: Floats) -> float | None:
    """The log odds above which the second of two classes is the cheaper decision.

    None if a mistake costs no more than the right decision.
    """
    first, second = regrets(matrix)
    return float(np.log(first) - np.log(second)) if first > 0 and second > 0 else None


def decision_scores(model: ProbabilityModel, log_odds: Floats, matrix: Floats) -> Floats:
    """As scikit-learn's `decision_function`: one score for two classes, else one for each."""
    if len(matrix) > 2:
        return -CostTable(matrix).expected(model.proba(log_odds))
    if (threshold := bayes_threshold(matrix)) is not None:
        return log_odds[:, 0] - threshold
    proba, (first, second) = model.proba(log_odds), regrets(matrix)
    return proba[:, 1] * second - proba[:, 0] * first


def decide(scores: Floats) -> NDArray[np.intp]:
    """The class numbers that `decision_scores` favour; the first on a tie."""
    return (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)


def cheapest(model: ProbabilityModel, log_odds: Floats, costs: CostTable) -> NDArray[np.intp]:
    """Each row's class number of least expected cost; the first on a tie."""
    if costs.varies_by_row:
        return costs.cheapest(model.proba(log_odds))
    return decide(decision_scores(model, log_odds, costs.matrix))


def break_even_of_costs(costs: CostTable) -> Floats | float | None:
    """The log odds above which the second of two classes is the cheaper, by row if costs vary."""
    if not costs.varies_by_row:
        return bayes_threshold(costs.matrix)
    benefit = costs.incurred(1, 0) - costs.incurred(1, 1)
    return break_even(benefit, costs.incurred(0, 1) - costs.incurred(0, 0))
