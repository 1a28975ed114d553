"""Comparing classifiers, choosing a cost, and testing a model on history before launch."""

from csboost.model_selection._backtest.api import backtest
from csboost.model_selection._backtest.results import Backtest
from csboost.model_selection._compare import compare, cost_sweep
from csboost.model_selection._search import CostSearchCV

__all__ = ["Backtest", "CostSearchCV", "backtest", "compare", "cost_sweep"]
