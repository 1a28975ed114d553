"""Columns that are read as words."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, roc_auc_score

import csboost
from csboost import CostBoostClassifier, PolicyClassifier
from csboost._core.gbdt.words import MAX_CHARACTERS
from csboost.inspection import explain

LETTERS = np.array(list("bcdfghjklmnpqrstvwxz"))
FILLER = ["".join(word) for word in np.random.default_rng(0).choice(LETTERS, (300, 5))]
HAN = [chr(0x4E00 + 2 * k) + chr(0x4E01 + 2 * k) for k in range(300)]


def remarks(n=1500, seed=0, filler=FILLER, sign="stolen", space=" ", length=12):
    """Four in five positives hold the `sign`, and one in fifty others."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.15
    words = rng.choice(np.array(filler, object), (n, length))
    words[rng.random(n) < np.where(y, 0.8, 0.02), length // 2] = sign
    texts = [space.join(row) for row in words]
    return pd.DataFrame({"amount": rng.normal(size=n), "remark": texts}), y


def auc(model, X, y):
    return roc_auc_score(y, model.predict_proba(X)[:, 1])


@pytest.fixture(scope="module")
def model():
    return CostBoostClassifier().fit(*remarks())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"length": 3, "space": "*", "sign": "PAWN SHOP"},
        {"length": 3},
        {"filler": HAN, "sign": "盗難", "space": ""},
        {"filler": [f"д{word}" for word in FILLER], "sign": "Кража"},
    ],
    ids=["prose", "descriptors", "titles", "no spaces", "Cyrillic"],
)
def test_words_are_found_and_read(options):
    model = CostBoostClassifier().fit(*remarks(**options))
    assert auc(model, *remarks(seed=1, **options)) > 0.85
    assert model.feature_importances_[1] > 0.9


def test_a_table_of_text_alone_and_an_array():
    (X, y), (new, truth) = remarks(), remarks(seed=1)
    for some in (lambda X: X[["remark"]], lambda X: X.to_numpy(object)):
        assert auc(CostBoostClassifier().fit(some(X), y), some(new), truth) > 0.85


def test_text_features_names_the_columns():
    (X, y), new = remarks(length=1), remarks(seed=1, length=1)
    assert not CostBoostClassifier().fit(X, y)._model.vocabularies
    assert auc(CostBoostClassifier(text_features=["remark"]).fit(X, y), *new) > 0.85
    assert auc(CostBoostClassifier(text_features=[]).fit(*remarks()), *remarks(seed=1)) < 0.6


def test_case_and_punctuation_do_not_matter(model):
    X, _ = remarks(50, seed=1)
    loud = X.assign(remark=X["remark"].str.upper().str.replace(" ", ",  "))
    assert_array_equal(model.predict_proba(loud), model.predict_proba(X))
    assert_array_equal(model.predict_proba(X.iloc[0].to_dict()), model.predict_proba(X[:1]))


def test_words_that_say_nothing_are_not_kept():
    X, y = remarks()
    model = CostBoostClassifier().fit(X, np.random.default_rng(1).permutation(y))
    assert FILLER[0].encode() not in pickle.dumps(model)


@pytest.mark.parametrize("argument", ["groups", "time"])
def test_no_row_is_scored_by_words_that_only_its_own_group_or_time_taught(argument):
    rng = np.random.default_rng(0)

    def tickets(first):
        writer = np.arange(first, first + 150).repeat(10)
        X, _ = remarks(len(writer), first)
        X["remark"] = [f"{text} sign {k} {k}" for text, k in zip(X["remark"], writer, strict=True)]
        return X, (rng.random(150) < 0.3).repeat(10), writer

    (X, y, writer), (new, truth, _) = tickets(0), tickets(150)
    model = CostBoostClassifier().fit(X, y, **{argument: writer})
    base = log_loss(truth, np.full(len(truth), y.mean()))
    assert log_loss(truth, model.predict_proba(new)) < 1.1 * base
    assert model.validation_loss_.min() > 0.8 * base


def test_rare_words_leave_no_trace():
    X, y = remarks()
    X.loc[:1, "remark"] += " zebedee"
    X.loc[:2, "remark"] += " thrice"
    stored = pickle.dumps(CostBoostClassifier().fit(X, y))
    assert b"thrice" in stored
    assert b"zebedee" not in stored
    assert b"zebedee" in pickle.dumps(CostBoostClassifier(min_frequency=2).fit(X, y))


def test_only_the_start_of_a_huge_cell_is_read(model):
    padding = "." * (MAX_CHARACTERS - 7)
    texts = [f"{padding} stolen", f"{padding}........ stolen" + " x" * 10**6, None]
    p = model.predict_proba(pd.DataFrame({"amount": 0.0, "remark": texts}))[:, 1]
    assert p[0] > 0.5
    assert p[1] == p[2]


def test_a_reason_names_the_words(model):
    X, _ = remarks(200, seed=1)
    X = X[X["remark"].str.contains("stolen")]
    why = explain(model, X)
    assert_allclose(why.baseline + why.contributions.sum(axis=1), why.scores, atol=1e-12)
    assert why.reasons(0)[0][0].startswith('remark has "stolen"')
    assert why.adverse_reasons(1)["reason_1"].str.startswith('remark has "stolen"').all()
    assert why.toward(False).reasons(0)[0][0].startswith('remark has "stolen"')


def awkward_rows(**options):
    X, _ = remarks(60, seed=1, **options)
    X.loc[:4, "remark"] = [None, "", "...", "unheard of", "Stolen! STOLEN, 盗難 😀"]
    return X


@pytest.mark.filterwarnings("ignore::csboost.DataWarning")
@pytest.mark.parametrize("kind", ["prose", "also categories", "three classes", "policy"])
def test_it_saves_and_exports(kind, tmp_path):
    options = {"length": 2, "filler": FILLER[:25]} if kind == "also categories" else {}
    X, y = remarks(**options)
    if kind == "three classes":
        y = np.where(X["remark"].str.contains(FILLER[0]), 2, y)
    model = CostBoostClassifier(n_estimators=20)
    if kind == "policy":
        model = PolicyClassifier(model, fn_cost=3)
    model.fit(X, y)
    assert getattr(model, "estimator_", model)._model.vocabularies
    new = awkward_rows(**options)
    csboost.save(model, tmp_path / "model.json")
    for copy in (csboost.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_proba(new), model.predict_proba(new))
    runtime = pytest.importorskip("onnxruntime")
    from csboost.export import onnx_inputs, to_onnx

    session = runtime.InferenceSession(to_onnx(model).SerializeToString())
    expected = ["amount", "remark", "remark_terms"][: 3 if kind == "also categories" else 2]
    assert [one.name for one in session.get_inputs()] == expected
    for rows in (new, new[:1]):
        found = session.run(None, onnx_inputs(model, rows))[1]
        assert_allclose(found, model.predict_proba(rows), rtol=1e-9)


def test_the_order_of_the_rows_and_the_threads_do_not_matter(model):
    X, y = remarks()
    other = CostBoostClassifier(n_jobs=2).fit(X[::-1], y[::-1])
    assert_array_equal(other.predict_proba(X), model.predict_proba(X))
