"""Pictures, as scikit-learn `Display` classes. Drawing needs `pip install "csboost[plot]"`."""

from csboost.plot._backtest import BacktestDisplay
from csboost.plot._comparison import ComparisonDisplay
from csboost.plot._explanation import ExplanationDisplay
from csboost.plot._report import (
    CalibrationCurveDisplay,
    CumulativeGainsDisplay,
    DecisionCurveDisplay,
    MoneyCurveDisplay,
)
from csboost.plot._roc import CostCurveDisplay, RocHullDisplay
from csboost.plot._sweep import CostSweepDisplay
from csboost.plot._weights import WeightHistoryDisplay

__all__ = [
    "BacktestDisplay",
    "CalibrationCurveDisplay",
    "ComparisonDisplay",
    "CostCurveDisplay",
    "CostSweepDisplay",
    "CumulativeGainsDisplay",
    "DecisionCurveDisplay",
    "ExplanationDisplay",
    "MoneyCurveDisplay",
    "RocHullDisplay",
    "WeightHistoryDisplay",
]
