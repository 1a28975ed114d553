"""Over-sampling by preliminary classification, in the style of Han et al.

The survey says only that rows are classified once, and that those called positive are classified
again. Our choices: the first stage is the over-sampled one (SMOTE), since a positive that it misses
is lost for good; the second learns from the positives and the first stage's held-out false alarms;
both are C4.5 trees.
"""

from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from numpy.typing import NDArray
from recipe_kit import Numeric, TwoClassRecipe, demonstrate
from sklearn.model_selection import cross_val_predict

from csboost import C45Classifier


class OSPCStyle(TwoClassRecipe):
    def __init__(self, pos_label: Any = None, random_state: Any = None) -> None:
        self.pos_label = pos_label
        self.random_state = random_state

    def learn(self, X: Any, positive: NDArray[np.bool_]) -> None:
        first = make_pipeline(SMOTE(random_state=self.random_state), C45Classifier())
        doubtful = positive | cross_val_predict(first, X, positive)
        if positive[doubtful].all():  # no false alarm to learn from
            doubtful[:] = True
        self.stages_ = first.fit(X, positive), C45Classifier().fit(X[doubtful], positive[doubtful])

    def margin(self, X: Any) -> NDArray[np.float64]:
        return np.minimum(*(stage.predict_proba(X)[:, 1] for stage in self.stages_)) - 0.5


METHODS = {"In the style of OSPC": make_pipeline(Numeric(), OSPCStyle())}

if __name__ == "__main__":
    demonstrate(METHODS)
