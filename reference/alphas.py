"""Step 2 of Fig. 1 in Sun et al. (2007): the weight-updating parameter alpha.

Costs lie in [0, 1]. An alpha is infinite where its formula divides by zero.
"""

from math import exp, fsum, inf, log

from .measures import confusion
from .symbols import Labels, Vector, half_log_ratio, margins


def adaboost_alpha(D: Vector, y: Labels, h: Labels) -> float:
    """Eq. 3.6, the minimiser of Z. It is positive under condition 3.7."""
    rows = list(zip(D, margins(y, h), strict=True))
    above = fsum(D_i for D_i, u_i in rows if u_i > 0)
    below = fsum(D_i for D_i, u_i in rows if u_i < 0)
    return half_log_ratio(above, below)  # Eq. 3.6


def adac1_alpha(D: Vector, C: Vector, y: Labels, h: Labels) -> float:
    """Eq. 4.10, the minimiser of the right side of 4.9. It is positive under condition 4.11."""
    rows = list(zip(D, C, margins(y, h), strict=True))
    # The paper's leading 1 is sum D; inside the sum, rounding cannot make either side negative.
    above = fsum(D_i * (1 + C_i * u_i) for D_i, C_i, u_i in rows)
    below = fsum(D_i * (1 - C_i * u_i) for D_i, C_i, u_i in rows)
    return half_log_ratio(above, below)  # Eq. 4.10


def adac2_alpha(D: Vector, C: Vector, y: Labels, h: Labels) -> float:
    """Eq. 4.16, the minimiser of Z. It is positive under condition 4.17."""
    rows = list(zip(D, C, margins(y, h), strict=True))
    above = fsum(C_i * D_i for D_i, C_i, u_i in rows if u_i > 0)
    below = fsum(C_i * D_i for D_i, C_i, u_i in rows if u_i < 0)
    return half_log_ratio(above, below)  # Eq. 4.16


def adac3_alpha(D: Vector, C: Vector, y: Labels, h: Labels) -> float:
    """Eq. 4.20, which is Eq. 4.10 with C D for D. It is positive under condition 4.21."""
    rows = list(zip(D, C, margins(y, h), strict=True))
    above = fsum(C_i * D_i * (1 + C_i * u_i) for D_i, C_i, u_i in rows)
    below = fsum(C_i * D_i * (1 - C_i * u_i) for D_i, C_i, u_i in rows)
    return half_log_ratio(above, below)  # Eq. 4.20


def adacost_beta(C_i: float, u_i: float) -> float:
    """The cost adjustment function of section 4.6.1."""
    return -0.5 * C_i + 0.5 if u_i > 0 else 0.5 * C_i + 0.5


def adacost_alpha(D: Vector, C: Vector, y: Labels, h: Labels) -> float:
    """Eq. 4.32 with Fan's r = sum D y h beta. Eq. 4.33 as printed defines r through alpha."""
    rows = list(zip(D, C, margins(y, h), strict=True))
    above = fsum(D_i * (1 + u_i * adacost_beta(C_i, u_i)) for D_i, C_i, u_i in rows)  # 1 + r
    below = fsum(D_i * (1 - u_i * adacost_beta(C_i, u_i)) for D_i, C_i, u_i in rows)  # 1 - r
    return half_log_ratio(above, below)  # Eq. 4.32


def rareboost_alphas(D: Vector, y: Labels, h: Labels, eps: float) -> tuple[float, float]:
    """Return alpha_p and alpha_n for labels of +1 and -1; `eps` keeps them finite."""
    TP, FP, TN, FN = confusion(y, h, D)
    alpha_p = half_log_ratio(TP + eps, FP + eps)  # Eq. 4.36
    alpha_n = half_log_ratio(TN + eps, FN + eps)  # Eq. 4.37
    return alpha_p, alpha_n


def exact_alpha(D: Vector, C: Vector, y: Labels, h: Labels, *, cost_outside: bool = False) -> float:
    """The true minimiser of AdaC1's Z (Eq. 4.5) or, with `cost_outside`, of AdaC3's (Eq. 4.19).

    Z is a sum of terms w_i exp(-alpha C_i u_i), so it is convex in alpha, and least where the
    right rows' terms fall as fast as the wrong rows' terms rise. Bisection finds that point.
    """
    w = [C_i * D_i for D_i, C_i in zip(D, C, strict=True)] if cost_outside else D
    rows = [row for row in zip(w, C, margins(y, h), strict=True) if row[0] > 0 and row[1] > 0]
    right = [(w_i, C_i) for w_i, C_i, u_i in rows if u_i > 0]
    wrong = [(w_i, C_i) for w_i, C_i, u_i in rows if u_i < 0]
    if not right or not wrong:
        return inf if right else -inf if wrong else 0.0

    def Z_is_falling(alpha: float) -> bool:
        return _log_slope(right, -alpha) > _log_slope(wrong, alpha)

    low, high = -1.0, 1.0
    while not Z_is_falling(low):
        low *= 2
    while Z_is_falling(high):
        high *= 2
    while high - low > 1e-15 * max(1, abs(low), abs(high)):
        middle = (low + high) / 2
        low, high = (middle, high) if Z_is_falling(middle) else (low, middle)
    return (low + high) / 2


def _log_slope(rows: list[tuple[float, float]], a: float) -> float:
    """Return ln(sum w_i C_i exp(a C_i)), which stays finite however far the search strays."""
    logs = [log(w_i) + log(C_i) + a * C_i for w_i, C_i in rows]
    top = max(logs)
    return top + log(fsum(exp(term - top) for term in logs))
