"""The paper's symbols, as the other modules use them.

D       the weight of each row; it sums to 1
C       the cost of misclassifying each row
y, h    the true and the predicted label of each row
u       y_i h(x_i): +1 where the prediction is right and -1 where it is wrong
"""

from collections.abc import Sequence
from math import inf, log
from typing import Any

Vector = Sequence[float]
Labels = Sequence[Any]


def margins(y: Labels, h: Labels) -> list[int]:
    """Return u. Asking only whether y_i == h_i extends y_i h_i to any number of classes."""
    return [+1 if y_i == h_i else -1 for y_i, h_i in zip(y, h, strict=True)]


def half_log_ratio(a: float, b: float) -> float:
    """Return ln(a / b) / 2, the form of every alpha, with its limits where a or b is 0."""
    if a == b:
        return 0.0
    if b == 0:
        return inf
    if a == 0:
        return -inf
    return (log(a) - log(b)) / 2
