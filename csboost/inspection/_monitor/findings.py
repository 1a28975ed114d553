"""What monitoring finds, as plain values."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from csboost._utils.intervals import Estimate
from csboost._utils.typing import Floats

Action = Literal["carry on", "check", "recalibrate", "refit"]
Change = Literal["missing", "unseen", "outside", "shifted"]


class Alert(NamedTuple):
    period: Any  # its start; None if the alert is of all the rows together
    column: Any  # None if the alert is of the outcomes
    message: str
    action: Action
    subject: Literal["input", "level", "ranking"]


class ColumnChange(NamedTuple):
    """How one column of some rows differs from the training rows. All but the first are shares."""

    column: Any
    impact: float  # of the flags, which would change if the column were as in training
    missing: float
    usual_missing: float
    unseen: float
    usual_unseen: float
    shift: float  # of the known values, which would have to move to match the training rows


@dataclass(frozen=True, eq=False)
class PeriodFigures:
    """Of one period, or of all the rows. `figures[measure]` is `(value, low, high)`."""

    period: Any
    n_rows: int
    n_labelled: int
    is_doubtful: bool  # whether an input has broken, so that expected figures may be far out
    estimates: dict[str, Estimate]

    def __getitem__(self, measure: str) -> Estimate:
        if measure not in self.estimates:
            raise KeyError(f"There is no {measure!r} here; the measures are {[*self.estimates]}.")
        return self.estimates[measure]

    def __contains__(self, measure: str) -> bool:
        return measure in self.estimates


class Trace(NamedTuple):
    """The measure that raised a column's alert, in each period."""

    column: Any
    change: Change
    shares: Floats
    usual: float


class ScoreShares(NamedTuple):
    """The shares of the rows in bins of the log odds."""

    log_odds: Floats
    now: Floats
    usual: Floats


@dataclass(frozen=True, eq=False, repr=False)
class MonitorFindings:
    alerts: list[Alert]
    overall: PeriodFigures
    periods: list[PeriodFigures]
    columns: list[ColumnChange]
    pos_label: Any
    _model_name: str = ""
    _compared_with: str = "training rows"
    _traces: list[Trace] = field(default_factory=list)
    _scores: ScoreShares | None = None

    @property
    def action(self) -> Action:
        """The first thing to do. A broken input must be mended before outcomes can be judged."""
        wanted = {alert.action for alert in self.alerts}
        in_order: tuple[Action, ...] = ("check", "refit", "recalibrate")
        return next((action for action in in_order if action in wanted), "carry on")
