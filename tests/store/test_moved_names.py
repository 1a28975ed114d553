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


@pytest.fixture(params=["v1", "v2"])
def folder(request):
    return FIXTURES / request.param / "objects"


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def opened(folder, name):
    return pickle.loads((folder / f"{name}.pickle").read_bytes())


def test_classes_and_functions(folder):
    found = opened(folder, "objects")["classes"]
    assert len(found) >= 17
    assert all(value is getattr(csboost, name) for name, value in found.items())


def test_scorers_and_a_search_that_holds_one(folder, expected):
    found, (X, y) = opened(folder, "objects"), table()
    search = found["search"]
    assert_allclose([scorer(search, X, y) for scorer in found["scorers"]], expected["scorers"])
    assert_allclose(search.score(X, y), expected["search"])
    assert fit_quietly(clone(search), X, y).best_cost_ == 1.1


def test_results(folder, expected):
    found = opened(folder, "objects")
    assert found["comparison"].scores["f_measure"].tolist() == expected["comparison"]
    assert "HPWR" in str(found["comparison"])
    assert found["sweep"].best_cost("f_measure") == expected["best_cost"]
    assert list(map(list, found["explanation"].reasons(2))) == expected["reasons"]
    assert str(found["rules"][0]) == expected["rule"]
    assert type(found["hull"]).__name__ == "RocHull"


@pytest.mark.parametrize("number", range(len(SUBCLASSES)))
def test_a_subclass_that_pickled_its_vars(number, folder, expected):
    model, expected = opened(folder, "subclasses")[number], expected["subclasses"][number]
    assert_allclose(scores_of(model, new_rows(12)), expected, rtol=1e-12)
    assert_allclose(scores_of(pickle.loads(pickle.dumps(model)), new_rows(12)), expected)
    for refitted in (clone(model), model):
        assert len(fit_quietly(refitted, *table(seed=2)).predict(new_rows(3))) == 3


def test_a_subclass_of_the_policy_that_pickled_its_vars():
    folder = FIXTURES / "v2" / "objects"
    policy = opened(folder, "policy-subclass")
    expected = json.loads((folder / "policy-subclass.json").read_text())
    for one in (policy, pickle.loads(pickle.dumps(policy))):
        assert one.predict(new_rows(30)).tolist() == expected
