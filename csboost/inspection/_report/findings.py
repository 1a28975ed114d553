"""All that a report holds. None of it is a row of the user's table."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from csboost._utils.intervals import Estimate
from csboost._utils.typing import Floats
from csboost.inspection._report.curves import CalibrationCurve, Curve
from csboost.inspection._report.scored import Kind

ALL = "(all)"


@dataclass(frozen=True)
class Figures:
    """The measures of all the rows, or of one subgroup, class, action or capacity."""

    name: str
    n_rows: float
    n_positives: float
    estimates: dict[str, Estimate]

    def __getitem__(self, measure: str) -> Estimate:
        return self.estimates[measure]


class Effect(NamedTuple):
    """A column's mean contribution to the score, for each range or category of its values."""

    column: str
    share: float  # of the size of all contributions
    values: list[str]
    contributions: Floats


@dataclass(frozen=True)
class Context:
    """What the page says of the model, its terms and the rows, beside the figures."""

    title: str
    currency: str | None
    model_name: str
    kind: Kind
    default_action: Any
    n_acted_on: float  # the rows that got another action than the default
    by_name: str
    n_groups: int | None
    has_periods: bool  # enough for the intervals to use
    has_ties: bool
    prevalence: float | None
    gives_scores: bool  # its predict_proba only ranks
    # The ratios of observed to expected among the less and the more likely rows.
    calibration_halves: tuple[Estimate, Estimate]
    effect_scale: str
    mean_costs: Floats | None  # [class, action]
    cost_formulas: list[str]
    capacity: str | None
    capacity_terms: str  # what it counts, and in which periods
    promises: dict[str, float]
    n_baseline_over_capacity: int


@dataclass(frozen=True, eq=False, repr=False)
class ReportFindings:
    overall: Figures
    subgroups: list[Figures]
    subgroups_by: dict[str, list[Figures]]
    by_class: list[Figures]
    by_action: list[Figures]
    by_capacity: list[Figures]
    baseline: Figures | None
    at_prevalence: Figures | None
    classes: list[Any]
    actions: list[Any]
    confusion_matrix: Floats
    effects: list[Effect]
    pos_label: Any
    confidence: float
    money_curve: Curve | None
    gains_curve: Curve
    net_benefit_curve: Curve
    calibration_curve: CalibrationCurve
    _context: Context
