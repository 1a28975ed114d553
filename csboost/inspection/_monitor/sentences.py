"""The alerts and the advice, in plain words."""

from typing import Any

from csboost._pages import count_text, share_figure
from csboost.inspection._monitor.findings import Action, Alert, MonitorFindings
from csboost.inspection._monitor.inputs import BrokenInput
from csboost.inspection._monitor.outcomes import Discrepancy

_MOST_NAMED = 5


def input_alert(found: BrokenInput, period: Any, compared_with: str) -> Alert:
    share, usual = share_figure(found.share), share_figure(found.usual)
    if found.change == "missing":
        what = f"is missing in {share} of the rows, against {usual} of the {compared_with}"
    elif found.change == "unseen":
        what = f"holds unknown categories in {share} of the rows, against {usual} as a rule"
    elif found.usual_range is not None:
        what = "is outside its usual range, {} to {}, ".format(*found.usual_range)
        what += f"in {share} of the rows"
    else:
        what = f"has shifted: {share} of its values would have to move to match the {compared_with}"
    effect = f"That changes about {found.impact:.0%} of the flags"
    if found.feeds_costs:
        effect += ", and the costs read it too"
    return Alert(
        period, found.column, f"Column {found.column!r} {what}. {effect}.", "check", "input"
    )


def outcome_alert(
    found: Discrepancy, period: Any, is_partly_labelled: bool, is_doubtful: bool
) -> Alert:
    action: Action = "refit" if found.needs_refit else "recalibrate"
    if found.measure == "ranking":
        message = (
            f"The model ranks the cases worse than it should: its AUC is {found.observed:.2f}, "
            f"where {found.expected:.2f} was expected."
        )
    else:
        direction = "low" if found.observed > found.expected else "high"
        message = (
            f"The probabilities are too {direction}: {count_text(found.observed)} cases were "
            f"positive, where {count_text(found.expected)} were expected."
        )
    if is_doubtful:
        message, action = f"{message} The changed input may be the cause.", "check"
    elif is_partly_labelled and found.measure == "level":
        message += " Some labels are still unknown, and one class may become known sooner."
    return Alert(period, None, message, action, found.measure)


def advice(found: MonitorFindings) -> str:
    if found.action == "carry on":
        text = "Carry on. No input has changed enough to need a check"
        if "calibration" in found.overall:
            return f"{text}, and the known outcomes agree with the model."
        if found.overall.n_labelled:
            return f"{text}. The model gives scores, so the outcomes were not tested against it."
        return f"{text}. No outcome is known yet."
    if found.action == "check":
        columns = list(dict.fromkeys(a.column for a in found.alerts if a.subject == "input"))
        names = listed([repr(name) for name in columns])
        return (
            f"Check the column{'s' * (len(columns) > 1)} {names}. If the feed has broken, mend it "
            "and score these rows again. If the change is real, refit on recent rows."
        )
    if found.action == "refit":
        return "Refit on recent rows. The ranking has decayed, which recalibrating cannot mend."
    return (
        "Recalibrate on recent rows whose labels are all known. The inputs look sound, but the "
        "outcomes differ from the probabilities."
    )


def scope(found: MonitorFindings) -> str:
    text = f"{count_text(found.overall.n_rows)} cases"
    if len(found.periods) > 1:
        first, last = found.periods[0].period, found.periods[-1].period
        text += f" in {len(found.periods):,} periods, which start from {first} to {last}"
    labelled = count_text(found.overall.n_labelled) if found.overall.n_labelled else "none"
    return f"{text}; {labelled} with a known outcome. The positive class is '{found.pos_label}'."


def caveat(found: MonitorFindings) -> str:
    text = (
        "Expected figures come from the model's probabilities. They assume that the risks are "
        "unchanged: a case that looks as one did in training is as likely to be positive."
    )
    if found.overall.is_doubtful:
        text += " An input has changed, so those marked as doubtful may be far from the truth."
    return text


def listed(items: list[str]) -> str:
    if len(items) > _MOST_NAMED:
        items = [*items[: _MOST_NAMED - 1], f"{len(items) - _MOST_NAMED + 1} more"]
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
