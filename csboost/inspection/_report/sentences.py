"""What a report says in words."""

import numpy as np

from csboost._pages import amount_figure, count_text, ratio_figure, share_figure
from csboost._utils.intervals import Estimate
from csboost._utils.text import one_line
from csboost.inspection._report.findings import ReportFindings

_CLOSE = 1.1  # probabilities that are out by less than this factor are good enough to act on
_WIDE = 1.5  # an interval that reaches beyond this factor leaves calibration open
_PROMISES = {
    "min_recall": ("recall", "recall of at least"),
    "min_precision": ("precision", "precision of at least"),
    "max_false_alarm_rate": ("false_alarm_rate", "false alarm rate of at most"),
}


def scope(found: ReportFindings) -> str:
    n_groups = found._context.n_groups
    groups = "" if n_groups is None else f" in {count_text(n_groups)} groups"
    return (
        f"{count_text(found.overall.n_rows)} cases{groups}, of which "
        f"{count_text(found.overall.n_positives)} are positive "
        f"(label {one_line(found.pos_label)}). "
        f"Ranges are {100 * found.confidence:g}% confidence intervals."
    )


def alerts(found: ReportFindings) -> list[str]:
    """What a reader must know before taking the figures at face value."""
    context, sentences = found._context, []
    if found.at_prevalence is not None and context.prevalence is not None:
        rate = share_figure(found.overall.n_positives / found.overall.n_rows)
        sentences.append(
            f"{rate} of these cases are positive, which is far from the model's prevalence of "
            f"{share_figure(context.prevalence)}. If they are a sample with extra positives, go by "
            "the figures at prevalence."
        )
    if n_over := context.n_baseline_over_capacity:
        sentences.append(
            f"The baseline exceeds the capacity that the model keeps to, in {n_over:,} "
            f"period{'s' * (n_over > 1)}."
        )
    return sentences


def summary(found: ReportFindings) -> str:
    overall, context = found.overall, found._context
    n_rows, default = count_text(overall.n_rows), one_line(context.default_action)
    if context.kind == "flag":
        text = f"The model flags {count_text(overall['flagged'].value)} of {n_rows} cases"
        doing_nothing = "flagging none"
    else:
        text = f"The model departs from '{default}' on {count_text(context.n_acted_on)} of "
        text, doing_nothing = f"{text}{n_rows} cases", f"deciding '{default}' for every case"
    if context.kind != "class" and not np.isnan(recall := overall["recall"].value):
        caught, positives = (count_text(overall.n_positives * share) for share in (recall, 1))
        text += f", and catches {caught} of the {positives} positive ones"
    sentences = [f"{text}."]
    rivals = {"money_saved_over_baseline": "the baseline", "money_saved": doing_nothing}
    for measure, rival in rivals.items():
        if measure in overall.estimates:
            sentences.append(_saving(overall[measure], rival, context.currency))
    constants = {
        "money_saved_over_flagging_all": "flagging every case",
        "money_saved_over_cheapest_constant": "the best decision that is the same for all cases",
    }
    for measure, rival in constants.items():
        if measure in overall.estimates and overall[measure].low <= 0 < context.n_acted_on:
            sentences.append(f"It is not shown to do better than {rival}.")
    return " ".join(sentences)


def promises(found: ReportFindings) -> list[str]:
    given, sentences = found._context.promises, []
    for name, (measure, wording) in _PROMISES.items():
        if name not in given:
            continue
        limit, seen = given[name], found.overall[measure]
        is_minimum = name.startswith("min")
        if np.isnan(seen.value):
            verdict = "These cases cannot test it."
        elif seen.value >= limit if is_minimum else seen.value <= limit:
            verdict = f"It is kept here, at {share_figure(seen)}."
        elif seen.high < limit if is_minimum else seen.low > limit:
            verdict = f"It is broken here, at {share_figure(seen)}."
        else:
            verdict = f"It is missed here, at {share_figure(seen)}, which may be chance."
        sentences.append(
            f"A {wording} {100 * limit:g}%, with {100 * given['confidence']:g}% confidence. "
            f"{verdict}"
        )
    return sentences


def calibration_verdict(found: ReportFindings) -> tuple[str, bool]:
    """With whether it calls for action."""
    if found._context.gives_scores:
        return "This model gives scores, not probabilities, so calibration does not apply.", False
    ratio = (found.at_prevalence or found.overall)["calibration"]
    evidence = f"Positive cases observed, over those expected: {ratio_figure(ratio)}."
    if direction := _direction(ratio):
        return f"The probabilities are {direction}. {evidence} Recalibrate the model.", True
    of_less, of_more = map(_direction, found._context.calibration_halves)
    if found.at_prevalence is None and (of_less or of_more):
        halves = {"the less likely cases": of_less, "the more likely cases": of_more}
        faults = " and ".join(f"{fault} for {half}" for half, fault in halves.items() if fault)
        return f"The probabilities are about right on average, but {faults}. {evidence}", True
    if ratio.low > 1 / _WIDE and ratio.high < _WIDE:
        return f"The probabilities agree with the outcomes. {evidence}", False
    return f"These cases are too few to tell whether the probabilities are right. {evidence}", False


def reading_notes(found: ReportFindings) -> list[str]:
    context = found._context
    draws = "cases" if context.n_groups is None else "groups of cases"
    if context.has_periods:
        draws += ", and for periods that differ from one another"
    notes = [
        f"The ranges allow for the luck of drawing these {draws}. They hold if the model was not "
        "fitted or tuned on these cases, and future cases are of the same kind."
    ]
    everyone = [found.overall, *found.subgroups]
    if any(np.isnan(e.low) > np.isnan(e.value) for one in everyone for e in one.estimates.values()):
        notes.append("A figure has no range where its cases, or their groups, are too few.")
    if context.has_ties:
        notes.append("Cases that tie for the last places under the capacity share them equally.")
    if context.kind == "class":
        notes.append(f"A case counts as flagged if it is predicted to be '{found.pos_label}'.")
    if found.subgroups:
        notes.append("Among many subgroups, a few ranges will miss by chance.")
    return notes


def _saving(saved: Estimate, rival: str, currency: str | None) -> str:
    verb, size = ("saves", saved) if saved.value >= 0 else ("loses", saved.times(-1))
    figure = amount_figure(Estimate(size.value, *sorted(size[1:])), currency)
    chance = ", which may be chance" if saved.low < 0 < saved.high else ""
    return f"It {verb} {figure} against {rival}{chance}."


def _direction(ratio: Estimate) -> str:
    if ratio.low > 1 and ratio.value > _CLOSE:
        return "too low"
    return "too high" if ratio.high < 1 and ratio.value < 1 / _CLOSE else ""
