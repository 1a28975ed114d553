"""A model comes back whole from a file, a pickle and a copy."""

import copy
import json
import pickle

import joblib
import pytest
from sklearn.base import clone
from stored import (
    PICKLED_ONLY,
    SAVED,
    answers,
    assert_same,
    fit_quietly,
    fitted,
    n_classes_of,
    new_rows,
    table,
)

import csboost


def refuse_constant(token):
    raise AssertionError(f"{token} is not JSON")


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_model_comes_back_whole(name, tmp_path):
    model, path, X = fitted(name), tmp_path / "model.json", new_rows()
    expected = answers(model, X)
    csboost.save(model, path)
    loaded = csboost.load(path)
    assert_same(loaded, model)
    assert_same(answers(loaded, X), expected)

    content = path.read_bytes()
    assert json.loads(content.decode("ascii"), parse_constant=refuse_constant)["version"] >= 1
    csboost.save(loaded, str(path))
    assert path.read_bytes() == content

    for again in (clone(loaded), loaded):
        fit_quietly(again, *table(n_classes=n_classes_of(name)))
        assert_same(again.predict(X), expected["predict"])


@pytest.mark.parametrize("name", SAVED | PICKLED_ONLY)
def test_pickles_and_copies_come_back_whole(name, tmp_path):
    model, X = fitted(name), new_rows()
    expected = answers(model, X)
    copies = [copy.copy(model), copy.deepcopy(model)]
    copies += [pickle.loads(pickle.dumps(model, protocol)) for protocol in (0, 5)]
    joblib.dump(model, tmp_path / "model.joblib")
    for found in [*copies, joblib.load(tmp_path / "model.joblib")]:
        assert_same(found, model)
        assert_same(answers(found, X), expected)
    mapped = joblib.load(tmp_path / "model.joblib", mmap_mode="r")
    assert_same(answers(mapped, X), expected)
