"""Everything that needs worker processes, in one module so that it shares one cluster."""

import gc
import os
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from clusters import assert_same_model, connected, leaving_nothing
from dask.distributed import futures_of
from numpy.testing import assert_allclose, assert_array_equal
from partitions import CUTS, N, claims, frame_of, spread, tree, visits
from sklearn.base import clone
from tables import numeric

import csboost as cb
import csboost.dask
from csboost._tree.binning import SAMPLE_ROWS
from csboost.dask._actor_pool import ActorPool
from csboost.dask._summary import MOST_CATEGORIES
from csboost.inspection import explain
from csboost.model_selection import compare

X, Y = claims()
RNG = np.random.default_rng(1)
# One partition has no row of any weight, and another none that costs anything.
WEIGHTS = RNG.lognormal(size=N) * (RNG.random(N) > 0.1) * (np.arange(N) != 200) / 1000
COSTS = np.where(Y == "fraud", 1.2, 1) * RNG.uniform(0.8, 1, N) * (np.arange(N) >= 200)
ADAC2 = cb.AdaC2Classifier(tree(), n_estimators=5)
COSTBOOST = cb.CostBoostClassifier(cost=3, n_estimators=8)


@pytest.fixture(scope="module")
def cluster():
    with connected() as client:
        yield client


@pytest.fixture
def client(cluster):
    with leaving_nothing(cluster):
        yield cluster


def check(estimator, X=X, y=Y, cuts=CUTS, **by_row):
    given = {name: spread(values, cuts) for name, values in by_row.items()}
    found = cb.dask.fit(estimator, spread(X, cuts), spread(y, cuts), **given)
    assert_same_model(found, clone(estimator).fit(X, y, **by_row), X)
    return found


BOOSTERS = {
    "AdaBoost": cb.AdaBoostClassifier(tree(max_depth=1, subtree_raising=True)),
    "RareBoost": cb.RareBoostClassifier(tree(prune=False, max_features=2), random_state=0),
    "AdaC1": cb.AdaC1Classifier(tree(), alpha_rule="exact"),
    "AdaC2": cb.AdaC2Classifier(tree(max_depth=6), learning_rate=0.5, n_jobs=1),
    "AdaC3": cb.AdaC3Classifier(tree(criterion="entropy"), cost={"fraud": 4, "honest": 3}),
    "AdaCost": cb.AdaCostClassifier(tree(), start="cost"),
    "CSB1": cb.CSB1Classifier(tree(), pos_label="honest"),
    "CSB2": cb.CSB2Classifier(tree(), start="cost", vote="expected_cost"),
    "RealBoost": cb.RealBoostClassifier(tree(), cost="balanced", cost_schedule="spread"),
    "CostBoost": COSTBOOST,
}


@pytest.mark.parametrize("name", BOOSTERS)
def test_the_model_is_the_local_one(client, name):
    check(clone(BOOSTERS[name]).set_params(n_estimators=5))


@pytest.mark.parametrize("name", ["AdaC1", "AdaC2", "CSB2", "RealBoost"])
def test_weights_and_costs_for_each_row(client, name):
    estimator = clone(BOOSTERS[name]).set_params(n_estimators=3)
    check(estimator, sample_weight=WEIGHTS, sample_cost=pd.Series(COSTS, X.index))


@pytest.mark.parametrize("name", ["CSB2", "RealBoost"])
def test_a_worker_whose_rows_have_one_class_and_cost_nothing(client, name):
    estimator = clone(BOOSTERS[name]).set_params(n_estimators=3)
    y, costs = Y.mask(np.arange(N) < 750, "fraud"), COSTS * (np.arange(N) >= 750)
    check(estimator, y=y, cuts=[0, 750, N], sample_cost=costs)


@pytest.mark.parametrize("estimator", [ADAC2, COSTBOOST], ids=["AdaC2", "CostBoost"])
def test_three_classes_and_every_argument_partitioned_in_its_own_way(client, estimator):
    y = Y.mask((X["amount"] > 2) & (np.arange(N) % 4 == 0), "dispute")
    given = spread(X), spread(y, [0, 0, 999, N]), spread(WEIGHTS, [0, 1, 2, 1499, N])
    # Each worker adds up its own copies of a row, and CostBoost keeps its leaves as float32.
    rounding = np.finfo(np.float32).eps if estimator is COSTBOOST else 1e-9
    estimator = clone(estimator).set_params(pos_label="dispute")
    expected = clone(estimator).fit(X, y, WEIGHTS)
    assert_same_model(cb.dask.fit(estimator, *given), expected, X, rounding)


@pytest.mark.parametrize(
    "names", [["groups"], ["time"], ["groups", "time", "sample_weight"]], ids=str
)
def test_costboost_with_groups_time_categories_dates_and_constraints(client, names):
    X, y, by_row = visits()
    estimator = cb.CostBoostClassifier(n_estimators=15, monotonic_cst={"amount": 1})
    found = check(estimator, X, y, [0, 0, 900, 901, 4000, len(y)], **{k: by_row[k] for k in names})
    assert found.feature_importances_[[X.columns.get_loc(name) for name in ("shop", "day")]].all()


def test_costboost_reads_words_and_drops_rare_ones(client):
    rng = np.random.default_rng(0)
    words = rng.zipf(1.3, (1500, 8)) % 2000
    X = pd.DataFrame({"remark": [" ".join(f"w{k}" for k in row) for row in words]})
    y = pd.Series((words == 5).any(axis=1) ^ (rng.random(1500) < 0.1)).astype(int)
    found = check(cb.CostBoostClassifier(n_estimators=5), X, y, [0, 400, 1500])
    assert found._model.vocabularies


@pytest.mark.filterwarnings("ignore:.*categories")
def test_costboost_keeps_more_categories_than_binned_trees_count(client):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, MOST_CATEGORIES * 3 // 2, 70_000)
    X = pd.DataFrame({"shop": codes.astype(str), "noise": rng.random(70_000)})
    y = rng.random(70_000) < (codes % 2) * 0.6
    estimator = cb.CostBoostClassifier(n_estimators=3, min_frequency=1)
    found = check(estimator, X, y, [0, 30_000, 70_000])
    assert found._model.schema.n_categories[0] == len(set(codes)) > MOST_CATEGORIES


def test_categories_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr("csboost.dask._summary.CATEGORY_LIMIT", N - 1)
    rows = spread(X.assign(id=np.arange(N).astype(str)))
    with (
        connected(1, processes=False, protocol="tcp"),
        pytest.raises(ValueError, match="'id' has more than 1,499 categories"),
    ):
        cb.dask.fit(COSTBOOST, rows, spread(Y))


def test_a_worker_with_rows_for_several_shards(monkeypatch):
    monkeypatch.setattr("csboost.dask._costboost._LEAST_SHARD_ROWS", 1)
    X, y, by_row = visits()
    with connected(1, processes=False, protocol="tcp"):
        check(cb.CostBoostClassifier(n_estimators=8), X, y, range(0, len(y) + 1, 500), **by_row)


def test_two_fits_at_once(client):
    with ThreadPoolExecutor(2) as pool:
        given = spread(X), spread(Y)
        fits = {one: pool.submit(cb.dask.fit, one, *given) for one in (ADAC2, COSTBOOST)}
    for estimator, found in fits.items():
        assert_same_model(found.result(), clone(estimator).fit(X, Y), X)


def test_a_missing_group_is_refused_with_its_partition(client):
    groups = pd.Series(np.arange(N), X.index).mask(AT_900)
    with pytest.raises(ValueError, match=r"partition 5 of X: groups holds a missing .* row 200"):
        cb.dask.fit(COSTBOOST, spread(X), spread(Y), groups=spread(groups))


def test_verbose_shows_each_reading_and_the_rounds(client, capsys):
    cb.dask.fit(clone(COSTBOOST).set_params(verbose=1), spread(X), spread(Y))
    shown = capsys.readouterr().err
    for expected in ("Reading: 100%", "Sampling: 100%", "Binning: 100%", "5/5", "round"):
        assert expected in shown
    cb.dask.fit(COSTBOOST, spread(X), spread(Y))
    assert not capsys.readouterr().err


@pytest.mark.parametrize("name", ["AdaC2", "RealBoost", "CostBoost"])
def test_what_reaches_the_client_does_not_grow_with_the_workers(name, monkeypatch):
    """Seven workers need two levels of sums. They are threads, which start sooner."""
    send, sizes = ActorPool._send, []

    def measured(actors, *call):
        results = send(actors, *call)
        sizes[-1].append(len(pickle.dumps(results)))
        assert len(actors._members) == n_workers
        return results

    monkeypatch.setattr(ActorPool, "_send", measured)
    for n_workers in (2, 7):
        sizes.append([])
        with connected(n_workers, processes=False, protocol="tcp", threads_per_worker=1):
            check(
                clone(BOOSTERS[name]).set_params(n_estimators=3),
                cuts=np.linspace(0, N, 15, dtype=int),
            )
    assert len(sizes[0]) == len(sizes[1])
    assert sum(sizes[1]) < 1.02 * sum(sizes[0])


def test_arrays_cut_both_ways_and_of_unknown_length(client):
    X, y = numeric(600)
    X[:, 2] = np.arange(600) % 5
    estimator = cb.AdaC2Classifier(tree(categorical_features=[2]), n_estimators=3)
    rows, labels, kept = spread(X, [0, 600]).rechunk((250, 2)), spread(y, [0, 600]), X[:, 0] > -1
    found = cb.dask.fit(estimator, rows[rows[:, 0] > -1], labels[kept], client=client)
    assert_same_model(found, clone(estimator).fit(X[kept], y[kept]), X)


def test_bins_from_a_sample_are_the_local_ones(client):
    X, y = numeric(n := SAMPLE_ROWS * 2)
    X[:, 1] = X[:, 1].round()
    X[::9973, 1], y[::9973] = np.arange(21) / 100, 1  # too rare for the sample to have them all
    estimator = cb.AdaC2Classifier(tree(max_depth=6, prune=False), n_estimators=2)
    check(estimator, X.astype(np.float32), y, [0, 50, 120_000, n])


def test_partitions_that_disagree_about_a_column(client):
    table = X[["amount", "shop"]].assign(code=np.where(Y == "fraud", 1, np.arange(N) % 3))
    pieces = [table[:500].copy(), table[500:1000].copy(), table[1000:].copy()]
    pieces[0]["shop"] = np.nan
    pieces[1]["shop"] = pieces[1]["shop"].astype("category")
    pieces[2]["shop"] = pd.Categorical(pieces[2]["shop"], ["toys", "online", "fuel", "food", "x"])
    pieces[2]["code"] = pieces[2]["code"].map({0: "a", 1: "b", 2: "c"})
    found, whole = cb.dask.fit(ADAC2, frame_of(pieces), spread(Y)), pd.concat(pieces)
    assert_same_model(found, clone(ADAC2).fit(whole, Y), whole)


def test_from_parquet_to_an_ordinary_model_and_back_to_the_workers(client, tmp_path):
    spread(X.assign(outcome=Y), [0, 400, 900, N]).to_parquet(tmp_path)
    table = dd.read_parquet(tmp_path)
    rows = table.drop(columns="outcome")
    found = cb.dask.fit(COSTBOOST, rows, table["outcome"])
    assert not hasattr(COSTBOOST, "classes_")
    saved = pickle.dumps(found)
    assert b"dask" not in saved
    expected = clone(COSTBOOST).fit(X, Y)
    assert_same_model(pickle.loads(saved), expected, X)
    assert_allclose(
        explain(found, X[:5]).contributions, explain(expected, X[:5]).contributions, atol=1e-9
    )
    answers = cb.dask.predict(found, rows, fn_cost=table["amount"].fillna(1), fp_cost=1).compute()
    assert_array_equal(answers, expected.predict(X, fn_cost=X["amount"].fillna(1), fp_cost=1))
    assert answers.index.equals(X.index)


def test_persisted_data_outlives_a_fit(client):
    rows, labels = dask.persist(spread(X), spread(Y))
    cb.dask.fit(ADAC2, rows, labels)
    pd.testing.assert_frame_equal(rows.compute(), X)
    for future in futures_of([rows, labels]):
        future.release()


def test_what_travels_in_a_round_does_not_grow_with_the_rows(client, monkeypatch):
    ask, sizes = ActorPool._call, []

    def measured(actors, *call):
        answers = ask(actors, *call)
        sizes[-1] += len(pickle.dumps((call, answers)))
        return answers

    monkeypatch.setattr(ActorPool, "_call", measured)
    for copies in (1, 20):
        sizes.append(0)
        X, y = (np.repeat(values, copies, axis=0) for values in numeric(1000))
        estimator = cb.RealBoostClassifier(tree(max_depth=2, prune=False), n_estimators=2)
        cb.dask.fit(estimator, *(spread(v, [0, len(y) // 2, len(y)]) for v in (X, y)))
    assert sizes[0] == sizes[1]


def test_warnings_reach_the_caller(client):
    with pytest.warns(UserWarning, match="'id' has 1500 categories") as caught:
        cb.dask.fit(ADAC2, spread(X.assign(id=[f"c{i}" for i in range(N)])), spread(Y))
    assert {warning.filename for warning in caught} == {__file__}
    for estimator in (cb.RealBoostClassifier(tree(), n_estimators=2), COSTBOOST):
        with pytest.warns(UserWarning, match="every training row the same answer, 'fraud'"):
            cb.dask.fit(clone(estimator).set_params(cost=1e4), spread(X), spread(Y))


AT_900 = np.arange(N) == 900
BAD_DATA = {
    "inconsistent numbers": {"y": Y[1:]},
    "partition 5 of X: y contains NaN .* row 200": {"y": Y.mask(AT_900)},
    "infinity, in column 'age'": {"X": X.assign(age=X["age"].mask(AT_900, np.inf))},
    "sample_weight must be finite and not negative": {"sample_weight": 1.0 - 2 * AT_900},
    "sample_weight is zero in every row": {"sample_weight": np.zeros(N)},
    "sample_cost is zero in every row": {"sample_cost": np.zeros(N)},
    "only one class among": {"sample_weight": (Y == "fraud") * 1.0},
}


@pytest.mark.parametrize("message", BAD_DATA)
def test_bad_data_is_refused(client, message):
    given = {"X": X, "y": Y} | BAD_DATA[message]
    with pytest.raises(ValueError, match=message):
        cb.dask.fit(ADAC2, **{k: spread(v, [*CUTS[:-1], len(v)]) for k, v in given.items()})


def test_data_that_changes_between_readings_is_refused(client, tmp_path):
    def labels(part):
        first = not (mark := tmp_path / "read").exists()
        mark.touch()
        return part if first else np.ones_like(part)

    y = spread(numeric(N)[1], [0, N]).map_blocks(labels, meta=np.empty(0, int))
    with pytest.raises(ValueError, match="changed between two readings"):
        cb.dask.fit(ADAC2, spread(X), y)


def test_an_interrupted_fit_frees_the_rows_even_if_its_traceback_is_kept(client, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    def row_holders():
        gc.collect()
        return sum(type(one).__module__ == "csboost.dask._worker_state" for one in gc.get_objects())

    monkeypatch.setattr("csboost.dask._histograms.ClusterHistograms.tally", interrupt)
    with pytest.raises(KeyboardInterrupt) as kept:
        cb.dask.fit(ADAC2, spread(X), spread(Y))
    deadline = time.monotonic() + 30
    while any(client.run(row_holders).values()):
        assert time.monotonic() < deadline, kept


def test_search_and_compare_through_joblib(client, tmp_path):
    def noted(estimator, X, y):
        (tmp_path / str(os.getpid())).touch()
        return estimator.score(X, y)

    def work(scoring, verbose):
        search = cb.CostSearchCV(ADAC2, cv=2, scoring=scoring, n_jobs=-1).fit(X, Y)
        methods = {"mild": ADAC2, "wild": clone(ADAC2).set_params(cost=1e4)}
        return search, compare(methods, X, Y, cv=2, n_jobs=-1, verbose=verbose)

    with joblib.parallel_config("sequential"):
        search, comparison = work("accuracy", 0)
    with joblib.parallel_config("dask"):
        far_search, far_comparison = work(noted, 1)
    assert {int(path.name) for path in tmp_path.iterdir()} <= set(client.run(os.getpid).values())
    assert_array_equal(*(one.cv_results_["mean_test_score"] for one in (search, far_search)))
    assert_array_equal(*(one.scores["f_measure"] for one in (comparison, far_comparison)))
    assert far_comparison.warnings == comparison.warnings != {}


def test_groups_and_time_may_name_columns(client):
    X, y, by_row = visits(1500)
    X, cuts = X.assign(customer=by_row["groups"]), [0, 600, 1500]
    names = {"groups": "customer", "time": "day"}
    found = cb.dask.fit(COSTBOOST, spread(X, cuts), spread(y, cuts), **names)
    assert_same_model(found, clone(COSTBOOST).fit(X, y, **names), X.drop(columns="customer"))
    with pytest.raises(ValueError, match="groups='client' is not a column"):
        cb.dask.fit(COSTBOOST, spread(X, cuts), spread(y, cuts), groups="client")


def test_three_threads_fit_at_once_and_leave_the_settings_alone(client, tmp_path):
    dd.from_pandas(X.assign(y=Y), npartitions=8, sort=False).to_parquet(tmp_path)
    settings = dict(dask.config.get("optimization"))

    def fit(_):
        table = dd.read_parquet(tmp_path)
        return cb.dask.fit(ADAC2, table.drop(columns="y"), table["y"], client=client)

    with ThreadPoolExecutor(3) as threads:
        models = list(threads.map(fit, range(3)))
    for model in models:
        assert_allclose(model.decision_function(X), clone(ADAC2).fit(X, Y).decision_function(X))
    assert dask.config.get("optimization") == settings
