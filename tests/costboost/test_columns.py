"""What CostBoost learns from categories, dates and sparse columns, and under constraints."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import csboost
from csboost import CostBoostClassifier


def names(prefix, codes):
    return np.char.add(prefix, np.asarray(codes).astype(str))


def auc(model, X, y):
    return roc_auc_score(y, model.predict_proba(X)[:, 1])


@pytest.mark.parametrize("columns", [["merchant", "noise"], ["merchant"]])
def test_a_thousand_merchants_each_get_their_rate(columns):
    rng = np.random.default_rng(0)
    merchant, rates = rng.integers(0, 1000, 30_000), expit(rng.normal(-2.5, 1.5, 1000))
    X = pd.DataFrame({"merchant": names("m", merchant), "noise": rng.normal(size=30_000)})[columns]
    y = rng.random(30_000) < rates[merchant]
    seen = merchant[:20_000]
    smoothed = (np.bincount(seen, y[:20_000]) + 4 * y.mean()) / (np.bincount(seen) + 4)
    model = CostBoostClassifier().fit(X[:20_000], y[:20_000])
    assert (
        auc(model, X[20_000:], y[20_000:])
        > roc_auc_score(y[20_000:], smoothed[merchant[20_000:]]) - 0.01
    )


@pytest.mark.parametrize("n_shops", [1, 5, 200])
@pytest.mark.parametrize("missing_share", [0.1, 0.7])
def test_an_unseen_category_is_not_a_missing_value(n_shops, missing_share):
    rng = np.random.default_rng(0)
    is_missing = rng.random(8000) < missing_share
    shop = np.where(is_missing, None, names("s", rng.integers(0, n_shops, 8000)))
    X = pd.DataFrame({"shop": shop, "noise": rng.normal(size=8000)})
    model = CostBoostClassifier().fit(X, rng.random(8000) < np.where(is_missing, 0.9, 0.02))
    new, missing = model.predict_proba(pd.DataFrame({"shop": ["new", None], "noise": 0.0}))[:, 1]
    assert new < 0.06
    assert missing > 0.8


@pytest.mark.parametrize("kind", ["category", "number"])
def test_crossings_are_found(kind):
    rng = np.random.default_rng(0)
    a, b, price = rng.integers(0, 60, 24_000), rng.integers(0, 25, 24_000), rng.random(24_000)
    other = b if kind == "category" else (price * 4).astype(int)
    truth = expit(2.5 * (rng.random((60, 25)) < 0.25)[a, other] - 3.5)
    X = pd.DataFrame({"a": names("a", a), "b": names("b", b), "price": price})
    y = rng.random(24_000) < truth
    model = CostBoostClassifier().fit(X[:18_000], y[:18_000])
    assert auc(model, X[18_000:], y[18_000:]) > roc_auc_score(y[18_000:], truth[18_000:]) - 0.09
    assert model.feature_importances_[2 if kind == "category" else 1] < 0.1


@pytest.mark.filterwarnings("ignore:.*identifier")
def test_an_identifier_teaches_nothing_and_is_not_kept():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=20_000), "id": names("row", np.arange(20_000))})
    y = rng.random(20_000) < expit(X["x"] - 2)
    model = CostBoostClassifier().fit(X, y)
    assert b"row1234" not in pickle.dumps(model)
    assert model.feature_importances_[1] == 0
    assert_array_equal(model.predict_proba(X), model.predict_proba(X.assign(id="other")))


@pytest.mark.parametrize("argument", ["groups", "time"])
def test_no_row_sees_the_labels_of_its_group_or_of_its_time(argument):
    rng = np.random.default_rng(0)
    entity = np.arange(400).repeat(10)
    X = pd.DataFrame({"entity": names("e", entity), "x": rng.normal(size=4000)})
    y = (rng.random(400) < 0.2)[entity]
    proba = CostBoostClassifier().fit(X, y, **{argument: entity}).predict_proba(X)[:, 1]
    assert proba[y].mean() - proba[~y].mean() < 0.1


def test_importances_do_not_favour_many_categories():
    rng = np.random.default_rng(0)
    flag = rng.random(10_000) < 0.3
    X = pd.DataFrame(
        {"flag": flag, "many": names("c", rng.integers(0, 800, 10_000)), "x": rng.random(10_000)}
    )
    model = CostBoostClassifier().fit(X, rng.random(10_000) < expit(flag - 2))
    assert model.feature_importances_[0] > 0.85


def test_categories_of_three_classes():
    rng = np.random.default_rng(0)
    code = rng.integers(0, 300, 6000)
    y = np.where(rng.random(6000) < 0.8, code % 3, rng.integers(0, 3, 6000))
    X = pd.DataFrame({"code": names("c", code)})
    assert (CostBoostClassifier().fit(X, y).predict(X) == code % 3).mean() > 0.99


def test_the_order_of_categories_is_used():
    rng = np.random.default_rng(0)
    levels, rank = rng.permutation(names("grade", np.arange(300))), rng.integers(0, 300, 1200)
    X = pd.DataFrame({"grade": pd.Categorical(levels[rank], levels, ordered=True)})
    truth = expit((rank - 200) / 40)
    y = rng.random(1200) < truth
    ordered, unordered = (
        np.abs(CostBoostClassifier().fit(table, y).predict_proba(table)[:, 1] - truth).mean()
        for table in (X, X.astype(str))
    )
    assert ordered < unordered / 2


@pytest.mark.parametrize("part", ["month", "day", "day_of_week", "hour"])
def test_calendar_parts_carry_to_later_dates(part):
    rng = np.random.default_rng(0)
    when = pd.Series(pd.to_datetime(np.sort(rng.integers(-(10**8), 2 * 10**8, 8000)), unit="s"))
    truth = np.where(getattr(when.dt, part).isin([2, 3]), 0.6, 0.03)
    X, y = when.to_frame("when"), rng.random(8000) < truth
    model = CostBoostClassifier().fit(X[:6000], y[:6000], time=when[:6000])
    assert np.abs(model.predict_proba(X[6000:])[:, 1] - truth[6000:]).mean() < 0.04


@pytest.mark.parametrize("seed", range(6))
def test_a_constrained_probability_never_moves_the_wrong_way(seed):
    rng = np.random.default_rng(seed)
    n, n_classes, sign = 3000, 2 + seed % 3 // 2, (-1) ** seed
    shop, x = rng.integers(0, 40, n), rng.normal(size=n)
    margin = np.sin(3 * x + shop) + sign * x / 2 + rng.logistic(size=n) / 2
    y = np.array(["a", "b", "c"])[np.digitize(-margin, [-1.2, 0][: n_classes - 1])]
    grade = pd.Categorical.from_codes(
        np.digitize(np.cos(x), [0, 0.5, 0.9]), [*"dcab"], ordered=True
    )
    X = pd.DataFrame(
        {"shop": names("s", shop), "x": np.where(rng.random(n) < 0.1, np.nan, x), "grade": grade}
    )
    X["when"] = pd.Timestamp("2020-01-01") + pd.to_timedelta((margin * 50).round() % 400, "D")
    constraints = {"x": sign, "grade": -1, "when": 1}
    model = CostBoostClassifier(monotonic_cst=constraints, pos_label="a").fit(X, y)
    grids = {
        "x": np.linspace(-3, 3, 60),
        "grade": [*"dcab"],
        "when": pd.date_range("2019-12-01", periods=60, freq="8D"),
    }
    for name, grid in grids.items():
        proba = [model.predict_proba(X[:60].assign(**{name: value}))[:, 0] for value in grid]
        assert (np.diff(proba, axis=0) * constraints[name]).min() >= -1e-15
        assert name != "x" or np.ptp(proba, axis=0).mean() > 0.1


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"monotonic_cst": [1]}, "each of the 2 columns"),
        ({"monotonic_cst": [2, 0]}, "1, -1 or 0"),
        ({"monotonic_cst": {"y": 1}}, r"\['y'\], which are not columns"),
        ({"monotonic_cst": {"shop": 1}}, "'shop', whose categories have no order"),
        ({"max_depth": 0}, "max_depth"),
        ({"learning_rate": -1}, "learning_rate"),
    ],
)
def test_a_bad_parameter_is_named(parameters, message):
    X = pd.DataFrame({"x": np.arange(20.0), "shop": ["a", "b"] * 10})
    with pytest.raises(ValueError, match=message):
        CostBoostClassifier(**parameters).fit(X, np.arange(20) % 3 == 0)


def test_depth_one_is_additive_and_a_rate_sets_the_pace():
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 30, 6000), rng.integers(0, 20, 6000)
    X = pd.DataFrame({"a": names("a", a), "b": names("b", b)})
    y = rng.random(6000) < expit(a / 15 + b / 10 + 2 * ((a + b) % 2) - 4)
    model = CostBoostClassifier(max_depth=1).fit(X, y)
    grid = pd.DataFrame({"a": names("a", [0, 0, 29, 29]), "b": names("b", [0, 19, 0, 19])})
    assert abs(logit(model.predict_proba(grid)[:, 1]) @ [1, -1, -1, 1]) < 1e-9
    assert model.n_rounds_ < model.set_params(learning_rate=0.02).fit(X, y).n_rounds_ / 2


def test_sparse_input_gives_the_dense_model_and_is_never_dense_floats():
    rng = np.random.default_rng(0)
    X = sparse.random(60_000, 300, 0.01, "csr", random_state=0)
    y = rng.random(60_000) < expit(6 * X[:, :20].sum(axis=1).A1 - 2.5)
    model = CostBoostClassifier(n_estimators=3)
    tracemalloc.start()
    found = model.fit(X, y).predict_proba(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60_000 * 300 * X.dtype.itemsize
    assert_array_equal(found, model.fit(X.toarray(), y).predict_proba(X.toarray()))


def test_every_kind_of_feature_survives_saving(tmp_path):
    rng = np.random.default_rng(0)
    a, x = rng.integers(0, 40, 5000), rng.random(5000)
    when = pd.to_datetime(rng.integers(0, 10**8, 5000), unit="s")
    X = pd.DataFrame({"a": names("a", a), "x": x, "when": when, "flag": x > 0.9})
    y = rng.random(5000) < expit(3 * (np.sin(a) * (x - 0.5) > 0) + (when.day_of_week > 4) - 3)
    model = CostBoostClassifier(n_estimators=20).fit(X, y)
    assert max(map(len, model._model.submodels[0].features.sources)) > 1
    csboost.save(model, tmp_path / "model.json")
    for copy in (csboost.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        assert_allclose(copy.feature_importances_, model.feature_importances_, rtol=0)


def test_an_order_that_means_nothing_does_no_harm():
    rng = np.random.default_rng(0)
    code, rates = rng.integers(0, 1000, 20_000), expit(rng.normal(-2, 1.5, 1000))
    X = pd.DataFrame({"shop": pd.Categorical(code, ordered=True)})
    model = CostBoostClassifier().fit(X, rng.random(20_000) < rates[code])
    assert np.corrcoef(model.predict_proba(X)[:, 1], rates[code])[0, 1] > 0.85


def test_a_lone_column_of_more_categories_than_buckets():
    rng = np.random.default_rng(0)
    code, rates = rng.integers(0, 15_000, 90_000), expit(rng.normal(-1.5, 2, 15_000))
    X, y = code[:, np.newaxis], rng.random(90_000) < rates[code]
    model = CostBoostClassifier(categorical_features=[0]).fit(X[:75_000], y[:75_000])
    assert auc(model, X[75_000:], y[75_000:]) > 0.77


def test_a_vast_sparse_table_is_refused_at_once():
    with pytest.raises(ValueError, match=r"sparse X has 10,000,000,000 cells.*limit"):
        CostBoostClassifier().fit(sparse.eye(100_000, format="csr"), np.arange(100_000) % 2)


@pytest.mark.parametrize("n_rows", [500, 40_000])
def test_it_does_not_matter_which_label_sorts_first(n_rows):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=n_rows), rng.integers(0, 40, n_rows)]
    y = X[:, 0] + np.sin(X[:, 1]) + rng.logistic(size=n_rows) > 2
    model = CostBoostClassifier(categorical_features=[1], monotonic_cst=[1, 0], n_estimators=9)
    first, second = (model.fit(X, np.where(y, rare, "m")).predict_proba(X) for rare in "az")
    assert_array_equal(first, second[:, ::-1])


@pytest.mark.filterwarnings("ignore:.*identifier")
@pytest.mark.parametrize("weight", [(5, 5), (1, 30)])
@pytest.mark.parametrize("n_codes", [500, 10**9])
def test_a_heavy_row_does_not_see_its_own_label(weight, n_codes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"grade": rng.integers(0, 10, 8000), "code": names("z", rng.integers(0, n_codes, 8000))}
    )
    y = rng.random(8000) < expit(X["grade"] / 2 - 5)
    model = CostBoostClassifier(pos_label=True).fit(
        X[:3000], y[:3000], np.where(y[:3000], *weight[::-1])
    )
    assert auc(model, X[3000:], y[3000:]) > roc_auc_score(y[3000:], X["grade"][3000:]) - 0.1


def test_a_constraint_binds_every_declared_level_and_no_missing_value():
    rng = np.random.default_rng(0)
    code = rng.integers(-1, 4, 4000)
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(code, [*"abcde"], ordered=True)})
    model = CostBoostClassifier(monotonic_cst=[1]).fit(
        X, rng.random(4000) < np.where(code < 0, 0.9, code / 8)
    )
    *known, missing = model.predict_proba(pd.DataFrame({"grade": [*"abcde", None]}))[:, 1]
    assert np.diff(known).min() >= 0
    assert_allclose([known[0], known[3], missing], [0, 0.375, 0.9], atol=0.05)
