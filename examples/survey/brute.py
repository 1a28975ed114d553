"""Exhaustive search for rules that describe the positives, in the style of Brute (Riddle et al.).

Our choices: every conjunction of up to three tests is tried; a test is one of a column's twenty
commonest categories, or a side of a sextile; a missing value fails every test. Rules are ranked by
Laplace's precision, and one is kept if that is above a half and it covers `min_coverage` of the
positives beyond the rules before it. A row that matches any rule is positive.
"""

import operator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from recipe_kit import TwoClassRecipe, demonstrate, plain

OPERATORS = {"==": operator.eq, "<=": operator.le, ">": operator.gt}
Test = tuple[Any, str, Any]


class BruteStyle(TwoClassRecipe):
    """`rules_` holds each rule's tests, as (column, operator, value), and its precision."""

    def __init__(self, min_coverage: float = 0.05, pos_label: Any = None) -> None:
        self.min_coverage = min_coverage
        self.pos_label = pos_label

    def learn(self, X: Any, positive: NDArray[np.bool_]) -> None:
        X = plain(X)
        tests = [test for name in X for test in tests_of(X[name])]
        passed = np.column_stack([passes(X, test) for test in tests])
        fewest = max(self.min_coverage * positive.sum(), 2)
        candidates = []
        for first in range(len(tests)):
            # A test repeated makes a shorter rule, so triples i <= j <= k cover them all.
            rest = passed[passed[:, first], first:].astype(np.float32)
            hits = rest[positive[passed[:, first]]]
            right, covered = hits.T @ hits, rest.T @ rest
            precision = (right + 1) / (covered + 2)
            for j, k in np.argwhere(np.triu((right >= fewest) & (precision > 0.5))):
                candidates.append((float(precision[j, k]), sorted({first, first + j, first + k})))

        self.rules_: list[tuple[list[Test], float]] = []
        uncovered = passed[positive]
        for score, rule in sorted(candidates, key=lambda one: (-one[0], len(one[1]))):
            if len(uncovered) < fewest:
                break
            if (matched := uncovered[:, rule].all(axis=1)).sum() >= fewest:
                self.rules_.append(([tests[i] for i in rule], score))
                uncovered = uncovered[~matched]

    def margin(self, X: Any) -> NDArray[np.float64]:
        X, best = plain(X), np.zeros(len(X))
        for rule, precision in self.rules_:
            best = np.maximum(best, precision * np.all([passes(X, test) for test in rule], axis=0))
        return best - 0.5


def tests_of(column: pd.Series) -> list[Test]:
    if column.dtype.kind not in "fiu":
        return [(column.name, "==", value) for value in column.value_counts().index[:20]]
    cuts = column.quantile(np.arange(1, 6) / 6).dropna().unique().tolist()
    return [(column.name, side, cut) for cut in cuts for side in ("<=", ">")]


def passes(X: pd.DataFrame, test: Test) -> NDArray[np.bool_]:
    name, symbol, value = test
    column = X[name] if symbol == "==" else X[name].astype(float)  # an empty one has no type
    return OPERATORS[symbol](column, value).to_numpy()


METHODS = {"In the style of Brute": BruteStyle()}

if __name__ == "__main__":
    demonstrate(METHODS)
