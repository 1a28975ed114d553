"""Pickles that name modules of an earlier release still open, and their objects still work."""

import json
import pickle

import pytest
from add_fixtures import FIXTURES
from estimators import scores_of
from numpy.testing import assert_allclose
from pickled_objects import SUBCLASSES
from sklearn.base import clone
from stored import fit_quietly, new_rows, table

import csboost

FOLDER = FIXTURES / "v1" / "objects"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def opened(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def test_classes_and_functions():
    found = opened("objects")["classes"]
    assert len(found) == 17
    assert all(value is getattr(csboost, name) for name, value in found.items())


def test_scorers_and_a_search_that_holds_one():
    found, (X, y) = opened("objects"), table()
    search = found["search"]
    assert_allclose([scorer(search, X, y) for scorer in found["scorers"]], EXPECTED["scorers"])
    assert_allclose(search.score(X, y), EXPECTED["search"])
    assert fit_quietly(clone(search), X, y).best_cost_ == 1.1


def test_results():
    found = opened("objects")
    assert found["comparison"].scores["f_measure"].tolist() == EXPECTED["comparison"]
    assert "HPWR" in str(found["comparison"])
    assert found["sweep"].best_cost("f_measure") == EXPECTED["best_cost"]
    assert list(map(list, found["explanation"].reasons(2))) == EXPECTED["reasons"]
    assert str(found["rules"][0]) == EXPECTED["rule"]
    assert type(found["hull"]).__name__ == "RocHull"


@pytest.mark.parametrize("number", range(len(SUBCLASSES)))
def test_a_subclass_that_pickled_its_vars(number):
    model, expected = opened("subclasses")[number], EXPECTED["subclasses"][number]
    assert_allclose(scores_of(model, new_rows(12)), expected, rtol=1e-12)
    assert_allclose(scores_of(pickle.loads(pickle.dumps(model)), new_rows(12)), expected)
    for refitted in (clone(model), model):
        assert len(fit_quietly(refitted, *table(seed=2)).predict(new_rows(3))) == 3
