"""Class-boundary alignment, in the style of Wu and Chang.

The survey says that the kernel is changed so as to move an SVM's boundary away from the positives.
We refit with the kernel s(x) s(x') K(x, x'), where s magnifies space near the last fit's support
vectors. Our choices: K is Gaussian; s is a sum of Gaussian bumps, as wide as K on a positive, with
the squared width divided by the classes' ratio on a negative; s is scaled to a mean of that ratio;
one refit by default. The SVM then follows the rows more closely where the positives are, which
raises recall a little. The kernel is a full n x n matrix.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from recipe_kit import Numeric, TwoClassRecipe, demonstrate
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC


class BoundaryAlignmentStyle(TwoClassRecipe):
    def __init__(self, n_refits: int = 1, pos_label: Any = None) -> None:
        self.n_refits = n_refits
        self.pos_label = pos_label

    def learn(self, X: Any, positive: NDArray[np.bool_]) -> None:
        self.X_, self.gamma_ = X, 1 / (X.shape[1] * X.var())
        self.bumps_: list[tuple[Any, Any, float]] = []
        self.svm_ = SVC(kernel="precomputed").fit(self.kernel(X), positive)
        ratio = (~positive).sum() / positive.sum()
        for _ in range(self.n_refits):
            centres = X[self.svm_.support_]
            widths = np.where(positive[self.svm_.support_], 1, 1 / ratio) / self.gamma_
            self.bumps_.append((centres, widths, bumps(X, centres, widths).mean() / ratio))
            self.svm_.fit(self.kernel(X), positive)

    def kernel(self, X: Any) -> NDArray[np.float64]:
        K = rbf_kernel(X, self.X_, gamma=self.gamma_)
        for centres, widths, unit in self.bumps_:
            K *= np.outer(bumps(X, centres, widths), bumps(self.X_, centres, widths)) / unit**2
        return K

    def margin(self, X: Any) -> NDArray[np.float64]:
        return self.svm_.decision_function(self.kernel(X))


def bumps(X: Any, centres: Any, widths: Any) -> NDArray[np.float64]:
    return np.exp(-euclidean_distances(X, centres, squared=True) / widths).sum(axis=1)


METHODS = {
    "In the style of class-boundary alignment": make_pipeline(Numeric(), BoundaryAlignmentStyle())
}

if __name__ == "__main__":
    demonstrate(METHODS)
