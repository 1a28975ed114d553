"""From probabilities and costs to the decision of least expected cost (Elkan 2001).

A cost matrix has the true classes in its rows, and the decisions in its columns.
"""

import numpy as np
from numpy.typing import NDArray

from csboost._model import TreeModel
from csboost._utils.typing import Floats


def expected_costs(proba: Floats, matrix: Floats) -> Floats:
    """[row, decision]."""
    # einsum gives a row the same sum whatever rows come with it, which BLAS does not.
    return np.einsum("ik,kj->ij", proba, matrix)


def regrets(matrix: Floats) -> tuple[float, float]:
    """For each of two true classes, what the wrong decision costs beyond the right one."""
    return matrix[0, 1] - matrix[0, 0], matrix[1, 0] - matrix[1, 1]


def bayes_threshold(matrix: Floats) -> float | None:
    """The log odds above which the second of two classes is the cheaper decision.

    None if a mistake costs no more than the right decision.
    """
    first, second = regrets(matrix)
    return float(np.log(first) - np.log(second)) if first > 0 and second > 0 else None


def decision_scores(model: TreeModel, log_odds: Floats, matrix: Floats) -> Floats:
    """As scikit-learn's `decision_function`: one score for two classes, else one for each."""
    if len(matrix) > 2:
        return -expected_costs(model.proba(log_odds), matrix)
    if (threshold := bayes_threshold(matrix)) is not None:
        return log_odds[:, 0] - threshold
    proba, (first, second) = model.proba(log_odds), regrets(matrix)
    return proba[:, 1] * second - proba[:, 0] * first


def decide(scores: Floats) -> NDArray[np.intp]:
    """The class numbers that `decision_scores` favour; the first on a tie."""
    return (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
