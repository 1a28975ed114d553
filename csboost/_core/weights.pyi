import numpy as np
from numpy.typing import NDArray

from .team import Team

LEAST_WEIGHT: float

def tally(
    D: NDArray[np.float64],
    y: NDArray[np.int32],
    predicted: NDArray[np.int32],
    n_classes: int,
    positive: int,
    team: Team,
) -> NDArray[np.float64]: ...
def rescale(
    D: NDArray[np.float64],
    factors: NDArray[np.float64],
    cells: NDArray[np.int32] | None,
    team: Team,
) -> None: ...
