"""A backtest in words, tables and charts."""

from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np

from csboost._pages import (
    Block,
    Bullets,
    Chart,
    Charts,
    Heading,
    Page,
    PageTable,
    Text,
    amount_axis,
    count_text,
    literal,
    percent_axis,
)
from csboost._pages.measures import HEADINGS, MEANINGS, measure_figure
from csboost._utils.text import one_line
from csboost.model_selection._backtest.findings import BacktestFindings
from csboost.model_selection._methods import BREAK_EVEN

_SHOWN = ("money_saved", "flagged", "recall", "precision", "calibration", "log_loss")
_MARKERS = "os^vDPX*<>"


def build_page(found: BacktestFindings, title: str, currency: str | None) -> Page:
    main = found.default_measure
    shown = [measure for measure in _SHOWN if measure in found.measures]
    blocks: list[Block] = [Text(sentence, "lead") for sentence in _verdicts(found, currency)]
    blocks += [Text(note, "alert") for note in _capacity_notes(found)]
    blocks += [
        Heading("Over all periods"),
        _overall_table(found, currency),
        Charts(_charts(found)),
        Heading(f"{HEADINGS[main]} in each period"),
        _period_table(found, main, currency),
        Heading("How to read this"),
        Bullets([*_method(found), *((HEADINGS[m], MEANINGS[m]) for m in shown if m in MEANINGS)]),
    ]
    return Page(title, _scope(found), blocks)


def as_text(found: BacktestFindings) -> str:
    notes = [*_verdicts(found, None), *_capacity_notes(found), *_break_even_notes(found)]
    table = _overall_table(found, None).without_details()
    return "\n".join([_scope(found), "", str(table), "", *map(one_line, notes)]).rstrip()


def draw_periods(
    ax: Any, found: BacktestFindings, measure: str, is_cumulative: bool = False
) -> dict[str, Any]:
    """A line for each model that has the measure."""
    lines = {}
    for number, name in enumerate(found.names):
        values = found.by_period(name, measure)
        if np.isnan(values).all():
            continue
        (lines[name],) = ax.plot(
            found.periods,
            values.cumsum() if is_cumulative else values,
            color=f"C{number}",
            marker=_MARKERS[number % len(_MARKERS)] if len(values) <= 40 else None,
            markersize=4,
            label=literal(name, 30),
        )
    if measure in ("recall", "precision", "false_alarm_rate"):
        ax.set_ylim(bottom=0)
        percent_axis(ax.yaxis)
    elif measure in ("money_saved", "cost", "flagged"):
        ax.axhline(0, color="black", linewidth=0.6)
        amount_axis(ax.yaxis)
    if found._design.is_dated:
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=8))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
    ax.set(xlabel="Start of the period", ylabel=HEADINGS[measure] + " so far" * is_cumulative)
    ax.grid(alpha=0.25)
    ax.legend(frameon=False)
    return lines


def _scope(found: BacktestFindings) -> str:
    n_rows, n_positives = (found._per_period(key).sum() for key in ("n_rows", "n_positives"))
    n_periods = len(found.periods)
    return (
        f"{count_text(n_rows)} cases in {n_periods:,} period{'s' * (n_periods > 1)} from "
        f"{found.periods[0]}, of which {count_text(n_positives)} are positive "
        f"(label {one_line(found.pos_label)})."
    )


def _verdicts(found: BacktestFindings, currency: str | None) -> list[str]:
    """The best model against each of the others."""
    measure = found.default_measure
    totals = {name: figures[measure].value for name, figures in found.overall.items()}
    best, *others = sorted(totals, key=lambda name: -totals[name])
    sentences = []
    for other in others:
        gain = found.difference(best, other)
        figure = measure_figure(measure, gain, currency)
        if measure == "money_saved":
            sentence = f"{best} saves {figure.text} more than {other}"
        else:
            sentence = f"{best} catches {figure.text} more of the positive cases than {other}"
        if np.isnan(gain.low):
            sentence += ", on too few days for an interval."
        elif gain.low > 0:
            sentence += f" (95% interval {figure.detail})."
        else:
            sentence += f" (95% interval {figure.detail}), which may be chance."
        sentences.append(sentence)
    return sentences


def _capacity_notes(found: BacktestFindings) -> list[str]:
    return [
        f"{name} exceeds the capacity that {policy} keeps to, in {n_over:,} of its {n_all:,} "
        "periods."
        for name, (policy, n_over, n_all) in found._design.over_capacity.items()
    ]


def _break_even_notes(found: BacktestFindings) -> list[str]:
    return [
        f"{name} takes the decision of least expected cost under its probabilities."
        for name, rule in found.decided_by.items()
        if rule == BREAK_EVEN
    ]


def _overall_table(found: BacktestFindings, currency: str | None) -> PageTable:
    shown = [measure for measure in _SHOWN if measure in found.measures]
    rows: list[list[Any]] = []
    for name, estimates in found.overall.items():
        figures = [measure_figure(measure, estimates[measure], currency) for measure in shown]
        rows.append([name, *figures])
    return PageTable(["", *(HEADINGS[measure] for measure in shown)], rows)


def _period_table(found: BacktestFindings, measure: str, currency: str | None) -> PageTable:
    counts = [found._per_period(key) for key in ("n_rows", "n_positives")]
    values = [found.by_period(name, measure) for name in found.names]
    rows: list[list[Any]] = [
        [
            str(label),
            *(count_text(count[period]) for count in counts),
            *(measure_figure(measure, one[period], currency) for one in values),
        ]
        for period, label in enumerate(found.periods)
    ]
    return PageTable(["From", "Cases", "Positive", *found.names], rows)


def _charts(found: BacktestFindings) -> list[Chart]:
    def chart(title: str, caption: str, measure: str, is_cumulative: bool = False) -> Chart:
        draw = partial(draw_periods, found=found, measure=measure, is_cumulative=is_cumulative)
        return Chart(title, caption, draw)

    charts = [
        chart("Recall", "The share of each period's positive cases that was flagged.", "recall"),
        chart("Precision", "The share of each period's flags that was right.", "precision"),
        chart("Cases flagged", "The workload in each period.", "flagged"),
    ]
    if "money_saved" in found.measures:
        charts.insert(0, chart("Money saved", "The running total.", "money_saved", True))
    return charts


def _method(found: BacktestFindings) -> list[str | tuple[str, str]]:
    design = found._design
    history = "all earlier cases"
    if design.window is not None:
        history = f"the latest {_length_text(design.window)} of cases"
    if design.label_delay:
        history += f" that were at least {_length_text(design.label_delay)} old"
    items: list[str | tuple[str, str]] = [
        (
            "Training",
            f"A model that is refitted learns afresh every {_length_text(design.every)}, from "
            f"{history}. Rules and frozen models stay as they are.",
        ),
        (
            "Intervals",
            "The small figures are 95% confidence intervals. They take whole days and periods as "
            "the draws, and a difference compares two models on the same days.",
        ),
        *(("Decisions", note) for note in _break_even_notes(found)),
    ]
    if "money_saved" in found.measures:
        meaning = f"The cost of deciding '{design.default_action}' for every case, less the cost "
        items.append((HEADINGS["money_saved"], f"{meaning}of the model's decisions."))
    return items


def _length_text(length: Any) -> str:
    if isinstance(length, timedelta) and not length % timedelta(days=1):
        return "day" if length.days == 1 else f"{length.days:,} days"
    return str(length)
