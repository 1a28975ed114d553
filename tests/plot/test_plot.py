"""The displays draw the numbers that they are given, and users' text as it is."""

import io
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.svm import LinearSVC

from csboost import AdaC2Classifier, C45Classifier, CostBoostClassifier, CostSearchCV
from csboost.datasets import load_pima
from csboost.inspection import explain
from csboost.metrics import cost_curve, roc_convex_hull
from csboost.model_selection import cost_sweep
from csboost.plot import (
    CostCurveDisplay,
    CostSweepDisplay,
    ExplanationDisplay,
    RocHullDisplay,
    WeightHistoryDisplay,
)

matplotlib = pytest.importorskip("matplotlib")
X, y = (part[:200] for part in load_pima(return_X_y=True))
BOOSTER = AdaC2Classifier(C45Classifier(max_depth=3), n_estimators=3)
AWKWARD = r"_from $1 to $2^ \$"


@pytest.fixture
def ax():
    from matplotlib.figure import Figure

    return Figure().subplots()


@pytest.fixture(scope="module")
def booster():
    return BOOSTER.fit(X, y)


def drawn_text(display):
    """Every piece of text in the picture, after matplotlib has read it for maths."""
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        display.figure_.savefig(svg, format="svg")
    nodes = ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")
    return [(node.text or "").strip() for node in nodes]


def test_sweep(ax):
    sweep = cost_sweep(BOOSTER, X, y, cv=2, base=C45Classifier())
    display = CostSweepDisplay.from_sweep(sweep, ax=ax, name=AWKWARD, std=True)
    for measure in ("f_measure", "recall", "precision"):
        base, *means = sweep.mean(measure).values()
        assert_array_equal(display.lines_[measure].get_ydata(), means)
        assert display.base_lines_[measure].get_ydata()[0] == base
    assert [tick.get_text() for tick in ax.get_xticklabels()] == [f"0.{k}" for k in range(1, 10)]
    assert {f"{AWKWARD}: recall", "base"} <= set(drawn_text(display))
    with pytest.raises(ValueError, match="measure must be one of"):
        display.plot(ax, measures="f1")


def test_sweep_of_other_costs(ax):
    display = CostSweepDisplay.from_estimator(
        BOOSTER, X, y, ax=ax, measures="g_mean", cv=2, costs=[2, "balanced"]
    )
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["2", "balanced"]
    assert list(display.lines_) == ["g_mean"]
    assert not display.base_lines_


def test_weights(ax):
    search = CostSearchCV(BOOSTER, costs=[1.2], cv=2).fit(X, y)
    display = WeightHistoryDisplay.from_estimator(search, ax=ax)
    for cell in ("TP", "FP", "TN", "FN"):
        assert_array_equal(display.lines_[cell].get_ydata(), search.best_estimator_.history_[cell])
    with pytest.raises(TypeError, match="no history_"):
        WeightHistoryDisplay.from_estimator(C45Classifier().fit(X, y))


def test_roc_hull(ax, booster):
    models = {AWKWARD: booster, "tree": C45Classifier(max_depth=2).fit(X, y)}
    display = RocHullDisplay.from_estimator(models, X, y, cost=3, ax=ax)
    hull = roc_convex_hull(y, {name: model.predict_proba(X) for name, model in models.items()})
    assert_array_equal(display.hull_line_.get_data(), [hull.fpr, hull.tpr])
    assert_array_equal(display.best_marker_.get_xydata(), [hull.best(3)[2:4]])
    assert AWKWARD in drawn_text(display)


def test_a_margin_is_turned_towards_the_positive_class(ax):
    labels = np.where(y == "tested_positive", "DIE", "LIVE")
    display = RocHullDisplay.from_estimator(LinearSVC().fit(X, labels), X, labels, ax=ax)
    assert display.hull.pos_label == "DIE"
    assert display.hull.auc > 0.7


def test_cost_curves(ax, booster):
    scores = {"boosted": booster.predict_proba(X), "glucose": X[:, 1].astype(float)}
    display = CostCurveDisplay.from_predictions(y, scores, cost=3, ax=ax)
    assert_allclose(display.lines_["glucose"].get_data(), cost_curve(y, scores["glucose"]))
    assert_allclose(display.envelope_line_.get_data(), cost_curve(y, scores))
    share = np.mean(y == "tested_positive")
    x = 3 * share / (3 * share + 1 - share)
    assert_allclose(display.best_marker_.get_xydata(), [[x, np.interp(x, *cost_curve(y, scores))]])


def test_the_waterfall_runs_from_the_baseline_to_the_score(ax, booster):
    display = ExplanationDisplay.from_estimator(booster, X, row=4, max_columns=1, ax=ax)
    first, rest = display.bars_
    assert first.get_x() == pytest.approx(explain(booster, X).baseline)
    assert rest.get_x() + rest.get_width() == pytest.approx(booster.decision_function(X)[4])
    assert ax.get_yticklabels()[1].get_text().endswith("other columns")


@pytest.mark.parametrize(
    ("estimator", "scale"), [(AdaC2Classifier, "Vote"), (C45Classifier, "Probability")]
)
def test_the_waterfall_keeps_text_and_speaks_for_the_positive_class(estimator, scale, ax):
    frame = pd.DataFrame({AWKWARD: ["$a$"] * 2 + ["b"] * 4})
    model = estimator().fit(frame, ["$DIE$"] * 2 + ["LIVE"] * 4)
    display = ExplanationDisplay.from_estimator(model, frame, ax=ax)
    assert {f"{AWKWARD} = $a$", f"{scale} for $DIE$"} <= set(drawn_text(display))
    assert display.bars_[0].get_width() > 0


def test_the_waterfall_of_many_classes_and_of_no_tests(ax):
    flowers, kinds = load_iris(return_X_y=True)
    ExplanationDisplay.from_estimator(C45Classifier().fit(flowers, kinds), flowers, row=-1, ax=ax)
    assert ax.get_xlabel() == "Probability for 2"
    leaf = C45Classifier().fit([[0]] * 3, [0, 0, 1])
    assert not ExplanationDisplay.from_estimator(leaf, [[0]], ax=ax).bars_


def test_a_new_figure_and_a_missing_extra(booster, monkeypatch):
    matplotlib.use("agg")
    import matplotlib.pyplot as plt

    display = WeightHistoryDisplay.from_estimator(booster)
    assert display.ax_.figure is display.figure_ is plt.gcf()
    plt.close(display.figure_)
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r'pip install "csboost\[plot\]"'):
        display.plot()


def test_the_waterfalls_legend_stays_in_the_picture_beside_long_names():
    matplotlib.use("agg")
    import matplotlib.pyplot as plt

    frame = pd.DataFrame(X[:, 1], columns=["plasma glucose two hours after a dose, mg/dl"])
    model = CostBoostClassifier(cost=5, n_estimators=10).fit(frame, y)
    display = ExplanationDisplay.from_estimator(model, frame)
    display.figure_.draw_without_rendering()
    legend, whole = display.ax_.get_legend().get_window_extent(), display.figure_.bbox
    plt.close(display.figure_)
    assert whole.x0 <= legend.x0 < legend.x1 <= whole.x1


def test_matplotlibs_short_names_for_options(booster, ax):
    options = {"ax": ax, "c": "purple", "ls": ":", "ms": 9}
    displays = [
        WeightHistoryDisplay.from_estimator(booster, **options),
        RocHullDisplay.from_estimator(booster, X, y, **options),
        CostCurveDisplay.from_estimator(booster, X, y, **options),
        CostSweepDisplay.from_estimator(BOOSTER, X, y, costs=[1, 1.2], cv=2, **options),
    ]
    lines = [line for display in displays for line in display.lines_.values()]
    assert {(line.get_c(), line.get_ls(), line.get_ms()) for line in lines} == {("purple", ":", 9)}
