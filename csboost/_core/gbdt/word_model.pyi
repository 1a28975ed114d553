import numpy as np
from numpy.typing import NDArray

N_LANES: int

def dual_pass(
    starts: NDArray[np.int64],
    terms: NDArray[np.int32],
    squared_idf: NDArray[np.float32],
    inverse_lengths: NDArray[np.float64],
    y: NDArray[np.uint8],
    costs: NDArray[np.float64],
    learns: NDArray[np.uint8],
    offset: float,
    weights: NDArray[np.float32],
    duals: NDArray[np.float64],
) -> None: ...
def sums_by_model(
    starts: NDArray[np.int64],
    terms: NDArray[np.int32],
    weights: NDArray[np.int16],
    models: NDArray[np.uint8],
) -> NDArray[np.float64]: ...
def term_scores(
    starts: NDArray[np.int64],
    terms: NDArray[np.int32],
    idf: NDArray[np.int16],
    weights: NDArray[np.int16],
) -> NDArray[np.float64]: ...
