"""The picture of a comparison shows its numbers."""

import io

import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import FitFailedWarning

from csboost import C45Classifier
from csboost.datasets import load_pima
from csboost.model_selection import compare
from csboost.plot import ComparisonDisplay

X, y = load_pima(return_X_y=True)


@pytest.mark.parametrize("measure", ["f_measure", "cost"])
def test_methods_are_ranked_and_marked(measure):
    methods = {
        "never": DummyClassifier(),
        "broken": C45Classifier(max_depth=0),
        "$tree^$": C45Classifier(max_depth=3),
        "never again": DummyClassifier(),
    }
    with pytest.warns(FitFailedWarning):
        result = compare(methods, X, y, cv=4, cost=5, measure="f_measure", decide="predict")
    display = ComparisonDisplay.from_comparison(result, ax=Figure().subplots(), measure=measure)
    assert display.names_ == ["$tree^$", "never", "never again", "broken"]
    means = result.mean(measure)
    assert_allclose(display.means_.get_offsets()[:3, 0], [means[n] for n in display.names_[:3]])
    assert_allclose(display.splits_.get_offsets()[:4, 0], result.scores[measure][2])
    is_hollow = (display.means_.get_facecolors() == 1).all(axis=1)
    assert is_hollow[:3].tolist() == [False, True, True]
    assert [(text.get_text(), text.get_position()[1]) for text in display.ax_.texts] == [
        ("failed", 3)
    ]
    assert display.ax_.lines[0].get_xdata()[0] == means["never"]
    display.figure_.savefig(io.BytesIO(), format="svg")  # fails if the name is read as maths


def test_from_estimators():
    display = ComparisonDisplay.from_estimators(
        [C45Classifier()], X, y, ax=Figure().subplots(), cv=2, measure="g_mean"
    )
    assert display.ax_.get_xlabel().startswith("G-mean on 2 splits")
    with pytest.raises(TypeError, match="result of compare"):
        ComparisonDisplay({})
