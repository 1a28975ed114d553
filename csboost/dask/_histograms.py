"""The client's view of the rows under a growing tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._tree.binning import MAX_BINS
from csboost._tree.tree import Tree
from csboost._utils.typing import Floats
from csboost.dask._actor_pool import ActorPool

_Histograms = NDArray[np.int64]  # [node, class, column, bin]
_Nodes = NDArray[np.int32]


class ClusterHistograms:
    """All the workers' RoutedRows as one."""

    def __init__(self, actors: ActorPool) -> None:
        self._actors = actors
        self._last: dict[int, _Histograms] = {}  # the latest result, by node

    def reweigh(self, weights: Floats, units: Floats) -> _Histograms:
        """`weights` are as in `WorkerRows.reweigh`."""
        return self._plant(self._actors.total("reweigh", weights, units))

    def rescale(self, factors: Floats) -> _Histograms:
        return self._plant(self._actors.total("shard.rescale", factors))

    def tally(self, tree: Tree, positive: int) -> tuple[Floats, Floats]:
        return self._actors.total("tally", tree, positive)

    def histograms(self, splits: tuple[Any, ...], wanted: _Nodes, parents: _Nodes) -> _Histograms:
        """The last of a whole family is its parent less its siblings, and so need not travel."""
        columns, _, _, n_children, *_ = splits
        families = [
            (parent, first, first + size - 1)
            for parent, first, size in zip(
                *np.unique(parents, return_index=True, return_counts=True), strict=True
            )
            if size == n_children[parent] and self._adds_up(parent, columns[parent])
        ]
        sent = np.ones(len(wanted), bool)
        sent[[last for *_, last in families]] = False
        sums = self._actors.total("histograms", sent, splits, wanted, parents, is_read_only=True)
        result = np.empty((len(wanted), *sums.shape[1:]), np.int64)
        result[sent] = sums
        for parent, first, last in families:
            np.subtract(self._last[parent], result[first:last].sum(axis=0), out=result[last])
        self._last = dict(zip(wanted, result, strict=True))
        return result

    def _adds_up(self, parent: int, column: int) -> bool:
        """Rows that lack the split column are shared, and their shares are rounded."""
        return parent in self._last and not self._last[parent][:, column, MAX_BINS].any()

    def _plant(self, root: _Histograms) -> _Histograms:
        self._last = {0: root[0]}
        return root
