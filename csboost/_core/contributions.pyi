from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._core.router import Router
from csboost._core.team import Team

def add_contributions(
    router: Router,
    weights: NDArray[np.float64],
    answers: NDArray[np.float64],
    X: NDArray[Any],
    given: NDArray[np.float64] | None,
    contributions: NDArray[np.float64],
    team: Team,
) -> NDArray[np.float64]: ...
