"""SHRINK (Kubat, Holte and Matwin 1997)."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from csboost._data.precision import at_precision
from csboost._data.schema import Schema, learn_schema
from csboost._data.table import Table
from csboost._data.training import TrainingSet
from csboost._store.checks import Stored
from csboost._store.field_checks import array, finite, require
from csboost._utils.typing import Fields, Floats
from csboost._utils.warnings import warn
from csboost.survey._base import MarginClassifier


class ShrinkClassifier(MarginClassifier):
    """A vote of one interval for each column, around the positives (Kubat, Holte, Matwin 1997).

    An interval starts around all the positives and sheds its lowest or its highest, whichever
    leaves the better G-mean g; the best one seen is kept. A column with g above 0.5 votes
    ln(g / (1 - g)) for a row inside it, and as much against one outside.

    Our choices: a nominal column sheds its categories, least positive first; g is taken over the
    rows with a value, and counts one more that is half right if it is perfect; a missing value or
    an unseen category abstains.

    Parameters
    ----------
    threshold : float, default=0.0
        A row is positive if its votes sum to more than this.
    pos_label : label, default=None
        None is the rarer class.

    Attributes
    ----------
    intervals_ : dict
        For each numeric column that votes, by name or position, its (low, high), ends included.
    categories_ : dict
        For each nominal column that votes, the categories that count as inside.
    feature_weights_ : ndarray of shape (n_features_in_,)
        Each column's vote; 0 for one that was discarded.
    classes_, pos_label_, n_features_in_, feature_names_in_
        As in the boosters.
    """

    _schema: Schema
    _insides: dict[int, Floats]  # by column: the two ends, or the categories' numbers

    _packed = "_schema"
    _saved: ClassVar[dict[str, str]] = {"insides": "_insides"}

    def __init__(self, threshold: float = 0.0, *, pos_label: Any = None) -> None:
        self.threshold = threshold
        self.pos_label = pos_label

    def _margin(self, table: Table) -> Floats:
        X = self._schema.encode(table)
        score = np.full(len(X), -float(self.threshold))
        for j, kept in self._insides.items():
            values = X[:, j].astype(np.float64)
            if self._schema.n_categories[j]:
                inside = np.isin(values, kept)
            else:
                low, given = kept[:1], table.column(j).cells.dtype
                if given in (np.float16, np.float32):  # the end is rounded as the values were
                    with np.errstate(over="ignore"):
                        low = at_precision(low.astype(given), self._schema.columns[j].bits)
                inside = (low[0] <= values) & (values <= kept[1])
            score += self.feature_weights_[j] * np.where(inside, 1, -1) * ~np.isnan(values)
        return score

    def _learn(self, data: TrainingSet, positive: int) -> dict[str, Any]:
        if not isinstance(self.threshold, Real) or not np.isfinite(self.threshold):
            raise ValueError(f"threshold must be a finite number; got {self.threshold!r}.")
        schema, X = learn_schema(data.table, data.rows, data.weights)
        votes, insides, intervals, categories = np.zeros(X.shape[1]), {}, {}, {}
        for j, name in enumerate(data.table.names):
            found = schema.columns[j].categories
            known = ~np.isnan(X[:, j])
            values, inverse = np.unique(X[known, j].astype(np.float64), return_inverse=True)
            weights, is_positive = data.weights[known], data.y[known] == positive
            p, n = (np.bincount(inverse, weights * own) for own in (is_positive, ~is_positive))
            if not (p.any() and n.any()):
                continue
            kept, g = _shed_categories(p, n) if found else _shed_ends(p, n)
            g = min(g, 1 - 0.5 / min(weights.sum() + 1, 1e15))
            if g > 0.5:
                votes[j], insides[j] = np.log(g / (1 - g)), values[kept]
                if found:
                    categories[name] = [found[int(code)] for code in values[kept]]
                else:
                    intervals[name] = tuple(values[kept].tolist())
        if not insides:
            warn(
                "ShrinkClassifier gives every row the same answer: no column on its own has a "
                "G-mean above 0.5. Use a method that combines columns, such as a tree."
            )
        return {
            "intervals_": intervals,
            "categories_": categories,
            "feature_weights_": votes,
            "_schema": schema,
            "_insides": insides,
        }

    @classmethod
    def _pack(cls, attributes: Fields) -> Fields:
        return {"columns": attributes.pop("_schema").packed}

    @classmethod
    def _unpack(cls, attributes: Fields, state: Fields) -> Fields:
        return {"_schema": Schema.unpack(state["columns"])}

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        n_features = stored.has_two_classes(
            "categories_ feature_weights_ intervals_", "columns insides"
        )
        finite(stored.fitted, "feature_weights_", n_features)
        require(isinstance(stored.attributes["threshold"], Real), "threshold is not a number")
        counts, insides = stored.columns(), stored.state["insides"]
        require(type(insides) is dict, "insides is not a dict")
        for j, kept in insides.items():
            require(
                type(j) is int and 0 <= j < n_features, "insides has a column that is not there"
            )
            array({"insides": kept}, "insides", np.float64, None if counts[j] > 0 else 2)


def _shed_ends(p: Floats, n: Floats) -> tuple[NDArray[np.intp], float]:
    """From each class's weight at each distinct value: the best interval's ends, and its g."""
    ends = np.flatnonzero(p)
    p_through, n_through = p.cumsum(), n.cumsum()
    p_below, n_below = (p_through - p)[ends].tolist(), (n_through - n)[ends].tolist()
    p_upto, n_above = p_through[ends].tolist(), (n_through[-1] - n_through)[ends].tolist()

    def merit(low: int, high: int) -> float:  # TP * TN, which ranks as g does
        return (p_upto[high] - p_below[low]) * (n_below[low] + n_above[high])

    low, high = best_ends = 0, len(ends) - 1
    best = merit(low, high)
    while low < high:
        raised, lowered = merit(low + 1, high), merit(low, high - 1)
        low, high = (low + 1, high) if raised >= lowered else (low, high - 1)
        if max(raised, lowered) > best:
            best, best_ends = max(raised, lowered), (low, high)
    return ends[list(best_ends)], np.sqrt(max(best, 0) / p_through[-1] / n_through[-1])


def _shed_categories(p: Floats, n: Floats) -> tuple[NDArray[np.intp], float]:
    order = np.argsort(n / (p + n), kind="stable")
    merits = p[order].cumsum() / p.sum() * (1 - n[order].cumsum() / n.sum())
    return np.sort(order[: merits.argmax() + 1]), np.sqrt(max(merits.max(), 0))
