"""The figures of a report, and how each is written."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from csboost._utils.intervals import Estimate
from csboost.inspection._curves import CalibrationCurve, Curve

ALL = "(all)"
HEADINGS = {
    "money_saved": "Money saved",
    "money_saved_over_flagging_all": "Saved over flagging all",
    "flagged": "Cases flagged",
    "recall": "Recall",
    "precision": "Precision",
    "false_alarm_rate": "False alarm rate",
    "calibration": "Observed / expected",
}
_SHARES = ("recall", "precision", "false_alarm_rate")


@dataclass(frozen=True)
class Figures:
    """Of all the rows, or of one subgroup."""

    name: str
    n_rows: float
    n_positives: float
    estimates: dict[str, Estimate]

    def __getitem__(self, measure: str) -> Estimate:
        return self.estimates[measure]


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """All that a report shows. It holds no rows."""

    overall: Figures
    subgroups: list[Figures]
    pos_label: Any
    confidence: float
    money_curve: Curve | None
    gains_curve: Curve
    net_benefit_curve: Curve
    calibration_curve: CalibrationCurve
    _model_name: str
    _by_name: str
    _n_groups: int | None
    _has_capacity: bool


def count_text(count: float) -> str:
    return f"{count:,.0f}"


def estimate_texts(measure: str, estimate: Estimate) -> tuple[str, str]:
    """The value, and its interval."""
    if np.isnan(estimate.value):
        return "n/a", ""
    if measure in _SHARES:
        digits = _decimals(100 * np.nanmax(estimate), 2, least=1)
        texts = [f"{number:.{digits}%}" for number in estimate]
    else:
        size = np.nanmax(np.abs(estimate))
        digits = {"flagged": 0, "calibration": 2}.get(measure, _decimals(size, 3))
        texts = [f"{round(number, digits) + 0.0:,.{digits}f}" for number in estimate]
    return texts[0], "" if np.isnan(estimate.low) else f"{texts[1]} to {texts[2]}"


def _decimals(size: float, n_digits: int, least: int = 0) -> int:
    """How many give a number of this size so many digits."""
    return int(np.clip(n_digits - 1 - np.floor(np.log10(size)), least, 12)) if size else least
