"""Sun, Kamel, Wong and Wang (2007) in plain Python, to be read beside the paper.

This is the specification that the compiled library is tested against. It uses the standard library
alone and shares no code with the rest of csboost. README.md maps each equation to its function.
"""

from .alphas import (
    adaboost_alpha,
    adac1_alpha,
    adac2_alpha,
    adac3_alpha,
    adacost_alpha,
    exact_alpha,
    rareboost_alphas,
)
from .bounds import cost_loss, error_bound, exponential_loss, z_bound
from .costboost import fit_costboost
from .discretising import entropy_cuts, interval_of, quantile_cuts
from .ensemble import Ensemble, Round
from .fitting import as_counts, boost
from .hpwr import (
    Rule,
    add_evidence,
    adjusted_residual,
    find_rules,
    prior_log_odds,
    weight_of_evidence,
)
from .measures import Confusion, auc, confusion, roc_points
from .nodes import Node, Split
from .policy import (
    capacity_threshold,
    effective_size,
    expected_gain,
    false_alarm_threshold,
    fill_capacity,
    recall_threshold,
    umbrella_rank,
)
from .pruning import added_error, collapse, prune
from .realboost import realboost_leaf_values, realboost_update
from .shapley import shapley_values
from .tree import fit_tree, grow, predict, predict_proba
from .updates import (
    adaboost_update,
    adac1_update,
    adac2_update,
    adac3_update,
    adacost_update,
    csb1_update,
    csb2_update,
    rareboost_update,
)

__all__ = [
    "Confusion",
    "Ensemble",
    "Node",
    "Round",
    "Rule",
    "Split",
    "adaboost_alpha",
    "adaboost_update",
    "adac1_alpha",
    "adac1_update",
    "adac2_alpha",
    "adac2_update",
    "adac3_alpha",
    "adac3_update",
    "adacost_alpha",
    "adacost_update",
    "add_evidence",
    "added_error",
    "adjusted_residual",
    "as_counts",
    "auc",
    "boost",
    "capacity_threshold",
    "collapse",
    "confusion",
    "cost_loss",
    "csb1_update",
    "csb2_update",
    "effective_size",
    "entropy_cuts",
    "error_bound",
    "exact_alpha",
    "expected_gain",
    "exponential_loss",
    "false_alarm_threshold",
    "fill_capacity",
    "find_rules",
    "fit_costboost",
    "fit_tree",
    "grow",
    "interval_of",
    "predict",
    "predict_proba",
    "prior_log_odds",
    "prune",
    "quantile_cuts",
    "rareboost_alphas",
    "rareboost_update",
    "realboost_leaf_values",
    "realboost_update",
    "recall_threshold",
    "roc_points",
    "shapley_values",
    "umbrella_rank",
    "weight_of_evidence",
    "z_bound",
]
