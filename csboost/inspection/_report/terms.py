"""The costs and the capacity under which the rows were decided, as a page states them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from csboost._costs.expressions import ColumnSum
from csboost._policy import queries
from csboost._utils.typing import Fields, Floats
from csboost.inspection._report.alternatives import capacity_text
from csboost.inspection._report.scored import ScoredRows

_OUTCOMES = {
    "fn_cost": "A missed positive",
    "fp_cost": "A false alarm",
    "tp_cost": "A positive that is flagged",
    "tn_cost": "Any other case",
}


def mean_costs(scored: ScoredRows) -> Floats | None:
    """[class, action]: over the rows of that class, or over all if it has none."""
    if scored.costs is None:
        return None
    means = []
    for k in range(len(scored.classes)):
        own = scored.weights * (scored.true == k)
        weights = own if own.any() else scored.weights
        means.append(scored.costs.of_constants(np.full(len(own), k), weights) / weights.sum())
    return np.array(means)


def cost_formulas(scored: ScoredRows, cost_arguments: Fields) -> list[str]:
    """A sentence for each cost that is not the same in every row."""
    settings = cost_arguments or queries.settings_of(scored.model)
    costs = {meaning: settings[name] for name, meaning in _OUTCOMES.items() if name in settings}
    for action, cost in settings.get("actions", {}).items():
        if isinstance(cost, Mapping):
            costs |= {f"'{action}' on a case that is '{k}'": one for k, one in cost.items()}
        else:
            costs[f"'{action}'"] = cost
    sentences = []
    for meaning, cost in costs.items():
        if isinstance(cost, ColumnSum):
            sentences.append(f"{meaning} costs {cost!r}.")
        elif np.ndim(cost):
            sentences.append(f"{meaning} has a cost that was given for each case.")
    return sentences


def capacity_terms(model: Any) -> str:
    """What follows the size of the capacity in a sentence."""
    settings = queries.settings_of(model)
    per, text = settings.get("per"), " for all these cases together"
    if per is not None:
        names = per if isinstance(per, list | tuple) else [per]
        text = f" for each {' and '.join(map(str, names))}"
    if "unit" in settings:
        text += f", where one place covers all the cases of a {settings['unit']}"
    if "effort" in settings:
        text += f", at an effort of {capacity_text(settings['effort'])} each"
    return text
