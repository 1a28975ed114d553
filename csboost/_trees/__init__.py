"""The C4.5 tree: its estimator, its two ways of growing, and scoring with many trees."""
