"""A ridge regression on the features' curves, fitted to some of the binned rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.binning import MISSING_BIN
from csboost._costboost.boosted_rows import HeldOutRows
from csboost._costboost.calibration import sigmoid
from csboost._costboost.features.base import FeatureSet
from csboost._costboost.linear.curves import FeatureCurve
from csboost._costboost.linear.ridge import curvature_of, fit_logistic, fit_ridge, precisions_for
from csboost._splits import Role
from csboost._tree.binary import BinaryTrees
from csboost._utils.typing import Floats

MOST_FUNCTIONS = 96  # of all the curves together, which bounds the time


@dataclass(frozen=True, eq=False)
class DrawnRows:
    """Each array has the rows on its last axis."""

    bins: NDArray[np.uint8]  # [place among the features that were asked for, row]
    y: NDArray[np.uint8]
    weights: Floats  # in independent observations
    table_weights: Floats  # of the rows that each stands for
    segments: NDArray[np.uint8]
    scores: Floats  # what the trees add, as the mean of the models that scored it; or NaN

    @classmethod
    def of(
        cls, scored: HeldOutRows, features: list[int], shares: Floats, row_weight: float
    ) -> Self:
        """`shares` are those to take of the negative and of the positive rows."""
        rows, folded = scored.rows.draw(shares), scored.rows.folded
        sums, counts = np.zeros(len(folded.y)), np.zeros(len(folded.y))
        for own, scores in scored.scores():
            sums[own] += scores
            counts[own] += 1
        means = sums[rows] / np.where(counts[rows] > 0, counts[rows], np.nan)
        bins = np.array([scored.rows.features[f][rows] for f in features])
        y = scored.rows.y[rows]
        # A frequent pattern is always drawn, so it stands for no rows but its own.
        table_weights = folded.weights_of(rows) / np.where(folded.keys[rows] == 0, 1, shares[y])
        weights = table_weights * shares[y] / row_weight
        return cls(bins, y, weights, table_weights, folded.segments[rows], means)

    def __add__(self, other: Self) -> "DrawnRows":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return DrawnRows(*(np.concatenate(pair, axis=-1) for pair in pairs))


@dataclass(frozen=True, eq=False)
class LinearTerm:
    curves: dict[int, FeatureCurve]  # by their features' places among the rows' bins
    coefficients: Floats  # an intercept, which is no part of the score, and then the curves'
    penalty: float

    @classmethod
    def fit(cls, rows: DrawnRows, features: FeatureSet, candidates: list[int]) -> Self:
        """On as many of the first `candidates` as fit, less any that would break a constraint."""
        curves, width = {}, 0
        for place, feature in enumerate(candidates):
            cells = rows.bins[place].astype(np.intp) * 2 + rows.y
            by_bin = np.bincount(cells, rows.table_weights, 2 * (MISSING_BIN + 1)).reshape(-1, 2)
            curve = FeatureCurve.of(feature, features.binned[feature], by_bin.astype(np.float64))
            width += curve.width
            if width > MOST_FUNCTIONS:
                break
            if curve.width:
                curves[place] = curve
        while True:
            term = cls(curves, *fit_ridge(_design(rows, curves), rows.y, rows.weights))
            curves = {
                place: curve
                for (place, curve), values in zip(term.curves.items(), term._values(), strict=True)
                if (features.binned[curve.feature].monotonic * np.diff(values[:-1]) >= 0).all()
            }
            if len(curves) == len(term.curves):
                return term

    def scores(self, rows: DrawnRows) -> Floats:
        total = np.zeros(len(rows.y))
        for (place, curve), values in zip(self.curves.items(), self._values(), strict=True):
            total += values[curve.cell_of_bin].take(rows.bins[place])
        return total

    def out_of_fold(self, rows: DrawnRows, roles: NDArray[np.uint8]) -> Floats:
        """Each held-out row's score, from the rows that its trees learnt from."""
        X, scores = _design(rows, self.curves), np.zeros(len(rows.y))
        precisions = precisions_for(self.penalty, X.shape[1])
        # The segments that every model treats alike share their part of the curvature.
        kinds, kind_of_segment = np.unique(roles, axis=1, return_inverse=True)
        kind_of_row, p = kind_of_segment.ravel()[rows.segments], sigmoid(X @ self.coefficients)
        members = (np.flatnonzero(kind_of_row == kind) for kind in range(kinds.shape[1]))
        parts = np.array([curvature_of(X[own], rows.weights[own], p[own]) for own in members])
        for by_kind in np.unique(kinds, axis=0):
            role, curvature = by_kind[kind_of_row], parts[by_kind == Role.TRAIN].sum(axis=0)
            weights = np.where(role == Role.TRAIN, rows.weights, 0)
            own, _ = fit_logistic(X, rows.y, weights, precisions, self.coefficients, 0.0, curvature)
            scores += np.where(role == Role.VALIDATE, X[:, 1:] @ own[1:], 0)
        return scores

    def as_trees(self, factor: float) -> BinaryTrees:
        pairs = zip(self.curves.values(), self._values(), strict=True)
        return BinaryTrees.join([curve.as_tree(factor * values) for curve, values in pairs])

    def _values(self) -> list[Floats]:
        """Of each curve's cells."""
        found, start = [], 1
        for curve in self.curves.values():
            found.append((curve.basis * self.coefficients[start : start + curve.width]).sum(axis=1))
            start += curve.width
        return found


def _design(rows: DrawnRows, curves: dict[int, FeatureCurve]) -> Floats:
    """[row, function], after a column of ones."""
    functions, start = np.ones((1 + sum(one.width for one in curves.values()), len(rows.y))), 1
    for place, curve in curves.items():
        by_bin, own = curve.basis[curve.cell_of_bin].T, functions[start : start + curve.width]
        by_bin.take(rows.bins[place], axis=1, out=own, mode="clip")
        start += curve.width
    return functions.T
