"""The ROC hull with all four outcomes priced, and its warning on a reversed score."""

import numpy as np
import pytest

from csboost.metrics import cost_curve, misclassification_cost, roc_convex_hull

RNG = np.random.default_rng(0)
Y = RNG.random(150) < 0.3
SCORE = RNG.normal(size=150) + 1.5 * Y
AMOUNT = RNG.exponential(5, 150)


def cheapest(**costs):
    cuts = [np.inf, *SCORE]
    return min(misclassification_cost(Y, cut <= SCORE, **costs) for cut in cuts)


@pytest.mark.parametrize(
    "costs",
    [
        {"fn_cost": AMOUNT, "fp_cost": 2, "tp_cost": 2},  # some are not worth a review
        {"fn_cost": 0, "fp_cost": 1, "tp_cost": -AMOUNT, "tn_cost": -0.5},
        {"fn_cost": np.where(SCORE > 1, 9, 0), "fp_cost": 1, "tp_cost": 1},
    ],
)
def test_the_best_vertex_is_the_cheapest_threshold(costs):
    hull = roc_convex_hull(Y, SCORE, **costs)
    best = hull.best()
    assert best.expected_cost == pytest.approx(cheapest(**costs))
    spent = misclassification_cost(Y, best.threshold <= SCORE, **costs)
    assert spent == pytest.approx(best.expected_cost)
    x = np.linspace(0, 1, 41)
    envelope = (np.outer(hull.fpr, 1 - x) + np.outer(1 - hull.tpr, x)).min(axis=0)
    assert np.interp(x, *cost_curve(Y, SCORE, **costs)) == pytest.approx(envelope)


def test_a_matrix_with_gains():
    matrix = [[-1, 1], [0, -6]]
    best = roc_convex_hull(Y, SCORE).best(matrix)
    assert best.expected_cost == pytest.approx(cheapest(cost=matrix))


def test_costs_that_reward_mistakes_are_refused():
    with pytest.raises(ValueError, match="fp_cost is below tn_cost in row"):
        roc_convex_hull(Y, SCORE, fn_cost=1, fp_cost=1, tn_cost=AMOUNT)
    with pytest.raises(ValueError, match="no more than right decisions"):
        roc_convex_hull(Y, SCORE, fn_cost=1, fp_cost=1, tp_cost=2)
    with pytest.raises(ValueError, match="No mistake costs more"):
        roc_convex_hull(Y, SCORE).best([[0, -1], [-1, 0]])


@pytest.mark.parametrize("pos_label", [None, True])
def test_a_reversed_score_is_noticed_and_a_useless_one_is_not(pos_label):
    with pytest.warns(UserWarning, match=r"y_score\['bad'\] is lower.*reversed") as caught:
        roc_convex_hull(Y, {"good": SCORE, "bad": -SCORE}, pos_label=pos_label)
    assert [one.filename for one in caught] == [__file__]
    noise = np.random.default_rng(1).normal(size=(20, len(Y)))
    roc_convex_hull(Y, dict(enumerate(noise)), pos_label=pos_label)
