"""The C4.5 estimator."""

import math
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from csboost._base import OwnLearner, TreeClassifier
from csboost._c45.growing import Grower, Settings, prepare
from csboost._core.predict import most_likely
from csboost._core.thread_pool import ThreadPool
from csboost._data.schema import Schema, learn_schema
from csboost._data.training import TrainingSet
from csboost._learner import RowWeights, as_row_weights
from csboost._model import Link, TreeModel
from csboost._store.checks import Stored
from csboost._store.field_checks import array, require
from csboost._store.state import fields_of
from csboost._tree.binning import MAX_BINS
from csboost._tree.ensemble import Ensemble, classify
from csboost._tree.storage import check_trees
from csboost._tree.tree import Tree
from csboost._utils.params import check_flag, check_integer, check_option, check_real, count_threads
from csboost._utils.typing import Fields, Floats, Matrix


class C45Classifier(OwnLearner, TreeClassifier):
    """A weighted C4.5 decision tree, which matches Weka's J48.

    A categorical column splits many ways. A row with a missing value goes down every branch, in
    proportion to the branch's training weight.

    Parameters
    ----------
    criterion : {"gain_ratio", "entropy"}, default="gain_ratio"
        C4.5's choice of split, or plain information gain with no charge for a threshold.
    max_depth : int, default=None
        The maximum depth of the tree; 1 gives a stump.
    min_weight_leaf : float, default=2
        The weight, in rows, that at least two branches of a split must have.
    prune : bool, default=True
        Prune by pessimistic error. Pruned or not, a subtree that puts no more training rows
        right than a leaf would is collapsed.
    confidence : float in (0, 0.5], default=0.25
        Lower values prune more.
    subtree_raising : bool, default=True
        Let pruning replace a node by its heaviest child's subtree.
    max_bins : int from 2 to 255, default=None
        Put each numeric column in at most this many bins and grow from histograms, which is much
        faster for shallow trees on many rows. None tries every cut.
    max_features : int, float, {"sqrt", "log2"}, default=None
        How many columns, or what share of them, each node draws and chooses from.
    categorical_features : "from_dtype" or list, default="from_dtype"
        Names, positions or a mask of numeric columns to treat as categorical. Text, categorical
        and boolean columns always are.
    n_jobs : int, default=None
        Threads; None is the available cores. The tree does not depend on it.
    random_state : int or RandomState, default=None
        Decides the draws of `max_features`, and nothing else.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only where the columns of X have text names.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the information that the tree's splits gain.

    Examples
    --------
    >>> from csboost import C45Classifier
    >>> from csboost.datasets import load_hepatitis
    >>> X, y = load_hepatitis(return_X_y=True)
    >>> C45Classifier().fit(X, y).get_n_leaves()
    11
    """

    def __init__(
        self,
        criterion: str = "gain_ratio",
        max_depth: int | None = None,
        min_weight_leaf: float = 2,
        prune: bool = True,
        confidence: float = 0.25,
        subtree_raising: bool = True,
        max_bins: int | None = None,
        max_features: float | str | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_weight_leaf = min_weight_leaf
        self.prune = prune
        self.confidence = confidence
        self.subtree_raising = subtree_raising
        self.max_bins = max_bins
        self.max_features = max_features
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The class shares of each row's leaf, in the order of `classes_`."""
        table = self._read(X)
        return self._model.scores(self._model.encode(table), count_threads(self.n_jobs))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row; the first of `classes_` on a tie."""
        proba = self.predict_proba(X)
        return self.classes_[most_likely(proba)]

    def get_depth(self) -> int:
        """The most splits on any path."""
        return self._tree.depth

    def get_n_leaves(self) -> int:
        """The number of leaves that hold any training weight."""
        return int((self._tree.feature < 0).sum())

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        return self._tree.importances(self.n_features_in_)

    @property
    def _tree(self) -> Tree:
        self._check_fitted()
        return self._model.ensemble.trees[0]

    def _learner(self, data: TrainingSet, pool: ThreadPool) -> "TreeLearner":
        factory, X = TreeFactory.encoding(self, data)
        return TreeLearner(factory, factory.grower(X, data.y, data.weights, pool), pool)

    def _settings(self, n_features: int) -> Settings:
        depth, bins = self.max_depth, self.max_bins
        criterion = check_option("criterion", self.criterion, ("gain_ratio", "entropy"))
        return Settings(
            by_ratio=criterion == "gain_ratio",
            max_depth=None if depth is None else check_integer("max_depth", depth, 1),
            min_weight=check_real("min_weight_leaf", self.min_weight_leaf, allow_zero=True),
            max_features=_count_features(self.max_features, n_features),
            max_bins=None if bins is None else check_integer("max_bins", bins, 2, MAX_BINS),
            prune=check_flag("prune", self.prune),
            confidence=check_real("confidence", self.confidence, 0.5),
            subtree_raising=check_flag("subtree_raising", self.subtree_raising),
        )

    @classmethod
    def _pack(cls, attributes: Fields) -> Fields:
        model = attributes.pop("_model")
        return {"columns": model.schema.packed, "tree": fields_of(model.ensemble.trees[0])}

    @classmethod
    def _unpack(cls, attributes: Fields, state: Fields) -> Fields:
        return {"_model": _model_of(Schema.unpack(state["columns"]), Tree(**state["tree"]))}

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        n_classes, _ = stored.has("", "columns tree")
        tree = stored.state["tree"]
        require(type(tree) is dict and tree.get("missing_to") is None, "tree is not a C4.5 tree")
        require("sizes" not in tree, "tree is not one tree")
        sizes = np.array([len(array(tree, "feature", np.int32, None))], np.int32)
        check_trees(tree | {"sizes": sizes}, stored.columns(), n_classes)

    @property
    def _encoding(self) -> tuple[Any, ...]:
        return (self._model.schema.packed,)


class TreeFactory:
    """Makes fitted copies of an unfitted C45Classifier, which all read one schema."""

    def __init__(self, template: C45Classifier, attributes: Fields, schema: Schema) -> None:
        self.settings = template._settings(len(schema.columns))
        self.schema = schema
        self._kind = type(template)
        self._attributes = vars(clone(template)) | attributes

    @classmethod
    def encoding(cls, template: C45Classifier, data: TrainingSet) -> tuple[Self, Matrix]:
        """A factory for a training set, and its rows encoded."""
        limit = None if template._settings(data.table.shape[1]).max_bins is None else MAX_BINS
        schema, X = learn_schema(
            data.table, data.rows, data.weights, template.categorical_features, limit
        )
        return cls(template, data.attributes, schema), X

    def grower(self, X: Matrix, y: NDArray[np.int32], weights: Floats, pool: ThreadPool) -> Grower:
        n_classes = len(self._attributes["classes_"])
        return prepare(X, y, weights, self.schema.n_categories, n_classes, self.settings, pool)

    def fit(
        self, X: Matrix, y: NDArray[np.int32], weights: Floats, seed: int, pool: ThreadPool
    ) -> C45Classifier:
        """One tree, on rows that no other will see."""
        counts = as_row_weights(weights, y, len(self._attributes["classes_"]))
        return self.estimator(self.grower(X, y, weights, pool).grow(counts, seed))

    def estimator(self, tree: Tree) -> C45Classifier:
        fitted: Any = object.__new__(self._kind)
        vars(fitted).update(self._attributes, _model=_model_of(self.schema, tree))
        return fitted


class TreeLearner:
    """Grows C45Classifiers on one training set, wherever its rows are."""

    def __init__(self, factory: TreeFactory, grower: Grower, pool: ThreadPool) -> None:
        self.factory, self.grower, self.pool = factory, grower, pool

    def fit(self, weights: RowWeights, seed: int) -> C45Classifier:
        return self.factory.estimator(self.grower.grow(weights, seed))

    def classify(self) -> NDArray[np.int32]:
        return classify(self.grower.last, self.grower.X, self.pool)


def _model_of(schema: Schema, tree: Tree) -> TreeModel:
    return TreeModel.of(schema, Ensemble([tree], [tree.proba], by_vote=False), Link.IDENTITY)


def _count_features(max_features: Any, n_features: int) -> int | None:
    if max_features is None:
        return None
    if isinstance(max_features, Integral):
        return min(check_integer("max_features", max_features, 1), n_features)
    if isinstance(max_features, str):
        rule = check_option("max_features", max_features, ("sqrt", "log2"))
        return max(int(math.sqrt(n_features) if rule == "sqrt" else math.log2(n_features)), 1)
    return max(int(check_real("max_features", max_features, 1) * n_features), 1)


def settings_of_tree(tree: C45Classifier) -> Settings:
    """Its checked parameters, before the number of columns is known."""
    return tree._settings(1)
