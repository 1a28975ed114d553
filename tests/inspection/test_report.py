"""`report`: its figures, the coverage of its intervals, its page and its displays."""

import pickle
import re
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from given_scores import FROZEN, calibrated
from html_pages import ParsedPage
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import confusion_matrix, recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from csboost import ActionPolicy, CostBoostClassifier, PolicyClassifier, column, plot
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
    assert found.to_frame("polars").shape == found.to_frame("pyarrow").shape == (32, 7)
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


def test_many_classes_get_their_money_a_confusion_matrix_and_rates():
    labels, cost = y + 2 * (X["amount"] > 9) * (1 - y), [[0, 1, 2], [6, -1, 4], [1, 2, 0]]
    three = CostBoostClassifier(cost, n_estimators=10, pos_label=1).fit(X, labels)
    found, predicted = report(three, X, labels), three.predict(X)
    assert found.overall["money_saved"].value == saving(labels, predicted, 0 * y, cost=cost)
    assert_allclose(found.confusion_matrix, confusion_matrix(labels, predicted))
    recalls = [one["recall"].value for one in found.by_class]
    assert_allclose(recalls, recall_score(labels, predicted, average=None))
    assert "against deciding '0' for every case" in ParsedPage(found.to_html()).text


def large(rows):
    return rows["amount"] > 20


def test_a_baseline_is_a_rule_its_decisions_or_a_model(model):
    gains = [
        report(model, X, y, baseline=baseline, **COSTS).overall["money_saved_over_baseline"]
        for baseline in (large, large(X).to_numpy(), 1 * large(X))
    ]
    assert gains[0] == gains[1] == gains[2]
    assert gains[0].value == saving(y, model.predict(X, **COSTS), 1 * large(X), **COSTS)
    assert gains[0].low < gains[0].value < gains[0].high
    # The baseline is told the costs too, so the same model saves nothing over itself.
    same = report(model, X, y, baseline=FrozenEstimator(model), **COSTS)
    assert same.overall["money_saved_over_baseline"].value == 0
    assert same.baseline["recall"] == same.overall["recall"]


def test_the_page_states_its_terms_and_other_capacities():
    table = X.assign(day=np.arange(len(y)) // 50)
    terms = {"fn_cost": column("amount"), "fp_cost": 1, "per": "day"}
    policy = PolicyClassifier(FROZEN, capacity=10, **terms).fit(table, y)
    found = report(policy, table, y, baseline=lambda rows: rows["amount"] > 5, currency="$")
    assert [one.name for one in found.by_capacity] == ["5", "8", "10", "15", "20"]
    at_15 = report(PolicyClassifier(FROZEN, capacity=15, **terms).fit(table, y), table, y).overall
    assert found.by_capacity[3]["money_saved"] == at_15["money_saved"]
    change = at_15["money_saved"].value - found.overall["money_saved"].value
    assert found.by_capacity[3]["money_saved_over_own_capacity"].value == pytest.approx(change)
    assert [one.name for one in report(policy, table, y, capacities=[3]).by_capacity] == ["3", "10"]
    text = ParsedPage(found.to_html()).text
    assert "10 for each day" in text
    assert "A missed positive costs column('amount')" in text
    assert f"It saves ${found.overall['money_saved'].value:,.0f} (" in text
    assert "The baseline exceeds the capacity that the model keeps to, in 30 periods" in text
    assert re.search(r"^Cases flagged +300 +\d+$", str(found), re.MULTILINE)


def test_several_actions_get_their_money_and_a_table_by_class():
    actions = {"review": 2, "approve": {0: 0, 1: column("amount")}, "decline": {0: 4, 1: 0}}
    policy = ActionPolicy(FROZEN, actions=actions, capacity={"review": 100}).fit(X, y)
    found, chosen = report(policy, X, y, baseline=np.full(len(y), "decline")), policy.select(X)
    costs = {"review": 2 + 0 * y, "approve": y * X["amount"], "decline": 4 * (1 - y)}
    spent = [costs[action][chosen == action].sum() for action in actions]
    assert_allclose([one["cost"].value for one in found.by_action], spent)
    assert found.overall["money_saved"].value == pytest.approx(costs["approve"].sum() - sum(spent))
    over_baseline = found.overall["money_saved_over_baseline"].value
    assert over_baseline == pytest.approx(costs["decline"].sum() - sum(spent))
    assert_allclose(found.confusion_matrix, pd.crosstab(y, chosen)[list(actions)])
    assert "review: 150" in ParsedPage(found.to_html()).text
    with pytest.raises(ValueError, match="leave out cost"):
        report(policy, X, y, cost=3)


def test_the_page_says_whether_a_promise_is_kept():
    policy = PolicyClassifier(FROZEN, min_recall=0.8).fit(X, y)
    assert "recall of at least 80%" in (text := ParsedPage(report(policy, X, y).to_html()).text)
    assert "It is kept here" in text
    assert "It is broken here" in report(policy, X.assign(p=X["p"] / 3), y).to_html()


@pytest.mark.parametrize(
    ("change", "n_rows", "verdict"),
    [
        (lambda p: p, 1500, "agree with the outcomes"),
        (lambda p: p / 2, 1500, "are too low"),
        (lambda p: p**0.5, 1500, "are too high"),
        (lambda p: 0.125 + p / 3, 1500, "on average, but too high for the less likely cases"),
        (lambda p: p, 20, "too few to tell"),
    ],
)
def test_the_verdict_on_calibration(change, n_rows, verdict):
    assert verdict in report(FROZEN, change(P[:n_rows]), y[:n_rows]).to_html()


def test_rows_far_from_the_prevalence_are_reported_at_it_too():
    p, labels = calibrated(40_000, seed=2)
    labels *= np.random.default_rng(0).random(len(labels)) < 0.15
    table = pd.DataFrame({"p": p[:, 0]})
    is_kept = (labels == 1) | (np.arange(len(labels)) % 10 == 0)
    options = {"pos_label": 1, "prevalence": labels.mean(), "n_estimators": 20}
    model = CostBoostClassifier(15, **options).fit(table[is_kept], labels[is_kept])
    whole, sampled = report(model, table, labels), report(model, table[is_kept], labels[is_kept])
    assert whole.at_prevalence is None
    assert "far from the model's prevalence" in str(sampled).splitlines()[0]
    assert sampled.overall["precision"].value > 4 * whole.overall["precision"].value
    for measure in ("precision", "flag_rate", "calibration"):
        estimate = sampled.at_prevalence[measure]
        assert estimate.low < whole.overall[measure].value < estimate.high


@pytest.mark.parametrize("order", [1, -1])
def test_tied_rows_share_the_credit_whatever_their_order(order):
    policy = PolicyClassifier(FROZEN, capacity=10).fit(X[["p"]], y)
    labels = (np.arange(100) < 30)[::order] * 1
    found = report(policy, pd.DataFrame({"p": np.full(100, 0.3)}), labels)
    assert found.overall["precision"].value == pytest.approx(0.3)


def test_several_columns_and_small_subgroups(model):
    names = np.where(np.arange(len(y)) < 12, [f"person {k}" for k in range(len(y))], "many")
    table = X.assign(name=names, is_large=large(X))
    found = report(model, table, y, by=["name", "is_large"])
    sizes = [(one.name, one.n_rows) for one in found.subgroups_by["name"]]
    assert sizes == [("many", len(y) - 12), ("(under 5 rows each)", 12)]
    assert [one.name for one in found.subgroups][:2] == ["many, False", "many, True"]
    assert "person" not in str(found) + found.to_html()
    rate = model.predict(X)[large(X)].mean()
    assert found.subgroups_by["is_large"][1]["flag_rate"].value == pytest.approx(rate)


def test_five_positives_at_four_in_five_are_no_sign_of_miscalibration():
    ratio = report(FROZEN, np.full((5, 1), 0.8), [1] * 5, pos_label=1).overall["calibration"]
    assert ratio.low < 1 < ratio.value == 1.25


def test_the_main_column_is_shown_acting_in_its_direction(found):
    effect = found.effects[0]
    assert (effect.column, len(effect.values)) == ("p", 6)
    assert effect.contributions[0] < 0 < effect.contributions[-1]


def test_a_weight_is_a_repeated_row_but_a_repeat_within_a_group_is_no_new_evidence():
    def figures(rows, **extras):
        found = report(FROZEN, X.iloc[rows], y[rows], fn_cost=column("amount"), fp_cost=1, **extras)
        return found.to_frame().set_index("measure")[["value", "low", "high"]]

    once, counts = np.arange(len(y)), RNG.integers(0, 4, len(y))
    assert_allclose(figures(once, sample_weight=counts), figures(once.repeat(counts)))
    copied = figures(once.repeat(5), groups=once.repeat(5))
    assert_allclose(copied["recall":], figures(once)["recall":], rtol=0.01)
    assert_allclose(copied[:"flagged"], 5 * figures(once)[:"flagged"], rtol=0.01)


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
    for page in (ParsedPage(text), ParsedPage(found._repr_html_())):
        assert page.stands_alone
        assert sum(hostile[:-2] + "\\n\\x1b" in one for one in page.texts) >= 5
    assert "\x1b" not in str(found)


def test_without_matplotlib_the_page_keeps_its_figures(found, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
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
    plot.ExplanationDisplay.from_estimator(model, X, ax=ax, row=5, fn_cost=X["amount"], fp_cost=1)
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
