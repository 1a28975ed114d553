"""The settings that CostBoost chooses for itself. docs/costs.md says how they were found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    n_folds: int = 5
    n_models: int = 5  # model m holds out fold m
    learning_rate: float = 0.1
    row_share: float = 0.7
    easy_rows: float = 0.0
    patience: int = 30


def recipe_for(n_rows: float) -> Recipe:
    return Recipe(easy_rows=1.0 if n_rows > 3000 else 0.0)
