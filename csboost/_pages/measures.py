"""The measures of decisions: what each is called, what it means and how it is written."""

from csboost._pages.blocks import Figure
from csboost._pages.numbers import amount_figure, count_text, ratio_figure, share_figure
from csboost._utils.intervals import Estimate

HEADINGS = {
    "money_saved": "Money saved",
    "money_saved_over_baseline": "Saved over the baseline",
    "money_saved_over_flagging_all": "Saved over flagging all",
    "money_saved_over_cheapest_constant": "Saved over the best constant",
    "money_saved_over_own_capacity": "Change from now",
    "cost": "Cost",
    "flagged": "Cases flagged",
    "flag_rate": "Flag rate",
    "recall": "Recall",
    "precision": "Precision",
    "false_alarm_rate": "False alarm rate",
    "calibration": "Observed / expected",
    "log_loss": "Log loss",
}
MEANINGS = {
    "money_saved_over_baseline": "The cost of the baseline's decisions, less the model's.",
    "money_saved_over_flagging_all": "The cost of flagging every case, less the model's.",
    "money_saved_over_cheapest_constant": "The cost of the cheapest decision that is the same for "
    "every case, less the model's.",
    "flag_rate": "The share of the cases that were flagged.",
    "recall": "The share of the positive cases that were flagged.",
    "precision": "The share of the flagged cases that were positive.",
    "false_alarm_rate": "The share of the other cases that were flagged.",
    "calibration": "The number of positive cases, divided by the number that the probabilities "
    "predicted. Above 1, the probabilities are too low.",
    "log_loss": "How far the probabilities were from the outcomes. Lower is better.",
}


def measure_figure(measure: str, figure: float | Estimate, currency: str | None = None) -> Figure:
    if measure == "flagged":
        return Figure(count_text(figure.value if isinstance(figure, Estimate) else figure))
    if measure == "cost" or measure.startswith("money"):
        return amount_figure(figure, currency)
    if measure in ("calibration", "log_loss"):
        return ratio_figure(figure, 2 if measure == "calibration" else 3)
    return share_figure(figure)
