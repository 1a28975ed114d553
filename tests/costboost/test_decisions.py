"""From CostBoost's risks to its answers."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tables import numeric

from csboost import CostBoostClassifier

X, y = numeric()
LABELS = np.where(y, "DIE", "LIVE")  # the rare class sorts first


@pytest.fixture(scope="module")
def model():
    return CostBoostClassifier().fit(X, LABELS)


@pytest.fixture(scope="module")
def risk(model):
    return model.predict_proba(X)[:, 0]


@pytest.fixture(scope="module")
def three():
    """Constant X, so that every row's risks are (0.7, 0.2, 0.1)."""
    labels = np.repeat(["a", "b", "c"], [70, 20, 10])
    return CostBoostClassifier(pos_label="c").fit(np.ones((100, 2)), labels)


@pytest.mark.parametrize(("cost", "answer"), [(None, 0), (5, 0), (48, 0), (50, 1), (1000, 1)])
def test_on_constant_columns_the_risk_is_the_base_rate_whatever_the_cost(cost, answer):
    model = CostBoostClassifier(cost).fit(np.ones((1000, 3)), np.arange(1000) < 20)
    assert_allclose(model.predict_proba([[1, 1, 1], [7, np.nan, 0]])[:, 1], 0.02)
    assert model.predict([[1, 1, 1]]) == answer


def test_the_least_likely_of_three_classes_wins_if_missing_it_costs_enough(three):
    row, cost = [[1, 1]], {"a": 1, "b": 1, "c": 20}
    assert_allclose(three.predict_proba(row), [[0.7, 0.2, 0.1]])
    assert three.predict(row) == "a"
    assert three.predict(row, cost=cost) == three.predict(row, cost=20) == "c"
    assert_allclose(three.expected_cost(row, cost=cost), [[2.2, 2.7, 0.9]])


def test_a_matrix_has_true_classes_in_rows(three):
    matrix = np.array([[0, 1, 9], [5, 0, 1], [9, 1, 0]])
    assert_allclose(three.expected_cost([[1, 1]], cost=matrix), [[1.9, 0.8, 6.5]])
    assert three.predict([[1, 1]], cost=matrix) == "b"
    labelled = pd.DataFrame(matrix, [*"abc"], [*"abc"]).iloc[[2, 0, 1], ::-1]
    assert_allclose(three.expected_cost([[1, 1]], cost=labelled), [[1.9, 0.8, 6.5]])


def test_row_costs_of_many_classes_are_for_the_positive_class_and_the_rest(three):
    rows = np.ones((2, 2))
    assert three.predict(rows, fn_cost=[12, 16], fp_cost=2).tolist() == ["a", "c"]


@pytest.mark.parametrize(
    "cost",
    [5, {"DIE": 500, "LIVE": 100}, [[0, 5], [1, 0]], [[2, 7], [4, 3]]],
    ids=["ratio", "dict", "matrix", "matrix with a diagonal"],
)
def test_every_way_to_say_five_to_one_cuts_the_risk_at_a_sixth(model, risk, cost):
    assert_array_equal(model.predict(X, cost=cost) == "DIE", risk > 1 / 6)
    assert (risk > 1 / 6).sum() > (model.predict(X) == "DIE").sum() > 0


def test_balanced_cuts_the_risk_at_the_base_rate(model, risk):
    assert_array_equal(model.predict(X, cost="balanced") == "DIE", risk > y.mean())


def test_an_answer_that_is_never_dearer_is_always_given(model):
    assert set(model.predict(X, cost=[[1, 5], [1, 1]])) == {"DIE"}
    assert set(model.predict(X, cost={"DIE": 0, "LIVE": 1})) == {"LIVE"}


def test_a_new_cost_needs_no_refit(model, risk):
    other = CostBoostClassifier(cost=20).fit(X, LABELS)
    assert_array_equal(other.predict_proba(X)[:, 0], risk)
    assert_array_equal(other.predict(X), model.predict(X, cost=20))
    other.set_params(cost=3)
    assert_array_equal(other.predict(X) == "DIE", risk > 1 / 4)
    assert_allclose(other.decision_function(X), np.log((1 - risk) / risk / 3))


def test_each_row_is_answered_at_its_own_price(model, risk):
    fn, fp = np.random.default_rng(0).lognormal(size=(2, len(X)))
    expected = np.transpose([(1 - risk) * fp, risk * fn])
    assert_allclose(model.expected_cost(X, fn_cost=fn, fp_cost=fp), expected)
    answers = model.predict(X, fn_cost=pd.Series(fn), fp_cost=fp.tolist())
    assert_array_equal(answers == "DIE", expected[:, 0] < expected[:, 1])
    assert_array_equal(model.predict(X, fn_cost=5), model.predict(X, cost=5))


@pytest.mark.parametrize("routing", [False, True])
def test_row_costs_pass_through_a_pipeline(model, routing):
    amounts = np.linspace(0.1, 30, len(X))
    with sklearn.config_context(enable_metadata_routing=routing):
        pipeline = make_pipeline(FunctionTransformer(), CostBoostClassifier()).fit(X, LABELS)
        costs = {"fn_cost": amounts, "fp_cost": 1}
        assert_array_equal(pipeline.predict(X, **costs), model.predict(X, **costs))


def test_pos_label_says_whose_miss_the_ratio_prices(risk):
    model = CostBoostClassifier(3, pos_label="LIVE").fit(X, LABELS)
    assert_array_equal(model.predict(X) == "DIE", risk > 3 / 4)


@pytest.mark.parametrize(
    ("prices", "message"),
    [
        ({"cost": 5, "fn_cost": 2}, "cost"),
        ({"cost": np.ones((3, 3))}, "2 x 2 matrix"),
        ({"cost": {"DIE": 5, "LIV": 1}}, "LIV"),
        ({"fn_cost": [1, 2]}, "fn_cost"),
        ({"fn_cost": np.nan}, "fn_cost"),
        ({"tp_cost": -np.inf}, "tp_cost"),
    ],
)
def test_a_bad_price_is_named(model, prices, message):
    with pytest.raises(ValueError, match=message):
        model.predict(X, **prices)


def test_all_four_outcomes_count_and_may_be_gains(model, risk):
    fn, fp, tp, tn = np.random.default_rng(0).normal(size=(4, len(X)))
    costs = {"fn_cost": fn, "fp_cost": fp, "tp_cost": tp, "tn_cost": tn}
    flag, leave = risk * tp + (1 - risk) * fp, risk * fn + (1 - risk) * tn
    assert_allclose(model.expected_cost(X, **costs), np.transpose([flag, leave]))
    assert_array_equal(model.predict(X, **costs) == "DIE", flag < leave)


def test_a_profit_is_the_same_by_outcome_and_as_a_matrix(model, risk):
    assert_array_equal(model.predict(X, tp_cost=-9, fn_cost=0, fp_cost=1) == "DIE", risk > 0.1)
    assert_array_equal(model.predict(X, cost=[[-9, 0], [1, 0]]) == "DIE", risk > 0.1)


def test_a_row_that_costs_nothing_is_decided_alone_as_in_a_batch(model):
    batch = model.predict(X[:2], fn_cost=[0, 3], fp_cost=[0, 1])
    assert model.predict(X[:1], fn_cost=[0], fp_cost=[0]) == batch[0]


def test_shuffled_costs_are_refused(model):
    amount = pd.Series(np.arange(len(X)))
    with pytest.raises(ValueError, match="X and tp_cost have the same index labels"):
        model.predict(pd.DataFrame(X), tp_cost=amount[::-1])


@pytest.mark.parametrize(
    ("rows", "columns", "message"),
    [
        (["Die", "LIVE"], ["DIE", "LIVE"], r"rows are labelled \['Die', 'LIVE'\]"),
        (None, ["pred_DIE", "pred_LIVE"], r"columns are labelled.*pred_DIE"),
    ],
)
def test_a_matrix_with_other_labels_is_refused(model, rows, columns, message):
    with pytest.raises(ValueError, match=message):
        model.predict(X, cost=pd.DataFrame([[0, 5], [1, 0]], rows, columns))


def test_a_cost_leaves_the_ranking_scorers_of_three_classes_alone():
    labels = np.where(y, "DIE", np.where(X[:, 1] > 0.5, "ILL", "LIVE"))
    model = CostBoostClassifier(n_estimators=20, pos_label="DIE").fit(X, labels)
    scorer = get_scorer("average_precision")
    plain = scorer(model, X, labels)
    assert scorer(model.set_params(cost=20), X, labels) == pytest.approx(plain)
    assert not hasattr(model, "decision_function")


def test_a_matrix_is_read_by_its_column_names_in_any_library(model):
    pl = pytest.importorskip("polars")
    for cost in (
        pl.DataFrame({"LIVE": [5, 0], "DIE": [0, 1]}),
        pl.DataFrame(np.array([[0, 5], [1, 0]]), orient="row"),
        pd.DataFrame([[0, 5], [1, 0]]),
    ):
        assert_array_equal(model.predict(X, cost=cost), model.predict(X, cost=5))
