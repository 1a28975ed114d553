"""The remedies surveyed by Guo et al. (2008) that scikit-learn and imbalanced-learn lack."""

from csboost.survey._budget import budget_sensitive_sampling
from csboost.survey._cluster import ClusterOverSampler
from csboost.survey._costing import CostingClassifier
from csboost.survey._experts import MixtureOfExpertsClassifier
from csboost.survey._knn import WeightedDistanceKNNClassifier
from csboost.survey._metacost import MetaCostClassifier
from csboost.survey._minimax import BiasedMinimaxClassifier
from csboost.survey._partition import PartitionEnsembleClassifier
from csboost.survey._shrink import ShrinkClassifier
from csboost.survey._signed import SignedFeatureSelector

__all__ = [
    "BiasedMinimaxClassifier",
    "ClusterOverSampler",
    "CostingClassifier",
    "MetaCostClassifier",
    "MixtureOfExpertsClassifier",
    "PartitionEnsembleClassifier",
    "ShrinkClassifier",
    "SignedFeatureSelector",
    "WeightedDistanceKNNClassifier",
    "budget_sensitive_sampling",
]
