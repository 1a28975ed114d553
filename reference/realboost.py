"""Cost-sensitive RealBoost: AdaC2 with a real-valued h and no alpha.

Sun et al. (2007) only propose it; the formulas follow from their Eq. 4.13. Labels are +1 and -1.
"""

from collections.abc import Hashable, Sequence
from math import exp, fsum

from .symbols import Vector, half_log_ratio
from .updates import Update, normalise


def realboost_leaf_values(
    D: Vector, C: Vector, y: Sequence[int], leaves: Sequence[Hashable], n: float
) -> dict[Hashable, float]:
    """Return h for each leaf, given the leaf of each row and the number of rows `n`.

    A leaf's share of Z is W_+ exp(-h) + W_- exp(h), where W sums C_i D_i over one class. That is
    least at h = ln(W_+ / W_-) / 2. Half an average row on each side keeps a pure leaf finite.
    """
    rows = list(zip(D, C, y, leaves, strict=True))
    eps = fsum(C_i * D_i for D_i, C_i, _, _ in rows) / (2 * n)

    def W(label: int, leaf: Hashable) -> float:
        return fsum(C_i * D_i for D_i, C_i, y_i, at in rows if y_i == label and at == leaf)

    return {
        leaf: half_log_ratio(W(+1, leaf) + eps, W(-1, leaf) + eps) for leaf in dict.fromkeys(leaves)
    }


def realboost_update(D: Vector, C: Vector, y: Sequence[int], h: Vector) -> Update:
    """Return the next D, and Z. `h` holds each row's leaf value."""
    rows = zip(D, C, y, h, strict=True)
    return normalise([C_i * D_i * exp(-y_i * h_i) for D_i, C_i, y_i, h_i in rows])  # Eq. 4.2
