"""The property that defines each method built on another estimator."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from csboost import AdaC2Classifier, C45Classifier
from csboost.datasets import load_hepatitis
from csboost.survey import (
    CostingClassifier,
    MetaCostClassifier,
    MixtureOfExpertsClassifier,
    PartitionEnsembleClassifier,
    budget_sensitive_sampling,
)

ENSEMBLES = [
    MetaCostClassifier,
    CostingClassifier,
    PartitionEnsembleClassifier,
    MixtureOfExpertsClassifier,
]


def overlapping(n_rare, n_common, gap=1.5, seed=0):
    """The rare class, "ill", sorts first."""
    y = np.repeat(["ill", "well"], [n_rare, n_common])
    X = np.random.default_rng(seed).normal(size=(len(y), 2))
    X[:n_rare, 0] += gap
    return X, y


def numbered(n_rare, n_common):
    """Column 0 is the row's number, and column 1 what a Spy takes for its chance of "ill"."""
    y = np.repeat(["ill", "well"], [n_rare, n_common])
    return np.column_stack([np.arange(len(y)), np.random.default_rng(0).random(len(y))]), y


class Spy(ClassifierMixin, BaseEstimator):
    """Takes no weights, and notes the rows that it is fitted on and asked about."""

    log: ClassVar[list] = []

    def fit(self, X, y):
        self.rows_, self.y_, self.classes_ = X[:, 0].astype(int), y, np.unique(y)
        self.asked_ = set()
        self.log.append(self)
        return self

    def predict_proba(self, X):
        self.asked_.update(X[:, 0].astype(int))
        return np.column_stack([X[:, 1], 1 - X[:, 1]])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


@pytest.fixture
def spies():
    Spy.log.clear()
    return Spy.log


@pytest.mark.parametrize(
    ("cost", "threshold"),
    [(4, 0.2), ({"ill": 30, "well": 10}, 0.25), ("balanced", 0.1), ([[0, 1], [3, 0]], 0.75)],
)
def test_metacost_relabels_by_least_expected_cost(cost, threshold, spies):
    X, y = numbered(30, 270)
    model = MetaCostClassifier(Spy(), cost=cost, random_state=0).fit(X, y)
    assert_array_equal(model.estimator_.rows_, np.arange(300))
    assert_array_equal(model.estimator_.y_ == "ill", X[:, 1] > threshold)
    assert [len(bag.rows_) for bag in spies[:-1]] == [300] * 10
    assert np.mean([len(set(bag.rows_)) for bag in spies[:-1]]) == pytest.approx(190, abs=8)


@pytest.mark.parametrize("kind", [MetaCostClassifier, CostingClassifier])
@pytest.mark.parametrize("base", [C45Classifier(max_depth=1), LogisticRegression()])
def test_costs_that_leave_one_class(kind, base):
    X, y = overlapping(20, 80, gap=0.3)
    with pytest.warns(UserWarning, match="same answer, 'ill'.*cost nearer to 1"):
        model = kind(base, cost=1e9, random_state=0).fit(X, y)
    assert_array_equal(model.predict_proba(X), np.tile([1, 0], (100, 1)))


def test_costing_keeps_rows_in_proportion_to_cost():
    X, y = numbered(100, 300)
    costs = np.tile([8, 4, 1, 0], 100)
    model = CostingClassifier(Spy(), n_estimators=40, random_state=0).fit(X, y, sample_cost=costs)
    kept = np.array([np.bincount(m.rows_, minlength=400) for m in model.estimators_])
    assert kept.max() == 1
    assert_allclose(kept.reshape(-1, 4).mean(axis=0), [1, 0.5, 0.125, 0], atol=0.025)  # 3 sigma

    model.set_params(cost=4).fit(X, y, sample_weight=np.full(400, 3))
    kept = np.array([np.bincount(m.rows_, minlength=400) for m in model.estimators_])
    assert (kept[:, :100] == 3).all()
    assert kept[:, 100:].mean() == pytest.approx(0.75, abs=0.025)


@pytest.mark.parametrize(("share", "n_parts"), [(0.5, 9), (0.25, 3), (0.05, 1), (0.999, 263)])
def test_every_negative_is_in_exactly_one_part(share, n_parts):
    X, y = numbered(30, 263)
    model = PartitionEnsembleClassifier(Spy(), positive_share=share, random_state=0).fit(X, y)
    seen = np.array([np.bincount(m.rows_, minlength=293) for m in model.estimators_])
    assert len(seen) == n_parts
    assert (seen[:, :30] == 1).all()
    assert (seen[:, 30:].sum(axis=0) == 1).all()
    assert np.ptp(seen.sum(axis=1)) <= 1


@pytest.mark.parametrize("kind", [PartitionEnsembleClassifier, MixtureOfExpertsClassifier])
def test_members_are_judged_on_rows_they_did_not_see(kind, spies):
    kind(Spy(), random_state=0).fit(*numbered(30, 120))
    assert set().union(*(spy.asked_ for spy in spies)) == set(range(150))
    assert all(spy.asked_.isdisjoint(spy.rows_) for spy in spies)


def test_partition_with_svms_in_blocks(monkeypatch):
    X, y = overlapping(40, 200)
    model = PartitionEnsembleClassifier(SVC(), final_estimator=SVC(), random_state=0).fit(X, y)
    assert not hasattr(model, "predict_proba")
    scores = model.decision_function(X)
    assert recall_score(y, model.predict(X), pos_label="ill") > 0.7
    monkeypatch.setattr("csboost.survey._partition._CELLS_AT_A_TIME", 500)
    assert_allclose(model.decision_function(X), scores)


def test_experts_are_spaced_from_the_natural_ratio_to_balance():
    X, y = numbered(20, 120)
    model = MixtureOfExpertsClassifier(Spy(), n_rates=4, min_precision=0).fit(X, y)
    counts = [((m.rows_ < 20).sum(), (m.rows_ >= 20).sum()) for m in model.estimators_]
    assert counts[:4] == [(45, 120), (70, 120), (95, 120), (120, 120)]
    assert counts[4:] == [(20, 95), (20, 70), (20, 45), (20, 20)]
    assert_allclose(model.precisions_, (y[X[:, 1] > 0.5] == "ill").mean())


@pytest.mark.parametrize(("floor", "n_kept"), [(None, 10), (0, 20), (1, 1)])
def test_any_reliable_expert_calls_a_row_positive(floor, n_kept):
    X, y = overlapping(60, 400)
    model = MixtureOfExpertsClassifier(GaussianNB(), min_precision=floor, random_state=0).fit(X, y)
    assert len(model.estimators_) == model.kept_.sum() == n_kept
    for precisions, kept in zip(model.precisions_, model.kept_, strict=True):
        assert precisions[kept].min(initial=1) > precisions[~kept].max(initial=0)
    called = np.array([expert.predict(X) == "ill" for expert in model.estimators_])
    assert_array_equal(model.predict(X) == "ill", called.any(axis=0))


def test_our_trees_are_those_of_their_own_fit():
    class Ordinary(C45Classifier):
        pass

    X, y = load_hepatitis(return_X_y=True, as_frame=True)
    weights = np.arange(len(y)) % 3
    fast, plain = (
        CostingClassifier(base, n_estimators=3, random_state=0).fit(X, y, weights).predict_proba(X)
        for base in (C45Classifier(), Ordinary())
    )
    assert_allclose(fast, plain)


@pytest.mark.filterwarnings("ignore:.*(same answer|stopped after):UserWarning")
def test_members_keep_the_positive_class():
    model = CostingClassifier(AdaC2Classifier(n_estimators=1), cost=20, random_state=0)
    assert {m.pos_label_ for m in model.fit(*overlapping(30, 120)).estimators_} == {"ill"}


@pytest.mark.parametrize("kind", ENSEMBLES)
@pytest.mark.parametrize("base", [None, KNeighborsClassifier(1)])
@pytest.mark.filterwarnings("ignore:.*same answer:UserWarning")
def test_one_positive_row(kind, base):
    X, y = overlapping(1, 7, gap=20)
    assert set(kind(base, random_state=0).fit(X, y).predict(X)) <= {"ill", "well"}


@pytest.mark.parametrize(("cell", "what"), [("high", "text"), (np.nan, "missing values")])
def test_an_estimator_that_needs_numbers_names_the_column(cell, what):
    X = pd.DataFrame({"age": range(20), "dose": [cell] * 20})
    with pytest.raises(ValueError, match=f"SVC needs numbers, but column 'dose' holds {what}"):
        PartitionEnsembleClassifier(SVC()).fit(X, [0, 0, 0, 1] * 5)


@pytest.mark.parametrize(
    ("n_rare", "n_common", "budget"),
    [(700, 900, 601), (15, 985, 640), (2, 98, 33), (40, 60, 100), (300, 301, 77)],
)
@pytest.mark.parametrize("measure", ["roc_auc", "accuracy"])
def test_the_budget_is_never_overspent(n_rare, n_common, budget, measure, spies):
    X, y = numbered(n_rare, n_common)
    result = budget_sensitive_sampling(
        X, y, budget, estimator=Spy(), measure=measure, random_state=0
    )
    assert len(set(result.indices)) == len(result.indices) == budget
    touched = set().union(*(spy.asked_.union(spy.rows_) for spy in spies))
    assert touched <= set(result.indices)
    assert result.positive_share == (y[result.indices] == "ill").mean()
    assert all(spy.asked_.isdisjoint(spy.rows_) for spy in spies)


@pytest.mark.parametrize("best", [0.15, 0.8])
def test_the_budget_finds_the_best_share(best):
    class Fussy(Spy):
        """Ranks better the nearer that its rows' share of positives is to `best`."""

        def predict_proba(self, X):
            ill = (X[:, 1] + (X[:, 0] < 3000) * (0.7 - abs((self.y_ == "ill").mean() - best))) / 2
            return np.column_stack([ill, 1 - ill])

    X, y = numbered(3000, 9000)
    result = budget_sensitive_sampling(X, y, 3200, estimator=Fussy(), random_state=0)
    assert result.positive_share == pytest.approx(best, abs=0.03)
    assert len(result.history) == 5
    odds = result.threshold / (1 - result.threshold)
    assert odds == pytest.approx(3 * result.positive_share / (1 - result.positive_share))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MetaCostClassifier(n_estimators=0), "n_estimators"),
        (MetaCostClassifier(SVC), "estimator must be"),
        (CostingClassifier(cost={"ill": 5, "wel": 1}), "wel"),
        (PartitionEnsembleClassifier(positive_share=1), "positive_share"),
        (PartitionEnsembleClassifier(final_estimator="svm"), "final_estimator"),
        (MixtureOfExpertsClassifier(min_precision=2), "min_precision"),
    ],
)
def test_bad_arguments(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*overlapping(10, 30))


@pytest.mark.parametrize("budget", [8, 41, 35.0])
def test_bad_budgets(budget):
    with pytest.raises(ValueError, match="budget"):
        budget_sensitive_sampling(*overlapping(10, 30), budget)
