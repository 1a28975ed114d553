"""The older forms of a PolicyClassifier."""

import math
from numbers import Real

from csboost._utils.typing import Fields


def to_version_3(attributes: Fields, state: Fields) -> None:
    _write_out_costs(attributes)
    if "rule" not in state:  # it was never fitted
        return
    rule = state["rule"] = state["rule"] | {"unit": None, "min_precision": None}
    _write_out_costs(rule)
    attributes["pos_label"] = attributes["pos_label_"]
    attributes["expected_flag_rate_"] = math.nan
    state.update(
        named_columns={},
        groups_column=None,
        is_stale=False,
        positive_doubt=None,
        estimator_costs=None,  # the estimator's own cost played no part
        predict_fault=None,  # with no `per`, the training table was the period
        flags_must_fit=False,  # `predict` never compared an effort with the capacity
    )


def _write_out_costs(arguments: Fields) -> None:
    """A mistake that was left out cost 1, even beside costs that were money."""
    mistakes = [arguments.get("fn_cost"), arguments.get("fp_cost")]
    varies_by_row = not all(isinstance(cost, Real | None) for cost in mistakes)
    if varies_by_row or any(arguments.get(name) is not None for name in ("tp_cost", "tn_cost")):
        for name in ("fn_cost", "fp_cost"):
            if arguments.get(name) is None:
                arguments[name] = 1
