"""`monitor`, the training profile behind it, and the warning at prediction."""

import copy
import datetime as dt
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import csboost
from csboost import (
    ActionPolicy,
    AdaC2Classifier,
    CostBoostClassifier,
    DataWarning,
    PolicyClassifier,
    column,
)
from csboost._costboost.description import profile_of
from csboost.inspection import monitor

BY_MONTH = {"time": "day", "every": "month"}
MONTHS = [dt.date(2024, month, 1) for month in (1, 2, 3, 4)]


def payments(n, seed, *, level=-2.8, slope=1.3):
    """A missing score is a bad sign, as is the channel "web". `noise` says nothing."""
    rng = np.random.default_rng(seed)
    score = np.where(rng.random(n) < 0.04, np.nan, rng.normal(size=n))
    channel = rng.choice(["shop", "web", "phone"], n, p=[0.6, 0.25, 0.15])
    X = pd.DataFrame(
        {
            "day": pd.Timestamp("2024") + pd.to_timedelta(np.sort(rng.integers(0, 120, n)), "D"),
            "score": score,
            "channel": channel,
            "amount": rng.lognormal(4, 0.7, n).round(2),
            "noise": rng.normal(size=n),
        }
    )
    log_odds = level + slope * np.nan_to_num(score, nan=2) + 1.5 * (channel == "web")
    return X, np.where(rng.random(n) < expit(log_odds), "fraud", "ok")


TRAIN, TRAIN_Y = payments(6000, 0)
NEW, NEW_Y = payments(8000, 1)
IS_LATE = (NEW["day"] >= "2024-03-01").to_numpy()
EVERY_THIRD = np.arange(len(NEW)) % 3 == 0
BROKEN = NEW.assign(score=NEW["score"].mask(IS_LATE & EVERY_THIRD))


@pytest.fixture(scope="module")
def policy():
    costs = {"fn_cost": column("amount"), "fp_cost": 5, "tp_cost": 5}
    model = PolicyClassifier(CostBoostClassifier(), **costs, capacity=5, per="day", ignore=["day"])
    return model.fit(TRAIN, TRAIN_Y)


@pytest.fixture(scope="module")
def model():
    return CostBoostClassifier(cost=5).fit(TRAIN.drop(columns="day"), TRAIN_Y)


def alerts_of(found):
    return [(alert.period, alert.column) for alert in found.alerts]


def test_sound_rows_raise_no_alert_and_give_the_figures_of_select(policy):
    found = monitor(policy, NEW, NEW_Y, **BY_MONTH)
    assert (found.alerts, found.action, found.overall.is_doubtful) == ([], "carry on", False)
    flagged, p = policy.select(NEW), policy.predict_proba(NEW)[:, 0]
    is_fraud, amount = NEW_Y == "fraud", NEW["amount"].to_numpy()
    assert [one.period for one in found.periods] == MONTHS
    months = NEW["day"].dt.month.to_numpy()
    for figures, rows in ((found.overall, months > 0), (found.periods[1], months == 2)):
        chosen = flagged & rows
        expected = {
            "flagged": chosen.sum(),
            "capacity": 5 * NEW["day"][rows].nunique(),
            "flagged_by_predict": (policy.predict(NEW)[rows] == "fraud").sum(),
            "expected_savings": (p * amount - 5)[chosen].sum(),
            "expected_precision": p[chosen].mean(),
            "expected_recall": p[chosen].sum() / p[rows].sum(),
            "savings": (is_fraud * amount - 5)[chosen].sum(),
            "recall": is_fraud[chosen].sum() / is_fraud[rows].sum(),
            "calibration": is_fraud[rows].sum() / p[rows].sum(),
        }
        assert_allclose([figures[name].value for name in expected], list(expected.values()))
        assert figures["auc"].value == pytest.approx(roc_auc_score(is_fraud[rows], p[rows]), 1e-3)


def test_a_broken_feed_is_named_with_its_periods_before_any_label(policy):
    found = monitor(policy, BROKEN, **BY_MONTH)
    assert alerts_of(found) == [(MONTHS[2], "score"), (MONTHS[3], "score")]
    assert "'score' is missing in 3" in found.alerts[0].message
    assert found.advice.startswith("Check the column 'score'")
    assert [one.is_doubtful for one in found.periods] == [False, False, True, True]
    assert found.overall.is_doubtful
    assert found.columns[0].column == "score"
    assert found.columns[0].missing == pytest.approx(BROKEN["score"].isna().mean())
    assert "savings" not in found.overall


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("score", NEW["score"] * 1000, "outside its usual range"),
        ("score", NEW["score"].mask(EVERY_THIRD, -999), "outside its usual range"),
        ("score", NEW["score"] + 0.6, "shifted"),
        ("score", NEW["score"].fillna(0), "missing in 0.0%"),
        ("score", 0.0, "shifted"),
        ("channel", NEW["channel"].replace("web", "online"), "unknown categories in 2"),
        ("channel", "web", "shifted"),
        ("amount", NEW["amount"] * 1000, "the costs read it too"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_kind_of_change_is_named(policy, name, values, words):
    (alert,) = monitor(policy, NEW.assign(**{name: values})).alerts
    assert (alert.period, alert.column, alert.action) == (None, name, "check")
    assert words in alert.message


def test_columns_are_ranked_by_what_they_do_to_the_decisions(model):
    found = monitor(model, NEW.assign(noise=NEW["noise"] + 1.5, score=NEW["score"] + 0.5))
    by_name = {one.column: one for one in found.columns}
    assert by_name["noise"].shift > 2 * by_name["score"].shift
    assert alerts_of(found) == [(None, "score")]
    flags = [model.predict(X) == "fraud" for X in (NEW, NEW.assign(score=NEW["score"] + 0.5))]
    true_impact = (flags[0] != flags[1]).sum() / np.sum(flags)
    assert found.columns[0].impact == pytest.approx(true_impact, abs=0.04)


def test_a_large_batch_does_not_make_a_trivial_change_an_alert(model):
    X, y = payments(150_000, 2, level=-2.75)
    assert not monitor(model, X.assign(score=X["score"] + 0.05), y, **BY_MONTH).alerts


@pytest.mark.parametrize(
    ("change", "action"), [({"level": -1.8}, "recalibrate"), ({"slope": 0, "level": -2.2}, "refit")]
)
def test_labels_show_a_new_level_or_a_decayed_ranking(model, change, action):
    X, y = payments(8000, 3, **change)
    assert monitor(model, X).action == "carry on"
    assert monitor(model, X, y).action == action
    found = monitor(model, X, np.where(X["day"] < "2024-03-01", y, None), **BY_MONTH)
    assert found.action == action
    assert {alert.period for alert in found.alerts} == set(MONTHS[:2])
    assert [one.n_labelled > 0 for one in found.periods] == [True, True, False, False]


def test_recalibrating_ends_the_alert(model):
    adjusted = copy.deepcopy(model).recalibrate(*payments(4000, 4, level=-1.8))
    assert not monitor(adjusted, *payments(8000, 3, level=-1.8)).alerts


def test_outcomes_that_a_broken_input_explains_do_not_ask_for_recalibrating(policy):
    found = monitor(policy, BROKEN, NEW_Y, **BY_MONTH)
    assert {(alert.subject, alert.action) for alert in found.alerts} >= {("level", "check")}
    assert {alert.action for alert in found.alerts} == {"check"}


def test_unknown_labels_may_be_written_in_any_way(model):
    known = np.where(IS_LATE, None, NEW_Y)
    expected = monitor(model, NEW[~IS_LATE], NEW_Y[~IS_LATE]).overall["calibration"]
    for y in (known, pd.Series(known, dtype="string"), pl.Series(known.tolist()), list(known)):
        assert monitor(model, NEW, y).overall["calibration"] == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"\['pending'\].*None or NaN"):
        monitor(model, NEW, np.where(IS_LATE, "pending", NEW_Y))


@pytest.mark.slow
@pytest.mark.parametrize(("n_train", "n_rows", "n_periods"), [(300, 6000, 6), (1500, 3000, 60)])
def test_sound_data_is_quiet_and_the_intervals_cover(n_train, n_rows, n_periods):
    n_runs, n_alerted, n_covered = 60, 0, np.zeros(3)
    for seed in range(n_runs):
        model = CostBoostClassifier(cost=8, n_jobs=1).fit(*payments(n_train, [seed, 0]))
        X, y = payments(n_rows, [seed, 1])
        found = monitor(model, X, y, time=np.arange(n_rows), every=n_rows // n_periods)
        n_alerted += bool(found.alerts)
        for k, name in enumerate(["savings", "precision", "recall"]):
            _, low, high = found.overall[f"expected_{name}"]
            n_covered[k] += low <= found.overall[name].value <= high
    assert n_alerted <= n_runs / 20
    assert n_covered.min() >= 0.85 * n_runs


def logistic_regression():
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (numbers, ["score", "amount", "noise"]), (OneHotEncoder(), ["channel"])
    )
    return make_pipeline(columns, LogisticRegression())


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas])
def test_another_librarys_model_is_compared_with_reference_rows(frame):
    train = frame(TRAIN.drop(columns="day"))
    fitted = logistic_regression().fit(train, TRAIN_Y)
    with pytest.raises(ValueError, match=r"LogisticRegression keeps no profile.*reference"):
        monitor(fitted, frame(NEW))
    assert not monitor(fitted, frame(NEW), NEW_Y, reference=frame(TRAIN), **BY_MONTH).alerts
    broken = frame(BROKEN.assign(noise=NEW["noise"] + 1))
    found = monitor(fitted, broken, reference=train, **BY_MONTH)
    assert alerts_of(found) == [(MONTHS[2], "score"), (MONTHS[3], "score")]


def test_a_booster_gives_scores_from_which_nothing_is_expected():
    booster = AdaC2Classifier(n_estimators=2).fit(TRAIN[:1500].drop(columns="day"), TRAIN_Y[:1500])
    found = monitor(booster, BROKEN[IS_LATE].assign(channel="web"), NEW_Y[IS_LATE], reference=TRAIN)
    assert "channel" in [alert.column for alert in found.alerts]
    assert "expected_precision" not in found.overall
    assert "auc" in found.overall
    assert "Check the column" in found.to_html()


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array])
def test_the_columns_of_an_array_go_by_position(container):
    train, new = (X[["noise", "score"]].to_numpy() for X in (TRAIN, BROKEN[IS_LATE]))
    fitted = CostBoostClassifier(cost=5, n_estimators=30).fit(container(train), TRAIN_Y)
    for reference in (None, container(train)):
        assert alerts_of(monitor(fitted, container(new), reference=reference)) == [(None, 1)]


def test_any_table_gives_the_same_findings(policy):
    expected = monitor(policy, BROKEN, NEW_Y, **BY_MONTH)
    as_text = BROKEN.assign(day=NEW["day"].astype(str))
    for X in (pl.from_pandas(BROKEN), pa.table(BROKEN), as_text, BROKEN.to_dict("records")):
        found = monitor(policy, X, NEW_Y, **BY_MONTH)
        assert found.alerts == expected.alerts
        pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
    assert expected.to_frame("polars")["n_alerts"].to_list()[:2] == [0, 0]


def test_a_policy_of_actions_and_a_model_of_three_classes():
    actions = {"approve": {"fraud": column("amount"), "ok": 0}, "review": 5, "decline": 30}
    policy = ActionPolicy(actions=actions, capacity={"review": 5}, per="day", ignore=["day"])
    found = monitor(policy.fit(TRAIN, TRAIN_Y), NEW, NEW_Y)
    cost = policy.expected_cost(NEW)
    chosen = [policy.actions_.tolist().index(action) for action in policy.select(NEW)]
    saved = cost[:, policy.actions_.tolist().index("approve")] - cost[np.arange(len(NEW)), chosen]
    assert found.overall["expected_savings"].value == pytest.approx(saved.sum())
    assert not found.alerts
    assert alerts_of(monitor(policy, BROKEN[IS_LATE])) == [(None, "score")]
    labels = np.where(TRAIN["channel"] == "phone", "call", TRAIN_Y)
    three = CostBoostClassifier(n_estimators=30).fit(TRAIN.drop(columns="day"), labels)
    assert alerts_of(monitor(three, NEW.assign(channel="phone"))) == [(None, "channel")]


def test_columns_that_moved_with_time_in_training_may_go_on_moving():
    X, y = payments(9000, 5)
    X["counter"] = np.arange(len(X)) + 300 * (y == "fraud")
    fitted = CostBoostClassifier(cost=5).fit(X[:6000], y[:6000], time="day")
    assert not monitor(fitted, X[6000:], time="day").alerts


def test_the_page_keeps_text_as_text_and_marks_doubtful_figures(tmp_path):
    name = "<b>$score$</b>"
    train, broken = (X.rename(columns={"score": name}) for X in (TRAIN, BROKEN))
    fitted = CostBoostClassifier(cost=5, n_estimators=30).fit(train.drop(columns="day"), TRAIN_Y)
    found = monitor(fitted, broken, np.where(IS_LATE, None, NEW_Y), **BY_MONTH)
    found.to_html(tmp_path / "page.html", title="<i>")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$score$" in page
    assert not any(markup in page for markup in (name, "<i>", "<script", "https:", "http:"))
    assert page.count("data:image/svg") == 4
    for text in (page, repr(found)):
        assert "doubtful" in text
        assert "assume that the risks are unchanged" in text


@pytest.mark.parametrize("n_rows", [1, 3])
def test_a_few_rows(policy, n_rows):
    found = monitor(policy, NEW[:n_rows], NEW_Y[:n_rows], time="day")
    assert not found.alerts
    assert "Carry on" in found.to_html()


def test_every_needs_time(model):
    with pytest.raises(ValueError, match="give time too"):
        monitor(model, NEW, every="month")


def test_the_profile_is_stored_and_holds_no_rare_value(tmp_path):
    X = TRAIN[:600].drop(columns="day")
    X.loc[7, "amount"], X.loc[:1, "channel"] = 987_654.32, "carrier pigeon"
    fitted = CostBoostClassifier(min_frequency=20, n_estimators=20).fit(X, TRAIN_Y[:600])
    for packed in profile_of(fitted)["columns"]:
        counts = packed["shares"][0, :-3] / 65_535 * 600
        assert counts.min() > 19.9
        assert packed["values"].max() < 1000
    csboost.save(fitted, tmp_path / "model.json")
    expected = monitor(fitted, BROKEN).alerts
    assert expected
    for again in (csboost.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted))):
        assert monitor(again, BROKEN).alerts == expected


def test_the_profile_counts_a_weight_as_copies():
    X, y = TRAIN[:500], TRAIN_Y[:500]
    counts = 1 + np.arange(500) % 3
    weighted = CostBoostClassifier(n_estimators=5).fit(X, y, counts)
    repeated = CostBoostClassifier(n_estimators=5).fit(
        X.loc[X.index.repeat(counts)], y.repeat(counts)
    )
    pairs = zip(profile_of(weighted)["columns"], profile_of(repeated)["columns"], strict=True)
    for first, second in pairs:
        assert_array_equal(first["values"], second["values"])
        assert_array_equal(first["shares"], second["shares"])


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"score": NEW["score"].mask(EVERY_THIRD)}, r"'score' is missing in 3\d% .*against 4%"),
        ({"score": NEW["score"] * 1000}, "'score' is outside its usual range"),
        ({"score": None, "channel": 0}, "'score' is missing.*'channel' holds unknown"),
    ],
)
def test_prediction_warns_once_of_a_grossly_changed_batch(policy, changed, message):
    X = NEW.assign(**changed)
    for call in (policy.select, policy.predict, policy.estimator_.predict_proba):
        with pytest.warns(DataWarning, match=message) as caught:
            call(X)
        assert [one.filename for one in caught] == [__file__]


def test_prediction_is_silent_on_small_batches_slices_and_unimportant_columns(model):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(NEW.assign(score=None)[:50])
        model.predict(NEW.assign(noise=None))
        model.predict(NEW[NEW["channel"] == "web"])
        model.predict(NEW[NEW["score"] > 1])
        for start in range(0, len(NEW), 100):
            model.predict(NEW[start : start + 100])
