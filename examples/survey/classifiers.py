"""Remedies inside one classifier, from scikit-learn's parts (Guo et al. 2008, section 3.3)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from recipe_kit import Numeric, TwoClassRecipe, demonstrate
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, OneClassSVM

from csboost import C45Classifier


class OneClassRecogniser(TwoClassRecipe):
    """A one-class SVM around the positives. The negatives only place the threshold, in `tuned`."""

    def __init__(self, nu: float = 0.5, pos_label: Any = None) -> None:
        self.nu = nu
        self.pos_label = pos_label

    def learn(self, X: Any, positive: NDArray[np.bool_]) -> None:
        self.svm_ = OneClassSVM(nu=self.nu).fit(X[positive])

    def margin(self, X: Any) -> NDArray[np.float64]:
        # Raw scores grow with the number of rows, and the threshold is tuned on fewer.
        return self.svm_.decision_function(X) / self.svm_.dual_coef_.sum()


class AutoEncoder(TwoClassRecipe):
    """Squeezes the positives through a narrow layer; a row that comes out whole is one of them."""

    def __init__(self, n_hidden: int = 3, pos_label: Any = None, random_state: Any = None) -> None:
        self.n_hidden = n_hidden
        self.pos_label = pos_label
        self.random_state = random_state

    def learn(self, X: Any, positive: NDArray[np.bool_]) -> None:
        network = small_network(MLPRegressor, self.n_hidden, self.random_state)
        self.network_ = network.fit(X[positive], X[positive])
        self.usual_error_ = np.quantile(self.error(X[positive]), 0.9)

    def error(self, X: Any) -> NDArray[np.float64]:
        return ((self.network_.predict(X).reshape(X.shape) - X) ** 2).sum(axis=1)

    def margin(self, X: Any) -> NDArray[np.float64]:
        # Bounded, so that outliers do not stretch the grid of thresholds.
        return self.usual_error_ / (self.usual_error_ + self.error(X)) - 0.5


def small_network(kind: Any, n_hidden: int, random_state: Any = None) -> Any:
    options = {"activation": "tanh", "learning_rate_init": 0.05, "alpha": 0.1, "tol": 1e-2}
    return kind(hidden_layer_sizes=(n_hidden,), max_iter=1000, random_state=random_state, **options)


def tuned(classifier: Any) -> TunedThresholdClassifierCV:
    """Moves the threshold to the best held-out balanced accuracy, the survey's "maximum sum"."""
    return TunedThresholdClassifierCV(classifier, thresholds=20, cv=3)


METHODS = {
    # Pruning can leave a single leaf, which has no threshold to move.
    "Threshold moving": tuned(C45Classifier(prune=False)),
    "Class-penalty SVM": make_pipeline(Numeric(), SVC(class_weight="balanced")),
    "One-class SVM": make_pipeline(Numeric(), tuned(OneClassRecogniser())),
    "Auto-encoder": make_pipeline(Numeric(), tuned(AutoEncoder())),
}

if __name__ == "__main__":
    demonstrate(METHODS)
