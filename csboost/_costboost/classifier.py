"""The CostBoost estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._base import set_fitted
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.columns import MAX_CATEGORIES, Columns
from csboost._costboost.fitting import fit_rows
from csboost._costboost.predictor import CostBoostPredictor
from csboost._costboost.shard import Shard
from csboost._data.costs import cost_matrix
from csboost._data.schema import Schema, learn_schema
from csboost._data.targets import positive_index
from csboost._data.training import read_training_set
from csboost._model import Link, TreeModel
from csboost._store.checks import Stored, array, finite, require
from csboost._tree.binning import MAX_BINS, find_bin_upper_bounds
from csboost._tree.ensemble import Ensemble
from csboost._tree.storage import by_tree, check_trees, pack_trees, unpack_trees
from csboost._tree.tree import shares_of
from csboost._utils.params import check_integer, check_verbose, count_threads
from csboost._utils.typing import Fields, Floats


class CostBoostClassifier(CostBoostPredictor):
    """Calibrated risks from boosted trees, and the decisions of least expected cost.

    It boosts one model for each of a few folds, stops when their held-out loss stops falling,
    calibrates on the held-out rows and averages. Costs enter only the decision, so
    `set_params(cost=...)` and the keywords of `predict` need no refit.

    Parameters
    ----------
    cost : float, dict, "balanced" or matrix, default=None
        The real price of each mistake: that of a missed positive, with 1 for any other; or each
        label's cost of being misclassified; or the inverse class weights; or a matrix in the
        order of `classes_` with true classes in rows. None is 1 for every mistake.
    n_estimators : int, default=2000
        The most rounds. It usually stops long before.
    pos_label : label, default=None
        The positive class; None is the class of least total weight.
    categorical_features : "from_dtype" or list, default="from_dtype"
        Names, positions or a mask of numeric columns to treat as nominal. Text, categorical and
        boolean columns always are.
    n_jobs : int, default=None
        Threads; None is 1 and -1 is every core. The model does not depend on it.
    random_state : int, RandomState or None, default=0
        Decides the rows, columns and cuts that each tree looks at.
    verbose : int, default=0
        1 shows a progress bar.

    Attributes
    ----------
    n_rounds_ : int
        The rounds that were kept.
    stop_reason_ : {"no_gain", "n_estimators"}
        The held-out loss had stopped falling, or all rounds were run.
    validation_loss_ : ndarray
        The held-out log loss after each round that was run, before calibration.
    pos_label_ : label
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of how far the splits move the training rows' log odds.
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only where the columns of X have text names.

    Examples
    --------
    >>> from csboost import CostBoostClassifier
    >>> from csboost.datasets import load_german_credit
    >>> X, y = load_german_credit(return_X_y=True)
    >>> model = CostBoostClassifier(cost=5).fit(X, y)
    >>> model.pos_label_
    'bad'
    >>> bool((model.predict(X) == "bad").sum() > (model.predict(X, cost=1) == "bad").sum())
    True
    """

    def __init__(
        self,
        cost: Any = None,
        *,
        n_estimators: int = 2000,
        pos_label: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: int = 0,
    ) -> None:
        self.cost = cost
        self.n_estimators = n_estimators
        self.pos_label = pos_label
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the risks.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            NumPy, pandas, polars or Arrow. Text, categorical and boolean columns are nominal,
            and missing values need no imputing.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            RootHistogram of rows: 2 is a repeated row and 0 a deleted one. They change the risks,
            so they are no place for costs.

        Returns
        -------
        self
        """
        data = read_training_set(X, y, sample_weight)
        label = self._check_arguments(data.classes, data.class_weights)
        schema, matrix = learn_schema(
            data.table, data.rows, data.weights, self.categorical_features, MAX_CATEGORIES
        )
        bin_upper_bounds = find_bin_upper_bounds(
            matrix, data.weights, schema.n_categories, MAX_BINS
        )
        columns = Columns(bin_upper_bounds, schema.n_categories, np.isnan(matrix.max(axis=0)))
        with ThreadPool(count_threads(self.n_jobs)) as pool:
            rows = Shard(columns.bin(matrix, pool), data.y, data.weights, len(data.classes), pool)
            fitted = fit_rows(
                rows, schema, columns, self.n_estimators, self.random_state, self.verbose
            )
        set_fitted(self, data.attributes | fitted | {"pos_label_": label})
        if self.cost is not None:
            self._warn_if_constant(matrix)
        return self

    @property
    def feature_importances_(self) -> Floats:
        self._check_fitted()
        moved = np.zeros(self.n_features_in_)
        for tree, table in zip(
            self._model.ensemble.trees, self._model.ensemble.tables, strict=True
        ):
            parent = tree.parent[1:]
            steps = np.abs(table[1:] - table[parent]).sum(axis=1)
            np.add.at(moved, tree.feature[parent], steps * tree.class_weights[1:].sum(axis=1))
        return shares_of(moved)

    def _check_arguments(self, classes: NDArray[Any], class_weights: Floats) -> Any:
        """Refuse a bad argument before the work starts, and return the positive label."""
        check_integer("n_estimators", self.n_estimators, 1)
        check_verbose(self.verbose)
        positive = positive_index(classes, class_weights, self.pos_label)
        cost_matrix(self.cost, classes, class_weights, positive)
        return classes.tolist()[positive]

    @classmethod
    def _pack(cls, attributes: Fields) -> Fields:
        model = attributes.pop("_model")
        return {
            "columns": model.schema.packed,
            "trees": pack_trees(model.ensemble.trees),
            "node_scores": np.concatenate(model.ensemble.tables),
            "intercept": model.intercept,
        }

    @classmethod
    def _unpack(cls, attributes: Fields, state: Fields) -> Fields:
        trees = unpack_trees(state["trees"])
        ensemble = Ensemble(trees, by_tree(state["node_scores"], trees), by_vote=False)
        schema = Schema.unpack(state["columns"])
        return {"_model": TreeModel.of(schema, ensemble, Link.LOGIT, intercept=state["intercept"])}

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        fitted, state = stored.fitted, stored.state
        n_classes, _ = stored.has(
            "n_rounds_ pos_label_ stop_reason_ validation_loss_",
            "columns trees node_scores intercept class_weights",
        )
        n_nodes = check_trees(state["trees"], stored.columns(), n_classes)
        finite(state, "node_scores", n_nodes, 1 if n_classes == 2 else n_classes)
        finite(state, "intercept", 1 if n_classes == 2 else n_classes)
        finite(state, "class_weights", n_classes, low=0)
        array(fitted, "validation_loss_", np.float64, None)
        require(
            type(fitted["n_rounds_"]) is int and type(fitted["stop_reason_"]) is str,
            "n_rounds_ or stop_reason_ is of the wrong type",
        )
