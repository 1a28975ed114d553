"""CostSearchCV, held to GridSearchCV's results."""

import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, get_scorer, make_scorer
from sklearn.model_selection import GridSearchCV, KFold, StratifiedGroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import (
    parametrize_with_checks,
)

import csboost
from csboost import AdaC2Classifier, C45Classifier, CostSearchCV
from csboost._c45.classifier import TreeLearner
from csboost._data.schema import Schema
from csboost.datasets import load_hepatitis, load_pima
from csboost.metrics import g_mean_score, misclassification_cost

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(same answer|stopped after one round):UserWarning"
)
NINE = [10 / tenths for tenths in range(9, 0, -1)]
FEW = [1.1, 1.5, 4.0]
F = make_scorer(f1_score, pos_label=1)


def numbers(n_rows=150, weights=(0.75, 0.25)):
    return make_classification(
        n_rows, 6, n_informative=4, n_classes=len(weights), weights=list(weights), random_state=0
    )


def small(**arguments):
    return AdaC2Classifier(n_estimators=3, **arguments)


def weighted_grid(estimator, cv, X, y, **params):
    """By routing, since without it GridSearchCV weights the scores only from scikit-learn 1.7."""
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = make_scorer(f1_score).set_score_request(sample_weight=True)
        estimator = sklearn.clone(estimator).set_fit_request(sample_weight=True)
        return GridSearchCV(estimator, {"cost": FEW}, scoring=scorer, cv=cv).fit(X, y, **params)


def assert_same_scores(search, grid):
    for key, values in grid.cv_results_.items():
        assert len(search.cv_results_[key]) == len(values)
        if key.endswith("test_score"):
            assert_allclose(search.cv_results_[key], values, rtol=1e-12, atol=1e-15, err_msg=key)
    assert search.best_params_ == grid.best_params_
    assert search.best_index_ == grid.best_index_
    assert search.best_score_ == pytest.approx(grid.best_score_)


def test_the_default_is_the_papers_grid_on_a_raw_frame():
    X, y = load_hepatitis(return_X_y=True, as_frame=True)
    search = CostSearchCV(small()).fit(X, y)
    scorer = make_scorer(f1_score, pos_label="DIE")
    grid = GridSearchCV(small(), {"cost": NINE}, scoring=scorer).fit(X, y)
    assert_same_scores(search, grid)
    assert_array_equal(search.predict_proba(X), grid.predict_proba(X))
    assert search.score(X, y) == pytest.approx(grid.score(X, y))
    assert search.best_cost_ == search.best_estimator_.cost
    assert list(search.feature_names_in_) == list(X.columns)


@pytest.mark.parametrize(
    "estimator",
    [
        csboost.AdaC1Classifier(n_estimators=3),
        csboost.AdaC3Classifier(n_estimators=3),
        csboost.AdaCostClassifier(n_estimators=3, start="cost"),
        csboost.CSB2Classifier(n_estimators=3, vote="expected_cost"),
        csboost.RealBoostClassifier(n_estimators=3),
        small(cost_schedule="once"),
        small(estimator=C45Classifier(max_bins=16)),
        small(estimator=C45Classifier(max_features=2), random_state=np.random.RandomState(0)),
        small(estimator=DecisionTreeClassifier(max_depth=2), random_state=0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_shared_work_changes_no_weighted_score(estimator):
    X, y = numbers()
    weights, cv = np.random.default_rng(0).integers(0, 4, len(y)), KFold(2)
    search = CostSearchCV(estimator, costs=FEW, cv=cv).fit(X, y, sample_weight=weights)
    assert_same_scores(search, weighted_grid(estimator, cv, X, y, sample_weight=weights))


@pytest.mark.parametrize("scoring", ["g_mean", "roc_auc", "neg_log_loss", None])
def test_scorers(scoring):
    X, y = numbers()
    theirs = make_scorer(g_mean_score) if scoring == "g_mean" else scoring
    grid = GridSearchCV(small(), {"cost": FEW}, scoring=theirs, cv=2).fit(X, y)
    assert_same_scores(CostSearchCV(small(), scoring, costs=FEW, cv=2).fit(X, y), grid)


@pytest.mark.parametrize(
    "scoring", ["f1", "precision", "recall", "jaccard", "average_precision", "neg_brier_score"]
)
@pytest.mark.parametrize("labels", [["well", "sick"], [1, 2]], ids=["text", "1 and 2"])
def test_a_named_scorer_is_of_the_positive_class(scoring, labels):
    X, y = numbers()
    search = CostSearchCV(small(), scoring, costs=[1.5], cv=2).fit(X, np.array(labels)[y])
    expected = cross_val_score(small(cost=1.5), X, y, scoring=scoring, cv=2)
    assert search.best_score_ == pytest.approx(expected.mean())
    whole = get_scorer(scoring)(small(cost=1.5).fit(X, y), X, y)
    assert search.score(X, np.array(labels)[y]) == pytest.approx(whole)


def split_scores(search):
    return np.array([search.cv_results_[f"split{i}_test_score"] for i in range(search.n_splits_)])


@pytest.mark.parametrize(("cv", "n_tried"), [(5, [9, 3, 1, 1, 1]), (7, [9, 9, 3, 3, 1, 1, 1])])
def test_poor_costs_are_dropped_where_the_folds_are_large_enough(cv, n_tried):
    X, y = load_pima(return_X_y=True)
    every = split_scores(CostSearchCV(small(), costs=NINE, cv=cv).fit(X, y))
    search = CostSearchCV(small(), cv=cv).fit(X, y)
    scores, best = split_scores(search), search.best_index_
    tried = ~np.isnan(scores)
    assert not np.isnan(every).any()
    assert tried.sum(axis=1).tolist() == n_tried
    assert_array_equal(scores[tried], every[tried])
    assert search.best_score_ == pytest.approx(every[:, best].mean())
    for fold in range(1, cv):
        so_far, dropped = every[:fold].mean(axis=0), tried[fold - 1] & ~tried[fold]
        assert so_far[dropped].max(initial=0) <= so_far[tried[fold]].min()
    leads = np.nanmean(scores[:, [best]] - scores, axis=0)
    assert_allclose(search.cv_results_["mean_test_score"], search.best_score_ - leads)
    with joblib.parallel_config(backend="threading"):
        assert_same_scores(CostSearchCV(small(), cv=cv, n_jobs=2).fit(X, y), search)


def test_a_dropped_cost_never_wins_and_a_fold_without_scores_drops_none():
    X, y = load_pima(return_X_y=True)
    scripted = iter([np.nan] * 9 + [0, 1, 1, 1, 1, 0, 0, 0, 0] + [0, 2, 1] + [-9, -9])
    with pytest.warns(UserWarning, match="1 of the 5 folds"):
        search = CostSearchCV(small(), lambda *_: next(scripted)).fit(X, y)
    assert search.best_cost_ == NINE[2]
    assert search.best_score_ == (1 + 2 - 9 - 9) / 4
    assert search.cv_results_["rank_test_score"].tolist()[1:5] == [4, 1, 3, 2]


@pytest.mark.parametrize(
    ("score", "n_tried"), [(0.0, [9] * 5), (0.2, [9, 9, 9, 3, 1]), (-0.2, [9, 3, 1, 1, 1])]
)
def test_no_cost_is_dropped_on_a_few_rare_rows_found(score, n_tried):
    X, y = load_pima(return_X_y=True)  # 54 positives to a fold
    search = CostSearchCV(small(), lambda *_: score).fit(X, y)
    assert (~np.isnan(split_scores(search))).sum(axis=1).tolist() == n_tried


def test_each_fold_is_prepared_and_encoded_once(monkeypatch):
    calls = []
    for owner, name in ((TreeLearner, "__init__"), (TreeLearner, "fit"), (Schema, "encode")):
        real = getattr(owner, name)

        def counted(*arguments, real=real, name=name):
            calls.append(name)
            return real(*arguments)

        monkeypatch.setattr(owner, name, counted)
    X, y = load_hepatitis(return_X_y=True, as_frame=True)
    CostSearchCV(AdaC2Classifier(n_estimators=2), cv=3, refit=False).fit(X, y)
    assert calls.count("__init__") == calls.count("encode") == 3
    assert calls.count("fit") == 3 * (1 + 9)


def test_a_pipeline_with_weights_and_groups():
    X, y = numbers()
    groups, weights = np.arange(len(y)) // 5, 1 + np.arange(len(y)) % 3
    pipeline = make_pipeline(StandardScaler(), small())
    search = CostSearchCV(pipeline, costs=FEW, cv=3).fit(X, y, weights, groups=groups)
    bare = weighted_grid(
        small(), StratifiedGroupKFold(3), X, y, sample_weight=weights, groups=groups
    )
    assert search.best_params_ == {"adac2classifier__cost": bare.best_params_["cost"]}
    assert_allclose(search.cv_results_["mean_test_score"], bare.cv_results_["mean_test_score"])


@pytest.mark.parametrize("piped", [False, True])
def test_costboost_is_fitted_once_a_fold_and_priced_past_the_imbalance(piped, monkeypatch):
    X, y = numbers(300, (0.95, 0.05))
    estimator = csboost.CostBoostClassifier(n_estimators=10)
    estimator = make_pipeline(StandardScaler(), estimator) if piped else estimator
    name = "costboostclassifier__cost" if piped else "cost"
    grid = GridSearchCV(estimator, {name: [2.0, 16.0]}, scoring=F, cv=2).fit(X, y)
    fits, real = [], csboost.CostBoostClassifier.fit
    monkeypatch.setattr(csboost.CostBoostClassifier, "fit", lambda *a: fits.append(1) or real(*a))
    results = CostSearchCV(estimator, cv=2).fit(X, y).cv_results_
    scores = dict(zip(results[f"param_{name}"], results["mean_test_score"], strict=True))
    assert_allclose([scores[2], scores[16]], grid.cv_results_["mean_test_score"])
    assert set(NINE) < set(scores)
    assert max(scores) > (y == 0).sum() / y.sum()
    assert len(fits) == 3


def test_another_parameter_of_another_library():
    X, y = numbers()
    weights = [{0: 1, 1: cost} for cost in FEW]
    search = CostSearchCV(LogisticRegression(), costs=weights, param_name="class_weight", cv=2)
    grid = GridSearchCV(LogisticRegression(), {"class_weight": weights}, scoring=F, cv=2)
    assert_same_scores(search.fit(X, y), grid.fit(X, y))


def test_more_classes_get_a_cost_each():
    X, y = numbers(200, (0.6, 0.25, 0.15))
    y = np.array(["common", "middling", "rare"])[y]
    search = CostSearchCV(small(), "g_mean", cv=2).fit(X, y)
    costs = [params["cost"] for params in search.cv_results_["params"]]
    assert costs[:9] == NINE
    assert costs[17]["rare"] == 10 > costs[17]["middling"] > costs[17]["common"] == 1
    assert any(cost["middling"] > cost["rare"] for cost in costs[18:])
    scorer = make_scorer(g_mean_score)
    direct = cross_val_score(small(cost=search.best_cost_), X, y, cv=2, scoring=scorer)
    assert search.best_score_ == pytest.approx(direct.mean())


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_frames(library):
    X, y = load_hepatitis(return_X_y=True, as_frame=True)
    module = pytest.importorskip(library)
    other = module.from_pandas(X) if library == "polars" else module.table(X)
    search = CostSearchCV(small(), costs=FEW, cv=2)
    assert search.fit(other, y).best_score_ == search.fit(X, y).best_score_


def test_the_positive_class_is_the_estimators_own_if_it_has_one():
    X, y = numbers()
    search = CostSearchCV(small(pos_label=0), costs=FEW, cv=2).fit(X, y)
    assert search.score(X, y) == pytest.approx(f1_score(y, search.predict(X), pos_label=0))


def test_rows_of_no_weight_do_not_move_the_folds():
    X, y = numbers()
    weights = np.arange(len(y)) >= 20
    search = CostSearchCV(small(), costs=FEW, cv=3)
    assert search.fit(X, y, weights).best_score_ == search.fit(X[20:], y[20:]).best_score_


def test_few_positives():
    X, y = np.arange(40.0)[:, None], (np.arange(40) >= 37).astype(int)
    assert CostSearchCV(small(), costs=FEW).fit(X, y).n_splits_ == 3
    y[0] = 1
    with pytest.warns(UserWarning, match="2 of the 4 folds have no score"):
        search = CostSearchCV(small(), costs=FEW, cv=KFold(4)).fit(X, y)
    assert np.isfinite(search.best_score_)
    with pytest.raises(ValueError, match="No cost has a score"):
        CostSearchCV(small(), cv=KFold(2)).fit(X[1:], y[1:])


@pytest.mark.filterwarnings("error")
def test_hopeless_costs_give_no_advice():
    X, y = numbers()
    with pytest.warns(UserWarning, match="nearer to 1"):
        AdaC2Classifier(C45Classifier(max_depth=1), cost=1e6).fit(X, y)
    pipeline = make_pipeline(AdaC2Classifier(C45Classifier(max_depth=1)))
    assert CostSearchCV(pipeline, costs=[1e6, 1.1], cv=2).fit(X, y).best_cost_ == 1.1


def test_per_row_costs_reach_the_scorer_by_routing():
    X, y = numbers()
    amounts = np.random.default_rng(0).exponential(5, len(y))
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = make_scorer(
            misclassification_cost, greater_is_better=False, pos_label=1, fp_cost=1
        )
        scorer.set_score_request(fn_cost=True)
        search = CostSearchCV(small(), scorer, costs=FEW, cv=2).fit(X, y, fn_cost=amounts)
        grid = GridSearchCV(small(), {"cost": FEW}, scoring=scorer, cv=2)
        assert_same_scores(search, grid.fit(X, y, fn_cost=amounts))


def test_jobs_change_nothing_and_the_model_pickles():
    X, y = numbers()
    search = CostSearchCV(small(), costs=FEW, cv=2).fit(X, y)
    with joblib.parallel_config(backend="threading"):
        assert_same_scores(CostSearchCV(small(), costs=FEW, cv=2, n_jobs=4).fit(X, y), search)
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_on_the_dask_backend():
    distributed = pytest.importorskip("distributed")
    X, y = load_hepatitis(return_X_y=True, as_frame=True)
    search = CostSearchCV(small(), costs=FEW, cv=2, n_jobs=-1)
    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.Client(n_workers=1, threads_per_worker=2, processes=False, **local),
        distributed.get_task_stream() as stream,
        joblib.parallel_config(backend="dask"),
    ):
        search.fit(X, y)
    assert stream.data
    assert_same_scores(search, CostSearchCV(small(), costs=FEW, cv=2).fit(X, y))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scoring": "f-measure"}, "scoring must be 'f_measure'"),
        ({"scoring": ["f1", "recall"]}, "one scorer"),
        ({"scoring": g_mean_score}, "make_scorer"),
        ({"costs": 5}, "costs must be a list"),
        ({"costs": []}, "costs is empty"),
        ({"costs": [2, -1]}, "cost must be a positive"),
        ({"pos_label": 7}, "pos_label=7"),
        ({"estimator": C45Classifier()}, "no cost parameter"),
        ({"estimator": AdaC2Classifier}, "instance of a classifier"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        CostSearchCV(**{"estimator": small(), **arguments}).fit(*numbers())


def test_what_cannot_be_done_is_refused():
    X, y = numbers()
    search = CostSearchCV(small(), costs=FEW, cv=2, refit=False)
    with pytest.raises(ValueError, match="sample_cost would replace"):
        search.fit(X, y, sample_cost=np.ones(len(y)))
    with pytest.raises(AttributeError, match="refit=True"):
        search.fit(X, y).predict(X)


def test_importing_csboost_leaves_it_for_later():
    code = "import csboost, sys; assert 'csboost.model_selection' not in sys.modules"
    code += "; csboost.model_selection.compare, csboost.datasets.load_pima"
    subprocess.run([sys.executable, "-c", code], check=True)


@parametrize_with_checks([CostSearchCV(small(), costs=[1.1, 1.5], cv=2)])
def test_estimator_check(estimator, check):
    check(estimator)


def test_columns_are_matched_by_name():
    X, y = numbers()
    frame = pd.DataFrame(X).add_prefix("x")
    search = CostSearchCV(small(), costs=FEW, cv=2).fit(frame, y)
    assert search.feature_names_in_.tolist() == list(frame)
    assert_array_equal(search.predict(frame.iloc[:, ::-1].assign(extra=1)), search.predict(frame))
