"""`report`: its figures, the coverage of its intervals, its page and its displays."""

import pickle
import re
import sys
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pandas as pd
import pytest
from given_scores import FROZEN, calibrated
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from csboost import CostBoostClassifier, PolicyClassifier, column, plot
from csboost._utils.intervals import Sample
from csboost.inspection import report
from csboost.metrics import misclassification_cost

matplotlib.use("Agg")

P, y = calibrated(1500)
RNG = np.random.default_rng(7)
X = pd.DataFrame({"p": P[:, 0], "amount": RNG.lognormal(2, 1, len(y))})
X["region"] = RNG.choice(["north", "south", None], len(y))
COSTS = {"fn_cost": X["amount"], "fp_cost": 3, "tp_cost": 1, "tn_cost": -0.5}
DISPLAYS = [
    plot.MoneyCurveDisplay,
    plot.CumulativeGainsDisplay,
    plot.DecisionCurveDisplay,
    plot.CalibrationCurveDisplay,
]


@pytest.fixture(scope="module")
def model():
    return CostBoostClassifier(4, n_estimators=20).fit(X, y)


@pytest.fixture(scope="module")
def found(model):
    return report(model, X, y, by="region", **COSTS)


@pytest.fixture
def ax():
    from matplotlib.figure import Figure

    return Figure().subplots()


def saving(labels, predicted, baseline, **costs):
    before, after = (
        misclassification_cost(labels, one, **costs, normalize=False)
        for one in (baseline, predicted)
    )
    return pytest.approx(before - after)


def test_the_figures_are_those_of_the_decisions_at_the_costs_given(model, found):
    flagged, overall = model.predict(X, **COSTS), found.overall
    assert overall["money_saved"].value == saving(y, flagged, 0 * y, **COSTS)
    assert overall["money_saved_over_flagging_all"].value == saving(y, flagged, 0 * y + 1, **COSTS)
    assert overall["flagged"].value == flagged.sum()
    assert overall["calibration"].value == pytest.approx(
        y.sum() / model.predict_proba(X)[:, 1].sum()
    )
    shares = {
        "recall": flagged[y == 1],
        "precision": y[flagged == 1],
        "false_alarm_rate": flagged[y == 0],
    }
    for measure, hits in shares.items():
        interval = binomtest(hits.sum(), len(hits)).proportion_ci(method="wilson")
        assert_allclose(overall[measure], [hits.mean(), *interval])


def test_a_subgroup_is_reported_as_it_would_be_alone(model, found):
    assert [one.name for one in found.subgroups] == ["north", "south", "(missing)"]
    own = X["region"].isna()
    alone = report(model, X[own], y[own], **COSTS | {"fn_cost": column("amount")})
    assert found.subgroups[2].estimates == alone.overall.estimates
    frame = found.to_frame().set_index(["subgroup", "measure"])
    assert tuple(frame.loc["(missing)", "recall"][:3]) == alone.overall["recall"]
    assert found.to_frame("polars").shape == found.to_frame("pyarrow").shape == (28, 7)
    assert re.search(rf"^\(missing\) +{own.sum()} ", str(found), re.MULTILINE)
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_bins_are_listed_in_their_order(model):
    by = pd.cut(X["amount"], [0, 5, 10, 1000])
    assert [one.name[:3] for one in report(model, X, y, by=by).subgroups] == ["(0,", "(5,", "(10"]


def test_a_model_brings_its_own_costs(model):
    piped = make_pipeline(FunctionTransformer(), model)
    assert report(piped, X, y).overall["money_saved"].value == saving(
        y, model.predict(X), 0 * y, cost=4
    )
    policy = PolicyClassifier(FROZEN, fn_cost=column("amount"), fp_cost=3, capacity=40).fit(X, y)
    overall = report(policy, X[:500], y[:500]).overall
    costs = {"fn_cost": X["amount"][:500], "fp_cost": 3}
    assert overall["money_saved"].value == saving(
        y[:500], policy.select(X[:500]) * 1, 0 * y[:500], **costs
    )
    assert overall["flagged"].value == overall["flagged"].high == 40
    assert "money_saved" not in report(FROZEN, X, y).overall.estimates


def test_of_many_classes_the_positive_is_set_against_the_rest():
    labels, cost = y + 2 * (X["amount"] > 9) * (1 - y), [[0, 1, 2], [6, -1, 4], [1, 2, 0]]
    three = CostBoostClassifier(cost, n_estimators=10, pos_label=1).fit(X, labels)
    unflagged = 2 * three.expected_cost(X)[:, ::2].argmin(axis=1)
    saved = report(three, X, labels).overall["money_saved"].value
    assert saved == saving(labels, three.predict(X), unflagged, cost=cost)


def test_a_weight_is_a_repeated_row_but_a_repeat_within_a_group_is_no_new_evidence():
    def figures(rows, **extras):
        found = report(FROZEN, X.iloc[rows], y[rows], fn_cost=column("amount"), **extras)
        return found.to_frame().set_index("measure")[["value", "low", "high"]]

    once, counts = np.arange(len(y)), RNG.integers(0, 4, len(y))
    assert_allclose(figures(once, sample_weight=counts), figures(once.repeat(counts)))
    copied = figures(once.repeat(5), groups=once.repeat(5))
    assert_allclose(copied["recall":], figures(once)["recall":], rtol=0.01)
    assert_allclose(copied[:"flagged"], 5 * figures(once)[:"flagged"], rtol=0.01)


@pytest.mark.parametrize("size", [1, 6], ids=["rows", "groups"])
def test_the_intervals_cover_the_truth(size):
    """Rare positives of skewed worth, which come together in groups."""
    rng, n_trials, groups = np.random.default_rng(0), 1000, np.arange(600).repeat(size)
    covered = np.zeros(3)
    for _ in range(n_trials):
        is_positive = rng.random(len(groups)) < np.where(rng.random(600) < 0.1, 0.8, 0)[groups]
        sample = Sample(np.ones(len(groups)), groups if size > 1 else None, 0.95)
        money = is_positive * rng.lognormal(0, 1, 600)[groups]
        for k, (estimate, truth) in enumerate(
            [
                (sample.total(money), 0.08 * np.exp(0.5) * len(groups)),
                (sample.share(is_positive), 0.08),
                (sample.ratio(is_positive, np.full(len(groups), 0.04)), 2),
            ]
        ):
            covered[k] += estimate.low <= truth <= estimate.high
    assert_allclose(covered / n_trials, 0.95, atol=0.025)


def test_the_curves():
    found, p = report(FROZEN, X, y, cost=4), P[:, 0]
    best_first = y[np.argsort(-p)]
    counts = found.money_curve.x.astype(int)
    assert counts[[0, -1]].tolist() == [0, len(y)]
    assert_allclose(found.money_curve.y, np.append(0, np.cumsum(5 * best_first - 1))[counts])
    counts = np.rint(found.gains_curve.x * len(y)).astype(int)
    assert_allclose(found.gains_curve.y, np.append(0, best_first.cumsum())[counts] / y.sum())
    benefits = [np.mean((p >= t) * np.where(y, 1, -t / (1 - t))) for t in found.net_benefit_curve.x]
    assert_allclose(found.net_benefit_curve.y, benefits, atol=1e-12)


def test_rare_probabilities_get_bins_of_their_own():
    sizes = [50_000, 5000, 100]
    p = np.repeat([2e-4, 2e-3, 0.3], sizes)
    labels = np.concatenate([np.arange(n) < k for n, k in zip(sizes, [0, 20, 30], strict=True)])
    predicted, observed, _, high = report(FROZEN, np.c_[p], labels).calibration_curve
    assert_allclose([predicted, observed], [[2e-4, 2e-3, 0.3], [0, 4e-3, 0.3]])
    assert 0 < high[0] < 2e-4


@pytest.mark.parametrize(
    ("p", "labels"),
    [([0.9], [1]), ([0.0] * 3, [0] * 3), ([1.0] * 3, [1] * 3), ([0.2] * 4, [0, 1, 0, 0])],
    ids=["one row", "no positives", "only positives", "none flagged"],
)
@pytest.mark.parametrize("is_grouped", [False, True])
def test_what_the_rows_cannot_tell_is_left_blank(p, labels, is_grouped):
    groups = np.arange(len(p)) // 3 if is_grouped else None
    found = report(FROZEN, np.c_[p], labels, cost=2, pos_label=1, groups=groups)
    assert np.isnan(found.overall["recall"].value) == (1 not in labels)
    assert np.isnan(found.overall["precision"].value) == (p[0] < 0.5)
    assert not re.search(r"\bnan\b", re.sub(r'src="[^"]*"', "", str(found) + found.to_html()))


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_stands_alone_and_users_text_stays_text(tmp_path):
    hostile = '</td><script>alert("é")</script>&amp;\n\x1b'
    labels = np.where(y, hostile, "ok")
    rows = X.assign(**{hostile: np.where(X["amount"] > 9, hostile, "small")})
    found = report(
        CostBoostClassifier(3, n_estimators=5).fit(rows, labels), rows, labels, by=hostile
    )
    found.to_html(tmp_path / "page.html", title=hostile)
    text = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert text == found.to_html(title=hostile)
    for page, n_places in ((Page(text), 5), (Page(found._repr_html_()), 3)):
        assert "script" not in page.tags
        assert [link[:11] for link in page.links] == ["data:image/"] * 4
        assert sum(hostile[:-2] + "\\n\\x1b" in one for one in page.texts) == n_places
    assert "\x1b" not in str(found)


def test_without_matplotlib_the_page_keeps_its_figures(found, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert "need matplotlib" in found.to_html()
    assert "<table>" in found.to_html()


@pytest.mark.parametrize("display", DISPLAYS)
def test_a_display_draws_the_reports_curve(display, model, found, ax):
    drawn = display.from_estimator(model, X, y, ax=ax, name="$x$", c="green", ms=2, **COSTS)
    curves = (
        found.money_curve,
        found.gains_curve,
        found.net_benefit_curve,
        found.calibration_curve,
    )
    assert_allclose(drawn.line_.get_xdata(), curves[DISPLAYS.index(display)][0])
    assert (drawn.line_.get_color(), drawn.line_.get_label(), drawn.ax_) == ("green", r"\$x\$", ax)
    assert (ax.get_xscale() == "log") == (display is plot.CalibrationCurveDisplay)


def test_the_operating_point_is_marked(found, ax):
    plot.MoneyCurveDisplay.from_report(found, ax=ax)
    (point,) = (line for line in ax.lines if line.get_label() == "Operating point")
    assert point.get_xydata().tolist() == [
        [found.overall[name].value for name in ("flagged", "money_saved")]
    ]
    with pytest.raises(ValueError, match="no costs"):
        plot.MoneyCurveDisplay.from_estimator(FROZEN, X, y, ax=ax)


def test_the_waterfall_marks_the_rows_own_break_even(model, ax):
    plot.ExplanationDisplay.from_estimator(
        model, X, ax=ax, row=5, method="shapley", fn_cost=X["amount"]
    )
    (line,) = (line for line in ax.lines if line.get_label().startswith("threshold"))
    assert line.get_xdata()[0] == pytest.approx(-np.log(X["amount"][5]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "regio"}, "by names the column 'regio'"),
        ({"by": "amount"}, "1,500 distinct values"),
        ({"by": [1, 2]}, "by must hold one value per row"),
        ({"groups": X["region"]}, "groups holds a missing"),
        ({"y": y + 1}, "not fitted on"),
        ({"y": y[:5]}, "inconsistent"),
        ({"cost": 2, "tp_cost": 1}, "not both"),
        ({"pos_label": 0}, "decisions are for 1"),
        ({"confidence": 95}, "confidence"),
    ],
)
def test_a_bad_argument_is_named(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        report(model, X, **{"y": y} | arguments)


def test_a_model_without_probabilities_is_refused():
    with pytest.raises(TypeError, match="CalibratedClassifierCV"):
        report(LinearSVC().fit(P, y), P, y)
