"""CostBoost's whole fit. Start at fit.py, whose steps are the other files."""

from .fit import fit_costboost
from .model import CostBoost

__all__ = ["CostBoost", "fit_costboost"]
