"""Makes a number fall on the same side of a split whichever size of float it arrives in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_CELLS_AT_A_TIME = 1 << 14


def float_bits(dtype: np.dtype[Any]) -> int:
    """The precision of a type of number. Integers count as doubles."""
    return min(8 * dtype.itemsize, 64) if dtype.kind == "f" else 64


def at_precision(values: NDArray[Any], bits: int) -> NDArray[Any]:
    """Numbers for a model whose column had floats of so many bits in fit; 0 if that is unknown."""
    given = float_bits(values.dtype)
    if bits in (0, given):
        return values
    return _rounded(values, bits) if given > bits else _lowest(values)


def _rounded(values: NDArray[Any], bits: int) -> NDArray[Any]:
    with np.errstate(over="ignore", under="ignore"):
        rounded = values.astype(f"float{bits}")
    too_large = np.isinf(rounded)
    return np.where(too_large, values, rounded) if too_large.any() else rounded


def _lowest(values: NDArray[Any]) -> NDArray[Any]:
    """The least double that rounds to each.

    A threshold is often a training value, such as 0.1, which the float32 0.1 exceeds. With these,
    `x <= threshold` holds just where it would if the threshold were rounded as x was.
    """
    digits = np.finfo(values.dtype).nmant
    half_step = (1 << (51 - digits)) - 1  # to the next narrow float, in a double's last digits
    # A number that leaves half its digits unused, such as 3 or 0.25, was not rounded.
    last_digits = (1 << (52 - digits + digits // 2)) - 1
    wide = values.astype(np.float64)
    cells = wide.ravel("K").view(np.int64)
    for start in range(0, len(cells), _CELLS_AT_A_TIME):
        block = cells[start : start + _CELLS_AT_A_TIME]
        block -= np.sign(block) * np.sign(block & last_digits) * half_step
    return wide
