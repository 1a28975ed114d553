"""Draws a report's curves on matplotlib axes, for its page and for the displays."""

from typing import Any

import numpy as np

from csboost._pages import amount_axis, literal, percent_axis
from csboost._utils.intervals import Estimate
from csboost._utils.typing import Fields
from csboost.inspection._report.findings import Effect, ReportFindings

LINE = {"color": "C0", "label": "Model"}
_CHANCE = {"color": "grey", "linestyle": ":", "linewidth": 1.2}
_RARE = 0.03  # below this share of positives, the decisions that matter need a log scale


def draw_money(ax: Any, found: ReportFindings, style: Fields) -> Any:
    if found.money_curve is None:
        raise ValueError("This report has no costs, and so no money to draw; pass them to report.")
    x, y = found.money_curve
    (line,) = ax.plot(x, y, **style)
    ax.plot(x[[0, -1]], y[[0, -1]], label="At random", **_CHANCE)
    ax.axhline(0, color="black", linewidth=0.6)
    flagged, saved = found.overall["flagged"].value, found.overall["money_saved"]
    if found._context.kind == "class":
        flagged = found._context.n_acted_on
    _mark(ax, flagged, saved)
    # Flagging everything may lose so much as to flatten the part that pays.
    top = np.nanmax([y.max(), *saved])
    floor = np.nanmin([-top / 2, *saved])
    if top > 0 and y[-1] < 3 * floor:
        end = max(x[min(np.flatnonzero(y >= floor)[-1] + 1, len(x) - 1)], 1.5 * flagged)
        ax.set(xlim=(-0.02 * end, end), ylim=(1.1 * floor, 1.15 * top))
    amount_axis(ax.xaxis)
    amount_axis(ax.yaxis)
    ax.locator_params(nbins=6)
    return _finish(ax, line, "Cases flagged, best first", "Money saved", "best")


def draw_gains(ax: Any, found: ReportFindings, style: Fields) -> Any:
    (line,) = ax.plot(*found.gains_curve, **style)
    ax.plot([0, 1], [0, 1], label="At random", **_CHANCE)
    _mark(ax, found.overall["flagged"].value / found.overall.n_rows, found.overall["recall"])
    percent_axis(ax.xaxis)
    percent_axis(ax.yaxis)
    return _finish(ax, line, "Cases flagged, likeliest first", "Positives caught", "lower right")


def draw_net_benefit(ax: Any, found: ReportFindings, style: Fields) -> Any:
    (x, y), share = found.net_benefit_curve, found.overall.n_positives / found.overall.n_rows
    (line,) = ax.plot(x, y, **style)
    ax.plot(x, share - (1 - share) * x / (1 - x), label="Flag all", **_CHANCE)
    ax.axhline(0, color="black", linewidth=0.6, label="Flag none")
    if share:
        ax.set_ylim(-0.15 * share, 1.05 * share)
    if share < _RARE:
        ax.set_xscale("log")
    percent_axis(ax.xaxis)
    return _finish(ax, line, "Threshold probability", "Net benefit per case", "best")


def draw_calibration(ax: Any, found: ReportFindings, style: Fields) -> Any:
    predicted, observed, low, high = found.calibration_curve
    shown = np.concatenate([predicted, observed, high])
    shown = shown[shown > 0]
    start = max(shown.min(initial=0.5), 1e-8) / 2
    end = min(shown.max(initial=start) * 1.5, 1.15)
    x, y = np.maximum(predicted, 2 * start), np.where(observed > 0, observed, np.nan)
    (line,) = ax.plot(x, y, **{"marker": "o", "markersize": 4, **style})
    color = line.get_color()
    ax.vlines(x, np.maximum(low, start), high, color=color, linewidth=1)
    if (is_empty := observed == 0).any():
        at = np.full(is_empty.sum(), start)
        ax.plot(x[is_empty], at, "v", color=color, clip_on=False, label="No positives")
    ax.plot([start, 1], [start, 1], label="Perfect", **_CHANCE)
    ax.set(xscale="log", yscale="log", xlim=(start, end), ylim=(start, end))
    percent_axis(ax.xaxis)
    percent_axis(ax.yaxis)
    return _finish(ax, line, "Predicted probability", "Share that were positive", "upper left")


def draw_effect(ax: Any, effect: Effect, limit: float) -> None:
    """`limit` is the same for all the columns of a page, so that their bars can be compared."""
    places = np.arange(len(effect.values))
    ax.barh(places, effect.contributions, color=np.where(effect.contributions > 0, "C3", "C0"))
    ax.set_yticks(places, [literal(value, 24) for value in effect.values])
    ax.axvline(0, color="black", linewidth=0.6)
    ax.set(xlim=(-1.1 * limit, 1.1 * limit) if limit else None, ylim=(len(places) - 0.5, -0.5))
    ax.grid(axis="x", alpha=0.25)


def _mark(ax: Any, x: float, y: Estimate) -> None:
    ax.vlines(x, y.low, y.high, color="C3", linewidth=1.5, zorder=3)
    ax.plot(x, y.value, "o", color="C3", label="Operating point", zorder=3)


def _finish(ax: Any, line: Any, x_label: str, y_label: str, place: str) -> Any:
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.grid(alpha=0.25)
    ax.legend(loc=place, frameon=False)
    return line
