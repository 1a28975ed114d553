"""The experimental protocol of Sun et al. (2007, section 6), for any data and classifiers."""

from csboost.model_selection._compare import compare, cost_sweep
from csboost.model_selection._search import CostSearchCV

__all__ = ["CostSearchCV", "compare", "cost_sweep"]
