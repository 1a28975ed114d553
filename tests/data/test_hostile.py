"""Whatever an estimator is given, it gives a sound result or says clearly why not.

HOSTILE_CASES=1000 in the environment tries that many cases for each estimator.
"""

import os
import traceback
import zlib
from contextlib import suppress
from inspect import signature
from pathlib import Path

import hostile
import numpy as np
import pytest
from estimators import EVERY_PUBLIC
from numpy.testing import assert_allclose
from sklearn.utils import get_tags

import csboost
from csboost import survey

N_CASES = int(os.environ.get("HOSTILE_CASES", "20"))

# Advice is welcome. NumPy's RuntimeWarnings remain errors.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Refused(Exception):
    pass


def attempt(method, *arguments, **keywords):
    """A clear error is one that we wrote, and not one that escaped from a library."""
    try:
        return method(*arguments, **keywords)
    except (ValueError, TypeError) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        source = Path(last.filename)
        # A search leaves it to scikit-learn to say that there are too few rows for its folds.
        is_meant = Path(csboost.__file__).parent in source.parents or source.name == "_split.py"
        if is_meant and last.line.startswith("raise"):
            raise Refused from error
        raise


def assert_sound(model, X):
    if hasattr(model, "transform"):
        assert np.shape(attempt(model.transform, X)) == (len(X), model.get_support().sum())
        return
    labels = attempt(model.predict, X)
    assert len(labels) == len(X)
    assert set(labels.tolist()) <= set(getattr(model, "actions_", model.classes_).tolist())
    if hasattr(model, "predict_proba"):
        proba = model.predict_proba(X)
        assert proba.shape == (len(X), len(model.classes_))
        assert (proba >= 0).all()
        assert_allclose(proba.sum(axis=1), 1, rtol=1e-9)
    if hasattr(model, "decision_function"):
        assert np.isfinite(model.decision_function(X)).all()
    assert np.isfinite(getattr(model, "feature_importances_", 0)).all()


def try_case(make, seed):
    """The model and the tables that it took; or Refused."""
    rng = np.random.default_rng([zlib.crc32(make.name.encode()), seed])
    model = make()
    model.set_params(**hostile.settings(rng, model))
    if isinstance(model, csboost.CostSearchCV):
        model.set_params(n_jobs=None)  # its jobs are processes, which are slow to start
    classes = hostile.class_numbers(rng, getattr(get_tags(model).classifier_tags, "multi_class", 1))
    (X, X_new), y = hostile.tables(rng, classes), hostile.labels(rng, classes)
    if hasattr(model, "fit_resample"):
        more_X, more_y = attempt(model.fit_resample, X, y)
        assert len(more_X) == len(more_y) >= len(y)
        return model, []
    extras = {
        name: hostile.row_values(rng, classes)
        for name in ("sample_weight", "sample_cost")
        if name in signature(model.fit).parameters and rng.random() < 0.4
    }
    attempt(model.fit, X, y, **extras)
    taken = []
    for table in (X, X_new):
        with suppress(Refused):
            assert_sound(model, table)
            taken.append(table)
    # A row of no weight is not read, so it may hold anything.
    assert (taken and taken[0] is X) or not np.all(extras.get("sample_weight", 1))
    return model, taken


@pytest.mark.parametrize("make", EVERY_PUBLIC, ids=lambda make: make.name)
def test_hostile_input(make):
    n_fitted = 0
    for seed in range(N_CASES):
        try:
            with suppress(Refused):
                try_case(make, seed)
                n_fitted += 1
        except Exception as error:
            error.add_note(f"in case {seed}")
            raise
    assert n_fitted > N_CASES / 4


def test_no_public_estimator_is_left_out():
    public = [getattr(module, name) for module in (csboost, survey) for name in module.__all__]
    tried = {type(make()) for make in EVERY_PUBLIC}
    assert tried == {kind for kind in public if hasattr(kind, "fit")}
