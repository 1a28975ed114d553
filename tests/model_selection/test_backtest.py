"""`backtest`: what each model may learn from, what it is credited with, and the intervals."""

import pickle
from datetime import date, timedelta

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from given_scores import FROZEN, FirstColumn, calibrated
from html_pages import ParsedPage
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from csboost import ActionPolicy, CostBoostClassifier, PolicyClassifier, column
from csboost.model_selection import backtest
from csboost.plot import BacktestDisplay

matplotlib.use("Agg")

N = 2400
P, y = calibrated(N)
RNG = np.random.default_rng(5)
WHEN = pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 244 * 24, N), "h")
X = pd.DataFrame({"p": P[:, 0], "amount": RNG.lognormal(2, 1, N), "when": WHEN})
COSTS = {"fn_cost": column("amount"), "fp_cost": 3, "tp_cost": 3}
WORTH = (y * X["amount"] - 3).to_numpy()
IS_LATER = WHEN >= "2024-05-01"


def large(rows):
    return rows["amount"] > 20


class Spy(FirstColumn):
    """Records which rows' labels it had when it was asked about which rows."""

    calls = None

    def predict_proba(self, X):
        self.calls.append((self.X_["when"], self.time_, X["when"]))
        return super().predict_proba(X)


@pytest.fixture
def calls(monkeypatch):
    monkeypatch.setattr(Spy, "calls", [])
    return Spy.calls


@pytest.fixture(scope="module")
def result():
    policy = PolicyClassifier(FROZEN, capacity=2, per="when", **COSTS)
    return backtest({"policy": policy, "plain": FirstColumn(), "rule": large}, X, y, time="when")


@pytest.mark.parametrize("delay", [0, 45])
@pytest.mark.parametrize("window", [None, 30])
def test_no_label_is_seen_early(calls, delay, window):
    lengths = {"label_delay": timedelta(delay), "window": window and timedelta(window)}
    backtest([Spy()], X, y, time="when", **lengths)
    assert {asked.min().month for _, _, asked in calls} == {5, 6, 7, 8}
    for learnt, time, asked in calls:
        start = asked.min().to_period("M").start_time
        assert asked.max().month == start.month
        last = start - timedelta(delay)
        is_known = (start > WHEN) & (last >= WHEN) & (last - timedelta(window or 999) <= WHEN)
        assert_array_equal(learnt, WHEN[is_known])
        assert_array_equal(time, learnt)


@pytest.mark.parametrize(
    ("options", "periods"),
    [
        ({"every": "quarter"}, [date(2024, 4, 1), date(2024, 7, 1)]),
        ({"start": "2024-07-15"}, [date(2024, 7, 15), date(2024, 8, 1)]),
        ({"every": "week", "start": date(2024, 8, 19)}, [date(2024, 8, 19), date(2024, 8, 26)]),
        ({"every": timedelta(9), "start": "2024-08-20"}, [date(2024, 8, 20), date(2024, 8, 29)]),
        ({"time": WHEN.day_of_year, "every": 60, "start": 130}, [130, 190]),
    ],
)
def test_periods(options, periods):
    assert backtest([large], X, y, **{"time": "when"} | options).periods == periods


def test_each_model_is_credited_with_its_own_decisions(result):
    gains = (P[:, 0] * X["amount"] - 3)[IS_LATER]
    ranks = gains.groupby(WHEN[IS_LATER].date).rank(ascending=False)
    flags = {"policy": (gains > 0) & (ranks <= 2), "plain": gains > 0, "rule": large(X[IS_LATER])}
    assert result.decided_by == {"policy": "select", "plain": "break-even", "rule": "rule"}
    frame = result.to_frame().set_index("model")
    for name, flagged in flags.items():
        by_month = (flagged * WORTH[IS_LATER]).groupby(WHEN[IS_LATER].month).sum()
        assert_allclose(frame.loc[name, "money_saved"], by_month)
        figures = result.overall[name]
        assert figures["flagged"].value == flagged.sum()
        assert figures["recall"].value == pytest.approx(flagged[y[IS_LATER] == 1].mean())
        assert figures["precision"].value == pytest.approx(y[IS_LATER][flagged].mean())
    gain = result.difference("policy", "rule")
    assert gain.value == pytest.approx(WORTH[IS_LATER] @ (1 * flags["policy"] - flags["rule"]))
    assert gain.low < gain.value < gain.high
    assert_allclose(result.difference("rule", "policy"), [-gain.value, -gain.high, -gain.low])
    assert result.difference("rule", "rule") == (0, 0, 0)
    assert "rule exceeds the capacity that policy keeps to" in str(result)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_several_actions_against_fewer_and_against_a_rule():
    two = {"approve": {0: 0, 1: column("amount")}, "decline": {0: 4, 1: 0}}
    three = ActionPolicy(FROZEN, actions=two | {"review": 2}, capacity={"review": 1}, per="when")
    models = {
        "two": ActionPolicy(FROZEN, actions=two),
        "three": three,
        "rule": lambda rows: np.where(large(rows), "review", "approve"),
    }
    found = backtest(models, X, y, time="when")
    costs = pd.DataFrame({"approve": y * X["amount"], "decline": 4 * (1 - y), "review": 2})[
        IS_LATER
    ]
    for name, model in models.items():
        chosen = model(X[IS_LATER]) if name == "rule" else model.fit(X, y).select(X[IS_LATER])
        spent = sum(costs[action][chosen == action].sum() for action in costs)
        assert found.overall[name]["cost"].value == pytest.approx(spent)
        assert found.overall[name]["money_saved"].value == pytest.approx(
            costs["approve"].sum() - spent
        )
    alike = backtest([models["two"], FirstColumn()], X, y, time="when")
    assert alike.difference(*alike.names).value == 0


def test_a_week_that_lies_in_two_months_has_one_capacity():
    table = X.assign(week=WHEN.isocalendar().week.to_numpy(int))
    policy = PolicyClassifier(FROZEN, fn_cost=100, fp_cost=1, capacity=3, per="week")
    found = backtest([policy], table, y, time="when")
    assert found.overall["Policy"]["flagged"].value == 3 * table["week"][IS_LATER].nunique()


def test_a_frozen_model_is_not_refitted_and_gets_only_its_columns():
    model = LogisticRegression().fit(X[["p"]][:200], y[:200])
    found = backtest({"old": FrozenEstimator(model)}, X, y, time="when")
    assert found.overall["old"]["flagged"].value == model.predict(X[["p"]][IS_LATER]).sum()
    assert "money_saved" not in found.measures


@pytest.mark.slow
def test_in_parallel_with_progress_and_from_polars(capsys):
    models, options = [CostBoostClassifier(5, n_estimators=10)], {"time": "when"}
    alone = backtest(models, X, y, **options)
    together = backtest(models, pl.from_pandas(X), y, n_jobs=2, verbose=1, **options)
    assert "4/4" in capsys.readouterr().err
    assert together.to_frame("polars").equals(alone.to_frame("polars"))


@pytest.mark.slow
@pytest.mark.parametrize("n_months", [2, 8])
def test_the_interval_of_a_difference_covers_when_days_differ(n_months):
    rng, n_days, n_trials, n_covered = np.random.default_rng(0), 30 * n_months, 300, 0
    day = np.arange(n_days).repeat(20)
    rules = {"all": lambda rows: np.ones(len(rows), bool), "none": lambda rows: np.zeros(len(rows))}
    for _ in range(n_trials):
        rate = np.where(rng.random(n_days) < 0.1, 0.55, 0.05)[day]
        labels, amounts = 1 * (rng.random(len(day)) < rate), rng.lognormal(0, 1, len(day))
        options = {"time": day, "every": 30, "start": 0, "fn_cost": amounts, "fp_cost": 0.1}
        _, low, high = backtest(rules, np.c_[day], labels, **options).difference("all", "none")
        n_covered += low <= len(day) * (0.1 * np.exp(0.5) - 0.09) <= high
    assert 0.93 <= n_covered / n_trials < 1


@pytest.mark.slow
def test_a_few_large_months_get_an_interval_that_covers_and_is_of_use():
    rng, month, found = np.random.default_rng(0), np.arange(8).repeat(1500), []
    rules = {"all": lambda rows: np.ones(len(rows), bool), "none": lambda rows: np.zeros(len(rows))}
    for _ in range(300):
        rate = rng.uniform(0.07, 0.17, 8)[month]
        labels, amounts = 1 * (rng.random(len(month)) < rate), rng.lognormal(0, 1, len(month))
        options = {"time": month, "every": 1, "start": 0, "fn_cost": amounts, "fp_cost": 0.1}
        found.append(backtest(rules, np.c_[month], labels, **options).difference("all", "none"))
    value, low, high = np.transpose(found)
    truth = len(month) * (0.12 * np.exp(0.5) - 0.088)
    assert ((low <= truth) & (truth <= high)).mean() >= 0.93
    assert (high - low).mean() < 5.5 * value.std()


def test_the_page_stands_alone_and_names_stay_text():
    name = "<script>$x$</script>"
    found = backtest({name: large, "plain": FirstColumn()}, X, y, time="when", **COSTS)
    page = ParsedPage(found.to_html(title=name, currency="€"))
    assert page.stands_alone
    assert len(page.charts) == 4
    gain = found.difference("plain", name).value
    assert f"plain saves €{gain:,.0f} more than {name}" in page.text


def test_the_display_draws_each_model(result):
    from matplotlib.figure import Figure

    drawn = BacktestDisplay.from_backtest(result, ax=Figure().subplots(), cumulative=True)
    for name, line in drawn.lines_.items():
        assert line.get_ydata()[-1] == pytest.approx(result.overall[name]["money_saved"].value)
    assert list(drawn.lines_) == result.names


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"every": "monthly"}, "every must be one of"),
        ({"every": "year"}, "Make every shorter"),
        ({"label_delay": 30}, "label_delay must be a timedelta"),
        ({"label_delay": timedelta(200)}, "label_delay shorter"),
        ({"time": np.arange(N)}, "time holds numbers, which have no months"),
        ({"start": 3}, "start must be a date"),
        ({"start": "2030-01-01"}, "later than every row"),
        ({"models": {"rule": lambda rows: ["?"] * len(rows)}}, r"models\['rule'\] must give"),
        ({"models": [PolicyClassifier(FROZEN, fn_cost=k) for k in (2, 3)]}, "different costs"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        backtest(X=X, y=y, **{"models": [FirstColumn()], "time": "when"} | options)
