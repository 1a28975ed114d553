"""min_recall and max_false_alarm_rate, by simulation and against the reference."""

import re
from contextlib import suppress

import numpy as np
import pytest
from csboost.reference import policy as ref_policy
from given_scores import FROZEN, FirstColumn, calibrated
from numpy.testing import assert_array_equal
from scipy.special import ndtr
from scipy.stats import binom

from csboost import PolicyClassifier, column
from csboost import reference as ref
from csboost._policy.promises import rows_needed, umbrella_rank

X, y = calibrated(2000)
N_TRIALS = 400
# More failures than this would happen once in a thousand seeds, at a confidence of 0.9.
MOST_FAILURES = binom.isf(1e-3, N_TRIALS, 0.1)


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.999])
@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5])
def test_the_rank(rate, confidence):
    for m in (1, 28, 29, 30, 150):
        rank = (binom.cdf(np.arange(m), m, rate) <= 1 - confidence + 1e-14).sum()
        assert umbrella_rank(m, rate, confidence) == ref.umbrella_rank(m, rate, confidence) == rank
    m = rows_needed(rate, confidence)
    assert umbrella_rank(m, rate, confidence) > umbrella_rank(m - 1, rate, confidence) == 0


@pytest.mark.parametrize("digits", [1, 15], ids=["ties", "distinct"])
@pytest.mark.parametrize("n_groups", [None, 600])
def test_the_thresholds_are_the_references(digits, n_groups):
    rows = X.round(digits)
    groups = np.random.default_rng(0).integers(0, n_groups, len(y)) if n_groups else None
    p, own = rows[:, 0], [None if groups is None else groups[y == k].tolist() for k in (0, 1)]
    policy = PolicyClassifier(FROZEN, min_recall=0.9).fit(rows, y, groups=groups)
    assert_array_equal(
        policy.predict(rows), p >= ref.recall_threshold(p[y == 1], 0.9, 0.95, own[1])
    )
    policy = PolicyClassifier(FROZEN, max_false_alarm_rate=0.25).fit(rows, y, groups=groups)
    lowest = ref.false_alarm_threshold(p[y == 0], 0.25, 0.95, own[0])
    assert_array_equal(policy.predict(rows), p > lowest)
    assert_array_equal(policy.select(rows), p > lowest)


@pytest.mark.parametrize("promise", [{"min_recall": 0.8}, {"max_false_alarm_rate": 0.2}], ids=str)
def test_a_promise_fails_about_as_often_as_its_confidence_allows(promise):
    rng, labels = np.random.default_rng(0), np.arange(800) % 2
    policy, n_failures = PolicyClassifier(FirstColumn(), confidence=0.9, pos_label=1, **promise), 0
    for _ in range(N_TRIALS):
        # Scores are uniform in both classes, so the threshold gives the true rates.
        flagged = 1 - policy.fit(rng.random((800, 1)), labels).threshold_
        n_failures += flagged < 0.8 if "min_recall" in promise else flagged > 0.2
    assert N_TRIALS * 0.03 < n_failures <= MOST_FAILURES


@pytest.mark.parametrize("sizes", [[8], [1, 1, 1, 2, 12]], ids=["equal", "unequal"])
@pytest.mark.parametrize("shift", [0, -0.15], ids=["alike", "large groups score low"])
def test_a_promise_holds_for_the_rows_of_new_groups(sizes, shift):
    rng, sizes = np.random.default_rng(0), np.array(sizes)
    policy = PolicyClassifier(FROZEN, min_recall=0.8, confidence=0.9, pos_label=1)
    grid = np.linspace(-8, 8, 4001)
    true_recall = sizes @ ndtr(shift * sizes[:, np.newaxis] - grid) / sizes.sum()
    failures = {"groups": 0, "ignored": 0}
    for _ in range(N_TRIALS):
        drawn = rng.choice(sizes, 120)
        groups = np.arange(120).repeat(drawn)
        shared = (0.96 * rng.normal(size=120) + shift * drawn)[groups]
        rows = ndtr(shared + 0.28 * rng.normal(size=len(groups)))[:, np.newaxis]
        for name, given in (("groups", groups), ("ignored", None)):
            threshold = policy.fit(rows, np.ones(len(rows), int), groups=given).threshold_
            failures[name] += np.interp(threshold, ndtr(grid), true_recall) < 0.8
    assert failures["groups"] <= MOST_FAILURES < failures["ignored"]


def test_the_estimator_sees_neither_the_held_out_groups_nor_the_latest_rows():
    rng = np.random.default_rng(0)
    groups, time = rng.integers(0, 900, len(y)), rng.integers(0, 20, len(y))
    rows, policy = np.c_[X, np.arange(len(y))], PolicyClassifier(FirstColumn(), min_recall=0.8)

    def seen(**extras):
        return np.isin(np.arange(len(y)), policy.fit(rows, y, **extras).estimator_.X_[:, 1])

    assert y[~seen()].sum() == pytest.approx(y.sum() / 4, abs=1)
    assert_array_equal(seen(time=time), time < 15)
    assert_array_equal(policy.estimator_.time_, time[time < 15])
    for extras in ({}, {"time": time}):
        mask = seen(groups=[f"patient {g}" for g in groups], **extras)
        assert not set(groups[mask]) & set(groups[~mask])
        assert mask.mean() == pytest.approx(0.75, abs=0.04)
        assert len(set(policy.estimator_.groups_)) == len(set(groups[mask]))


def test_costs_decide_wherever_the_promise_leaves_a_choice():
    def flagged(**arguments):
        return PolicyClassifier(FROZEN, **arguments).fit(X, y).predict(X)

    assert_array_equal(flagged(min_recall=0.5, fn_cost=19), X[:, 0] > 0.05)
    assert_array_equal(flagged(min_recall=0.9, fn_cost=2), flagged(min_recall=0.9))
    assert_array_equal(flagged(max_false_alarm_rate=0.5, fn_cost=1), X[:, 0] > 0.5)
    assert_array_equal(
        flagged(max_false_alarm_rate=0.1, fn_cost=19), flagged(max_false_alarm_rate=0.1)
    )


def test_a_promise_is_met_where_false_alarms_are_cheapest():
    price = np.random.default_rng(0).choice([1.0, 20], len(y))
    rows = np.c_[X, price]
    policy = PolicyClassifier(FROZEN, min_recall=0.7, fn_cost=1, fp_cost=column(1))
    by_cost = policy.fit(rows, y).predict(rows)
    by_probability = PolicyClassifier(FROZEN, min_recall=0.7).fit(rows, y).predict(rows)
    assert by_cost[y == 1].sum() == by_probability[y == 1].sum()
    assert price @ (by_cost * (1 - y)) < 0.8 * price @ (by_probability * (1 - y))


@pytest.mark.parametrize(("n_positives", "share"), [(120, 0.25), (100, 0.3), (80, 0.4)])
def test_the_holdout_grows_as_far_as_a_promise_needs(n_positives, share):
    policy = PolicyClassifier(FirstColumn(), min_recall=0.9)
    policy.fit(X, (np.arange(len(X)) < n_positives) * 1)
    assert len(policy.estimator_.X_) == round((1 - share) * len(X))


def test_too_few_positives_is_an_error_that_says_how_many_are_needed():
    labels = np.arange(len(X)) < 60
    with pytest.raises(ValueError, match=r"at least 29 held-out positive.*15, of 60.*about 116"):
        PolicyClassifier(FirstColumn(), min_recall=0.9, holdout=0.25).fit(X, labels * 1)
    with pytest.raises(ValueError, match="there are 60, which are worth 6 because they share"):
        PolicyClassifier(FROZEN, min_recall=0.9).fit(X, labels, groups=np.arange(len(X)) // 10)


@pytest.mark.parametrize(("name", "value"), [("max_false_alarm_rate", 0.1), ("capacity", 300)])
def test_a_conflict_offers_what_can_be_had(name, value):
    def fit(recall, limit):
        PolicyClassifier(FROZEN, min_recall=recall, **{name: limit}).fit(X, y)

    with pytest.raises(ValueError, match=rf"min_recall=0\.9 conflicts with {name}") as caught:
        fit(0.9, value)
    recall, limit = map(float, re.findall(r"at most ([\d.]+).*=([\d.]+)\.", str(caught.value))[0])
    fit(recall, value)
    fit(0.9, limit)
    for greedier in ((recall + 0.002, value), (0.9, limit * 0.98)):
        with pytest.raises(ValueError, match="conflicts"):
            fit(*greedier)


def test_select_keeps_to_a_false_alarm_rate_with_capacity_to_spare():
    policy = PolicyClassifier(FROZEN, max_false_alarm_rate=0.05, capacity=1000).fit(X, y)
    assert 0.03 < policy.select(X)[y == 0].mean() < 0.05


def test_weights_must_be_equal_within_the_promised_class():
    policy = PolicyClassifier(FROZEN, min_recall=0.9, pos_label=1)
    kept = np.arange(len(y)) % 3 > 0
    threshold = policy.fit(X, y, np.where(y, 2, 1 + X[:, 0]) * kept).threshold_
    assert threshold == policy.fit(X[kept], y[kept]).threshold_
    with pytest.raises(ValueError, match="sample_weight must be equal"):
        policy.fit(X, y, 1 + X[:, 0])


@pytest.mark.parametrize("digits", [1, 15], ids=["ties", "distinct"])
@pytest.mark.parametrize("precision", [0.2, 0.3, 0.4])
def test_the_threshold_for_a_precision_is_the_references(precision, digits):
    rows, labels = X[:700].round(digits), y[:700]
    policy = PolicyClassifier(FROZEN, min_precision=precision).fit(rows, labels)
    lowest = ref_policy.precision_threshold(rows[:, 0].tolist(), labels.tolist(), precision, 0.95)
    assert_array_equal(policy.predict(rows), rows[:, 0] >= lowest)
    assert_array_equal(policy.select(rows), rows[:, 0] >= lowest)
    assert policy.expected_flag_rate_ == (rows[:, 0] >= lowest).mean()


RISKS = {
    "rising": lambda score: score**2,
    "the top is worthless": lambda score: np.where(
        score > 0.97, 0, np.where(score > 0.6, 0.9, 0.1)
    ),
    "a dip": lambda score: np.where(
        score > 0.9, 0.95, np.where(score > 0.7, 0.35, 0.75 * score**0.3)
    ),
    "never enough": lambda score: 0.59 + 0 * score,
}


@pytest.mark.parametrize("name", RISKS)
def test_a_precision_fails_no_more_often_than_its_confidence_allows(name):
    rng, falling = np.random.default_rng(0), np.linspace(1, 0, 10_001)
    true_precision = np.cumsum(RISKS[name](falling)) / np.arange(1, 10_002)
    policy = PolicyClassifier(FROZEN, min_precision=0.6, confidence=0.9, pos_label=1)
    delivered = []
    for _ in range(N_TRIALS):
        scores = rng.random((800, 1))
        with suppress(ValueError):
            policy.fit(scores, (rng.random(800) < RISKS[name](scores[:, 0])) * 1)
            delivered.append(np.interp(-policy.threshold_, -falling, true_precision))
    assert np.sum(np.array(delivered) < 0.6) <= MOST_FAILURES
    if name != "never enough":
        assert len(delivered) > 0.9 * N_TRIALS
    if name == "rising":
        assert np.mean(delivered) < 0.66


def test_a_precision_holds_for_new_groups():
    rng, groups = np.random.default_rng(0), np.arange(200).repeat(10)
    policy = PolicyClassifier(FROZEN, min_precision=0.7, confidence=0.9, pos_label=1)
    failures = {"groups": 0, "ignored": 0}
    for _ in range(200):
        scores = rng.random(200)
        rows, labels = scores[groups, np.newaxis], (rng.random(200) < scores)[groups] * 1
        for name, given in (("groups", groups), ("ignored", None)):
            with suppress(ValueError):
                failures[name] += (1 + policy.fit(rows, labels, groups=given).threshold_) / 2 < 0.7
    assert failures["groups"] <= binom.isf(1e-3, 200, 0.1) < failures["ignored"]


def test_a_precision_is_for_the_rows_that_the_weights_stand_for():
    rows, labels = calibrated(20_000)
    kept = (labels == 1) | (np.arange(len(labels)) % 2 == 0)
    policy = PolicyClassifier(FROZEN, min_precision=0.45, pos_label=1)
    policy.fit(rows[kept], labels[kept], 2.0 - labels[kept])
    assert 0.45 < rows[policy.select(rows)].mean() < 0.49


def test_a_precision_out_of_reach_is_an_error_that_offers_one():
    def fit(precision, **others):
        PolicyClassifier(FROZEN, min_precision=precision, **others).fit(X, y)

    for others in ({}, {"min_recall": 0.6}):
        with pytest.raises(ValueError, match=r"No threshold shows min_precision=0\.9") as caught:
            fit(0.9, **others)
        offer = float(re.findall(r"=([\d.]+) could be promised", str(caught.value))[0])
        fit(offer, **others)
        with pytest.raises(ValueError, match="No threshold shows"):
            fit(offer + 0.01, **others)


def test_costs_and_a_capacity_decide_within_a_precision():
    def flagged(**arguments):
        rows = np.c_[X, np.arange(len(X)) % 10]
        return PolicyClassifier(FROZEN, **arguments).fit(rows, y).predict(rows)

    assert_array_equal(flagged(min_precision=0.3, fn_cost=2), X[:, 0] > 1 / 3)
    assert y[flagged(min_precision=0.4, fn_cost=99) == 1].mean() > 0.4
    assert flagged(min_precision=0.3, capacity=20, per=1).sum() == 200


@pytest.mark.parametrize(
    "limit", [{"min_recall": 0.9}, {"fn_cost": 4}, {"capacity": 30, "per": 1}], ids=str
)
def test_a_policy_says_what_share_of_the_rows_it_will_flag(limit):
    (rows, labels), days = calibrated(20_000), np.arange(20_000) % 100
    policy = PolicyClassifier(FirstColumn(), **limit).fit(np.c_[rows, days], labels)
    flags = policy.predict(np.c_[calibrated(20_000, 1)[0], days])
    assert policy.expected_flag_rate_ == pytest.approx(flags.mean(), abs=0.025)


def test_a_promise_holds_for_new_customers_where_no_groups_are_given():
    def customers(n, n_each, seed):
        rng, customer = np.random.default_rng(seed), np.arange(n).repeat(n_each)
        traits = rng.normal(size=(n, 4))
        is_bad = rng.random(n) < ndtr(0.7 * traits[:, 0] - 0.6)
        return rng.normal(traits[customer], 0.01), is_bad[customer]

    policy = PolicyClassifier(min_recall=0.8).fit(*customers(400, 10, 0))
    new, is_bad = customers(4000, 1, 1)
    assert policy.predict(new)[is_bad].mean() > 0.8
