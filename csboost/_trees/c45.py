"""The C4.5 estimator."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from csboost._base import OwnLearner
from csboost._core.predict import Forest, most_likely
from csboost._core.team import Team
from csboost._params import check_flag, check_integer, check_option, check_real, count_threads
from csboost._schema import Schema, learn_schema
from csboost._training import RowWeights, TrainingSet
from csboost._trees.bins import MAX_BINS
from csboost._trees.ensemble import Ensemble, classify, voter
from csboost._trees.growing import Settings, prepare
from csboost._trees.tree import Tree


class C45Classifier(OwnLearner):
    """A weighted C4.5 decision tree, which matches Weka's J48.

    Nominal columns split many ways, and a row with a missing value goes down every branch in
    proportion to its weight.

    Parameters
    ----------
    criterion : {"gain_ratio", "entropy"}, default="gain_ratio"
        C4.5's choice of test, or plain information gain with no charge for a threshold.
    max_depth : int, default=None
        The most tests on any path; 1 gives a stump.
    min_weight_leaf : float, default=2
        The weight, in rows, that at least two branches of a test must have.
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
        Names, positions or a mask of numeric columns to treat as nominal. Text, categorical and
        boolean columns always are.
    n_jobs : int, default=None
        Threads; None is 1 and -1 is every core. The tree does not depend on it.
    random_state : int or RandomState, default=None
        Decides the draws of `max_features`, and nothing else.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only where the columns of X have text names.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the information that the tree's tests gain.

    Examples
    --------
    >>> from csboost import C45Classifier
    >>> from csboost.datasets import load_hepatitis
    >>> X, y = load_hepatitis(return_X_y=True)
    >>> C45Classifier().fit(X, y).get_n_leaves()
    11
    """

    _schema: Schema
    _ensemble: Ensemble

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
        return self._ensemble.scores(self._schema.encode(table), count_threads(self.n_jobs))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row; the first of `classes_` on a tie."""
        proba = self.predict_proba(X)
        return self.classes_[most_likely(proba)]

    def get_depth(self) -> int:
        """The most tests on any path."""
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
        return self._ensemble.trees[0]

    def _learner(self, data: TrainingSet, team: Team) -> "TreeLearner":
        return TreeLearner(self, self._settings(data.table.shape[1]), data, team)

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


class TreeLearner:
    """Grows C45Classifiers on one training set."""

    def __init__(
        self, template: C45Classifier, settings: Settings, data: TrainingSet, team: Team
    ) -> None:
        limit = None if settings.max_bins is None else MAX_BINS
        self.schema, X = learn_schema(
            data.table, data.rows, data.weights, template.categorical_features, limit
        )
        self.grower = prepare(
            X, data.y, data.weights, self.schema.n_categories, len(data.classes), settings, team
        )
        self.sees_only_histograms = settings.max_bins is not None and not settings.raises
        self._template = clone(template)
        self._attributes = data.attributes
        self._team = team
        self._classes = np.empty(len(data.y), np.int32)

    def fit(self, weights: RowWeights, seed: int) -> C45Classifier:
        tree = self.grower.grow(weights, seed)
        return with_tree(self._template, self._attributes, self.schema, tree)

    def classify(self) -> NDArray[np.int32]:
        classify(self.grower.last, self.grower.X, self._classes, self._team)
        return self._classes

    def voter(self) -> Forest:
        return voter(self.grower.last)


def with_tree(
    template: C45Classifier, attributes: dict[str, Any], schema: Schema, tree: Tree
) -> C45Classifier:
    """A fitted copy of an unfitted estimator."""
    fitted = object.__new__(type(template))
    ensemble = Ensemble([tree], [tree.proba], by_vote=False)
    fitted.__dict__.update(vars(template), **attributes, _schema=schema, _ensemble=ensemble)
    return fitted


def _count_features(max_features: Any, n_features: int) -> int | None:
    if max_features is None:
        return None
    if isinstance(max_features, Integral):
        return min(check_integer("max_features", max_features, 1), n_features)
    if isinstance(max_features, str):
        rule = check_option("max_features", max_features, ("sqrt", "log2"))
        return max(int(math.sqrt(n_features) if rule == "sqrt" else math.log2(n_features)), 1)
    return max(int(check_real("max_features", max_features, 1) * n_features), 1)
