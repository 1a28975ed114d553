"""What `save` keeps of labels, columns and parameters, what it refuses, and how it writes."""

import copy
import errno
import os
import pickle
import stat
import tempfile
from enum import StrEnum
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from stored import (
    RULES,
    SAVED,
    TREE,
    answers,
    assert_same,
    booster,
    fit_quietly,
    fitted,
    n_classes_of,
    new_rows,
    table,
    unfitted,
)
from stored_values import VALUES, model_with_values

import csboost
from csboost import AdaC2Classifier, C45Classifier, CostSearchCV, survey

X, Y = table()
NUMBERS = np.random.default_rng(0).normal(size=(len(Y), 2)) + (Y == "ill")[:, np.newaxis]
KINDS = ["C45", "AdaC2-HPWR", "CostBoost", "Shrink"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def reloaded(model, path, rows):
    csboost.save(model, path)
    loaded = csboost.load(path)
    assert_same(loaded, model)
    assert_same(answers(loaded, rows), answers(model, rows))
    return loaded


LABELS = {
    "bool": np.array([False, True]),
    "int8": np.array([-1, 1], np.int8),
    "uint64": np.array([2**64 - 2, 2**64 - 1], np.uint64),
    "float32": np.array([0, 1], np.float32),
    "digits": np.array(["0", "1"]),
    "objects": np.array(["$float", 'né "x"\n'], object),
}


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_labels_keep_their_type(name, labels, path):
    model = fit_quietly(unfitted(name), X, labels[(Y == "ill") * 1])
    assert_same(reloaded(model, path, new_rows()).classes_, labels)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def test_categories_keep_their_type_and_columns_their_names(name, frame, path):
    high = NUMBERS[:, 0] > 0.5
    columns = {
        "text": np.where(Y == "ill", "1", "01").tolist(),
        "flag": high.tolist(),
        "code": (high + 2**60).tolist(),
        "$size é": (high + 0.5).tolist(),
        "empty": [None] * len(Y),
    }
    model, rows = unfitted(name), frame(columns)
    declared = [key for key in model.get_params() if key.endswith("categorical_features")]
    model.set_params(**dict.fromkeys(declared, ("code", "$size é")))
    loaded = reloaded(fit_quietly(model, rows, Y), path, rows)
    assert loaded.feature_names_in_.tolist() == list(columns)
    assert_same(loaded.predict(rows[list(columns)[::-1]]), model.predict(rows))


def test_columns_with_numbers_for_names_are_still_matched(path):
    rows = pd.DataFrame(NUMBERS, columns=[2007, 2008])
    loaded = reloaded(C45Classifier().fit(rows, Y), path, rows)
    assert_same(loaded.predict_proba(rows[[2008, 2007]]), loaded.predict_proba(rows))


@pytest.mark.parametrize("name", [name for name in SAVED if "-" not in name])
def test_parameters_may_be_any_kind_of_number(name, path):
    model = unfitted(name)
    for key, value in model.get_params().items():
        if type(value) is int:
            model.set_params(**{key: np.int32(value)})
        elif type(value) is float:
            model.set_params(**{key: int(value) if value.is_integer() else np.float32(value)})
    reloaded(fit_quietly(model, *table(n_classes=n_classes_of(name))), path, new_rows())


def test_other_values_keep_their_type(path):
    assert_same(reloaded(model_with_values(), path, X).values, VALUES)


COMPOSED = {
    "booster-of-boosters": booster("AdaC2", booster("AdaBoost")),
    "booster-of-Shrink": booster("SMOTEBoost", survey.ShrinkClassifier()),
    "search-of-CostBoost": CostSearchCV(unfitted("CostBoost"), costs=np.array([1, 4]), cv=2),
    "search-of-MetaCost": CostSearchCV(
        unfitted("MetaCost"), costs=[{"ill": 2, "well": 1}, "balanced"], cv=2
    ),
    "partition-with-a-booster": survey.PartitionEnsembleClassifier(
        RULES, final_estimator=booster("AdaBoost")
    ),
    "MetaCost-left-with-one-class": survey.MetaCostClassifier(RULES, n_estimators=2, cost=1e12),
    "RandomState": booster("SMOTEBoost", random_state=np.random.RandomState(0)),
    "single-leaf": booster("AdaC2", C45Classifier(min_weight_leaf=1000)),
    "no-rules": csboost.HPWRClassifier(min_expected=1000),
}


@pytest.mark.parametrize("model", COMPOSED.values(), ids=COMPOSED)
def test_composed_and_degenerate_models(model, path):
    model = fit_quietly(copy.deepcopy(model), X, Y)
    reloaded(model, path, new_rows())
    assert_same(pickle.loads(pickle.dumps(model)), model)


def test_a_model_fitted_by_scikit_learn(path):
    search = GridSearchCV(make_pipeline(TREE), {"c45classifier__max_depth": [1, 2]}, cv=2)
    reloaded(search.fit(NUMBERS, Y).best_estimator_[-1], path, NUMBERS)
    search = GridSearchCV(TREE, {"max_depth": np.arange(1, 3)}, cv=2)
    reloaded(search.fit(NUMBERS, Y).best_estimator_, path, NUMBERS)


def test_a_search_without_a_refit(path):
    search = CostSearchCV(booster("AdaC2"), costs=range(1, 3), cv=GroupKFold(2), refit=False)
    csboost.save(search.fit(X, Y, groups=np.arange(len(Y)) % 4), path)
    assert_same(csboost.load(path), search)


def test_a_cost_matrix_keeps_its_labels(path):
    cost = pd.DataFrame([[0, 1], [9, 0]], ["well", "ill"], ["well", "ill"])
    model = copy.copy(fitted("CostBoost")).set_params(cost=cost)
    pd.testing.assert_frame_equal(reloaded(model, path, X).cost, cost)


def test_metadata_requests_are_kept(path):
    with config_context(enable_metadata_routing=True):
        model = unfitted("AdaC2").set_fit_request(sample_weight="rows", sample_cost=False)
    csboost.save(model.fit(X, Y), path)
    requests = csboost.load(path).get_metadata_routing().fit.requests
    assert requests == {"sample_weight": "rows", "sample_cost": False}


def test_a_pickle_holds_metadata_requests_as_plain_data():
    with config_context(enable_metadata_routing=True):
        model = unfitted("AdaC2").set_fit_request(sample_weight="rows", sample_cost=False)
    with config_context(enable_metadata_routing=True):
        pickled = pickle.dumps(copy.deepcopy(model.set_score_request(sample_weight=True)))
    assert b"sklearn" not in pickled
    requests = clone(pickle.loads(pickled)).get_metadata_routing().fit.requests
    assert requests == {"sample_weight": "rows", "sample_cost": False}


def test_requests_pickled_as_another_scikit_learn_held_them_are_rebuilt():
    with config_context(enable_metadata_routing=True):
        record = unfitted("AdaC2").set_fit_request(sample_weight="rows")._metadata_request
    del record.owner, record.fit.owner  # as if this version had added them
    model = AdaC2Classifier.__new__(AdaC2Classifier)
    model.__setstate__(unfitted("AdaC2").__getstate__() | {"_metadata_request": record})
    assert clone(model).get_metadata_routing().fit.requests["sample_weight"] == "rows"


@pytest.mark.skipif(not hasattr(os, "seteuid"), reason="needs POSIX permissions")
def test_a_file_that_may_not_be_written_is_not_replaced():
    model, user = fitted("AdaC2"), os.geteuid()
    with tempfile.TemporaryDirectory() as folder:  # unlike tmp_path, within anyone's reach
        os.chmod(folder, 0o777)
        kept, free = Path(folder, "kept.json"), Path(folder, "free.json")
        csboost.save(model, free)
        free.chmod(0o666)
        kept.write_text("precious")
        kept.chmod(0o444)
        os.seteuid(user or 65534)  # root may write anything
        try:
            csboost.save(model, free)
            with pytest.raises(PermissionError, match=r"kept\.json"):
                csboost.save(model, kept)
        finally:
            os.seteuid(user)
        assert kept.read_text() == "precious"
        assert len(os.listdir(folder)) == 2


class Mine(C45Classifier):
    def fit(self, X, y):
        self._k, self.mine_ = "far", 1
        return super().fit(X, y)


REFUSED = {
    "foreign-base": (AdaC2Classifier(DecisionTreeClassifier()), "its estimator holds a sklearn"),
    "pipeline": (make_pipeline(TREE), "Pipeline, which is not one of csboost's"),
    "subclass": (Mine(), "a subclass of C45Classifier"),
    "selector": (survey.SignedFeatureSelector(1), "which is not a classifier"),
    "scorer": (
        CostSearchCV(booster("AdaC2"), make_scorer(f1_score, pos_label="ill"), costs=[1.1], cv=2),
        "its scoring holds .* or save its best_estimator_",
    ),
}


@pytest.mark.parametrize(("model", "message"), REFUSED.values(), ids=REFUSED)
def test_what_would_need_code_is_refused_and_can_be_pickled(model, message, path):
    model = fit_quietly(copy.deepcopy(model), NUMBERS, Y)
    path.write_text("old")
    with pytest.raises(TypeError, match=message):
        csboost.save(model, path)
    assert path.read_text() == "old"
    assert_same(answers(pickle.loads(pickle.dumps(model)), NUMBERS), answers(model, NUMBERS))


def test_labels_of_the_users_own_class_are_refused(path):
    state = StrEnum("State", ["ill", "well"])
    model = C45Classifier().fit(X, np.array([state(label) for label in Y], dtype=object))
    with pytest.raises(TypeError, match=r"its classes_ holds a .*State"):
        csboost.save(model, path)


def test_a_strenum_as_pos_label_is_saved_as_its_text(path):
    model = unfitted("AdaC2").set_params(pos_label=StrEnum("State", ["ill"]).ill).fit(X, Y)
    csboost.save(model, path)
    assert csboost.load(path).pos_label == "ill"


def test_mistakes_in_the_call(path):
    model = copy.copy(fitted("AdaC2"))
    with pytest.raises(NotFittedError):
        csboost.save(C45Classifier(), path)
    with pytest.raises(TypeError, match="the model first"):
        csboost.save(path, model)
    with pytest.raises(ValueError, match="not a regular file"):
        csboost.save(model, path.parent)
    with pytest.raises(FileNotFoundError, match=r"absent.+model\.json"):
        csboost.save(model, path.parent / "absent" / path.name)
    model.estimators_ = model.estimators_[:1]
    with pytest.raises(ValueError, match="not as fit left it"):
        csboost.save(model, path)
    assert not os.listdir(path.parent)


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize(
    "fault", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()], ids=["full", "ctrl-c"]
)
def test_a_save_that_fails_leaves_the_old_file_whole(step, fault, path, monkeypatch):
    def fail(*arguments):
        raise fault

    csboost.save(fitted("C45"), path)
    old = path.read_bytes()
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(type(fault)):
        csboost.save(fitted("AdaC2"), path)
    assert path.read_bytes() == old
    assert os.listdir(path.parent) == [path.name]


@posix_only
def test_saving_keeps_a_link_and_the_mode(path):
    path.write_text("old")
    path.chmod(0o640)
    link = path.with_name("latest.json")
    link.symlink_to(path)
    csboost.save(fitted("C45"), link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert type(csboost.load(path)) is C45Classifier
