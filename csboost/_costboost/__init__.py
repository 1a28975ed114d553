"""CostBoost: gradient boosting, calibrated probabilities, and the cheapest decision."""
