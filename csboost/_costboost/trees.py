"""From the kernel's arrays for each round to ordinary trees."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.columns import Columns
from csboost._tree.ensemble import Ensemble
from csboost._tree.tree import Tree
from csboost._utils.typing import Floats


@dataclass
class Grown:
    """One round's trees, as [model, node], each padded to the size of the largest."""

    sizes: NDArray[np.int32]
    links: NDArray[np.int32]  # (column, cut, children, branch, missing_to) on the last axis
    values: Floats  # outputs on the last axis
    ends: NDArray[np.int64]  # the units of training weight that end at a node, by class


def assemble(rounds: list[Grown], columns: Columns, unit: float, scale: float) -> Ensemble:
    """The trees in order of round and model, with their values multiplied by `scale`."""
    sizes = np.concatenate([grown.sizes for grown in rounds])
    padded = np.repeat([grown.links.shape[1] for grown in rounds], len(rounds[0].sizes))
    place = np.arange(padded.sum()) - np.repeat(np.cumsum(padded) - padded, padded)
    is_node = place < np.repeat(sizes, padded)

    def joined(name: str) -> NDArray[np.generic]:
        parts = [getattr(grown, name) for grown in rounds]
        return np.concatenate([part.reshape(-1, part.shape[2]) for part in parts])[is_node]

    column, cut, n_children, branch, missing_to = np.ascontiguousarray(joined("links").T, np.int32)
    feature = np.append(columns.usable, -1).astype(np.int32)[column]
    threshold = np.where(cut < 0, np.nan, columns.edges[feature, cut])
    ends = joined("ends").astype(np.float64) * unit
    # A tree with no training rows, in a table of very few, must still have class shares.
    class_weights = np.maximum(_up_the_tree(ends, n_children, place[is_node] > 0), 1e-300)
    tables = joined("values").astype(np.float64) * scale

    parts = [slice(*bounds) for bounds in pairwise([0, *np.cumsum(sizes).tolist()])]
    fields = (feature, threshold, n_children, branch, class_weights, missing_to)
    trees = [Tree(*(field[part] for field in fields)) for part in parts]
    return Ensemble(trees, [tables[part] for part in parts], by_vote=False)


def _up_the_tree(
    ends: Floats, n_children: NDArray[np.int32], is_child: NDArray[np.bool_]
) -> Floats:
    """The weight that passes through each node of trees laid end to end."""
    inner = np.flatnonzero(n_children)
    firsts = np.cumsum(n_children[inner]) - n_children[inner]
    through, rising = ends.copy(), ends
    while len(inner) and rising.any():
        sums = np.add.reduceat(rising[is_child], firsts)
        rising = np.zeros_like(ends)
        rising[inner] = sums
        through += rising
    return through
