"""Finds the weight that stands for one observation, where every row weighs more than 1.

A weight counts rows, but a thousand copies of each measurement are no more evidence than one.
"""

from dataclasses import replace

import numpy as np

from csboost._costboost.binning import BinnedRows
from csboost._costboost.sample import Sample, dense
from csboost._data.schema import Schema

_MANY_ROWS, _MANY_VALUES = 20, 32
_MOST_MIXED = 0.05  # of the rarest class's distinct rows


def find_weight_unit(sample: Sample, schema: Schema) -> float:
    """The least weight of a distinct row, unless the weights may count true observations.

    They may in a table of totals, whose rows are coarse, or come in several classes.
    """
    least = float(sample.weights.min())
    if least <= 1:
        return 1.0
    if np.count_nonzero(np.isclose(sample.weights, least, rtol=1e-9, atol=0)) >= _MANY_ROWS:
        return least
    n_mixed = len(sample.hashes) - len(np.unique(sample.hashes))
    if n_mixed > _MOST_MIXED * np.bincount(sample.rows.y).min():
        return 1.0
    # The number of a code made of digits comes after the table's own columns.
    numeric = np.flatnonzero(schema.is_numeric[: len(schema.columns)])
    columns = (dense(sample.rows.X[:, j : j + 1]) for j in numeric)
    return least if any(len(np.unique(column)) > _MANY_VALUES for column in columns) else 1.0


def sample_in_units(sample: Sample, unit: float) -> Sample:
    return replace(sample, rows=replace(sample.rows, weights=sample.weights / unit))


def divide_weights(rows: BinnedRows, unit: float) -> None:
    if unit != 1:
        rows.weights = (np.ones(len(rows.y)) if rows.weights is None else rows.weights) / unit
