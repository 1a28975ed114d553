"""Draws the charts of the monitoring page on matplotlib axes."""

from typing import Any

import numpy as np
from scipy.special import expit

from csboost._pages import amount_axis, percent_axis
from csboost.inspection._monitor.findings import MonitorFindings, Trace

_ALERT = "C3"
_USUAL = {"color": "grey", "linestyle": ":", "linewidth": 1.2}
_MOST_TICKS = 4
_TRACE_LABELS = {
    "missing": "Missing",
    "unseen": "Unknown categories",
    "outside": "Outside the usual range",
    "shifted": "Shift",
}


def draw_trace(ax: Any, found: MonitorFindings, trace: Trace) -> None:
    alerted = {alert.period for alert in found.alerts if alert.column == trace.column}
    is_alert = np.array([one.period in alerted for one in found.periods])
    x = _period_axis(ax, found)
    ax.plot(x, trace.shares, color="C0", marker=".")
    ax.plot(x[is_alert], trace.shares[is_alert], "o", color=_ALERT, markersize=5)
    ax.axhline(trace.usual, **_USUAL)
    ax.set(ylabel=_TRACE_LABELS[trace.change], ylim=(0, None))
    percent_axis(ax.yaxis)


def draw_expected(ax: Any, found: MonitorFindings, measure: str) -> None:
    x = _period_axis(ax, found)
    value, low, high = np.array([one[f"expected_{measure}"] for one in found.periods]).T
    colours = [_ALERT if one.is_doubtful else "C0" for one in found.periods]
    ax.bar(x, high - low, 1, low, color=colours, alpha=0.2, linewidth=0)
    ax.plot(x, value, color="C0", label="Expected")
    if measure in found.overall:
        real = [
            one[measure].value if one.n_labelled == one.n_rows else np.nan for one in found.periods
        ]
        ax.plot(x, real, "o", color="black", markersize=4, label="Real")
    ax.use_sticky_edges = False
    ax.autoscale_view()
    ax.set(ylabel=measure.capitalize(), ylim=(min(ax.get_ylim()[0], 0), None))
    (amount_axis if measure == "savings" else percent_axis)(ax.yaxis)
    ax.legend(frameon=False)


def draw_calibration(ax: Any, found: MonitorFindings) -> None:
    x = _period_axis(ax, found)
    value, low, high = np.array([one["calibration"] for one in found.periods]).T
    alerted = {alert.period for alert in found.alerts if alert.subject == "level"}
    colours = [_ALERT if one.period in alerted else "C0" for one in found.periods]
    ax.vlines(x, low, high, color=colours, alpha=0.5)
    ax.scatter(x, value, color=colours, s=16)
    ax.axhline(1, **_USUAL)
    # A period with few labels has an interval that would flatten the others.
    ax.set(ylabel="Observed / expected", ylim=(0, max(2, 1.2 * np.nanmax(value))))


def draw_scores(ax: Any, found: MonitorFindings) -> None:
    assert found._scores is not None
    log_odds, now, usual = found._scores
    shown = np.flatnonzero((now + usual).cumsum() > 0.002)[0], np.flatnonzero(now + usual)[-1] + 1
    for shares, label, style in ((usual, found._compared_with, _USUAL), (now, "now", {})):
        above = shares[::-1].cumsum()[::-1][slice(*shown)]
        ax.plot(expit(log_odds[slice(*shown)]), above, label=label.capitalize(), **style)
    ax.set(xscale="log", xlabel="Probability", ylabel="Cases above it", ylim=(0, 1.02))
    percent_axis(ax.xaxis)
    percent_axis(ax.yaxis)
    ax.legend(frameon=False)


def _period_axis(ax: Any, found: MonitorFindings) -> Any:
    x = np.arange(len(found.periods))
    ticks = x[:: -(-len(x) // _MOST_TICKS)]
    ax.set_xticks(ticks, [str(found.periods[k].period).replace(" ", "\n") for k in ticks])
    ax.set(xlabel="Start of period", xlim=(-0.6, len(x) - 0.4))
    return x
