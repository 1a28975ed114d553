"""Cost-sensitive boosting for imbalanced data (Sun, Kamel, Wong and Wang 2007)."""

from csboost._boosting.paper import (
    AdaBoostClassifier,
    AdaC1Classifier,
    AdaC2Classifier,
    AdaC3Classifier,
    AdaCostClassifier,
    CSB1Classifier,
    CSB2Classifier,
    RareBoostClassifier,
)
from csboost._trees.c45 import C45Classifier
from csboost._version import __version__

__all__ = [
    "AdaBoostClassifier",
    "AdaC1Classifier",
    "AdaC2Classifier",
    "AdaC3Classifier",
    "AdaCostClassifier",
    "C45Classifier",
    "CSB1Classifier",
    "CSB2Classifier",
    "RareBoostClassifier",
    "__version__",
]
