"""Finds the relations between numbers that explain what a short first model leaves unexplained.

The table's own values are gone once it is binned, so the search comes first, on the sample.
"""

from dataclasses import dataclass
from enum import IntEnum
from itertools import combinations

import numpy as np
from scipy.sparse import issparse
from scipy.special import expit

from csboost._core.gbdt.relations import relation_cells, relation_gains
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.features.crossing_search import L2, SHARE_OF_PARTS, least_z_among
from csboost._costboost.features.sample_pilot import PilotRows, draw_pilot_rows, fit_pilot
from csboost._costboost.features.training import TableTraining
from csboost._data.kinds import ColumnKind
from csboost._utils.typing import Floats

MOST_RELATIONS = 12
# These bound the time of the search.
MOST_COLUMNS, MOST_CLASSES, SHORTLIST = 32, 3, 48
MOST_SPARSE_COLUMNS = 1000  # since the rows that the search reads are made dense
LEAST_VALUES = 5  # the trees combine a column of fewer well enough alone
STEP = 0.5  # the share of a Newton step that a chosen relation takes from the residuals


class Operation(IntEnum):
    DIFFERENCE = 0
    RATIO = 1
    PRODUCT = 2


Candidate = tuple[int, int, Operation]  # the left and the right column


@dataclass(eq=False)
class _RelationSearch:
    rows: PilotRows
    columns: Floats  # [column, row], and last a column of ones
    log_odds: Floats
    pool: ThreadPool

    def z_scores(self, candidates: list[Candidate]) -> Floats:
        rows, listed = self.rows, np.array(candidates, np.int32)
        found = relation_gains(
            self.columns, listed, rows.slots, rows.sees, self._derivatives(), L2, self.pool
        )
        return found.round(6)

    def explain_away(self, candidate: Candidate) -> None:
        """Give the rows a Newton step for each interval, so that no like relation is chosen."""
        cells = relation_cells(self.columns, *candidate)
        gradients, hessians = (np.bincount(cells, one) for one in self._derivatives().T)
        self.log_odds = self.log_odds + STEP * (gradients / (hessians + L2))[cells]

    def _derivatives(self) -> Floats:
        p, weights = expit(self.log_odds), self.rows.weights
        return np.column_stack([weights * (self.rows.y - p), weights * p * (1 - p)])


def find_relations(training: TableTraining) -> list[Candidate]:
    """A column with a monotonic constraint is in none, and an additive model has none."""
    kinds = {
        j: column.kind
        for j, column in enumerate(training.schema.columns)
        if training.schema.is_numeric[j] and not training.monotonic[j]
    }
    X = training.sample.rows.X
    is_too_wide = issparse(X) and X.shape[1] > MOST_SPARSE_COLUMNS
    if len(kinds) < 2 or training.max_depth == 1 or is_too_wide:
        return []
    # The commonest class is what the others leave.
    rarest_first = np.argsort(-training.class_weights, kind="stable")[:0:-1]
    classes = rarest_first[:MOST_CLASSES].tolist()
    most = MOST_RELATIONS // len(classes)
    found = [one for k in classes for one in _find_for_class(training, kinds, k, most)]
    return list(dict.fromkeys(found))


def _find_for_class(
    training: TableTraining, kinds: dict[int, ColumnKind], positive: int, most: int
) -> list[Candidate]:
    rows = draw_pilot_rows(training, positive)
    pilot = fit_pilot(rows, training)
    fine = [j for j in kinds if pilot.n_values[j] >= LEAST_VALUES]
    # A date says little alone, and so the first model may not have used it.
    ranked = sorted(fine, key=lambda j: (not kinds[j].is_temporal, -pilot.n_splits[j], j))
    columns = sorted(ranked[:MOST_COLUMNS])
    candidates = [
        (a, b, operation)
        for a, b in combinations(range(len(columns)), 2)
        for operation in _operations(kinds[columns[a]], kinds[columns[b]])
    ]
    if not candidates:
        return []
    values = np.vstack([rows.X[:, columns].T, np.ones(len(rows.y))])
    search = _RelationSearch(rows, np.ascontiguousarray(values), pilot.log_odds, training.pool)
    chosen = _choose(search, candidates, most)
    return [(columns[a], columns[b], operation) for a, b, operation in chosen]


def _operations(left: ColumnKind, right: ColumnKind) -> list[Operation]:
    if ColumnKind.DATETIME in (left, right) or ColumnKind.TIME in (left, right):
        return [Operation.DIFFERENCE] if left is right else []
    return list(Operation)


def _choose(search: _RelationSearch, candidates: list[Candidate], most: int) -> list[Candidate]:
    """One at a time, the best that passes chance and explains as much as each column does alone."""
    ones = len(search.columns) - 1
    least_z = least_z_among(len(candidates))
    chosen: list[Candidate] = []
    while candidates and len(chosen) < most:
        alone = search.z_scores([(j, ones, Operation.PRODUCT) for j in range(ones)])
        z = search.z_scores(candidates)
        of_parts = np.array([max(alone[a], alone[b]) for a, b, _ in candidates])
        passing = np.flatnonzero(z > np.maximum(least_z, SHARE_OF_PARTS * of_parts))
        if not len(passing):
            break
        best, *others = passing[np.argsort(-z[passing], kind="stable")][:SHORTLIST]
        chosen.append(candidates[best])
        search.explain_away(candidates[best])
        candidates = [candidates[k] for k in others]
    return chosen
