"""What any version has saved or pickled still opens, and gives the answers that it gave."""

import io
import json
import pickle

import numpy as np
import pytest
from add_fixtures import CURRENT, FIXTURES
from public_names import public_objects
from sklearn.base import BaseEstimator, clone, is_classifier
from stored import PICKLED_ONLY, SAVED, answers, assert_same, fit_quietly, fitted, table
from stored_values import VALUES

import csboost

MODELS = sorted(
    path
    for path in FIXTURES.glob("v*/*")
    if path.suffix in (".json", ".pickle") and path.stem != "values"
)


def label(path):
    return f"{path.parent.name}-{path.name}"


@pytest.mark.parametrize("path", MODELS, ids=label)
def test_a_stored_model_gives_its_answers(path):
    model = csboost.load(path) if path.suffix == ".json" else pickle.loads(path.read_bytes())
    expected = json.loads(path.with_suffix(".expected").read_text())
    assert type(model).__name__ == expected["class"]
    found = answers(model, np.array(expected["rows"], dtype=object))
    assert expected["answers"]
    if "CostBoost-3" in path.name:  # with a cost and several classes, it is no longer offered
        expected["answers"].pop("decision_function", None)
    if label(path).startswith("v2-CostBoost-3"):  # its classes' own log odds are explained now
        del expected["answers"]["explain"]
    for name, (dtype, values) in expected["answers"].items():
        assert found[name].shape == np.shape(values)
        if dtype == "f8":
            # exp and log differ in their last bits from one machine to the next.
            np.testing.assert_allclose(found[name], values, rtol=1e-12, atol=1e-14)
        else:
            assert found[name].tolist() == values
            assert found[name].dtype.kind == dtype[0]
    if path.suffix == ".json":  # its parameters, too, mean something still
        X, y = table(n_classes=len(model.classes_))
        again = clone(model)
        if "pos_label" in again.get_params():
            again.set_params(pos_label=model.pos_label_)
        assert_same(fit_quietly(again, X, y).classes_, model.classes_)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("v*/values.json")), ids=label)
def test_stored_values_keep_their_types(path):
    found = csboost.load(path).values
    assert len(found) >= 10
    assert_same(found, {key: VALUES[key] for key in found})


def test_every_estimator_has_fixtures():
    kinds = {
        one
        for one in public_objects().values()
        if isinstance(one, type) and issubclass(one, BaseEstimator)
    }
    assert set(map(type, (SAVED | PICKLED_ONLY).values())) == kinds, "add it to stored.py"
    assert not any(map(is_classifier, PICKLED_ONLY.values()))
    wanted = {f"{name}.pickle" for name in SAVED | PICKLED_ONLY}
    wanted |= {f"{name}.json" for name in [*SAVED, "values"]}
    assert wanted <= {path.name for path in CURRENT.iterdir()}, "run add_fixtures.py"


@pytest.mark.parametrize("name", SAVED | PICKLED_ONLY)
def test_a_pickle_names_nothing_that_may_move(name):
    named = set()

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    Reader(io.BytesIO(pickle.dumps(fitted(name)))).load()
    assert {one for one in named if not one.startswith("numpy.")} == {"csboost._store.blank"}
