"""Exported models give our predictions under onnxruntime."""

import json
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators import ESTIMATORS
from google.protobuf.message import EncodeError
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from numpy.testing import assert_array_equal
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from serving import assert_serves_alike, feeds, open_session
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from tables import N, mixed, numeric, objects

import csboost
from csboost import AdaC2Classifier, C45Classifier, CostBoostClassifier, CostSearchCV
from csboost._model import Submodel
from csboost._tree.ensemble import Ensemble
from csboost.export import _scores, to_onnx

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(row the same|after one round|rarest):UserWarning"
)

ON_TREES = [make for make in ESTIMATORS if "HPWR" not in make.name]
KINDS = [C45Classifier(), AdaC2Classifier(), CostBoostClassifier(cost=2, n_estimators=20)]


def clinic():
    """Rows to fit on, and rows with missing, unseen and extreme values."""
    columns, y = mixed()
    rng = np.random.default_rng(1)
    X = pd.DataFrame(columns)
    # Whole, and with categories so rare that many nodes have no branch for them.
    X["weight"] = rng.normal(size=N) + (y == "sick")
    X["town"] = np.char.add("é", (rng.geometric(0.3, N) + 2 * (y == "sick")).astype(str))
    new = pd.DataFrame({name: rng.choice(X[name].to_numpy(), 1500) for name in X})
    new.loc[::9, "ward"] = "unheard of"
    new.loc[::11, "dose"] = 1e308
    return X, y, new.mask(rng.random(new.shape) < np.linspace(0, 1.1, len(new))[:, np.newaxis] ** 2)


@pytest.mark.parametrize("make", ON_TREES, ids=lambda make: make.name)
def test_missing_values_and_unseen_categories(make):
    X, y, new = clinic()
    assert len(set(assert_serves_alike(make().fit(X, y), new)[0])) == 2
    if get_tags(make()).classifier_tags.multi_class:
        y = np.where(X["weight"] > 1, "frail", np.where(X["ward"] == "c", "gone", y))
        assert len(set(assert_serves_alike(make().fit(X, y), new)[0])) == 4


@pytest.mark.parametrize("model", KINDS, ids=lambda model: type(model).__name__)
def test_values_on_and_beside_every_threshold(model):
    X, y = numeric()
    for scale in (1, 1e300, 1e-310):
        model.fit(X * scale, y)
        ensemble = model._model.submodels[0].ensemble
        cuts = np.concatenate([part.threshold for part in getattr(ensemble, "trees", [ensemble])])
        cuts = cuts[np.isfinite(cuts)]
        values = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)])
        rows = np.random.default_rng(0).choice(values, (3000, 3))
        assert len(set(assert_serves_alike(model, rows)[0])) == 2


@pytest.mark.parametrize("model", KINDS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_no_rows_one_row_and_a_model_of_no_splits(model, n_classes):
    X, y, new = clinic()
    y = np.arange(N) % n_classes
    if "pos_label" in model.get_params():
        model = clone(model).set_params(pos_label=1)
    for table, rows in [(X, new), (np.zeros((N, 1)), np.array([[0.0], [np.nan], [5]]))]:
        session = open_session(model.fit(table, y))
        labels, proba = session.run(None, feeds(session, rows[:0]))
        assert (labels.shape, proba.shape) == ((0,), (0, n_classes))
        for some in (rows[:1], rows[-1:]):
            assert_serves_alike(model, some, session)


def test_infinity_fails_as_it_does_in_predict():
    X, y = numeric()
    session = open_session(C45Classifier().fit(X, y))
    for value in (np.inf, -np.inf):
        with pytest.raises(InvalidArgument, match="X contains infinity; use NaN"):
            session.run(None, {"X": np.array([[0, 0, 0], [0, value, 0]])})


def test_a_split_that_parts_missing_from_all_values():
    X, y = numeric()
    X[y == 1, 2] = np.nan
    frame = pd.DataFrame({"x": X[:, 2], "word": np.where(y, None, "there")})
    for table in (frame[["x"]], frame[["word"]]):
        labels, _ = assert_serves_alike(CostBoostClassifier(n_estimators=20).fit(table, y), table)
        assert_array_equal(labels, y)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_votes_that_tie_or_differ_by_the_order_of_their_sum(n_classes):
    X, _ = numeric(2000)
    y = np.random.default_rng(0).integers(n_classes, size=len(X))
    tree = C45Classifier(prune=False, criterion="entropy")
    model = csboost.AdaBoostClassifier(tree, n_estimators=12).fit(X[:300], y[:300])
    assert len(model.estimators_) == 12
    trees, tables = model._model.ensemble.trees, model._model.ensemble.tables
    tenths = [np.sign(table) * (t % 3 + 1) / 10 for t, table in enumerate(tables)]
    model._model = replace(model._model, submodels=(Submodel(Ensemble(trees, tenths, True)),))
    scores = model.decision_function(X)
    margins = np.abs(scores) if n_classes == 2 else np.diff(np.sort(scores))[:, -1]
    assert (margins == 0).any()
    assert ((margins > 0) & (margins < 1e-15)).any()
    labels, proba = assert_serves_alike(model, X)
    assert_array_equal(proba.argmax(axis=1), labels)


def test_a_leaf_that_nearly_ties_goes_to_the_first_class():
    X = np.zeros((3, 1))
    for weights, winner in [([5, 5, 5], 0), ([5, 5 + 9e-6, 5], 0), ([5, 5 + 1e-5, 5 + 2e-5], 2)]:
        labels, _ = assert_serves_alike(C45Classifier().fit(X, [0, 1, 2], weights), X)
        assert labels[0] == winner


def test_costboost_decides_at_its_present_cost():
    X, y, new = clinic()
    three = np.where(X["ward"] == "c", "gone", y)
    for labels, costs in [
        (y, [None, 9, "balanced", [[1, 4], [2, 0.5]], [[0, 0], [1, 0]], [[3, 0], [0, 1]]]),
        (three, [None, {"gone": 1, "sick": 9, "well": 1}, [[0, 1, 9], [1, 0, 1], [1, 8, 0]]]),
    ]:
        model = CostBoostClassifier(n_estimators=15).fit(X, labels)
        decisions = {tuple(assert_serves_alike(model.set_params(cost=c), new)[0]) for c in costs}
        assert len(decisions) == len(costs)


def test_searches_and_samplers_are_looked_through():
    X, y, new = clinic()
    for model in KINDS[1:]:
        assert_serves_alike(CostSearchCV(model, costs=[1.1, 3], cv=2).fit(X, y), new)
    X, y = numeric()
    pipeline = make_pipeline(RandomUnderSampler(random_state=0), C45Classifier())
    assert_serves_alike(pipeline.fit(X, y), X)


def test_booleans_and_numbered_categories_are_doubles():
    rng = np.random.default_rng(0)
    codes = [-7, 0, 2.5, 2**24 + 1, 2**53 - 1]
    X = pd.DataFrame({"code": rng.choice(codes, N), "flag": rng.random(N) < 0.5, "none": None})
    y = X["code"].isin([0, 2**24 + 1]) & X["flag"]
    values = [*codes, -0.0, 1, 2**24, np.nan]
    new = pd.DataFrame(
        [(code, flag, None) for code in values for flag in (True, False, None)], columns=X.columns
    )
    model = C45Classifier(categorical_features=["code"]).fit(X, y)
    session = open_session(model)
    assert [(one.name, one.type, one.shape) for one in session.get_inputs()] == [
        (name, "tensor(double)", ["n", 1]) for name in X
    ]
    assert assert_serves_alike(model, new, session)[0].any()
    model = C45Classifier(categorical_features=[0, 1]).fit(X.to_numpy(float), y)
    assert assert_serves_alike(model, new.to_numpy(float))[0].any()


def test_an_array_of_text_is_one_matrix_of_strings():
    columns, y = mixed()
    X = objects({"none": [None] * N, "ward": columns["ward"], "y": y.tolist()}, gap="")
    X[::2, 2] = ""
    for table in (X, X[:, 1:2]):
        assert_serves_alike(AdaC2Classifier().fit(table, y), table)


def test_any_name_is_kept_and_the_outputs_give_way():
    names = ["label", "label_", "probabilities", "X", "n", " é/\n:", *(f"_{n}" for n in range(400))]
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, len(names))), columns=names)
    model = AdaC2Classifier().fit(X, X["label"] + X["_7"] > 0)
    session = open_session(model)
    assert [one.name for one in session.get_inputs()] == names
    assert [one.name for one in session.get_outputs()] == ["label__", "probabilities_"]
    assert_serves_alike(model, X, session)


def test_inputs_are_named_after_the_columns_of_any_frame():
    X, y = numeric()
    names = ["2021", "2022", "2023"]
    for frame in (pd.DataFrame(X, columns=[2021, 2022, 2023]), pl.DataFrame(X, names)):
        assert [one.name for one in to_onnx(C45Classifier().fit(frame, y)).graph.input] == names


@pytest.mark.parametrize(
    ("classes", "kind"),
    [
        (np.array(["sick", "wéll"]), "string"),
        (np.array([False, True]), "bool"),
        (np.array([-1, 1], np.int8), "int64"),
        (np.array([1, 2**63 - 1], np.uint64), "int64"),
        (np.array([1, 2], np.float32), "double"),
    ],
    ids=str,
)
def test_labels_keep_their_kind(classes, kind):
    X, y = numeric()
    model = C45Classifier().fit(X, classes[y])
    session = open_session(model)
    assert session.get_outputs()[0].type == f"tensor({kind})"
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == classes.tolist()
    assert_serves_alike(model, X, session)


def test_a_tree_over_a_thousand_levels_deep():
    X = np.arange(36_000.0)[:, np.newaxis]
    model = C45Classifier().fit(X, np.arange(len(X)) // 30 % 2)
    assert model.get_depth() > 1000
    assert_serves_alike(model, np.vstack([X[::7], [[np.nan]]]))


def test_a_split_with_thousands_of_branches():
    codes = np.arange(15_000) % 3000
    X = pd.DataFrame({"shop": np.char.add("s", codes.astype(str))})
    model = C45Classifier().fit(X, codes % 3 == 0)
    assert model.get_n_leaves() == 3000
    assert_serves_alike(model, X.mask(X == "s5"))


@pytest.mark.parametrize("budget", [1, 700])
def test_the_blocks_of_rows_do_not_matter(monkeypatch, budget):
    monkeypatch.setattr(_scores, "_NUMBERS_AT_A_TIME", budget)
    X, y, new = clinic()
    assert_serves_alike(csboost.RealBoostClassifier().fit(X, y), new[::5])


def test_the_same_model_gives_the_same_file():
    X, y, _ = clinic()
    first, second = (to_onnx(AdaC2Classifier().fit(X, y)).SerializeToString() for _ in range(2))
    assert first == second


class Contrary(C45Classifier):
    def predict(self, X):
        return 1 - super().predict(X)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (csboost.HPWRClassifier(), "cannot export HPWRClassifier"),
        (AdaC2Classifier(csboost.HPWRClassifier()), "booster of HPWRClassifier"),
        (AdaC2Classifier(DecisionTreeClassifier(max_depth=2)), "booster of DecisionTreeClassifier"),
        (make_pipeline(StandardScaler(), C45Classifier()), "pipeline's StandardScaler"),
        (Contrary(), "a predict of its own"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_models_are_refused(model, reason):
    with pytest.raises(NotFittedError):
        to_onnx(model)
    with pytest.raises(TypeError, match=reason):
        to_onnx(model.fit(*numeric()))


@pytest.mark.parametrize(
    ("X", "y", "reason"),
    [
        (np.array([["a", 1], ["b", 2]], object), [0, 1], "both text and numbers"),
        (pd.DataFrame({"": [1, 2]}), [0, 1], "name is empty"),
        (pd.DataFrame({"a\0": [1, 2]}), [0, 1], "name of a column"),
        (pd.DataFrame({"a": ["x", "\ud800"]}, dtype=object), [0, 1], "category of column 'a'"),
        (pd.DataFrame({"a": pd.Categorical([1, 2**53])}), [0, 1], "'a' has the category 9007"),
        ([[1], [2]], ["a", "b\0c"], "a label"),
        ([[1], [2]], np.array([1, 2**63], np.uint64), "in 64 bits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_onnx_cannot_hold_is_refused(X, y, reason):
    with pytest.raises(ValueError, match=reason):
        to_onnx(C45Classifier().fit(X, y))


def test_a_search_that_kept_no_model_is_refused():
    with pytest.raises(ValueError, match="refit=True"):
        to_onnx(CostSearchCV(AdaC2Classifier(), costs=[2], refit=False).fit(*numeric()))


def overflow(*_):
    raise EncodeError("Failed to serialize proto")


@pytest.mark.parametrize(
    ("target", "value"),
    [
        ("csboost.export._scores.MAX_NODES", 2),
        ("csboost.export._scores.MAXIMUM_PROTOBUF", 10),
        ("csboost.export._model.MAXIMUM_PROTOBUF", 1000),
        ("onnx.helper.make_graph", overflow),
    ],
)
def test_a_model_too_large_is_refused(monkeypatch, target, value):
    monkeypatch.setattr(target, value)
    with pytest.raises(ValueError, match="too large for ONNX"):
        to_onnx(C45Classifier().fit(*numeric()))


def test_without_onnx_the_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r'pip install "csboost\[onnx\]"'):
        to_onnx(C45Classifier().fit(*numeric()))


def test_votes_so_small_that_their_reciprocal_would_overflow():
    X, y = numeric()
    _, proba = assert_serves_alike(AdaC2Classifier(learning_rate=1e-320).fit(X, y), X)
    assert np.isfinite(proba).all()
