"""A fitted list of rules: plain arrays, their order and evidence, and how a user reads them."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._core.hpwr.matching import add_evidence
from csboost._core.thread_pool import ThreadPool
from csboost._data.categories import Category
from csboost._hpwr.items import Interval, Items
from csboost._store.field_checks import array, check_keys, finite, require
from csboost._store.state import field_names
from csboost._utils.typing import Fields, Floats

_LEAST_WEIGHT = 1e-300  # boosting with a cost of 0 can leave a class none


class Pattern(NamedTuple):
    """A condition and a class that occur together significantly often, or significantly seldom.

    `condition` maps columns to a category, an interval with `low` and `high`, or None for a missing
    value.
    """

    condition: dict[Any, Category | Interval | None]
    label: Any
    observed: float
    residual: float
    weight_of_evidence: float

    def __str__(self) -> str:
        tests = " and ".join(map(_test, self.condition, self.condition.values()))
        verdict = f"not {self.label!r}" if self.weight_of_evidence < 0 else repr(self.label)
        return (
            f"{tests} -> {verdict} (observed {self.observed:.4g}, residual "
            f"{self.residual:+.2f}, weight of evidence {self.weight_of_evidence:+.2f})"
        )


@dataclass(frozen=True, eq=False)
class Rules:
    """In the order in which a row tries them."""

    conditions: NDArray[np.int32]  # [rule, item], padded with -1
    observed: Floats  # [rule, class]
    residuals: Floats  # [rule, class]; 0 where it is not significant
    evidence: Floats  # [rule, class]
    prior: Floats  # [class]: where every score starts

    def scores(
        self,
        cells: NDArray[np.int32],
        items: Items,
        pool: ThreadPool,
        weights: Floats | None = None,
    ) -> tuple[Floats, Floats]:
        """Step 7: the scores as [row, class], and each column's evidence over weighted rows."""
        scores = np.tile(self.prior, (len(cells), 1))
        credit = add_evidence(
            cells, items.columns, self.conditions, self.evidence, scores, weights, pool
        )
        # Evidence that cancels is a tie, whatever rounding is left of it.
        return scores.round(10, out=scores), credit

    def patterns(self, items: Items, names: list[Any], labels: list[Any]) -> list[Pattern]:
        tests = list(zip([names[j] for j in items.columns], items.values(), strict=True))
        rules, classes = cell = np.nonzero(self.residuals)
        conditions = [
            dict(tests[item] for item in condition if item >= 0)
            for condition in self.conditions[rules].tolist()
        ]
        figures = (table[cell].tolist() for table in (self.observed, self.residuals, self.evidence))
        return list(map(Pattern, conditions, [labels[k] for k in classes], *figures))


def weigh_and_sort(
    conditions: NDArray[np.int32],
    observed: Floats,
    residuals: Floats,
    class_weights: Floats,
    with_prior: bool,
) -> Rules:
    """Step 6, and the order of step 7."""
    strength = np.abs(residuals.T, order="C").max(axis=0).round(6)
    last = np.count_nonzero(conditions.T >= 0, axis=0)
    order = np.lexsort((*conditions.T[::-1], -strength, -last))
    observed = observed[order]
    own = np.maximum(class_weights, _LEAST_WEIGHT)
    others, pseudo_row = _of_other_classes(own), 1 / own.sum()
    evidence = np.log(observed / own + pseudo_row)
    evidence -= np.log(_of_other_classes(observed) / others + pseudo_row)
    prior = np.log(own) - np.log(others) if with_prior else np.zeros(len(own))
    return Rules(conditions[order], observed, residuals[order], evidence, prior)


def _of_other_classes(weights: Floats) -> Floats:
    """Added up from both sides: subtracting from the total would lose a class that is light."""
    others = np.zeros_like(weights)
    others[..., 1:] += weights[..., :-1].cumsum(axis=-1)
    others[..., :-1] += weights[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    return others


def _test(column: Any, value: Category | Interval | None) -> str:
    name = f"x{column}" if isinstance(column, int) else column
    name = name if name.isprintable() else repr(name)
    if value is None:
        return f"{name} is missing"
    if not isinstance(value, Interval):
        return f"{name} = {value!r}"
    if value.high == math.inf:
        return f"{name} is known" if value.low == -math.inf else f"{name} > {value.low:.15g}"
    above = "" if value.low == -math.inf else f"{value.low:.15g} < "
    return f"{above}{name} <= {value.high:.15g}"


def check_rules(rules: Fields, n_items: int, n_classes: int) -> None:
    check_keys(rules, field_names(Rules), "rules")
    conditions = array(rules, "conditions", np.int32, None, None)
    is_item = conditions >= 0
    require(
        conditions.shape[1]
        and ((conditions >= -1) & (conditions < n_items)).all()
        and is_item[:, 0].all()
        and (is_item[:, 1:] <= is_item[:, :-1]).all(),
        "a rule's condition is not a list of items",
    )
    for name in ("observed", "residuals", "evidence"):
        finite(rules, name, len(conditions), n_classes)
    finite(rules, "prior", n_classes)
