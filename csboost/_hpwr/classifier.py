"""The HPWR estimator."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, ndtri, softmax
from sklearn.base import clone

from csboost._base import OwnLearner
from csboost._core.hpwr.patterns import MAX_ORDER, find_rules
from csboost._core.thread_pool import ThreadPool
from csboost._data.schema import Schema, learn_schema
from csboost._data.table import Table
from csboost._data.training import TrainingSet
from csboost._hpwr.cuts import Chooser, entropy_cuts, quantile_cuts
from csboost._hpwr.items import Items, count_stored_items, learn_items
from csboost._hpwr.rules import Pattern, Rules, check_rules, weigh_and_sort
from csboost._learner import RowWeights
from csboost._store.checks import Stored
from csboost._store.field_checks import finite
from csboost._store.state import fields_of
from csboost._tree.tree import shares_of
from csboost._utils.params import check_flag, check_integer, check_option, check_real, count_threads
from csboost._utils.typing import Fields, Floats

_ROWS_PER_THREAD = 2048  # fewer are scored before a thread has started


class HPWRClassifier(OwnLearner):
    """An HPWR-style associative classifier: high-order patterns and weight of evidence.

    It finds the combinations of values that occur with a class significantly more or less often
    than independence predicts, and adds up the evidence of those that a row matches. It follows
    the outline of the second base learner of Sun et al. 2007; many of the details are our own.

    Parameters
    ----------
    max_order : int from 2 to 16, default=3
        The most events in a pattern. The class is one, so 3 allows conditions on two columns.
    significance : float in (0, 1], default=0.05
        The level of each pattern's two-sided test. There is no correction for testing many.
    min_expected : float, default=5
        The weight, in rows, that independence must give a pattern for it to be tested.
    discretizer : {"entropy", "quantile"}, default="entropy"
        Cut numeric columns where the class changes (Fayyad and Irani 1993), or into bins of equal
        weight. Only "quantile" keeps a continuous column that matters only jointly with another.
    n_bins : int, default=5
        The most bins of "quantile".
    prior : bool, default=True
        Start each score from the class's log odds. Without it the classes count as equally
        common, and a booster's class costs have little effect.
    max_conditions : int, default=2_000_000
        A search that would test more conditions than this raises a ValueError.
    categorical_features : "from_dtype" or list, default="from_dtype"
        Names, positions or a mask of numeric columns to treat as categorical. Text, categorical
        and boolean columns always are.
    n_jobs : int, default=None
        Threads; None is the available cores. The model does not depend on it.

    Attributes
    ----------
    rules_ : list of named tuples
        The significant patterns, in the order in which they are tried. Each has a `condition`
        (a dict from column to category, interval, or None for a missing value), a `label`, the
        `observed` weight of rows with both, a `residual` and a `weight_of_evidence`; `str` puts it
        in words.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the evidence that the training rows take. The columns of a rule
        share its evidence equally.
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only where the columns of X have text names.

    Examples
    --------
    >>> from csboost import HPWRClassifier
    >>> X = [["a", "a"], ["a", "b"], ["b", "a"], ["b", "b"]] * 20
    >>> y = ["same", "differ", "differ", "same"] * 20
    >>> print(HPWRClassifier().fit(X, y).rules_[1])
    x0 = 'a' and x1 = 'a' -> 'same' (observed 20, residual +4.47, weight of evidence +3.71)
    """

    _packed = "_items"
    _items: Items
    _rules: Rules
    feature_importances_: Floats

    def __init__(
        self,
        max_order: int = 3,
        *,
        significance: float = 0.05,
        min_expected: float = 5,
        discretizer: str = "entropy",
        n_bins: int = 5,
        prior: bool = True,
        max_conditions: int = 2_000_000,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self.max_order = max_order
        self.significance = significance
        self.min_expected = min_expected
        self.discretizer = discretizer
        self.n_bins = n_bins
        self.prior = prior
        self.max_conditions = max_conditions
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def decision_function(self, X: Any) -> Floats:
        """Each class's log odds against the rest; for two classes, those of `classes_[1]`."""
        scores = self._scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the highest score; the first of `classes_` on a tie."""
        winners = self._scores(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, in the order of `classes_`. They tend to be overconfident."""
        return as_proba(self._scores(X))

    @property
    def rules_(self) -> list[Pattern]:
        self._check_fitted()
        names = getattr(self, "feature_names_in_", np.arange(self.n_features_in_)).tolist()
        return self._rules.patterns(self._items, names, self.classes_.tolist())

    def _scores(self, X: Any) -> Floats:
        return next(scores_of_each([self], self._read(X), count_threads(self.n_jobs)))

    def _learner(self, data: TrainingSet, pool: ThreadPool) -> "PatternLearner":
        return PatternLearner(self, data, pool)

    def _chooser(self) -> Chooser:
        n_bins = check_integer("n_bins", self.n_bins, 2, 1 << 20)
        if check_option("discretizer", self.discretizer, ("entropy", "quantile")) == "entropy":
            return entropy_cuts
        return partial(quantile_cuts, n_bins=n_bins)

    @classmethod
    def _pack(cls, attributes: Fields) -> Fields:
        items, rules = attributes.pop("_items"), attributes.pop("_rules")
        return {"columns": items.schema.packed, "cuts": items.cuts, "rules": fields_of(rules)}

    @classmethod
    def _unpack(cls, attributes: Fields, state: Fields) -> Fields:
        items = Items(Schema.unpack(state["columns"]), state["cuts"])
        return {"_items": items, "_rules": Rules(**state["rules"])}

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        n_classes, n_features = stored.has("feature_importances_", "columns cuts rules")
        finite(stored.fitted, "feature_importances_", n_features, low=0)
        n_items = stored.once(count_stored_items, stored.columns(), stored.state["cuts"])
        check_rules(stored.state["rules"], n_items, n_classes)

    @property
    def _encoding(self) -> tuple[Any, ...]:
        return self._items.schema.packed, self._items.cuts


class PatternLearner:
    """Fits HPWRClassifiers on one training set, which it discretises once."""

    scores: Floats  # [row, class]: those of the last model, on the rows that it was fitted on

    def __init__(self, template: HPWRClassifier, data: TrainingSet, pool: ThreadPool) -> None:
        self._search = (
            check_integer("max_order", template.max_order, 2, MAX_ORDER),
            check_real("min_expected", template.min_expected, allow_zero=True),
            -ndtri(check_real("significance", template.significance, 1) / 2),
            check_integer("max_conditions", template.max_conditions, 1, 10**9),
        )
        self._with_prior = check_flag("prior", template.prior)
        choose = template._chooser()
        schema, self.X = learn_schema(
            data.table, data.rows, data.weights, template.categorical_features
        )
        self.items = learn_items(schema, self.X, data.y, data.weights, choose)
        self.cells = self.items.encode(self.X)
        self._distinct, self._y, self._of_row = _distinct_rows(self.cells, data.y)
        self._template = clone(template)
        self._data = data
        self._pool = pool

    def fit(self, weights: RowWeights, seed: int) -> HPWRClassifier:
        merged = np.bincount(self._of_row, weights.values).astype(np.float64) * weights.scale
        model = self.fit_cells(self._distinct, self._y, merged)
        self.scores = self.scores.take(self._of_row, axis=0)
        return model

    def classify(self) -> NDArray[np.int32]:
        return self.scores.argmax(axis=1).astype(np.int32)

    def fit_cells(
        self, cells: NDArray[np.int32], y: NDArray[np.int32], weights: Floats
    ) -> HPWRClassifier:
        """Fit on any rows of items, and leave their scores in `scores`."""
        class_weights = np.bincount(y, weights, len(self._data.classes)).astype(np.float64)
        found = find_rules(
            cells, self.items.starts, y, weights, class_weights, *self._search, self._pool
        )
        if found is None:
            raise ValueError(
                f"The search for patterns passed max_conditions={self._template.max_conditions}. "
                f"Lower max_order (now {self._template.max_order}), raise min_expected or use "
                "fewer columns; or raise max_conditions, which takes more time and memory."
            )
        rules = weigh_and_sort(*found, class_weights, self._with_prior)
        self.scores, credit = rules.scores(cells, self.items, self._pool, weights)
        model = object.__new__(type(self._template))
        vars(model).update(vars(self._template), **self._data.attributes)
        model._items, model._rules = self.items, rules
        model.feature_importances_ = shares_of(credit)
        return model


def _distinct_rows(
    cells: NDArray[np.int32], y: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.intp]]:
    """Discretising makes many rows alike: one of each kind, its class, and each row's kind."""
    rows = np.column_stack([cells, y])
    # As bytes, which sort far faster than with axis=0; big-endian, so alike on every machine.
    keys = rows.astype(">i4", order="C").view(f"V{4 * rows.shape[1]}").ravel()
    _, first, of_row = np.unique(keys, return_index=True, return_inverse=True)
    return cells[first], y[first], of_row


def scores_of_each(
    models: Sequence[HPWRClassifier], table: Table, n_threads: int
) -> Iterator[Floats]:
    """The scores of models that one learner fitted, for which the table is encoded once."""
    items = models[0]._items
    cells = items.encode(items.schema.encode(table))
    for model in models:
        with ThreadPool(max(min(n_threads, len(cells) // _ROWS_PER_THREAD), 1)) as pool:
            scores, _ = model._rules.scores(cells, items, pool)
        yield scores


def as_proba(scores: Floats) -> Floats:
    return softmax(log_expit(scores), axis=1)
