"""Ensembles from scikit-learn's and imbalanced-learn's parts (Guo et al. 2008, section 3.4)."""

from typing import Any

from classifiers import small_network
from imblearn.ensemble import BalancedBaggingClassifier, RUSBoostClassifier
from recipe_kit import Numeric, demonstrate
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from csboost import C45Classifier
from csboost.survey import PartitionEnsembleClassifier, SignedFeatureSelector


def naive_bayes() -> GaussianNB:
    return GaussianNB(var_smoothing=0.01)  # a rare category has next to no variance


def three_learner_vote() -> Any:
    """Kotsiantis and Pintelas. The selector and the plain majority are our choices."""
    agents = [("bayes", naive_bayes()), ("tree", C45Classifier()), ("knn", KNeighborsClassifier())]
    return make_pipeline(SignedFeatureSelector(), Numeric(), VotingClassifier(agents))


def stacking_bagging() -> Any:
    """Phua et al. Each learner is bagged on balanced samples; a stacked model weighs the bags."""
    learners = {
        "bayes": naive_bayes(),
        "tree": C45Classifier(),
        "network": small_network(MLPClassifier, 4),
    }
    bags = [
        (name, BalancedBaggingClassifier(one, n_estimators=3)) for name, one in learners.items()
    ]
    combiner = LogisticRegression(class_weight="balanced")
    return make_pipeline(Numeric(), StackingClassifier(bags, combiner, cv=3))


METHODS = {
    "SVM ensemble": make_pipeline(
        Numeric(), PartitionEnsembleClassifier(SVC(), final_estimator=SVC())
    ),
    "Three-learner vote": three_learner_vote(),
    "Stacking-bagging": stacking_bagging(),
    "RUSBoost": make_pipeline(Numeric(), RUSBoostClassifier(C45Classifier(), n_estimators=10)),
}

if __name__ == "__main__":
    demonstrate(METHODS)
