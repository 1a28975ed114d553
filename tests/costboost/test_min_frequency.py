"""A category that few rows hold leaves no trace in a model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

import csboost
from csboost import CostBoostClassifier

ONCE = [f"once{i:04}x" for i in range(1000)]
TWICE = [f"twice{i:04}x" for i in range(200)]
OFTEN = [f"often{i:04}x" for i in range(60)]


def customers():
    rng = np.random.default_rng(0)
    names = rng.permutation(ONCE + TWICE * 2 + OFTEN * 20)
    shop = rng.choice(["north", "south", "east"], len(names)).astype(object)
    shop[:2] = "twiceshop"
    X = pd.DataFrame({"name": names, "shop": shop, "amount": rng.normal(size=len(names))})
    is_bad = X["name"].isin(OFTEN[:20]) ^ (X["shop"] == "north") & X["name"].isin(OFTEN)
    return X, (rng.random(len(X)) < np.where(is_bad, 0.8, 0.1)).astype(int)


def stored_forms(model, tmp_path):
    csboost.save(model, tmp_path / "model.json")
    forms = [(tmp_path / "model.json").read_bytes(), pickle.dumps(model)]
    pytest.importorskip("onnx")
    from csboost.export import to_onnx

    return [*forms, to_onnx(model).SerializeToString()]


@pytest.mark.parametrize("weights", [None, (1000, 1000), (1, 30)])
def test_no_stored_form_names_a_rare_category(weights, tmp_path):
    X, y = customers()
    sample_weight = None if weights is None else np.take(weights, y)
    model = CostBoostClassifier(n_estimators=20, pos_label=1).fit(X, y, sample_weight)
    for stored in stored_forms(model, tmp_path):
        assert OFTEN[0].encode() in stored
        assert b"once0" not in stored
        assert b"twice" not in stored
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.8


@pytest.mark.filterwarnings("ignore::csboost.DataWarning")
def test_a_rare_category_is_scored_as_a_new_one(tmp_path):
    X, y = customers()
    model = CostBoostClassifier(n_estimators=20).fit(X, y)
    rare = X[~X["name"].isin(OFTEN)]
    assert_array_equal(model.predict_proba(rare), model.predict_proba(rare.assign(name="new")))
    csboost.save(model, tmp_path / "model.json")
    loaded = csboost.load(tmp_path / "model.json")
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(("min_frequency", "has_once"), [(1, True), (2, False)])
def test_a_lower_limit_keeps_more(min_frequency, has_once):
    model = CostBoostClassifier(n_estimators=20, min_frequency=min_frequency).fit(*customers())
    assert TWICE[0].encode() in pickle.dumps(model)
    assert (ONCE[0].encode() in pickle.dumps(model)) == has_once


@pytest.mark.parametrize("wrong", [0, 2.5, None])
def test_it_is_a_count(wrong):
    with pytest.raises(ValueError, match="min_frequency must be an integer"):
        CostBoostClassifier(min_frequency=wrong).fit(*customers())


def test_a_column_of_rare_names_still_tells_whether_one_is_given(tmp_path):
    y = np.arange(1000) % 4 == 0
    X = pd.DataFrame({"name": np.where(y, None, ONCE), "size": np.arange(1000) % 7})
    model = CostBoostClassifier().fit(X, y)
    assert all(b"once0" not in stored for stored in stored_forms(model, tmp_path))
    assert_array_equal(csboost.load(tmp_path / "model.json").predict(X), y)
