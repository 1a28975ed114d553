"""What is refused before any row is read, and lazy scoring, which any of Dask's schedulers does."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from partitions import CUTS, N, claims, spread, tree
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from tables import numeric

import csboost as cb
from csboost.dask import fit, predict, predict_proba
from csboost.dask._actor_pool import assign_workers

X, Y = claims()


class OwnFit(cb.AdaC2Classifier):
    def fit(self, X, y):
        return super().fit(X, y)


REFUSED = {
    "got None. Set estimator=C45Classifier": cb.AdaC2Classifier(),
    "must be a C45Classifier": cb.AdaC2Classifier(DecisionTreeClassifier()),
    "got HPWRClassifier": cb.AdaC2Classifier(cb.HPWRClassifier()),
    "set max_bins": cb.AdaC2Classifier(tree(max_bins=None)),
    "set max_depth": cb.AdaC2Classifier(tree(max_depth=None)),
    "set subtree_raising=False": cb.AdaC2Classifier(tree(subtree_raising=True)),
    "max_bins .* and max_depth and subtree_raising": cb.AdaC2Classifier(cb.C45Classifier()),
    "SMOTEBoostClassifier makes new rows": cb.SMOTEBoostClassifier(tree()),
    "DataBoostIMClassifier makes new rows": cb.DataBoostIMClassifier(tree()),
    "only reweights.*got C45Classifier": tree(),
    "no fit of its own": OwnFit(tree()),
    "joblib's Dask backend": cb.CostSearchCV(cb.AdaC2Classifier(tree())),
    "learning_rate must be": cb.AdaC2Classifier(tree(), learning_rate=0),
    "n_jobs must be": cb.AdaC2Classifier(tree(n_jobs=0)),
    "n_estimators must be": cb.CostBoostClassifier(n_estimators=0),
    "no Dask client": cb.CostBoostClassifier(),
}


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def model():
    return cb.CostBoostClassifier(cost=3, n_estimators=10).fit(X, Y)


@pytest.mark.parametrize("message", REFUSED)
def test_a_setting_is_refused_with_the_one_to_change(message):
    with pytest.raises(ValueError, match=message):
        fit(REFUSED[message], spread(X), spread(Y))


def test_arguments_of_the_wrong_kind(model):
    with pytest.raises(ValueError, match=r"takes no sample_cost.*fn_cost"):
        fit(model, spread(X), spread(Y), sample_cost=spread(np.ones(N)))
    with pytest.raises(ValueError, match="takes no groups"):
        fit(cb.AdaC2Classifier(tree()), spread(X), spread(Y), groups=spread(Y))
    with pytest.raises(TypeError, match="y must be a Dask array"):
        fit(model, spread(X), Y)
    with pytest.raises(ValueError, match="X must be 2D"):
        fit(model, spread(Y), spread(Y))
    with pytest.raises(TypeError, match="client must be"):
        fit(model, spread(X), spread(Y), client="scheduler")


def test_partitions_move_only_to_even_the_load():
    assert assign_workers([5, 5, 5, 5], list("abba"), {"a": 1, "b": 1}, {}) == list("abba")
    assert assign_workers([5, 5, 5, 5], list("aaaa"), {"a": 1, "b": 3}, {}).count("b") == 3
    assert assign_workers([5, 5], ["a", "paused"], {"a": 1, "b": 1}, {"a": 10}) == ["b", "b"]


def test_a_frame_keeps_its_partitions_and_index(model):
    labels, proba = predict(model, spread(X)), predict_proba(model, spread(X))
    for lazy in (labels, proba):
        assert lazy.map_partitions(len).compute().tolist() == np.diff(CUTS).tolist()
    pd.testing.assert_series_equal(labels.compute(), pd.Series(model.predict(X), X.index))
    expected = pd.DataFrame(model.predict_proba(X), X.index, ["fraud", "honest"])
    pd.testing.assert_frame_equal(proba.compute(), expected)
    assert labels.dtype == labels.compute().dtype
    in_order = dd.from_pandas(X, 4)
    assert predict(model, in_order).divisions == in_order.divisions


@pytest.mark.parametrize("estimator", [cb.AdaC2Classifier(), LogisticRegression()], ids=repr)
def test_an_array_keeps_its_chunks(estimator):
    X, y = numeric(N)
    estimator.fit(X, y)
    rows = spread(X).rechunk({1: 2})
    labels, proba = predict(estimator, rows), predict_proba(estimator, rows)
    assert labels.chunks[0] == proba.chunks[0] == rows.chunks[0]
    assert_array_equal(labels.compute(), estimator.predict(X), strict=True)
    np.testing.assert_allclose(proba[:, 1].compute(), estimator.predict_proba(X)[:, 1], 1e-12)
    some = predict(estimator, rows[rows[:, 0] > 0])
    assert_array_equal(some.compute(), estimator.predict(X[X[:, 0] > 0]))


def test_scoring_is_lazy_and_uses_the_model_as_it_was():
    model, read = cb.CostBoostClassifier(cost=3, n_estimators=10).fit(X, Y), []
    rows = spread(X).map_partitions(lambda part: read.append(1) or part, meta=X[:0])
    labels, expected = predict(model, rows), model.predict(X)
    assert not read
    model.set_params(cost=30)
    assert_array_equal(labels.compute(), expected)
    assert read


def test_costs_at_the_time_of_scoring(model):
    stakes = X["amount"].fillna(1) * 5
    assert_array_equal(predict(model, spread(X), cost=9).compute(), model.predict(X, cost=9))
    found = predict(model, spread(X), fn_cost=spread(stakes), fp_cost=2)
    assert_array_equal(found.compute(), model.predict(X, fn_cost=stakes, fp_cost=2))
    rows, y = numeric(N)
    plain, stakes = cb.CostBoostClassifier(n_estimators=10).fit(rows, y), stakes.to_numpy()
    found = predict(plain, spread(rows), fn_cost=spread(stakes, [0, 7, N]), fp_cost=1)
    assert_array_equal(found.compute(), plain.predict(rows, fn_cost=stakes, fp_cost=1))


def test_gains_and_a_partition_in_which_every_cost_is_zero(model):
    stakes = X["amount"].fillna(1) * (np.arange(N) >= 200)
    costs = {"fn_cost": stakes, "fp_cost": stakes / 3, "tp_cost": -stakes, "tn_cost": 0 * stakes}
    found = predict(model, spread(X), **{name: spread(one) for name, one in costs.items()})
    assert_array_equal(found.compute(), model.predict(X, **costs))
    with pytest.raises(TypeError, match="tp_cost must be a number or a Dask"):
        predict(model, spread(X), tp_cost=np.ones(N))


def test_a_policy_reads_its_costs_from_each_partition():
    rows = X.assign(stake=X["amount"].fillna(1) * (np.arange(N) >= 200), week=np.arange(N) % 5)
    inner, stake = cb.CostBoostClassifier(n_estimators=10), cb.column("stake")
    policy = cb.PolicyClassifier(inner, fn_cost=4 * stake, fp_cost=stake, capacity=30, per="week")
    policy.fit(rows, Y)
    assert_array_equal(predict(policy, spread(rows)).compute(), policy.predict(rows))
    assert_array_equal(predict_proba(policy, spread(rows)).compute(), policy.predict_proba(rows))
    with pytest.raises(ValueError, match="age"):
        predict(policy, spread(rows.drop(columns="age")))


@pytest.mark.parametrize("dtype", [int, bool])
def test_probabilities_go_to_parquet_whatever_the_labels(dtype, tmp_path):
    model = cb.CostBoostClassifier(n_estimators=5).fit(X, (Y == "fraud").astype(dtype))
    proba = predict_proba(model, spread(X))
    proba.to_parquet(tmp_path)
    written = pd.read_parquet(tmp_path)
    assert written.columns.tolist() == [str(dtype(0)), str(dtype(1))]
    assert_array_equal(written, model.predict_proba(X))
    assert proba.compute().columns.tolist() == [0, 1]


def test_scoring_refuses_at_once(model):
    with pytest.raises(NotFittedError):
        predict(cb.AdaC2Classifier(), spread(X))
    with pytest.raises(ValueError, match="age"):
        predict_proba(model, spread(X.drop(columns="age")))
    with pytest.raises(TypeError, match="X must be a Dask"):
        predict(model, X)
    with pytest.raises(TypeError, match="fn_cost must be a number or a Dask"):
        predict(model, spread(X), fn_cost=np.ones(N))
    with pytest.raises(ValueError, match="fn_cost must be a Dask Series, in the partitions"):
        predict(model, spread(X), fn_cost=spread(X["amount"], [0, N]))


def test_costs_from_a_column_of_the_same_parquet_files(model, tmp_path):
    table = X.assign(stake=np.linspace(0.1, 30, N), note="a", other=1.0)
    dd.from_pandas(table, npartitions=8, sort=False).to_parquet(tmp_path)
    files = dd.read_parquet(tmp_path)
    found = predict(model, files[list(X)], fn_cost=files["stake"], fp_cost=2).compute()
    assert_array_equal(found, model.predict(X, fn_cost=table["stake"], fp_cost=2))
    assert_array_equal(found.index, X.index)
