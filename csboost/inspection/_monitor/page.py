"""Lays the findings of `monitor` out, as a page and as text."""

from functools import partial
from typing import Any

from csboost._pages import (
    Block,
    Bullets,
    Chart,
    Charts,
    Figure,
    Heading,
    Headline,
    Page,
    PageTable,
    Text,
    amount_figure,
    count_text,
    ratio_figure,
    share_figure,
)
from csboost._utils.intervals import Estimate
from csboost._utils.text import one_line
from csboost.inspection._monitor import pictures, sentences
from csboost.inspection._monitor.findings import Alert, MonitorFindings, PeriodFigures

TITLE = "Model monitoring"

_HEADINGS = {
    "flagged": "Cases flagged",
    "capacity": "Capacity",
    "capacity_used": "Capacity used",
    "flagged_by_predict": "Flagged by predict",
    "expected_savings": "Expected savings",
    "expected_precision": "Expected precision",
    "expected_recall": "Expected recall",
    "expected_positives": "Expected positives",
    "savings": "Savings",
    "expected_savings_labelled": "Expected of these",
    "precision": "Precision",
    "recall": "Recall",
    "positives": "Positives",
    "calibration": "Observed / expected",
    "auc": "AUC",
    "expected_auc": "Expected AUC",
}
_MEANINGS = {
    "expected_savings": "The cost of flagging no case, less that of the model's decisions.",
    "expected_precision": "The share of the flagged cases that should prove positive.",
    "expected_recall": "The share of the positive cases that should be among those flagged.",
    "flagged_by_predict": "The cases that the policy's fixed threshold would flag, one at a time. "
    "All other figures are for its select, which keeps to the capacity.",
    "calibration": "The positive cases, divided by the number that the probabilities predicted. "
    "Above 1, the probabilities are too low.",
    "auc": "How often a positive case is ranked above another. A coin gives 0.5.",
}
_HEADLINE = ("flagged", "expected_savings", "savings", "expected_precision", "expected_recall")
_OF_DECISIONS = (
    *("expected_savings", "expected_precision", "expected_recall"),
    *("flagged", "capacity_used", "flagged_by_predict"),
)
_OF_OUTCOMES = (
    *("savings", "expected_savings_labelled", "precision", "recall"),
    *("calibration", "auc", "expected_auc"),
)
_COUNTS = ("flagged", "capacity", "flagged_by_predict", "positives", "expected_positives")
_MOST_COLUMNS, _MOST_PERIODS, _MOST_TRACES = 12, 60, 4


def build_page(found: MonitorFindings, title: str, currency: str | None) -> Page:
    overall = found.overall
    # Real savings stand beside the expected only if both are of the same rows.
    left_out = () if overall.n_labelled == overall.n_rows else ("savings",)
    names = [name for name in _HEADLINE if name in overall and name not in left_out]
    headline = [(_HEADINGS[name], _figure(overall, name, currency)) for name in names]
    blocks: list[Block] = [
        Text(sentences.advice(found), "alert" if found.alerts else "good"),
        *([Bullets(_alert_items(found))] if found.alerts else []),
        Headline(headline),
    ]
    if "expected_precision" in overall:
        blocks.append(Text(sentences.caveat(found), "note"))
    if charts := _charts(found):
        blocks.append(Charts(charts))
    blocks += [Heading("Inputs"), *_inputs(found)]
    blocks += [Heading("Decisions"), _by_period(found, _OF_DECISIONS, currency)]
    if overall.n_labelled:
        blocks += [
            Heading("Outcomes"),
            Text("Of the cases whose outcome is known.", "note"),
            _by_period(found, _OF_OUTCOMES, currency, of_labelled=True),
        ]
    if len(found.periods) > _MOST_PERIODS:
        blocks.append(Text(f"The tables show the last {_MOST_PERIODS} periods.", "note"))
    meanings = [(_HEADINGS[name], text) for name, text in _MEANINGS.items() if name in overall]
    note = "The ranges in small print are 95% intervals."
    blocks += [Heading("How to read this"), Bullets([*meanings, note])]
    return Page(str(title), f"{found._model_name}. {sentences.scope(found)}", blocks)


def as_text(found: MonitorFindings) -> str:
    parts = [one_line(sentences.advice(found))]
    if found.alerts:
        items = (": ".join(item) for item in _alert_items(found))
        parts.append("\n".join(f"- {one_line(item)}" for item in items))
    parts.append(one_line(sentences.scope(found)))
    rows = []
    for name in found.overall.estimates:
        if name != "expected_savings_labelled" or found.overall.n_labelled < found.overall.n_rows:
            figure = _figure(found.overall, name, None)
            rows.append([_HEADINGS[name], figure.text, figure.detail])
    parts.append(str(PageTable(rows[0], rows[1:])))
    if "expected_precision" in found.overall:
        parts.append(sentences.caveat(found))
    return "\n\n".join(parts)


def _figure(figures: PeriodFigures, name: str, currency: str | None) -> Figure:
    estimate: Estimate = figures[name]
    if name in _COUNTS:
        figure = Figure("n/a" if estimate.value != estimate.value else count_text(estimate.value))
    elif "savings" in name:
        figure = amount_figure(estimate, currency)
    elif name in ("calibration", "auc", "expected_auc"):
        figure = ratio_figure(estimate)
    else:
        figure = share_figure(estimate)
    if figures.is_doubtful and name.startswith("expected") and name != "expected_auc":
        return Figure(figure.text, "doubtful", is_marked=True)
    return figure


def _alert_items(found: MonitorFindings) -> list[tuple[str, str]]:
    """One for each column or kind of outcome, in the words of its latest period."""
    by_subject: dict[Any, list[Alert]] = {}
    for alert in found.alerts:
        by_subject.setdefault((alert.column, alert.subject), []).append(alert)
    items = []
    for *earlier, latest in by_subject.values():
        when = "All the rows" if latest.period is None else str(latest.period)
        also = sentences.listed([str(alert.period) for alert in earlier]) if earlier else ""
        items.append((when, latest.message + (f" Earlier alerts: {also}." if also else "")))
    return items


def _inputs(found: MonitorFindings) -> list[Block]:
    alerted = {alert.column for alert in found.alerts}
    shown = [
        one for k, one in enumerate(found.columns) if k < _MOST_COLUMNS or one.column in alerted
    ]

    def beside_usual(share: float, usual: float) -> Figure:
        is_known = share == share
        return (
            Figure(share_figure(share).text, f"was {share_figure(usual)}")
            if is_known
            else Figure("")
        )

    rows: list[list[str | Figure]] = [
        [
            str(one.column),
            Figure(f"{one.impact:.0%}", is_marked=one.column in alerted),
            beside_usual(one.missing, one.usual_missing),
            beside_usual(one.unseen, one.usual_unseen),
            Figure(f"{one.shift:.0%}" if one.shift == one.shift else ""),
        ]
        for one in shown
    ]
    text = (
        f"All the rows together, against the {found._compared_with}. The first figure is the share "
        "of the flags that would change if the column were as it was; chance alone gives a few "
        "percent. The shift is the share of its values that would have to move. A column that "
        "varied as much from one time to another in those rows raises no alert."
    )
    if len(shown) < len(found.columns):
        text += f" {len(found.columns) - len(shown):,} more columns change fewer flags."
    headings = ["Column", "Flags changed", "Missing", "Unknown categories", "Shift"]
    return [Text(text, "note"), PageTable(headings, rows)]


def _by_period(
    found: MonitorFindings,
    measures: tuple[str, ...],
    currency: str | None,
    of_labelled: bool = False,
) -> PageTable:
    names = [name for name in measures if name in found.overall]
    rows: list[list[str | Figure]] = []
    for one in (found.overall, *found.periods[-_MOST_PERIODS:]):
        if n_rows := one.n_labelled if of_labelled else one.n_rows:
            label = "All" if one is found.overall else str(one.period)
            figures = [_figure(one, name, currency) for name in names]
            rows.append([Figure(label), count_text(n_rows), *figures])
    return PageTable(["Period", "Cases", *(_HEADINGS[name] for name in names)], rows)


def _charts(found: MonitorFindings) -> list[Chart]:
    charts = []
    if len(found.periods) > 1:
        for trace in found._traces[:_MOST_TRACES]:
            caption = f"The dotted line is for the {found._compared_with}. Red marks an alert."
            draw = partial(pictures.draw_trace, found=found, trace=trace)
            charts.append(Chart(str(trace.column), caption, draw))
        measure = "savings" if "expected_savings" in found.overall else "precision"
        if f"expected_{measure}" in found.overall:
            caption = (
                "The band is the 95% interval of what was expected, and is red where that is "
                "doubtful. A period has a point once all its outcomes are known."
            )
            draw = partial(pictures.draw_expected, found=found, measure=measure)
            charts.append(Chart(f"{_HEADINGS[measure]}, expected and real", caption, draw))
        if "calibration" in found.overall:
            caption = "The positive cases, divided by the number that the probabilities predicted."
            draw = partial(pictures.draw_calibration, found=found)
            charts.append(Chart("Observed / expected", caption, draw))
    if found._scores is not None:
        caption = (
            f"The share of the cases with a higher score, now and in the {found._compared_with}."
        )
        charts.append(Chart("Scores", caption, partial(pictures.draw_scores, found=found)))
    return charts
