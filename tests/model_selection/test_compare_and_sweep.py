import pickle
import warnings
from functools import partial

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import config_context, metrics
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from csboost.metrics import g_mean_score, misclassification_cost, savings_score
from csboost.model_selection import CostSearchCV, compare, cost_sweep
from csboost.survey import ClusterOverSampler, CostingClassifier, SignedFeatureSelector

RNG = np.random.default_rng(0)
Y = np.where(RNG.random(200) < 0.25, "DIE", "LIVE")
X = RNG.normal(size=(200, 2)) + (Y == "DIE")[:, np.newaxis]
ROW = np.arange(200.0)[:, np.newaxis]
BACKWARDS = np.arange(200)[::-1]
TREE = DecisionTreeClassifier(max_depth=2, random_state=0)
PAIR = {"tree": TREE, "bayes": GaussianNB()}


class Priced(ClassifierMixin, BaseEstimator):
    """Naive Bayes with the boosters' interface, which shows each `fit` to `spy`."""

    def __init__(self, cost=1.0, pos_label=None, spy=None):
        self.cost, self.pos_label, self.spy = cost, pos_label, spy

    def fit(self, X, y, sample_weight=None, sample_cost=None):
        if self.spy:
            self.spy(self, X, sample_weight, sample_cost)
        self.model_ = GaussianNB().fit(X, y, np.where(y == self.pos_label, self.cost, 1.0))
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.model_.predict(X)


def assert_same_scores(first, second):
    for measure in first.scores.keys() - {"fit_time"}:
        assert_allclose(first.scores[measure], second.scores[measure], rtol=1e-12)


@pytest.mark.parametrize("model", [TREE, RidgeClassifier()])
def test_measures_match_cross_validate(model):
    result = compare([model], X, Y, cost=5, decide="predict")
    scorer = metrics.make_scorer
    scoring = {
        "f_measure": scorer(metrics.f1_score, pos_label="DIE"),
        "recall": scorer(metrics.recall_score, pos_label="DIE"),
        "precision": scorer(metrics.precision_score, pos_label="DIE", zero_division=0),
        "fpr": scorer(lambda y, h: 1 - metrics.recall_score(y, h, pos_label="LIVE")),
        "npv": scorer(metrics.precision_score, pos_label="LIVE"),
        "g_mean": scorer(g_mean_score),
        "average_precision": scorer(
            metrics.average_precision_score,
            response_method=("decision_function", "predict_proba"),
            pos_label="DIE",
        ),
        "cost": scorer(misclassification_cost, cost=5),
        "savings": scorer(savings_score, cost=5),
    } | {name: name for name in ("accuracy", "balanced_accuracy", "roc_auc")}
    for measure, scorer in scoring.items():
        expected = cross_validate(model, X, Y, cv=result.splits, scoring=scorer)["test_score"]
        assert_allclose(result.scores[measure][0], expected)
    assert (result.scores["fit_time"] > 0).all()
    assert [len(test) for _, test in result.splits] == [40] * 10
    assert len({np.sum(Y[test] == "DIE") for _, test in result.splits}) == 1


@pytest.mark.parametrize("y", [Y, np.where(X[:, 0] > 1, "WELL", Y)], ids=["two", "three"])
def test_measures_of_probabilities(y):
    train, test, weights = np.arange(120), np.arange(120, 200), ROW.ravel() % 3
    methods = {**PAIR, "ridge": RidgeClassifier()}
    result = compare(methods, X, y, cv=[(train, test)], sample_weight=weights, measure="log_loss")
    for name, method in PAIR.items():
        model = clone(method).fit(X[train], y[train], weights[train])
        proba, scored = model.predict_proba(X[test]), {"sample_weight": weights[test]}
        assert result.mean()[name] == pytest.approx(metrics.log_loss(y[test], proba, **scored))
        each = [
            metrics.brier_score_loss(y[test] == label, column, **scored)
            for label, column in zip(model.classes_, proba.T, strict=True)
        ]
        brier = each[0] if len(each) == 2 else sum(each)
        assert result.mean("brier_score")[name] == pytest.approx(brier)
    assert np.isnan(result.mean()["ridge"])
    assert result.best() == min(PAIR, key=result.mean().get)


def test_t_tests():
    result = compare(PAIR, X, Y, base="bayes", measure="g_mean")
    plain = stats.ttest_rel(*result.scores["g_mean"])
    assert result.p_values(corrected=False)["tree"] == pytest.approx(plain.pvalue)
    shrunk = abs(plain.statistic) * np.sqrt(0.1 / (0.1 + 40 / 160))
    assert result.p_values()["tree"] == pytest.approx(2 * stats.t.sf(shrunk, 9))
    assert np.isnan(result.p_values()["bayes"])


def test_an_unseeded_splitter_gives_all_the_same_folds():
    result = compare([TREE, TREE], X, Y, cv=ShuffleSplit(4, test_size=0.3))
    assert result.names == ["DecisionTree", "DecisionTree #2"]
    assert_array_equal(*result.scores["roc_auc"])
    assert result.p_values()["DecisionTree #2"] == 1


@pytest.mark.parametrize(
    ("table", "labels"),
    [
        (pd.DataFrame(X, index=BACKWARDS), pd.Series(Y, BACKWARDS, dtype="category")),
        (pl.DataFrame(X), pl.Series(Y)),
        (pa.table({"a": X[:, 0], "b": X[:, 1]}), pa.chunked_array([Y])),
        (X.tolist(), Y.tolist()),
        (sparse.coo_matrix(X), Y == "DIE"),
    ],
)
def test_any_table(table, labels):
    cv = ShuffleSplit(2, random_state=0)
    assert_same_scores(compare([TREE], table, labels, cv=cv), compare([TREE], X, Y, cv=cv))


@pytest.mark.parametrize("cv", [None, 3])
def test_groups_are_not_split(cv):
    groups = np.arange(200) // 10
    for train, test in compare([TREE], X, Y, groups=groups, cv=cv).splits:
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: make_pipeline(FunctionTransformer(), make_pipeline(model)),
        lambda model: GridSearchCV(make_pipeline(model), {}, cv=2, scoring=lambda *_, **__: 0),
    ],
)
def test_row_arguments_and_positive_class_reach_the_classifier(wrap):
    seen = []
    model = wrap(Priced(spy=lambda *arguments: seen.append(arguments)))
    rows = ROW.ravel()
    compare([model, TREE], ROW, Y, cv=2, sample_weight=rows + 1, sample_cost=pl.Series(rows * 2))
    assert len(seen) >= 2
    for fitted, train, weight, cost in seen:
        assert fitted.pos_label == "DIE"
        assert_array_equal(weight, train[:, 0] + 1)
        assert_array_equal(cost, train[:, 0] * 2)


def test_metadata_routing():
    seen = []
    with config_context(enable_metadata_routing=True):
        model = Priced(spy=lambda *arguments: seen.append(arguments[3]))
        model.set_fit_request(sample_cost=True)
        result = compare([make_pipeline(model)], X, Y, cv=2, sample_cost=ROW.ravel())
    assert_array_equal(seen, [train for train, _ in result.splits])


def test_pos_label_is_not_forced_on_estimators():
    seen = []
    model = Priced(pos_label="LIVE", spy=lambda fitted, *_: seen.append(fitted.pos_label))
    recoded = Priced(spy=model.spy)
    compare([model, BaggingClassifier(recoded, n_estimators=1)], X, Y, cv=2)
    assert seen == ["LIVE", "LIVE", None, None]


def test_weights_and_row_costs_count_in_the_test_fold():
    weight, fn_cost = ROW.ravel() % 3, ROW.ravel()
    costs = {"fn_cost": fn_cost, "fp_cost": 1, "decide": "predict"}
    result = compare([DummyClassifier()], X, Y, cv=2, sample_weight=weight, **costs)
    missed = fn_cost * (Y == "DIE")
    expected = [np.average(missed[test], weights=weight[test]) for _, test in result.splits]
    assert_allclose(result.scores["cost"][0], expected)


def test_positive_class_is_fixed_for_odd_folds():
    die, live = np.flatnonzero(Y == "DIE"), np.flatnonzero(Y == "LIVE")
    train = np.r_[die[9:], live[9:]]
    cv = [(train, np.r_[die[:9], live[:1]]), (train, live[:9])]
    result = compare([DummyClassifier()], X, Y, cv=cv, cost=5, decide="predict")
    assert_array_equal(result.scores["recall"], [[0, np.nan]])
    assert_array_equal(result.scores["cost"], [[4.5, 0]])
    assert result.mean("recall") == {"Dummy": 0}
    assert "no positive test row" in str(result)


def test_three_classes():
    y = np.where((Y == "LIVE") & (X[:, 0] > 0), "WELL", Y)
    train, test = np.arange(120), np.arange(120, 200)
    result = compare([TREE], X, y, cv=[(train, test)], pos_label="WELL")
    model = DecisionTreeClassifier(**TREE.get_params()).fit(X[train], y[train])
    f_measure = metrics.f1_score(y[test], model.predict(X[test]), average=None)[2]
    auc = metrics.roc_auc_score(y[test] == "WELL", model.predict_proba(X[test])[:, 2])
    assert result.scores["f_measure"].item() == pytest.approx(f_measure)
    assert result.scores["roc_auc"].item() == pytest.approx(auc)


def test_a_failure_loses_nothing_else():
    methods = {"knn": KNeighborsClassifier(), **PAIR}
    with pytest.warns(FitFailedWarning, match="'knn' failed on 2 of 2.*sample_weight"):
        result = compare(methods, X, Y, cv=2, sample_weight=np.ones(200))
    assert list(result.errors) == ["knn"]
    assert np.isnan(result.mean()["knn"])
    assert result.best() != "knn"
    assert "knn failed" in str(result)
    assert_allclose(result.scores["g_mean"][1:], compare(PAIR, X, Y, cv=2).scores["g_mean"])


def test_an_estimator_that_cannot_be_cloned_loses_nothing_else():
    class Careless(Priced):
        def __init__(self, cost=1.0):
            self.cost = cost + 1

    with pytest.warns(FitFailedWarning, match="'odd' failed.*Cannot clone"):
        result = compare({**PAIR, "odd": Careless()}, X, Y, cv=2)
    assert list(result.errors) == ["odd"]


def test_unseeded_methods_repeat_and_seeded_ones_keep_their_seed():
    methods = [
        make_pipeline(DummyClassifier(strategy="uniform", random_state=s)) for s in (None, 7)
    ]
    first, again, other = (compare(methods, X, Y, cv=4, random_state=s) for s in (0, 0, 1))
    assert_same_scores(first, again)
    same = first.scores["accuracy"] == other.scores["accuracy"]
    assert same.all(axis=1).tolist() == [False, True]


def test_weights_cannot_follow_a_sampler():
    imblearn = pytest.importorskip("imblearn")
    sampled = imblearn.pipeline.make_pipeline(imblearn.over_sampling.SMOTE(), TREE)
    with pytest.warns(FitFailedWarning, match="sampler changes the rows, which sample_weight"):
        compare([TREE, sampled], X, Y, cv=2, sample_weight=np.ones(200))


def test_warnings_are_gathered():
    model = Priced(spy=lambda *_: warnings.warn("lopsided", stacklevel=1))
    result = compare({"a": model, "b": model}, X, Y, cv=2)
    assert result.warnings == {"a": ["UserWarning: lopsided"], "b": ["UserWarning: lopsided"]}
    assert str(result).endswith("a, b: UserWarning: lopsided")


def test_samplers_see_training_rows_only():
    imblearn = pytest.importorskip("imblearn")
    seen = []
    model = Priced(spy=lambda _, rows, *__: seen.append(rows.ravel()))
    sampler = imblearn.over_sampling.RandomOverSampler(random_state=0)
    result = compare([imblearn.pipeline.make_pipeline(sampler, model)], ROW, Y, cv=2)
    assert result.names == ["RandomOverSampler+Priced"]
    for rows, (train, _) in zip(seen, result.splits, strict=True):
        assert len(rows) > len(train)
        assert set(rows) == set(train)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_parallel_with_a_progress_bar(backend, capsys):
    with joblib.parallel_config(backend):
        result = compare(PAIR, X, Y, cv=3, n_jobs=2, verbose=1)
    assert "6/6" in capsys.readouterr().err
    assert_same_scores(result, compare(PAIR, X, Y, cv=3))
    assert capsys.readouterr().err == ""


def test_dask_backend():
    distributed = pytest.importorskip("distributed")
    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, **loopback), joblib.parallel_config("dask"):
        result = compare(PAIR, X, Y, cv=3, n_jobs=2, verbose=1)
    assert_same_scores(result, compare(PAIR, X, Y, cv=3))


def test_table_and_frames():
    result = compare({"two\nlines": TREE, "priced": Priced()}, X, Y, cv=3)
    result = pickle.loads(pickle.dumps(result))
    heading, first, second, *_ = str(result).splitlines()
    assert first.split()[:2] == ["two\\nlines", f"{result.scores['f_measure'][0].mean():.3f}"]
    assert second.split()[1 + heading.split().index("AUC")] == "-"
    assert result.to_frame().loc["priced", "p_value"] == result.p_values()["priced"]
    by_split = result.to_frame(per_split=True)
    assert by_split.loc[("priced", 2), "recall"] == result.scores["recall"][1, 2]
    assert result.to_frame(backend="polars")["method"].to_list() == result.names
    assert result.std()["priced"] == pytest.approx(by_split.loc["priced", "f_measure"].std())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimators": TREE}, "list of classifiers"),
        ({"estimators": "tree"}, "list of classifiers"),
        ({"estimators": [TREE, ClusterOverSampler()]}, "ClusterOverSampler.*make_pipeline"),
        ({"estimators": [TREE, SignedFeatureSelector()]}, "does not classify"),
        ({"estimators": []}, "empty"),
        ({"estimators": [GaussianNB]}, "instance"),
        ({"estimators": [("a", TREE), ("a", TREE)]}, "twice"),
        ({"estimators": [KNeighborsClassifier(0)]}, "(?s)Every fit failed.*n_neighbors"),
        ({"base": "svm"}, "base must be"),
        ({"measure": "savings"}, "needs cost"),
        ({"X": pl.LazyFrame(X)}, "in memory"),
        ({"y": Y[1:]}, "199 labels for 200 rows"),
        ({"y": ["a"] * 200}, "one class"),
        ({"pos_label": 1}, "pos_label=1"),
        ({"sample_cost": np.ones(200)}, "none of the estimators"),
        ({"cv": []}, "no splits"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"estimators": PAIR, "X": X, "y": Y} | options)


@pytest.mark.parametrize(
    ("call", "names"),
    [
        (partial(compare, [Priced()], cv=2), "y groups sample_weight sample_cost fn_cost fp_cost"),
        (partial(cost_sweep, Priced(), costs=[2], cv=2), "y"),
        (CostSearchCV(Priced(), costs=[2], cv=2).fit, "y groups sample_weight"),
        (CostingClassifier(n_estimators=1, random_state=0).fit, "sample_cost"),
    ],
    ids=["compare", "cost_sweep", "CostSearchCV", "Costing"],
)
def test_an_index_in_another_order_is_refused(call, names):
    for name in names.split():
        arguments = {"y": Y, "fn_cost": 1, "fp_cost": 1} if name[0] == "f" else {"y": Y}
        arguments[name] = pd.Series(Y if name == "y" else ROW[:, 0] + 1, index=range(199, -1, -1))
        with pytest.raises(ValueError, match=f"X and {name} have the same index"):
            call(pd.DataFrame(X), **arguments)


def test_sweep_over_the_papers_costs():
    model = make_pipeline(FunctionTransformer(), Priced())
    sweep = cost_sweep(model, X, Y, cv=3, cost=5)
    assert_allclose(1 / np.array(sweep.costs), np.arange(1, 10) / 10)
    assert_same_scores(sweep, compare([Priced(cost) for cost in sweep.costs], X, Y, cv=3, cost=5))
    assert (sweep.best_cost("recall"), sweep.best("recall")) == (10, "cost=10")
    assert sweep.best_cost("cost") == sweep.costs[sweep.scores["cost"].mean(axis=1).argmin()]
    assert sweep.base is None
    assert model[-1].get_params() == Priced().get_params()


def test_sweep_against_a_base():
    base = DummyClassifier(strategy="constant", constant="DIE")
    sweep = cost_sweep(Priced(), X, Y, costs=[1.0, 1.00001], base=base, measure="recall", cv=3)
    assert sweep.names == ["base", "cost=1.0", "cost=1.00001"]
    assert sweep.best_cost() == 1
    assert sweep.p_values()["cost=1.0"] < 0.05
    assert "Best recall: cost=1.0." in str(sweep)


def test_sweep_of_another_parameter():
    costs = [{"DIE": 1}, {"DIE": 9}]
    sweep = cost_sweep(TREE, X, Y, costs=costs, param_name="class_weight", cv=2)
    assert sweep.best_cost("recall") == {"DIE": 9}


@pytest.mark.parametrize(
    ("model", "costs", "message"),
    [
        (TREE, None, "no cost parameter"),
        (VotingClassifier([("a", Priced()), ("b", Priced())]), None, "several"),
        (Priced(), 5, "list of the values"),
        (Priced(), [], "empty"),
        (Priced(), [2, 2], "twice"),
    ],
)
def test_bad_sweeps(model, costs, message):
    with pytest.raises(ValueError, match=message):
        cost_sweep(model, X, Y, costs=costs)
