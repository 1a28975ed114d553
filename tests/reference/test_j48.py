"""The reference tree against Weka's J48, node for node."""

import j48
import pytest

from csboost import reference as ref


def close(value):
    return pytest.approx(value, **j48.TOLERANCE)


def assert_same_tree(node, expected):
    assert list(node.class_weights) == close(expected["class_weights"])
    assert (node.split is None) == expected["leaf"]
    if expected["leaf"]:
        assert node.empty == expected["empty"]
        return
    assert node.split.column == expected["index"]
    assert node.split.threshold == expected.get("threshold")
    assert list(node.split.values) == expected.get("values", [])
    assert node.split.gain == close(expected["gain"])
    assert node.split.gain_ratio == close(expected["gain_ratio"])
    assert [child.weight for child in node.children] == close(expected["branch_weights"])
    for child, expected_child in zip(node.children, expected["children"], strict=True):
        assert_same_tree(child, expected_child)


@pytest.mark.parametrize("name", j48.NAMES)
def test_matches_j48(name):
    case = j48.load(name)
    tree = ref.fit_tree(
        case.rows,
        case.labels,
        case.weights,
        n_classes=len(case.expected["classes"]),
        categories=case.categories,
        **case.options,
    )
    assert_same_tree(tree, case.expected["tree"])
    assert len(tree.leaves()) == case.expected["n_leaves"]
    for row, proba in zip(case.rows, case.expected["proba"], strict=True):
        assert ref.predict_proba(tree, row) == close(proba)
    assert [ref.predict(tree, row) for row in case.rows] == case.expected["predicted"]
