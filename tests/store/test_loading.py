"""A file that is cut, edited or newer is refused, with the reason. So is a newer pickle."""

import gzip
import json
import pickle

import numpy as np
import pytest
from add_fixtures import FIXTURES
from editing import at, document_of, saved_text, write_signed
from stored import answers, assert_same, fitted, new_rows

import csboost
from csboost._costboost.features.factors import check_factor
from csboost._store import blank, files, pickling, state


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


REWRITTEN = {
    "indented": lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True).encode(),
    "crlf": lambda text: json.dumps(json.loads(text), indent=1).replace("\n", "\r\n").encode(),
    "unescaped": lambda text: json.dumps(json.loads(text), ensure_ascii=False).encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("rewrite", REWRITTEN.values(), ids=REWRITTEN)
def test_the_same_json_written_another_way(rewrite, path):
    path.write_bytes(rewrite(saved_text("AdaC2")))
    assert_same(csboost.load(path), fitted("AdaC2"))


NOT_MODELS = {
    "empty": (b"", "cut short"),
    "csv": (b"a,b\n1,2\n", "not valid JSON"),
    "gzip": (gzip.compress(b"{}", mtime=0), "not valid JSON"),
    "nested": (b"[" * 100_000, "not valid JSON"),
    "list": (b"[]", "not a saved model"),
    "another-library": (b'{"learner": {}, "version": [3, 0, 0]}', "not a saved model"),
    "pickle": (pickle.dumps([1]), "is a pickle"),
}


@pytest.mark.parametrize(("content", "message"), NOT_MODELS.values(), ids=NOT_MODELS)
def test_what_is_not_a_model(content, message, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=rf"model\.json.*{message}"):
        csboost.load(path)


def test_a_cut_file(path):
    text = saved_text("AdaC2").rstrip()
    for length in [*range(1, len(text), 61), len(text) - 1]:
        path.write_text(text[:length])
        with pytest.raises(ValueError, match="cut short"):
            csboost.load(path)


def test_an_edit_that_leaves_a_valid_model(path):
    path.write_text(saved_text("AdaC2").replace('"cost":1.25', '"cost":1.26'))
    with pytest.raises(ValueError, match="edited or damaged: it does not match its checksum"):
        csboost.load(path)


def test_a_newer_format_or_release(path):
    newer = document_of("C45") | {"csboost": "99.1.0"}
    assert_same(csboost.load(write_signed(newer, path)), fitted("C45"))
    newer["model"]["parameters"]["novelty"] = 1
    with pytest.raises(ValueError, match=r"newer csboost \(99\.1\.0\).*novelty.*upgrade"):
        csboost.load(write_signed(newer, path))
    path.write_text(json.dumps({"format": "csboost-model", "version": 99, "csboost": "99.1.0"}))
    with pytest.raises(ValueError, match=r"newer csboost \(99\.1\.0, format version 99.*upgrade"):
        csboost.load(path)


def test_a_newer_pickle(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pickling, "VERSION", 99)
        content = pickle.dumps(fitted("C45"))
    with pytest.raises(ValueError, match=r"newer csboost .*version 99.*upgrade"):
        pickle.loads(content)
    with pytest.raises(ValueError, match="NovelClassifier, from a newer csboost"):
        blank("NovelClassifier")


def test_an_older_model_is_migrated_and_gets_the_defaults_of_new_parameters(path, monkeypatch):
    def rename(name, version, attributes, stored):
        stored["tree"] = stored.pop("old_tree")

    old = document_of("C45")
    old["model"]["state"]["old_tree"] = old["model"]["state"].pop("tree")
    del old["model"]["parameters"]["max_bins"]
    old_pickle = fitted("C45").__getstate__()
    old_pickle["_csboost"]["state"]["old_tree"] = old_pickle["_csboost"]["state"].pop("tree")
    del old_pickle["max_bins"]

    monkeypatch.setattr(state, "upgrade", rename)
    for module in (files, state):
        monkeypatch.setattr(module, "VERSION", old["version"] + 1)
    unpickled = blank("C45Classifier")
    unpickled.__setstate__(old_pickle)
    for model in (csboost.load(write_signed(old, path)), unpickled):
        assert_same(model, fitted("C45"))
        assert_same(answers(model, new_rows()), answers(fitted("C45"), new_rows()))


def cell(holder, name, index):
    return (*holder, name, "$array", "values", index)


TREE, SUBMODEL = ("state", "tree"), ("state", "submodels", 0)
MEMBERS = ("attributes", "estimators_", "$members")
EDITS = {
    "child-beyond-the-end": ("C45", cell(TREE, "n_children", -1), 2, "children are not its nodes"),
    "negative-children": ("C45", cell(TREE, "n_children", 0), -1, "children are not its nodes"),
    "column-beyond-the-end": ("C45", cell(TREE, "feature", 0), 4, "column that is not there"),
    "leaf-with-a-test": ("C45", cell(TREE, "feature", -1), 0, "test with no children"),
    "leaf-with-a-threshold": ("C45", cell(TREE, "threshold", -1), 0.5, "does not suit its column"),
    "branch": ("C45", cell(TREE, "branch", 1), 7, "branches are out of range"),
    "negative-weight": ("C45", cell(TREE, "class_weights", 0), -1.0, "out of range"),
    "nan-weight": ("C45", cell(TREE, "class_weights", 0), None, "out of range"),
    "int32-overflow": ("C45", cell(TREE, "feature", 0), 2**32, "out of its range"),
    "vast-shape": ("C45", (*TREE, "feature", "$array", "shape"), [2**40], "do not fill its shape"),
    "vast-text": ("C45", ("attributes", "classes_", "$array", "dtype"), "U999999999", "width"),
    "columns": ("C45", ("attributes", "n_features_in_"), 3, "columns has the wrong length"),
    "tree-size": ("CostBoost", cell(SUBMODEL, "sizes", 0), 1000, "wrong size"),
    "no-feature": ("CostBoost", cell(SUBMODEL, "feature", 0), 99, "feature that is not there"),
    "no-threshold": ("CostBoost", cell(SUBMODEL, "cut", 0), 999, "no threshold"),
    "item": ("HPWR", cell(("state", "rules"), "conditions", 0), 10**6, "not a list of items"),
    "label": ("AdaC2", ("attributes", "pos_label_"), "other", "not one of classes_"),
    "no-members": ("AdaC2", (*MEMBERS, "each"), [], "not a list of learners"),
    "member-classes": (
        "AdaC2",
        cell((*MEMBERS, "shared", "attributes"), "classes_", 0),
        "a",
        "member has other classes",
    ),
    "foreign-class": ("C45", ("class",), "collections.Counter", "class .* is unknown"),
    "foreign-splitter": (
        "CostSearchCV",
        ("parameters", "cv"),
        {"$splitter": {"class": "GridSearchCV", "parameters": {}}},
        "tag .* is unknown",
    ),
    "mask": (
        "CostSearchCV",
        ("attributes", "cv_results_", "param_cost", "$masked", 1),
        {"$array": {"dtype": "bool", "shape": [3], "values": [False] * 3}},
        "mask does not fit",
    ),
    "hidden-method": ("C45", ("attributes", "predict"), 1, "hides one of the class"),
    "private-attribute": ("C45", ("attributes", "_ensemble"), 1, "unknown or missing fields"),
    "vast-range": ("CostBoost", ("parameters", "cost"), {"$range": [0, 2**40, 1]}, "too long"),
}


@pytest.mark.parametrize(("name", "keys", "value", "message"), EDITS.values(), ids=EDITS)
def test_an_edit_with_the_checksum_put_right(name, keys, value, message, path):
    document = document_of(name)
    at(document["model"], keys[:-1])[keys[-1]] = value
    with pytest.raises(ValueError, match=f"edited or damaged: .*{message}"):
        csboost.load(write_signed(document, path))


def test_a_cycle(path):
    document = document_of("C45")
    counts = at(document["model"], (*TREE, "n_children", "$array", "values"))
    counts[0], counts[-1] = 0, counts[0]
    with pytest.raises(ValueError, match="a tree has a cycle"):
        csboost.load(write_signed(document, path))


@pytest.mark.parametrize(
    ("field", "message"), [("sizes", "wrong shape"), ("missing_to", "not a child")]
)
def test_the_trees_of_format_1_are_still_checked(field, message, path):
    document = json.loads((FIXTURES / "v1" / "CostBoost.json").read_text())
    document["model"]["state"]["trees"][field]["$array"]["values"][0] = 1000
    with pytest.raises(ValueError, match=message):
        csboost.load(write_signed(document, path))


@pytest.mark.parametrize("edges", [[1, 0], [0, np.nan], [np.nan], range(255)])
def test_a_factors_edges_are_few_and_in_order(edges):
    columns = np.array([-1])
    assert check_factor((0, 256, np.arange(254.0) // 2), columns).n_levels == 256
    with pytest.raises(ValueError, match="edges are wrong"):
        check_factor((0, len(edges) + 2, np.array(edges, float)), columns)
