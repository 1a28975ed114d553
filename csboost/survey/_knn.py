"""The weighted distance of Barandela, Sanchez, Garcia and Rangel (2003)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from csboost._data.training import TrainingSet
from csboost._store.checks import Stored
from csboost._store.field_checks import check_keys, finite, require
from csboost._store.state import field_names, fields_of
from csboost._utils.neighbours import BlockedNeighbours
from csboost._utils.params import check_flag, check_integer
from csboost._utils.typing import Fields, Floats
from csboost.survey._base import SurveyClassifier
from csboost.survey._points import Embedding, count_stored_axes, learn_embedding

_CELLS_AT_A_TIME = 1 << 22


@dataclass(frozen=True, eq=False)
class Prototypes:
    """The training rows of one class."""

    label: int
    points: Floats
    weights: Floats
    reach: int  # so many of them always make up the weight of a neighbourhood

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_index"}

    @cached_property
    def _index(self) -> BlockedNeighbours:
        return BlockedNeighbours(n_neighbors=self.reach).fit(self.points)

    def nearest(self, queries: Floats) -> tuple[Floats, Floats]:
        """Distances and weights, as [query, neighbour]."""
        found = self._index.kneighbors(queries, return_distance=False)
        # The search's own distances are rounded so that a duplicate is not quite at zero.
        distances = np.linalg.norm(self.points[found] - queries[:, np.newaxis], axis=2)
        return distances, self.weights[found]


class WeightedDistanceKNNClassifier(SurveyClassifier):
    """Nearest neighbours, with the rows of rare classes drawn nearer (Barandela et al. 2003).

    The Euclidean distance to a training row is multiplied by its class's share of the rows, to
    the power of one over the number of columns that vary. A missing value stands at its column's
    mean, and two different categories are 1 apart.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of rows that vote. A row of weight 2 fills two places.
    standardize : bool, default=True
        Measure each numeric column in standard deviations. False keeps its own units.

    Attributes
    ----------
    distance_factors_ : ndarray of shape (n_classes,)
        What distances to each class are multiplied by.
    classes_, n_features_in_, feature_names_in_
        As in the boosters.
    """

    _embedding: Embedding
    _prototypes: list[Prototypes]
    _k: int

    _packed = "_embedding"
    _saved: ClassVar[dict[str, str]] = {"k": "_k"}

    def __init__(self, n_neighbors: int = 5, *, standardize: bool = True) -> None:
        self.n_neighbors = n_neighbors
        self.standardize = standardize

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the neighbours, in the order of `classes_`."""
        table = self._read(X)
        points = self._embedding.embed(table)
        cells = points.size * sum(group.reach for group in self._prototypes)
        blocks = np.array_split(points, min(cells // _CELLS_AT_A_TIME + 1, len(points)))
        return np.concatenate([self._vote(block) for block in blocks])

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with most neighbours; the first of `classes_` on a tie."""
        proba = self.predict_proba(X)
        return self.classes_[proba.argmax(axis=1)]

    def _vote(self, queries: Floats) -> Floats:
        groups = self._prototypes
        labels = np.repeat([group.label for group in groups], [group.reach for group in groups])
        distances, weights = map(np.hstack, zip(*(g.nearest(queries) for g in groups), strict=True))
        order = np.argsort(distances * self.distance_factors_[labels], axis=1, kind="stable")
        k = float(min(self._k, 1e300))  # NumPy 1 makes objects of a huge integer
        filled = np.take_along_axis(weights, order, axis=1).cumsum(axis=1).clip(max=k)
        places = np.diff(filled, axis=1, prepend=0)
        votes = [(places * (labels[order] == c)).sum(axis=1) for c in range(len(groups))]
        return np.column_stack(votes) / filled[:, -1:]

    def _learn(self, data: TrainingSet, positive: int) -> dict[str, Any]:
        k = check_integer("n_neighbors", self.n_neighbors, 1)
        embedding, points = learn_embedding(data, check_flag("standardize", self.standardize))
        n_columns = max(len(np.unique(embedding.columns)), 1)
        groups = []
        # Rarest first, which is how equal distances are ordered.
        for label in np.argsort(data.class_weights, kind="stable").tolist():
            weights = data.weights[data.y == label]
            reach = min(int(np.searchsorted(np.sort(weights).cumsum(), k)) + 1, len(weights))
            groups.append(Prototypes(label, points[data.y == label], weights, reach))
        return {
            "distance_factors_": (data.class_weights / data.total) ** (1 / n_columns),
            "_embedding": embedding,
            "_prototypes": groups,
            "_k": k,
        }

    @classmethod
    def _pack(cls, attributes: Fields) -> Fields:
        prototypes = list(map(fields_of, attributes.pop("_prototypes")))
        return attributes.pop("_embedding").pack() | {"prototypes": prototypes}

    @classmethod
    def _unpack(cls, attributes: Fields, state: Fields) -> Fields:
        prototypes = [Prototypes(**one) for one in state["prototypes"]]
        return {"_embedding": Embedding.unpack(state), "_prototypes": prototypes}

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        n_classes, _ = stored.has("distance_factors_", "axes columns k prototypes")
        finite(stored.fitted, "distance_factors_", n_classes, low=0)
        k, groups, n_axes = stored.state["k"], stored.state["prototypes"], count_stored_axes(stored)
        require(type(k) is int and 0 < k < 2**63, "k is not a count")
        require(type(groups) is list, "prototypes is not a list")
        for group in groups:
            check_keys(group, field_names(Prototypes), "a class's prototypes")
            n_points = len(finite(group, "points", None, n_axes))
            finite(group, "weights", n_points, low=0)
            require(
                type(group["label"]) is type(group["reach"]) is int
                and 0 < group["reach"] <= n_points,
                "a class has too few prototypes",
            )
        labels = sorted(group["label"] for group in groups)
        require(labels == list(range(n_classes)), "prototypes is not one group for each class")
