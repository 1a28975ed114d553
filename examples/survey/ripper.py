"""RIPPER (Cohen 1995), from `pip install wittgenstein`, as a scikit-learn classifier."""

from typing import Any

import numpy as np
import pandas as pd
import wittgenstein
from numpy.typing import NDArray
from recipe_kit import TwoClassRecipe, demonstrate, plain


class Ripper(TwoClassRecipe):
    """Rules for the positive class; `print(model.rules_.ruleset_)` shows them."""

    def __init__(self, pos_label: Any = None, random_state: int | None = None) -> None:
        self.pos_label = pos_label
        self.random_state = random_state

    def learn(self, X: Any, positive: NDArray[np.bool_]) -> None:
        self.medians_ = plain(X).select_dtypes("number").median().fillna(0)
        self.rules_ = wittgenstein.RIPPER(random_state=self.random_state)
        self.rules_.fit(self.filled(X), positive, pos_class=True)

    def margin(self, X: Any) -> NDArray[np.float64]:
        return np.array(self.rules_.predict(self.filled(X))) - 0.5

    def filled(self, X: Any) -> pd.DataFrame:
        X = plain(X)
        kinds = {name: float if name in self.medians_ else object for name in X}
        return X.astype(kinds).fillna(self.medians_).fillna("?")


METHODS = {"RIPPER": Ripper()}

if __name__ == "__main__":
    demonstrate(METHODS)
