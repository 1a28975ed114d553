from typing import Any

import numpy as np
from numpy.typing import NDArray

def factorize_text(
    offsets: NDArray[Any], data: NDArray[np.uint8], validity: NDArray[np.uint8], first_bit: int
) -> tuple[list[str | None], NDArray[np.intp]]: ...
