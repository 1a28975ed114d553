"""Lays a report out, as a page and as text."""

from collections.abc import Iterable, Sequence
from functools import partial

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
from csboost._pages.measures import HEADINGS, MEANINGS, measure_figure
from csboost._utils.text import one_line
from csboost.inspection._report import pictures, sentences
from csboost.inspection._report.findings import Figures, ReportFindings

_HEADLINE = ("money_saved_over_baseline", "money_saved", "flagged", "recall", "precision")
_OF_CAPACITIES = ("money_saved", "money_saved_over_own_capacity", "flagged", "recall", "precision")
_OF_CLASSES = ("recall", "precision", "false_alarm_rate", "calibration")
_OF_SUBGROUPS = ("money_saved", "flag_rate", "recall", "precision", "calibration")
_MOST_CLASSES = 6
_MOST_COMBINATIONS = 50
_CHARTS = (
    (
        pictures.draw_money,
        "Money against cases flagged",
        "What flagging more or fewer cases would have saved, with no regard to periods. The red "
        "point is what the model did.",
    ),
    (
        pictures.draw_gains,
        "Gains chart",
        "The share of the positive cases that is caught when the likeliest cases are flagged "
        "first. The red point is below the line if the model puts costly cases first.",
    ),
    (
        pictures.draw_net_benefit,
        "Decision curve",
        "Find the lowest probability at which you would act. If the model's line is the highest "
        "there, the model beats both flagging every case and flagging none.",
    ),
    (
        pictures.draw_calibration,
        "Calibration",
        "Cases are grouped by their probability. Where a point lies on the dotted line, the "
        "probability was right.",
    ),
)


def build_page(found: ReportFindings, title: str | None = None) -> Page:
    context = found._context
    verdict, needs_action = sentences.calibration_verdict(found)
    charts = [
        Chart(name, caption, partial(draw, found=found, style=pictures.LINE))
        for draw, name, caption in _CHARTS
        if draw is not pictures.draw_money or found.money_curve is not None
    ]
    blocks: list[Block] = [
        *(Text(sentence, "alert") for sentence in sentences.alerts(found)),
        Text(sentences.summary(found), "lead"),
        _headline(found),
        Text(verdict, "alert" if needs_action else "plain"),
        *_terms(found),
        Heading("All figures"),
        _rivals_table(found),
        *_capacities(found),
        *_classes_and_actions(found),
        *_subgroups(found),
        Heading("Curves"),
        Charts(charts),
        *_effects(found),
        Heading("How to read this"),
        Bullets([*_meanings(found), *sentences.reading_notes(found)]),
    ]
    subtitle = f"{context.model_name}. {sentences.scope(found)}"
    return Page(context.title if title is None else title, subtitle, blocks)


def as_text(found: ReportFindings) -> str:
    parts = [*map(one_line, sentences.alerts(found)), sentences.scope(found)]
    others = [one for one in (found.at_prevalence, found.baseline) if one is not None]
    rows = [["", "Model", "", *(one.name for one in others)]] if others else []
    for measure in found.overall.estimates:
        own, *beside = (_cell(found, one, measure) for one in (found.overall, *others))
        rows.append([HEADINGS[measure], own.text, own.detail, *(one.text for one in beside)])
    parts.append(str(PageTable(rows[0], rows[1:])))
    parts += [str(block) for block in _classes_and_actions(found) if isinstance(block, PageTable)]
    parts += [str(block) for block in _subgroups(found) if isinstance(block, PageTable)]
    return "\n\n".join(parts)


def _headline(found: ReportFindings) -> Headline:
    figures = [
        (
            HEADINGS[measure],
            measure_figure(measure, found.overall[measure], found._context.currency),
        )
        for measure in _HEADLINE
        if measure in found.overall.estimates
        and (measure.startswith("money") or not found.by_class)
    ]
    recalls = [(f"Recall of {one.name}", share_figure(one["recall"])) for one in found.by_class]
    return Headline(figures + recalls[:_MOST_CLASSES])


def _table(
    found: ReportFindings,
    heading: str,
    rows: Iterable[tuple[str, Figures]],
    measures: Sequence[str],
    has_counts: bool = False,
) -> PageTable:
    rows = list(rows)
    measures = [measure for measure in measures if measure in rows[0][1].estimates]
    body: list[list[str | Figure]] = []
    for name, figures in rows:
        counts = [count_text(figures.n_rows), count_text(figures.n_positives)] if has_counts else []
        cells = [_cell(found, figures, measure) for measure in measures]
        body.append([name, *counts, *cells])
    count_headings = ["Cases", "Positive"] if has_counts else []
    return PageTable([heading, *count_headings, *(HEADINGS[measure] for measure in measures)], body)


def _rivals_table(found: ReportFindings) -> PageTable:
    """A row for each measure, and a column for the model and for what it is set beside."""
    others = [one for one in (found.at_prevalence, found.baseline) if one is not None]
    rows: list[list[str | Figure]] = [
        [HEADINGS[measure], *(_cell(found, one, measure) for one in (found.overall, *others))]
        for measure in found.overall.estimates
    ]
    return PageTable(["", "Model", *(one.name for one in others)], rows)


def _cell(found: ReportFindings, figures: Figures, measure: str) -> Figure:
    if measure not in figures.estimates:
        return Figure("")
    return measure_figure(measure, figures[measure], found._context.currency)


def _terms(found: ReportFindings) -> list[Block]:
    context = found._context
    items: list[str | tuple[str, str]] = []
    if context.capacity is not None:
        items.append(("Capacity", f"{context.capacity}{context.capacity_terms}."))
    items += [("Promise", sentence) for sentence in sentences.promises(found)]
    items += [("Cost", sentence) for sentence in context.cost_formulas]
    blocks: list[Block] = [Bullets(items)] if items else []
    if context.mean_costs is not None:
        heading = "Mean cost of a case" if context.cost_formulas else "Cost of a case"
        cells = [[amount_figure(x, context.currency) for x in row] for row in context.mean_costs]
        blocks.append(_by_class_and_action(found, heading, cells))
    return [Heading("Costs, capacity and promises"), *blocks] if blocks else []


def _by_class_and_action(
    found: ReportFindings, heading: str, cells: list[list[Figure]]
) -> PageTable:
    actions = [str(action) for action in found.actions]
    if found._context.kind == "flag" and len(actions) == 2:
        actions = ["Flagged" if one == found.pos_label else "Not flagged" for one in found.actions]
    elif found._context.kind != "action":
        actions = [f"Predicted {action}" for action in actions]
    rows: list[list[str | Figure]] = [
        [f"Truly {label}", *row] for label, row in zip(found.classes, cells, strict=True)
    ]
    return PageTable([heading, *actions], rows)


def _capacities(found: ReportFindings) -> list[Block]:
    if not found.by_capacity:
        return []
    own = found._context.capacity
    rows = [(one.name + " (as now)" * (one.name == own), one) for one in found.by_capacity]
    return [Heading("At another capacity"), _table(found, "Capacity", rows, _OF_CAPACITIES)]


def _classes_and_actions(found: ReportFindings) -> list[Block]:
    if found.by_class:
        rows = [(one.name, one) for one in found.by_class]
        heading, table = "By class", _table(found, "Class", rows, _OF_CLASSES, has_counts=False)
    elif found.by_action:
        rows = [(one.name, one) for one in found.by_action]
        heading, table = "By action", _table(found, "Action", rows, ["cost", "money_saved"], True)
    else:
        return []
    counts = [[Figure(count_text(count)) for count in row] for row in found.confusion_matrix]
    return [Heading(heading), table, _by_class_and_action(found, "Cases", counts)]


def _subgroups(found: ReportFindings) -> list[Block]:
    lists = dict(found.subgroups_by)
    if len(lists) > 1 and len(found.subgroups) <= _MOST_COMBINATIONS:
        lists[found._context.by_name] = found.subgroups
    blocks: list[Block] = []
    whole = found.overall["flag_rate"].value
    for name, subgroups in lists.items():
        rows = [("All", found.overall), *((one.name, one) for one in subgroups)]
        table = _table(found, name, rows, _OF_SUBGROUPS, has_counts=True)
        at = list(table.headings).index(HEADINGS["flag_rate"]) + 1
        ratios = [ratio_figure(one["flag_rate"].value / (whole or float("nan"))) for _, one in rows]
        body = [
            [*row[:at], ratio, *row[at:]] for row, ratio in zip(table.rows, ratios, strict=True)
        ]
        headings = [*table.headings[:at], "Flag rate / all", *table.headings[at:]]
        blocks += [Heading(f"By {name}"), PageTable(headings, body)]
    return blocks


def _effects(found: ReportFindings) -> list[Block]:
    if not found.effects:
        return []
    drawn = [effect for effect in found.effects if len(effect.values) > 1]
    limit = max((abs(effect.contributions).max() for effect in drawn), default=0)
    charts = [
        Chart(
            effect.column,
            f"{share_figure(effect.share)} of the size of all contributions",
            partial(pictures.draw_effect, effect=effect, limit=limit),
            size=(4.0, 2.4),
        )
        for effect in drawn
    ]
    text = (
        f"Each bar is a column's mean contribution to the {found._context.effect_scale} of "
        f"'{found.pos_label}'. A bar to the right raises the risk. The bars describe the model, "
        "and need not be causes."
    )
    for effect in found.effects:
        if len(effect.values) < 2:
            text += f" {effect.column} has {share_figure(effect.share)} of the size of all "
            text += "contributions, but too many different values to draw."
    return [Heading("How the main columns act"), Text(text), Charts(charts, n_columns=3)]


def _meanings(found: ReportFindings) -> list[tuple[str, str]]:
    context = found._context
    nothing = "flagging no case"
    if context.kind != "flag":
        nothing = f"deciding '{context.default_action}' for every case"
    meanings = {"money_saved": f"The cost of {nothing}, less the model's."} | MEANINGS
    if context.kind == "action":
        meanings["flagged"] = f"The cases that got any action but '{context.default_action}'."
    return [
        (HEADINGS[name], meanings[name]) for name in found.overall.estimates if name in meanings
    ]
