"""Models and policies that a release fitted on a raw table decide as they did."""

import json
import pickle

import numpy as np
import pytest
from add_fixtures import FIXTURES

import csboost
from csboost.inspection import explain

pytest.importorskip("pandas")
from claims import new_claims
from payments import new_payments

NEW_ROWS = {"claims": new_claims, "payments": new_payments}
MODELS = sorted(
    path
    for table in NEW_ROWS
    for path in FIXTURES.glob(f"v*/{table}/*")
    if path.suffix != ".expected"
)


def answer(model, name, X):
    if name == "shapley":
        return explain(model, X, method="shapley").contributions
    found = getattr(model, name)
    return found(X) if callable(found) else found


def assert_answers(model, X, expected):
    assert {"predict", "predict_proba"} <= expected.keys()
    for name, values in expected.items():
        found = answer(model, name, X)
        if found.dtype.kind == "f":
            np.testing.assert_allclose(found, values, rtol=1e-11, atol=1e-13, err_msg=name)
        else:
            assert found.tolist() == values, name


# One pickle holds a `FrozenEstimator`, which notes the version of scikit-learn that made it.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parts[-3]}-{path.name}")
def test_it_gives_its_answers_and_can_be_stored_again(path, tmp_path):
    model = csboost.load(path) if path.suffix == ".json" else pickle.loads(path.read_bytes())
    expected = json.loads(path.with_suffix(".expected").read_text())
    X = NEW_ROWS[path.parent.name]()
    assert_answers(model, X, expected)
    if path.suffix == ".json":
        csboost.save(model, tmp_path / "again.json")
        assert_answers(csboost.load(tmp_path / "again.json"), X, expected)
    else:
        assert_answers(pickle.loads(pickle.dumps(model)), X, expected)
