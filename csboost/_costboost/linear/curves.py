"""One feature's part in the linear term: a value for each of its cells, which is one tree."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.binning import MISSING_BIN
from csboost._costboost.features.base import BinnedFeature
from csboost._tree.binary import BinaryTrees
from csboost._utils.typing import Floats

MOST_CELLS = 64
REACH = 1.0  # how far edges may lie beyond the inner four fifths, in spans of those
SKEWED = 0.8  # a number whose correlation with its rank is less


@dataclass(frozen=True, eq=False)
class FeatureCurve:
    """A feature's bins merged into cells, with a last cell for missing values.

    The linear term weights a few standardised functions of the cell.
    """

    feature: int
    edges: Floats  # between the cells
    cell_of_bin: NDArray[np.intp]
    class_weights: Floats  # [cell, (negative, positive)]
    basis: Floats  # [cell, function]

    @classmethod
    def of(cls, feature: int, binned: BinnedFeature, by_bin: Floats) -> Self:
        """`by_bin` is [bin, class]. The codes of categories get a function each.

        A number gets its value, and if it is skewed its rank too.
        """
        bin_edges, is_code = binned.edges, binned.is_code
        stride = len(bin_edges) // MOST_CELLS + 1
        # The outermost edges of a fine feature depend on its single most extreme values.
        edges = np.unique(bin_edges if stride == 1 else bin_edges[1:-1:stride])
        cell_of_bin = np.full(MISSING_BIN + 1, len(edges) + 1)
        cell_of_bin[: len(bin_edges) + 1] = np.searchsorted(edges, np.append(bin_edges, np.inf))
        class_weights = np.column_stack(
            [np.bincount(cell_of_bin, own, len(edges) + 2) for own in by_bin.T]
        ).astype(np.float64)
        shares = class_weights.sum(axis=1) / class_weights.sum()
        known = shares[:-1]
        if len(edges) < 2:
            functions = np.arange(len(known), dtype=np.float64)[:, np.newaxis]
        elif is_code:
            functions = np.eye(len(known))
        else:
            functions = _value_and_rank(edges, known)
        # A missing value or an unseen category is at the mean, and has a function of its own.
        if binned.is_first_missing:
            known = np.append(0, known[1:])
        basis = np.zeros((len(shares), functions.shape[1] + 1))
        basis[:-1, :-1] = functions - known @ functions / max(known.sum(), 1e-300)
        basis[-1, -1] = 1
        basis -= shares @ basis
        deviations = np.sqrt(shares @ basis**2)
        varies = deviations > 1e-7
        # A flag keeps its scale, so that a rare one is shrunk as much as its few rows call for.
        is_flag = np.append(np.full(functions.shape[1], is_code or len(edges) < 2), True)
        scales = np.where(is_flag, 0.5, deviations)
        return cls(feature, edges, cell_of_bin, class_weights, basis[:, varies] / scales[varies])

    @property
    def width(self) -> int:
        return self.basis.shape[1]

    def as_tree(self, values: Floats) -> BinaryTrees:
        """A binary search for the cell, after a split that sets the missing values apart."""
        n_known, thresholds = len(self.edges) + 1, np.append(self.edges, np.inf)
        spans = [(0, n_known + 1)]
        cuts, leaves = [], []
        for start, stop in spans:  # breadth first, since the list grows as it is read
            if stop - start == 1:
                leaves.append(start)
                continue
            cut = n_known if stop > n_known else (start + stop) // 2
            cuts.append(cut)
            spans += [(start, cut), (cut, stop)]
        is_split = [stop - start > 1 for start, stop in spans]
        return BinaryTrees(
            sizes=np.array([len(spans)], np.intp),
            feature=np.where(is_split, self.feature, -1).astype(np.int32),
            threshold=thresholds[np.array(cuts) - 1],
            missing_left=np.zeros(len(cuts), bool),
            value=values[leaves].astype(np.float32).astype(np.float64),
            class_weights=self.class_weights[leaves].clip(1e-30, 1e38).astype(np.float32),
        )


def _value_and_rank(edges: Floats, shares: Floats) -> Floats:
    functions = np.column_stack([_centres(edges), np.cumsum(shares) - shares / 2])
    centred = functions - shares @ functions / max(shares.sum(), 1e-300)
    (of_value, joint), (_, of_rank) = centred.T * shares @ centred
    return functions if joint**2 < SKEWED**2 * of_value * of_rank else functions[:, :1]


def _centres(edges: Floats) -> Floats:
    """Of the cells, on a scale of about 1. The outer ones are taken to be as wide as the next.

    Far edges are drawn in, so that outliers and codes such as -999 do not set the slope.
    """
    halves, n_outer = edges / 2, (len(edges) + 6) // 10
    low, high = halves[n_outer], halves[-1 - n_outer]
    span = max(high - low, 5e-324)
    with np.errstate(over="ignore"):
        scaled = ((halves - low) / span).clip(-REACH, 1 + REACH)
    bounds = np.concatenate([[2 * scaled[0] - scaled[1]], scaled, [2 * scaled[-1] - scaled[-2]]])
    return (bounds[:-1] + bounds[1:]) / 2
