"""The largest problems that we take. docs/tables.md gives the reasons."""

from typing import NamedTuple


class Limit(NamedTuple):
    most: int
    things: str
    advice: str

    def check(self, count: int, owner: str) -> None:
        if count > self.most:
            raise ValueError(
                f"{owner} has {count:,} {self.things}, and the limit is {self.most:,}. "
                f"{self.advice}"
            )


# The kernels number rows in 31 bits, and a round may add as many synthetic ones again.
ROWS = Limit(1_000_000_000, "rows", "Use fewer, or merge equal rows with sample_weight.")
COLUMNS = Limit(5_000_000, "columns", "Is it transposed? Each row must be one sample.")
# A category's number must be exact in a float32.
CATEGORIES = Limit(10_000_000, "categories", "If it is an identifier, drop it.")
# CostBoost holds a sparse table as a byte for each cell.
SPARSE_CELLS = Limit(
    4_000_000_000, "cells in columns that hold anything", "Keep fewer columns, such as the fullest."
)
CLASSES = Limit(2_000, "classes", "Is it an identifier or an amount, and not a class label?")
