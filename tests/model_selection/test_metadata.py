"""Weights, costs, groups and time reach whatever asks for them, cut to the right rows."""

from functools import partial
from typing import ClassVar

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from csboost import AdaC2Classifier, CostBoostClassifier, CostSearchCV
from csboost.metrics import savings_score
from csboost.model_selection import compare, cost_sweep

N = 200
RNG = np.random.default_rng(0)
Y = (RNG.random(N) < 0.25).astype(int)
X = np.column_stack([np.arange(N), RNG.normal(size=N) + 1.5 * Y])  # with each row's number
AMOUNT, WEIGHTS = RNG.exponential(5, N), RNG.integers(1, 9, N).astype(float)
GROUPS, TIME = RNG.integers(40, size=N), RNG.integers(30, size=N)
COSTS = [1.1, 3.0]
SEEN = []

pytestmark = pytest.mark.filterwarnings("ignore:.*(gives every training row|n_estimators)")


class Spy(ClassifierMixin, BaseEstimator):
    __metadata_request__fit: ClassVar = {"groups": True, "time": True}

    def __init__(self, cost=1.0):
        self.cost = cost

    def fit(self, X, y, sample_weight=None, *, groups=None, time=None):
        SEEN.append((X[:, 0].astype(int), groups, time))
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return (X[:, 1] > 0.7).astype(int)

    def predict_proba(self, X):
        return np.eye(2)[self.predict(X)]


@pytest.fixture
def seen():
    SEEN.clear()
    return SEEN


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


def booster():
    return AdaC2Classifier(n_estimators=2, pos_label=1)


def both(estimator, scorer, cv=2):
    ours = CostSearchCV(estimator, scorer, costs=COSTS, cv=cv)
    return ours, GridSearchCV(estimator, {"cost": COSTS}, scoring=scorer, cv=cv)


def assert_like_the_grid(searches, table=X, **params):
    ours, grid = (search.fit(table, Y, **params) for search in searches)
    assert_allclose(ours.cv_results_["mean_test_score"], grid.cv_results_["mean_test_score"])
    assert_array_equal(ours.decision_function(table), grid.decision_function(table))


RUNS = {
    "compare": lambda model, **given: compare([model], X, Y, **given),
    "cost_sweep": lambda model, **given: cost_sweep(model, X, Y, costs=[2], **given),
    "search": lambda model, **given: CostSearchCV(model, costs=[2]).fit(X, Y, **given),
}
WRAPS = {
    "bare": lambda model: model,
    "piped": lambda model: make_pipeline(FunctionTransformer(), make_pipeline(model)),
}


@pytest.mark.parametrize("run", RUNS.values(), ids=list(RUNS))
@pytest.mark.parametrize("wrap", WRAPS.values(), ids=list(WRAPS))
@pytest.mark.parametrize("routed", [False, True])
def test_groups_and_time_reach_fit(run, wrap, routed, seen):
    with config_context(enable_metadata_routing=routed):
        run(wrap(Spy()), groups=GROUPS, time=TIME)
    assert len(seen) >= 5
    for rows, groups, time in seen:
        assert_array_equal(groups, GROUPS[rows])
        assert_array_equal(time, TIME[rows])


@pytest.mark.parametrize("routed", [False, True])
def test_they_pass_through_searches_and_calibration(routed, seen):
    methods = [
        CostSearchCV(Spy(), costs=[2], cv=2),
        CalibratedClassifierCV(Spy(), cv=2),
    ]
    search = GridSearchCV(Spy(), {}, cv=GroupKFold(2))
    if routed:
        methods.append(search)
    else:
        with pytest.raises(ValueError, match="Turn metadata routing on"):
            compare([search], X, Y, cv=2, groups=GROUPS, time=TIME)
    with config_context(enable_metadata_routing=routed):
        assert not compare(methods, X, Y, cv=2, groups=GROUPS, time=TIME).errors
    assert all(np.array_equal(time, TIME[rows]) for rows, _, time in seen)


@pytest.mark.parametrize("routed", [False, True])
def test_a_method_that_cannot_use_them_goes_ahead(routed):
    imblearn = pytest.importorskip("imblearn")
    sampled = imblearn.pipeline.make_pipeline(imblearn.over_sampling.RandomOverSampler(), Spy())
    methods = [booster(), make_pipeline(booster()), BaggingClassifier(Spy(), 2), sampled]
    with config_context(enable_metadata_routing=routed):
        assert not compare(methods, X, Y, cv=2, groups=GROUPS, time=TIME).errors


DAYS = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(TIME, unit="D")


@pytest.mark.parametrize(
    "time",
    [TIME, TIME.tolist(), DAYS, pd.Series(DAYS), pl.Series(pd.Series(DAYS)), pa.array(DAYS)],
    ids=lambda time: type(time).__module__,
)
def test_with_time_the_later_half_is_scored_from_what_came_before(time):
    splits = compare([Spy()], X, Y, time=time).splits
    assert len(splits) == 5
    for train, test in splits:
        assert_array_equal(train, np.flatnonzero(TIME[test].min() > TIME))
    scored = np.sort(np.concatenate([test for _, test in splits]))
    assert_array_equal(scored, np.flatnonzero(np.sort(TIME)[N // 2] <= TIME))


def test_a_search_with_time_fits_on_the_past_and_then_on_everything(seen):
    search = CostSearchCV(Spy(), costs=[2], cv=3).fit(X, Y, time=TIME)
    assert search.n_splits_ == 3
    for rows, _, time in seen:
        assert_array_equal(rows, np.flatnonzero(np.max(time) >= TIME))
    assert [len(rows) < N for rows, *_ in seen] == [True, True, True, False]


@pytest.mark.parametrize("groups", [GROUPS, TIME // 2], ids=["lasting", "brief"])
def test_with_both_the_rows_scored_are_later_and_of_other_groups(groups):
    splits = compare([Spy()], X, Y, groups=groups, time=TIME).splits
    assert len(splits) == 5
    for train, test in splits:
        assert TIME[train].max() < TIME[test].min()
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("routed", [False, True])
def test_costboost_in_a_searched_pipeline_gets_both(routed):
    table, given = X[:, 1:], {"groups": GROUPS, "time": DAYS}
    pipeline = make_pipeline(FunctionTransformer(), CostBoostClassifier())
    with config_context(enable_metadata_routing=routed):
        search = CostSearchCV(pipeline, costs=COSTS, cv=2).fit(table, Y, **given)
    expected = CostBoostClassifier().fit(table, Y, **given).predict_proba(table)
    assert_array_equal(search.predict_proba(table), expected)
    assert (CostBoostClassifier().fit(table, Y).predict_proba(table) != expected).any()


def test_awkward_times():
    mostly_first = (np.arange(N) >= 190).astype(int)
    ((train, test),) = compare([Spy()], X, Y, time=mostly_first).splits
    assert (len(train), len(test)) == (190, 10)
    assert len(compare([Spy()], X, Y, time=TIME, cv=KFold(2)).splits[0][1]) == 100
    for time, message in [
        (np.ones(N), "leaves no split"),
        (TIME[1:], "time must hold one"),
        (np.where(TIME == 3, np.nan, TIME), "time.*missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            compare([Spy()], X, Y, time=time)


@pytest.mark.usefixtures("routing")
def test_score_gets_routed_costs():
    scorer = make_scorer(savings_score, pos_label=1, fp_cost=1).set_score_request(fn_cost=True)
    ours, grid = (search.fit(X, Y, fn_cost=AMOUNT) for search in both(booster(), scorer))
    expected = savings_score(Y, ours.predict(X), fn_cost=AMOUNT, fp_cost=1)
    assert ours.score(X, Y, fn_cost=AMOUNT) == expected != ours.score(X, Y)
    nested = partial(cross_validate, X=X, y=Y, cv=2, params={"fn_cost": AMOUNT})
    assert_allclose(nested(ours)["test_score"], nested(grid)["test_score"])
    with pytest.raises(TypeError, match="fn_cots"):
        ours.score(X, Y, fn_cots=AMOUNT)
    with config_context(enable_metadata_routing=False), pytest.raises(ValueError, match="routing"):
        ours.score(X, Y, fn_cost=AMOUNT)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize(
    ("to_fit", "to_score"), [(True, True), (False, True), (True, False), ("other", True)]
)
def test_requests_for_weights_are_honoured(to_fit, to_score):
    scorer = make_scorer(f1_score).set_score_request(sample_weight=to_score)
    searches = both(booster().set_fit_request(sample_weight=to_fit), scorer)
    params = {"sample_weight": WEIGHTS} | ({"other": AMOUNT + 1} if to_fit == "other" else {})
    assert_like_the_grid(searches, **params)
    ours, grid = (cross_validate(s, X, Y, cv=2, scoring=scorer, params=params) for s in searches)
    assert_allclose(ours["test_score"], grid["test_score"])


def test_weights_on_which_no_request_was_made_are_used():
    search = CostSearchCV(booster(), "f1", costs=COSTS, cv=2)
    expected = search.fit(X, Y, WEIGHTS).best_score_, search.score(X, Y, WEIGHTS)
    with config_context(enable_metadata_routing=True):
        assert (search.fit(X, Y, WEIGHTS).best_score_, search.score(X, Y, WEIGHTS)) == expected


@pytest.mark.usefixtures("routing")
def test_a_splitter_gets_what_it_requests():
    cv = GroupKFold(2).set_split_request(groups="site")
    assert_like_the_grid(both(booster(), make_scorer(f1_score), cv), site=GROUPS)


@pytest.mark.usefixtures("routing")
def test_an_alias_on_predict():
    model = CostBoostClassifier(n_estimators=10).set_predict_request(fn_cost="amount")
    search = CostSearchCV(model, costs=[1.0], cv=2).fit(X[:, 1:], Y)
    expected = search.best_estimator_.predict(X[:, 1:], fn_cost=AMOUNT, fp_cost=1)
    assert (expected != search.predict(X[:, 1:])).any()
    assert_array_equal(search.predict(X[:, 1:], amount=AMOUNT, fp_cost=1), expected)
    assert_array_equal(make_pipeline(search).predict(X[:, 1:], amount=AMOUNT, fp_cost=1), expected)
    assert search.predict(X[:, 1:], cost=1e6).all()


def test_a_precomputed_kernel_is_cut_both_ways():
    kernel, model = X[:, 1:] @ X[:, 1:].T, SVC(kernel="precomputed")
    weights = [{0: 1, 1: cost} for cost in COSTS]
    ours = CostSearchCV(model, costs=weights, param_name="class_weight", cv=2)
    grid = GridSearchCV(model, {"class_weight": weights}, scoring="f1", cv=2)
    assert_like_the_grid((ours, grid), kernel)
    expected = cross_validate(model, kernel, Y, cv=2, scoring="f1")["test_score"]
    assert_allclose(compare([model], kernel, Y, cv=2).scores["f_measure"][0], expected)
    with pytest.raises(ValueError, match="must be square"):
        ours.fit(kernel[:, 1:], Y)


def test_voting_gets_weights():
    methods = [VotingClassifier([("only", GaussianNB())], voting="soft"), GaussianNB()]
    assert_allclose(*compare(methods, X, Y, cv=2, sample_weight=WEIGHTS).scores["log_loss"])


def test_a_progress_bar_on_a_backend_without_generators(capsys):
    with joblib.parallel_config("multiprocessing"):
        result = compare([GaussianNB()], X, Y, cv=5, n_jobs=2, verbose=1)
    assert "5/5" in capsys.readouterr().err
    assert_array_equal(result.scores["fpr"], compare([GaussianNB()], X, Y, cv=5).scores["fpr"])
