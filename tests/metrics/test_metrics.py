import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, cross_val_score

from csboost.metrics import (
    confusion_rates,
    cost_curve,
    g_mean_score,
    misclassification_cost,
    roc_convex_hull,
    savings_score,
)

# TP 2, FN 1, FP 2, TN 5; the positive class sorts first.
TRUE = ["DIE"] * 3 + ["LIVE"] * 7
PRED = ["DIE", "DIE", "LIVE", "DIE", "DIE"] + ["LIVE"] * 5


@pytest.mark.parametrize("container", [list, np.array, pd.Categorical, pl.Series, pa.array])
def test_worked_example(container):
    true, pred = container(TRUE), container(PRED)
    assert confusion_rates(true, pred) == pytest.approx(
        {"tpr": 2 / 3, "tnr": 5 / 7, "fpr": 2 / 7, "fnr": 1 / 3, "ppv": 1 / 2, "npv": 5 / 6}
    )
    assert confusion_rates(true, pred, pos_label="LIVE")["tpr"] == pytest.approx(5 / 7)
    assert g_mean_score(true, pred) == pytest.approx((10 / 21) ** 0.5)
    assert misclassification_cost(true, pred) == pytest.approx(0.3)


@pytest.mark.parametrize(
    "costs",
    [
        {"cost": 2},
        {"cost": {"LIVE": 1, "DIE": 2}},
        {"cost": [[0, 2], [1, 0]]},
        {"cost": [[0, 1], [2, 0]], "labels": ["LIVE", "DIE"]},
        {"fn_cost": 2},
        {"fn_cost": [2] * 3 + [99] * 7, "fp_cost": [99] * 3 + [1] * 7},
    ],
)
def test_forms_of_cost_agree(costs):
    assert misclassification_cost(TRUE, PRED, **costs) == pytest.approx(0.4)
    assert misclassification_cost(TRUE, PRED, normalize=False, **costs) == pytest.approx(4)
    assert savings_score(TRUE, PRED, **costs) == pytest.approx(1 - 4 / 6)


def test_row_costs_and_balanced_costs():
    costs = {"fn_cost": np.arange(10) * 10, "fp_cost": np.arange(10)}
    assert misclassification_cost(TRUE, PRED, normalize=False, **costs) == 20 + 3 + 4
    assert savings_score(TRUE, PRED, **costs) == pytest.approx(1 - 27 / 30)
    assert misclassification_cost(TRUE, PRED, cost="balanced") == pytest.approx((1 / 3 + 2 / 7) / 2)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        (confusion_rates, {}),
        (g_mean_score, {}),
        (misclassification_cost, {"cost": 5}),
        (savings_score, {"cost": "balanced"}),
    ],
)
def test_weight_counts_rows(metric, options):
    counts = [2, 0, 1, 3, 1, 0, 1, 2, 1, 1]
    repeated = metric(np.repeat(TRUE, counts), np.repeat(PRED, counts), **options)
    assert metric(TRUE, PRED, sample_weight=counts, **options) == pytest.approx(repeated)


def test_three_classes():
    true, pred = [0, 0, 0, 0, 1, 1, 1, 2, 2], [0, 0, 1, 2, 1, 1, 0, 2, 1]
    assert g_mean_score(true, pred) == pytest.approx((1 / 2 * 2 / 3 * 1 / 2) ** (1 / 3))
    assert g_mean_score(true, pred, pos_label=2) == pytest.approx((1 / 2 * 6 / 7) ** 0.5)
    matrix = [[0, 1, 2], [3, 0, 4], [5, 6, 0]]
    assert savings_score(true, pred, cost=matrix) == pytest.approx(1 - (1 + 2 + 3 + 6) / 16)


def test_fold_without_positives():
    true = ["LIVE"] * 4
    assert misclassification_cost(true, true, cost={"DIE": 5, "LIVE": 1}) == 0
    assert misclassification_cost(true, true, cost=5, pos_label="DIE") == 0
    assert misclassification_cost(true, ["DIE"] * 4, cost=5, pos_label="DIE") == 1
    assert np.isnan(confusion_rates(true, true, pos_label="DIE")["tpr"])
    assert confusion_rates(true, true, pos_label="DIE", zero_division=0)["tpr"] == 0
    with pytest.raises(ValueError, match="pass pos_label"):
        misclassification_cost(true, ["DIE"] * 4, cost=5)
    for metric in (g_mean_score, savings_score):
        with pytest.warns(UndefinedMetricWarning):
            assert np.isnan(metric(true, true))


def test_close_classes_are_an_error_only_where_a_cost_depends_on_the_positive_class():
    true = [0] * 10 + [1] * 11
    with pytest.raises(ValueError, match=r"matters for cost=5, is in doubt.*pos_label"):
        misclassification_cost(true, [1] * 21, cost=5)
    with pytest.warns(UserWarning, match=r"0 is taken as positive.*pos_label"):
        confusion_rates(true, true)
    confusion_rates([0] * 11 + [1] * 10, true)  # custom and rarity agree
    assert misclassification_cost(true, [1] * 21, cost={0: 5, 1: 1}, normalize=False) == 50
    assert g_mean_score(true, true) == 1


def test_scorer_with_routed_row_costs():
    y = np.array(["DIE", "DIE", "DIE", "LIVE", "DIE", "LIVE", "LIVE", "LIVE"])
    with config_context(enable_metadata_routing=True):
        scorer = make_scorer(
            misclassification_cost, greater_is_better=False, pos_label="DIE", fp_cost=1
        )
        scores = cross_val_score(
            DummyClassifier(strategy="constant", constant="LIVE"),
            np.zeros((8, 1)),
            y,
            cv=KFold(2),
            scoring=scorer.set_score_request(fn_cost=True),
            params={"fn_cost": np.arange(1, 9)},
        )
    assert scores == pytest.approx([-6 / 4, -5 / 4])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost": {"DIE": 5, "LIV": 1}}, "'LIV'.*known labels"),
        ({"cost": 5, "fn_cost": 5}, "not both"),
        ({"fp_cost": np.inf}, "fp_cost.*finite"),
        ({"fn_cost": 0, "fp_cost": 0}, "zero in every row"),
        ({"fn_cost": [1, 2], "fp_cost": 1}, "fn_cost.*one value per row"),
        ({"pos_label": "dead"}, "'dead'"),
        ({"labels": ["DIE"]}, "labels must list"),
        ({"y_pred": [0] * 10}, "y_pred has"),
        ({"y_pred": [0.5] * 10}, "continuous. y_pred"),
        ({"y_true": [], "y_pred": []}, "y_true has no rows"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        misclassification_cost(**{"y_true": TRUE, "y_pred": PRED} | options)


def test_hull_of_one_decision():
    hull = roc_convex_hull(TRUE, np.array(PRED) == "DIE", pos_label="DIE")
    assert hull.fpr == pytest.approx([0, 2 / 7, 1])
    assert hull.tpr == pytest.approx([0, 2 / 3, 1])
    assert hull.auc == pytest.approx((2 / 3 + 5 / 7) / 2)
    assert [hull.best(cost).threshold for cost in (1, 2, 6)] == [np.inf, 1, -np.inf]
    assert hull.best(2, prevalence=0.01).threshold == np.inf
    assert hull.best(2, prevalence=0.5).expected_cost == pytest.approx(1 / 3 + 1 / 7)


def test_useless_and_perfect_scores():
    assert roc_convex_hull(TRUE, np.zeros(10)).tpr.tolist() == [0, 1]
    assert np.array(cost_curve(TRUE, np.zeros(10))).tolist() == [[0, 0.5, 1], [0, 0.5, 0]]
    assert np.array(cost_curve(TRUE, -np.arange(10))).tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize("seed", range(5))
def test_hull_and_curve_match_trying_every_threshold(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(60) < 0.3
    scores = {name: (y + rng.normal(size=60)).round(1) for name in "abc"}
    common = {"pos_label": True, "sample_weight": rng.random(60) * rng.integers(0, 3, 60)}
    decisions = [score >= cut for score in scores.values() for cut in [*set(score), np.inf]]
    by_row = {"fn_cost": rng.exponential(5, 60), "fp_cost": rng.integers(0, 3, 60)}
    for costs in ({"cost": 0.2}, {"cost": 5}, {"cost": [[0.5, 2], [7, 1]]}, by_row):
        hull = roc_convex_hull(y, scores, **common, **({} if "cost" in costs else costs))
        best = hull.best(costs.get("cost"))
        chosen = scores[best.model] >= best.threshold
        least = min(misclassification_cost(y, d, **common, **costs) for d in decisions)
        assert misclassification_cost(y, chosen, **common, **costs) == pytest.approx(least)
        assert best.expected_cost == pytest.approx(least)

    x = np.linspace(0, 1, 101)
    rates = [confusion_rates(y, d, **common) for d in decisions]
    envelope = np.min([r["fpr"] * (1 - x) + r["fnr"] * x for r in rates], axis=0)
    assert np.interp(x, *cost_curve(y, scores, **common)) == pytest.approx(envelope)


def test_scores_of_the_wrong_class():
    live = np.linspace(0, 1, 10)
    assert roc_convex_hull(TRUE, np.column_stack([1 - live, live])).auc == 1
    with pytest.raises(ValueError, match="lower for the rarer class, 'DIE'"):
        roc_convex_hull(TRUE, live)
    with pytest.warns(UserWarning, match="lower for the positive class 'DIE'"):
        roc_convex_hull(TRUE, live, pos_label="DIE")


@pytest.mark.parametrize(
    ("y", "score", "message"),
    [
        ([0, 1, 2], [1, 2, 3], "two classes"),
        ([0, 0, 1], {"a": [1, np.nan, 3]}, r"y_score\['a'\].*NaN"),
        ([0, 0, 1], [1, np.inf, 3], "y_score.*infinity"),
        ([0, 0, 1], ["a", "a", "b"], "y_score.*numbers"),
        ([0, 0, 1], {}, "empty"),
    ],
)
def test_bad_scores(y, score, message):
    with pytest.raises(ValueError, match=message):
        roc_convex_hull(y, score)


@pytest.mark.parametrize(
    ("metric", "name"),
    [
        (g_mean_score, "y_pred"),
        (confusion_rates, "sample_weight"),
        (misclassification_cost, "fn_cost"),
        (savings_score, "fp_cost"),
        (roc_convex_hull, "y_score"),
        (cost_curve, "fn_cost"),
    ],
)
def test_an_index_in_another_order_is_refused(metric, name):
    is_ranked = metric in (roc_convex_hull, cost_curve)
    given = {"y_score": np.arange(10.0, 0, -1)} if is_ranked else {"y_pred": PRED}
    given[name] = pd.Series(given.get(name, np.arange(1.0, 11)))
    if name.endswith("_cost"):
        given = {"fn_cost": 1, "fp_cost": 1} | given
    metric(pd.Series(TRUE), **given)
    with pytest.raises(ValueError, match=f"y_true and {name} have the same index"):
        metric(pd.Series(TRUE, index=range(9, -1, -1)), **given)


def test_two_models_side_by_side_are_not_taken_for_probabilities():
    scores = pd.DataFrame({"tree": np.linspace(1, 0, 10), "boosted": np.linspace(0.8, 0, 10)})
    with pytest.raises(ValueError, match="several models as a dict"):
        roc_convex_hull(TRUE, scores)
    assert roc_convex_hull(TRUE, dict(scores)).auc == 1


def test_options_that_are_not_numbers():
    with pytest.raises(ValueError, match="zero_division must be a number"):
        confusion_rates(TRUE, PRED, zero_division="warn")
    with pytest.raises(ValueError, match="prevalence must lie"):
        roc_convex_hull(TRUE, np.arange(10, 0, -1)).best(prevalence="1%")


def test_all_four_outcomes_and_gains():
    true, predicted = [1, 1, 0, 0, 0], [1, 0, 1, 0, 0]
    costs = {"tp_cost": [-10, -30, 0, 0, 0], "fn_cost": 2, "fp_cost": 3, "tn_cost": 0.5}
    assert misclassification_cost(true, predicted, **costs, normalize=False) == -10 + 2 + 3 + 1
    # Flagging every row earns 31. The predictions earn 4, and perfect ones 39 less 0.5.
    assert savings_score(true, predicted, **costs) == pytest.approx((4 - 31) / 31)
    assert savings_score(true, true, **costs) == pytest.approx((38.5 - 31) / 31)
    assert misclassification_cost(true, predicted, cost=[[0, 3], [2, -10]], normalize=False) == -5


def test_one_row_may_cost_nothing():
    assert misclassification_cost([1], [0], fn_cost=[0], fp_cost=[0], pos_label=1) == 0
