"""`compare` gives no method an advantage for the way in which it is told the costs."""

import numpy as np
import pandas as pd
import pytest
from given_scores import FROZEN, FirstColumn, calibrated
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression

from csboost import CostBoostClassifier, CostSearchCV, PolicyClassifier, column
from csboost.metrics import savings_score
from csboost.model_selection import compare, cost_sweep

P, y = calibrated(900)
RNG = np.random.default_rng(3)
X = pd.DataFrame({"p": P[:, 0], "amount": RNG.lognormal(1.5, 1, 900), "day": np.arange(900) // 30})
SMALL = CostBoostClassifier(n_estimators=15)
HALVES = [(np.arange(450), np.arange(450, 900))]


class Disguised(ClassifierMixin, BaseEstimator):
    """CostBoost as another library would offer it: its predict knows nothing of costs."""

    def fit(self, X, y):
        self.model_ = clone(SMALL).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class Inflated(FirstColumn):
    """Its probabilities are far too high, but its predict allows for that."""

    def predict_proba(self, X):
        p = super().predict_proba(X)[:, 1] ** 0.1
        return np.transpose([1 - p, p])

    def predict(self, X):
        return 1 * (super().predict_proba(X)[:, 1] > 1 / 6)


@pytest.mark.parametrize(
    "costs",
    [
        {"cost": 5},
        {"fn_cost": X["amount"], "fp_cost": 1},
        {"fn_cost": column("amount"), "fp_cost": 1},
    ],
    ids=["ratio", "array", "column"],
)
def test_one_model_under_two_guises_saves_the_same(costs):
    result = compare({"ours": SMALL, "theirs": Disguised()}, X, y, cv=2, **costs)
    assert result.measure == "savings"
    assert_allclose(*result.scores["savings"])
    assert result.decided_by == {"ours": "break-even", "theirs": "break-even"}
    assert "break-even of predict_proba, which saves more than predict: ours, theirs" in str(result)
    plain = compare({"ours": SMALL, "theirs": Disguised()}, X, y, cv=2, decide="predict", **costs)
    assert_allclose(*plain.scores["savings"])
    assert plain.mean()["ours"] < result.mean()["ours"]


@pytest.mark.parametrize("decide", ["best", "predict"])
def test_the_form_of_the_costs_does_not_matter(decide):
    ratio, outcomes = (
        compare([SMALL], X, y, cv=2, decide=decide, **costs).scores["savings"]
        for costs in ({"cost": 5}, {"fn_cost": 5, "fp_cost": 1})
    )
    assert_allclose(ratio, outcomes)


def test_a_predict_that_saves_more_than_the_break_even_is_kept():
    result = compare([FirstColumn(), Inflated()], X, y, cv=HALVES, cost=5)
    assert result.decided_by == {"FirstColumn": "break-even", "Inflated": "predict"}
    expected = savings_score(y[450:], 1 * (P[450:, 0] > 1 / 6), cost=5)
    assert_allclose(result.scores["savings"], expected)


def test_a_sweep_judges_each_cost_by_its_own_predict():
    sweep = cost_sweep(SMALL, X, y, costs=[1.0, 5.0], cv=2, cost=5)
    assert set(sweep.decided_by.values()) == {"predict"}
    assert sweep.best_cost() == 5


def test_a_policy_is_held_to_its_capacity():
    policy = PolicyClassifier(FROZEN, fn_cost=50, fp_cost=1, capacity=2, per="day")
    result = compare([policy], X, y, cv=HALVES, cost=50)
    assert result.decided_by == {"Policy": "select"}
    is_selected = policy.fit(X[:450], y[:450]).select(X[450:])
    assert is_selected.sum() == 30
    assert result.mean("recall")["Policy"] == pytest.approx(is_selected[y[450:] == 1].mean())


def test_a_positive_class_in_doubt_is_refused():
    labels = np.where(np.arange(900) == 7, "typo", np.where(y, "bad", "good"))
    for methods, costs in ([SMALL], {"cost": 5}), ([clone(SMALL).set_params(cost=5)], {}):
        with pytest.raises(ValueError, match=r"'typo' \(1 row\).*pos_label"):
            compare(methods, X, labels, cv=HALVES, **costs)
    named = clone(SMALL).set_params(pos_label="bad")
    assert compare([named], X, labels, cv=HALVES, cost=5).pos_label == "bad"


def test_groups_and_time_may_name_columns():
    table = X.assign(customer=[f"c{k}" for k in np.arange(900) // 3])
    by_name = compare([LogisticRegression()], table, y, groups="customer", time="day", cv=2)
    by_value = compare([LogisticRegression()], X, y, groups=table["customer"], time=X["day"], cv=2)
    assert_allclose(by_name.scores["log_loss"], by_value.scores["log_loss"])
    search = CostSearchCV(LogisticRegression(), costs=[None], param_name="class_weight", cv=2)
    search.fit(table, y, groups="customer")
    assert_allclose(search.predict_proba(table), search.predict_proba(X))
