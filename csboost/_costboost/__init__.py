"""CostBoost: Newton boosting in folds, a calibrated risk, and the cheapest decision."""
