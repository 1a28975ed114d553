"""A report as HTML that needs nothing else: no script, no font and no other file."""

from base64 import b64encode
from html import escape
from io import BytesIO
from typing import Any

import numpy as np

from csboost._utils.text import one_line
from csboost.inspection import _pictures
from csboost.inspection._figures import HEADINGS, Figures, Findings, count_text, estimate_texts

_STYLE = """
.csboost-report { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
  max-width: 1000px; margin: 0 auto; padding: 16px 24px; overflow-wrap: anywhere }
.csboost-report h1 { font-size: 26px; margin: 8px 0 4px }
.csboost-report h2 { font-size: 18px; margin: 28px 0 8px; break-after: avoid }
.csboost-report .lead { font-size: 17px }
.csboost-report small, .csboost-report figcaption { color: #566070; font-size: 13px }
.csboost-report small { display: block }
.csboost-report .cards, .csboost-report .pictures { display: grid; gap: 14px }
.csboost-report .cards { grid-template-columns: repeat(auto-fit, minmax(180px, 1fr)) }
.csboost-report .cards div { border: 1px solid #d8dde5; border-radius: 8px; padding: 10px 14px }
.csboost-report .cards b { display: block; font-size: 28px; line-height: 1.3 }
.csboost-report .pictures { grid-template-columns: repeat(auto-fit, minmax(min(320px, 100%), 1fr));
  gap: 20px 28px }
@media (min-width: 760px) { .csboost-report .pictures { grid-template-columns: 1fr 1fr } }
.csboost-report figure { margin: 0; break-inside: avoid }
.csboost-report figcaption b { display: block; color: #1c2430; font-size: 15px }
.csboost-report img { width: 100%; margin-top: 8px }
.csboost-report .scroll { overflow-x: auto }
.csboost-report table { border-collapse: collapse; width: 100%; font-size: 14px;
  font-variant-numeric: tabular-nums }
.csboost-report th, .csboost-report td { padding: 6px 8px; text-align: right; vertical-align: top;
  border-bottom: 1px solid #d8dde5; overflow-wrap: normal }
.csboost-report td { white-space: nowrap }
.csboost-report td small { font-size: 11px }
.csboost-report thead th { vertical-align: bottom }
.csboost-report tr { break-inside: avoid }
.csboost-report tr > :first-child { text-align: left; min-width: 6em; overflow-wrap: anywhere }
"""
_MEANINGS = {
    "money_saved": "What these cases cost if none is flagged, less what they cost as decided, in "
    "the units of the costs.",
    "money_saved_over_flagging_all": "The same, against flagging every case.",
    "recall": "The share of the positive cases that were flagged.",
    "precision": "The share of the flagged cases that were positive.",
    "false_alarm_rate": "The share of the other cases that were flagged.",
    "calibration": "The number of positive cases, over the number that the probabilities foretold. "
    "Above 1, the probabilities are too low.",
}
_PICTURES = (
    (
        _pictures.draw_money,
        "Money against cases reviewed",
        "What flagging more or fewer cases would have saved. The red point is where the model "
        "operates.",
    ),
    (
        _pictures.draw_gains,
        "Gains chart",
        "The share of the positive cases that is caught by flagging the likeliest cases first. "
        "A model that puts dearer cases first lies below it.",
    ),
    (
        _pictures.draw_net_benefit,
        "Decision curve",
        "If acting is worthwhile from some probability on, the model helps wherever its line is "
        "above both others.",
    ),
    (
        _pictures.draw_calibration,
        "Calibration",
        "Cases binned by probability, on a log scale. Near the dotted line, the probabilities "
        "can be taken at face value.",
    ),
)


def page(found: Findings, title: str) -> str:
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_text(title)}</title>\n</head>\n"
        f"<body>\n{fragment(found, title)}\n</body>\n</html>\n"
    )


def fragment(found: Findings, title: str) -> str:
    overall = found.overall
    shown = [
        name
        for name in ("money_saved", "flagged", "recall", "precision")
        if name in overall.estimates
    ]
    cards = "".join(
        f"<div>{HEADINGS[name]}<b>{value}</b><small>{interval}</small></div>"
        for name in shown
        for value, interval in [estimate_texts(name, overall[name])]
    )
    meanings = "".join(
        f"<li><b>{HEADINGS[name]}.</b> {text}</li>"
        for name, text in _MEANINGS.items()
        if name in overall.estimates
    )
    heading = f"By {_text(found._by_name)}" if found.subgroups else "All figures"
    parts = [
        # A notebook would typeset text between dollar signs, but for these two classes.
        f'<style>{_STYLE}</style>\n<div class="csboost-report tex2jax_ignore mathjax_ignore">',
        f"<h1>{_text(title)}</h1>",
        f"<small>{_text(found._model_name)}. {_text(scope(found))}</small>",
        f'<p class="lead">{_summary(found)}</p>',
        f'<div class="cards">{cards}</div>',
        f"<h2>{heading}</h2>\n{_table(found)}",
        f"<h2>Curves</h2>\n{_figures(found)}",
        f"<h2>How to read this</h2>\n<ul>{meanings}</ul>\n<p>{_caveats(found)}</p>",
        "</div>",
    ]
    return "\n".join(parts)


def scope(found: Findings) -> str:
    groups = "" if found._n_groups is None else f" in {count_text(found._n_groups)} groups"
    return (
        f"{count_text(found.overall.n_rows)} cases{groups}, of which "
        f"{count_text(found.overall.n_positives)} are positive "
        f"(label {one_line(found.pos_label)}). "
        f"Ranges are {100 * found.confidence:g}% confidence intervals."
    )


def _summary(found: Findings) -> str:
    overall = found.overall
    flagged, recall = overall["flagged"].value, overall["recall"].value
    text = f"The model flags {count_text(flagged)} of {count_text(overall.n_rows)} cases"
    if not np.isnan(recall):
        caught, positives = (count_text(overall.n_positives * share) for share in (recall, 1))
        text += f" and catches {caught} of the {positives} positive ones"
    if "money_saved" not in overall.estimates:
        return f"{text}."
    saved = overall["money_saved"]
    value, _ = estimate_texts("money_saved", saved)
    verb = "saves" if saved.value >= 0 else "<b>loses</b>"
    text += f". That {verb} <b>{value.removeprefix('-')}</b> against flagging none."
    if saved.low < 0 < saved.high:
        text += " These cases are too few to tell a saving from a loss."
    if not found._has_capacity and overall["money_saved_over_flagging_all"].low <= 0 < flagged:
        text += " It is not shown to do better than flagging every case."
    return text


def _caveats(found: Findings) -> str:
    units = "cases" if found._n_groups is None else "groups of cases"
    text = (
        f"The ranges allow for the luck of drawing these {units}, taken as independent of one "
        "another. They hold only if the model was not fitted or tuned on them, and do not allow "
        "for future cases being of another kind."
    )
    if found.subgroups:
        text += " Among many subgroups, a few ranges will miss by chance."
    if found._has_capacity:
        text += (
            " Cases were selected within the capacity of each period. The curves ignore periods, "
            "so the operating point may lie below them."
        )
    return text


def _table(found: Findings) -> str:
    def row(figures: Figures, name: str) -> str:
        cells = [count_text(figures.n_rows), count_text(figures.n_positives)]
        for measure, estimate in figures.estimates.items():
            value, interval = estimate_texts(measure, estimate)
            cells.append(f"{value}<small>{interval}</small>")
        return f'<tr><th scope="row">{name}</th><td>{"</td><td>".join(cells)}</td></tr>'

    headings = ["", "Cases", "Positive", *(HEADINGS[name] for name in found.overall.estimates)]
    rows = [row(found.overall, "All"), *(row(one, _text(one.name)) for one in found.subgroups)]
    head, body = "".join(f'<th scope="col">{text}</th>' for text in headings), "\n".join(rows)
    return (
        f'<div class="scroll"><table>\n<thead><tr>{head}</tr></thead>\n'
        f"<tbody>\n{body}\n</tbody></table></div>"
    )


def _figures(found: Findings) -> str:
    try:
        from matplotlib import rc_context
        from matplotlib.figure import Figure
    except ImportError:
        return '<p>The pictures need matplotlib: <code>pip install "csboost[plot]"</code></p>'
    parts = []
    for draw, name, caption in _PICTURES[found.money_curve is None :]:
        figure, image = Figure((5.2, 3.7), layout="constrained"), BytesIO()
        ax = figure.subplots()
        ax.spines[["top", "right"]].set_visible(False)
        draw(ax, found, _pictures.LINE)
        # With no date and a fixed salt, the same report is the same file.
        with rc_context({"svg.hashsalt": "csboost", "svg.fonttype": "path"}):
            figure.savefig(image, format="svg", metadata={"Date": None})
        source = f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
        parts.append(
            f"<figure><figcaption><b>{name}</b>{caption}</figcaption>"
            f'<img alt="{name}" src="{source}"></figure>'
        )
    return f'<div class="pictures">{"".join(parts)}</div>'


def _text(value: Any) -> str:
    return escape(one_line(value))
