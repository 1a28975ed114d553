"""Step 3 of Fig. 1 in Sun et al. (2007): each function returns the next D, and Z."""

from math import exp, fsum

from .alphas import adacost_beta
from .symbols import Labels, Vector, margins

Update = tuple[list[float], float]


def normalise(weights: Vector) -> Update:
    """Divide the weights by their sum, which is Z (Eqs. 3.4, 4.5, 4.13 and 4.19)."""
    Z = fsum(weights)
    return [weight / Z for weight in weights], Z


def adaboost_update(D: Vector, y: Labels, h: Labels, alpha: float) -> Update:
    """No costs."""
    rows = zip(D, margins(y, h), strict=True)
    return normalise([D_i * exp(-alpha * u_i) for D_i, u_i in rows])  # Eq. 3.1


def adac1_update(D: Vector, C: Vector, y: Labels, h: Labels, alpha: float) -> Update:
    """The cost is inside the exponent."""
    rows = zip(D, C, margins(y, h), strict=True)
    return normalise([D_i * exp(-alpha * C_i * u_i) for D_i, C_i, u_i in rows])  # Eq. 4.1


def adac2_update(D: Vector, C: Vector, y: Labels, h: Labels, alpha: float) -> Update:
    """The cost is outside the exponent."""
    rows = zip(D, C, margins(y, h), strict=True)
    return normalise([C_i * D_i * exp(-alpha * u_i) for D_i, C_i, u_i in rows])  # Eq. 4.2


def adac3_update(D: Vector, C: Vector, y: Labels, h: Labels, alpha: float) -> Update:
    """The cost is both inside and outside the exponent."""
    rows = zip(D, C, margins(y, h), strict=True)
    return normalise([C_i * D_i * exp(-alpha * C_i * u_i) for D_i, C_i, u_i in rows])  # Eq. 4.3


def adacost_update(D: Vector, C: Vector, y: Labels, h: Labels, alpha: float) -> Update:
    """AdaC1, with beta in the place of the cost."""
    rows = zip(D, C, margins(y, h), strict=True)
    return normalise(
        [D_i * exp(-alpha * u_i * adacost_beta(C_i, u_i)) for D_i, C_i, u_i in rows]  # Eq. 4.31
    )


def csb1_update(D: Vector, C: Vector, y: Labels, h: Labels) -> Update:
    """Only wrong rows pay, and there is no alpha. `C` is the paper's C_-, used as it is given."""
    rows = zip(D, C, margins(y, h), strict=True)
    return normalise(
        [D_i * (1 if u_i > 0 else C_i) * exp(-u_i) for D_i, C_i, u_i in rows]  # Eq. 4.34
    )


def csb2_update(D: Vector, C: Vector, y: Labels, h: Labels, alpha: float) -> Update:
    """Only wrong rows pay. `C` is the paper's C_-, used as it is given."""
    rows = zip(D, C, margins(y, h), strict=True)
    return normalise(
        [D_i * (1 if u_i > 0 else C_i) * exp(-alpha * u_i) for D_i, C_i, u_i in rows]  # Eq. 4.35
    )


def rareboost_update(D: Vector, y: Labels, h: Labels, alpha_p: float, alpha_n: float) -> Update:
    """AdaBoost, with one alpha where h is +1 and another where it is -1 (section 4.6.3)."""
    rows = zip(D, h, margins(y, h), strict=True)
    return normalise(
        [D_i * exp(-(alpha_p if h_i == +1 else alpha_n) * u_i) for D_i, h_i, u_i in rows]
    )
