"""The losses and the training-error bounds of Sun et al. (2007).

`f` holds f(x_i) = sum_t alpha_t h_t(x_i) for each row (Eqs. 3.9, 4.6), and `y` is +1 or -1.
"""

from collections.abc import Sequence
from math import exp, fsum, inf, prod

from .symbols import Labels, Vector, margins


def exponential_loss(y: Sequence[int], f: Vector) -> float:
    """The mean of the loss that AdaBoost descends."""
    return fsum(exp(-y_i * f_i) for y_i, f_i in zip(y, f, strict=True)) / len(y)  # Eq. 3.8


def cost_loss(C: Vector, y: Sequence[int], f: Vector) -> float:
    """The mean of the cost-sensitive loss of section 4.4."""
    rows = zip(C, y, f, strict=True)
    return fsum(C_i * exp(-y_i * f_i) for C_i, y_i, f_i in rows) / len(y)  # Eq. 4.22


def error_bound(Z: Vector, C: Vector | None = None) -> float:
    """Bound the training error, from each round's Z. Give `C` for AdaC2 and AdaC3 only.

    Their D carries the factor C_i^T after T rounds (Eq. 4.12), so gamma is the least C_i^T. The
    paper's C_i^(T+1) is looser for costs below 1, and gives a false bound for costs above 1.
    """
    if C is None:
        return prod(Z)  # Eqs. 3.3, 4.8
    least = min(C)
    return prod(Z_t / least for Z_t in Z) if least > 0 else inf  # Eqs. 4.15, 4.18


def z_bound(
    D: Vector, C: Vector, y: Labels, h: Labels, alpha: float, *, cost_outside: bool = False
) -> float:
    """The right side of inequality 4.9: at least AdaC1's Z or, with `cost_outside`, AdaC3's.

    It replaces exp(-alpha C_i u_i) by the chord from C_i u_i = -1 to +1, so it needs C_i <= 1.
    """
    return fsum(
        (C_i * D_i if cost_outside else D_i)
        * ((1 + C_i * u_i) / 2 * exp(-alpha) + (1 - C_i * u_i) / 2 * exp(alpha))  # Eq. 4.9
        for D_i, C_i, u_i in zip(D, C, margins(y, h), strict=True)
    )
