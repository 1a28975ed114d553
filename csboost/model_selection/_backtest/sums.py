"""What a backtest keeps: sums for each day, of which every measure is a total or a ratio."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._costs.table import CostTable
from csboost._utils.typing import Floats
from csboost.metrics._decisions import Actions
from csboost.model_selection._backtest.schedule import Schedule

Sums = dict[str, Floats]

# Each measure's sum, and the sum that it is divided by.
MEASURES: dict[str, tuple[str, str | None]] = {
    "money_saved": ("money_saved", None),
    "cost": ("cost", None),
    "flagged": ("flagged", None),
    "recall": ("caught", "n_positives"),
    "precision": ("caught", "flagged"),
    "false_alarm_rate": ("false_alarms", "n_others"),
    "calibration": ("n_positives", "expected_positives"),
    "log_loss": ("log_loss", "n_rows"),
}


@dataclass(frozen=True)
class Design:
    """What the page says of how the backtest was run."""

    every: Any
    window: Any
    label_delay: Any
    default_action: Any
    is_dated: bool
    # For a model that exceeds a policy's capacity: that policy, and in how many of its periods.
    over_capacity: dict[str, tuple[str, int, int]]


class DailySums:
    def __init__(
        self,
        schedule: Schedule,
        true: NDArray[np.integer],
        positive: int,
        actions: Actions,
        costs: CostTable | None,
    ) -> None:
        self._days, self._true, self._positive = schedule.days(), true, positive
        self._actions = actions
        self._incurred = None if costs is None else costs.given(true)
        self.period_of_day = np.zeros(self._days.max() + 1, np.intp)
        self.period_of_day[self._days] = schedule.period_of_scored

    def of_model(self, shares: Floats, proba: Floats | None) -> Sums:
        is_positive, flagged = self._true == self._positive, shares @ self._actions.is_flag
        by_row = {
            "n_rows": np.ones(len(shares)),
            "n_positives": is_positive,
            "n_others": ~is_positive,
            "flagged": flagged,
            "caught": flagged * is_positive,
            "false_alarms": flagged * ~is_positive,
        }
        if self._incurred is not None:
            by_row["cost"] = (self._incurred * shares).sum(axis=1)
            by_row["money_saved"] = self._incurred[:, self._actions.default] - by_row["cost"]
        if proba is not None:
            of_truth = proba[np.arange(len(proba)), self._true]
            by_row["expected_positives"] = proba[:, self._positive]
            by_row["log_loss"] = -np.log(np.maximum(of_truth, np.finfo(np.float64).eps))
        return {
            name: np.bincount(self._days, values).astype(np.float64)
            for name, values in by_row.items()
        }
