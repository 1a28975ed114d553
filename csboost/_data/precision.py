"""Makes a number fall on the same side of a split whichever size of float it arrives in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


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
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        wide = values.astype(np.float64)
        lowest = (wide + np.nextafter(values, values.dtype.type(-np.inf))) / 2
        # A number that leaves half its digits unused, such as 3 or 0.25, was not rounded.
        unused = np.finfo(values.dtype).nmant // 2
        digits = np.frexp(wide)[0] * 2.0 ** (np.finfo(values.dtype).nmant + 1 - unused)
        is_exact = (digits == np.floor(digits)) | np.isinf(lowest)
        return np.where(is_exact, wide, np.nextafter(lowest, np.inf))
