"""The compiled tree against the trees of Weka's J48."""

import j48
import numpy as np
import pytest
from trees import assert_same_nodes, nodes_of

from csboost import C45Classifier


def nodes_of_j48(node, path=()):
    if node.get("empty"):
        return {}
    nodes = {path: (node.get("index"), node.get("threshold"), node["class_weights"])}
    for branch, child in enumerate(node.get("children", [])):
        nodes |= nodes_of_j48(child, (*path, branch))
    return nodes


@pytest.mark.parametrize("name", j48.NAMES)
def test_matches_j48_node_for_node(name):
    fixture = j48.load(name)
    X = np.array(fixture.rows, dtype=object)
    model = C45Classifier(**fixture.options).fit(X, fixture.labels, fixture.weights)
    assert_same_nodes(nodes_of(model), nodes_of_j48(fixture.expected["tree"]))
    assert model.predict_proba(X) == pytest.approx(
        np.array(fixture.expected["proba"]), **j48.TOLERANCE
    )
    assert model.predict(X).tolist() == fixture.expected["predicted"]


@pytest.mark.parametrize("name", [name for name in j48.NAMES if name.startswith(("br", "hep"))])
def test_binned_tree_matches_j48_where_each_value_has_a_bin(name):
    fixture = j48.load(name)
    model = C45Classifier(max_bins=255, **fixture.options)
    model.fit(fixture.rows, fixture.labels, fixture.weights)
    assert_same_nodes(nodes_of(model), nodes_of_j48(fixture.expected["tree"]))
