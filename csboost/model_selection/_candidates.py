"""The costs that a search tries."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import qmc

# C_N with C_P = 1 (Sun et al. 2007, section 6.2), mildest first, so that it wins a tie.
_TENTHS = np.arange(9, 0, -1)
_SPREAD_POINTS = 18
_HIGHEST_PRICE = 1e6


def candidate_costs(
    costs: Any, classes: NDArray[Any], class_weights: NDArray[Any], is_price: bool
) -> list[Any]:
    """Return the user's list, else the paper's nine ratios and, past two classes, cost vectors."""
    if costs is not None:
        if isinstance(costs, str | Mapping) or not isinstance(costs, Iterable):
            raise ValueError(f"costs must be a list of the values to try; got {costs!r}.")
        if not (values := list(costs)):
            raise ValueError("costs is empty.")
        return values
    ratios = 10 / _TENTHS
    if is_price:
        ratios = np.union1d(ratios, _prices(class_weights))
    if len(classes) == 2:
        return ratios.tolist()
    vectors = [_graded(ratios, class_weights), _spread(class_weights)]
    labels = classes.tolist()
    distinct = dict.fromkeys(map(tuple, np.concatenate(vectors).round(3).tolist()))
    return [*ratios.tolist(), *(dict(zip(labels, one, strict=True)) for one in distinct)]


def _prices(class_weights: NDArray[Any]) -> NDArray[np.float64]:
    """A cost applied once must reach past the imbalance, which is where G-mean peaks."""
    highest = min(2 * class_weights.max() / class_weights.min(), _HIGHEST_PRICE)
    return (2 ** (np.arange(np.ceil(2 * np.log2(highest)) + 1) / 2)).round(1)


def _graded(ratios: NDArray[np.float64], class_weights: NDArray[Any]) -> NDArray[np.float64]:
    """Each ratio for the rarest class, 1 for the commonest, and the others between by rarity."""
    rarity = np.log(class_weights.max() / class_weights)
    return ratios[:, np.newaxis] ** (rarity / (rarity.max() or 1))


def _spread(class_weights: NDArray[Any]) -> NDArray[np.float64]:
    """Vectors that cover the paper's range evenly, since a hard class need not be a rare one."""
    points = qmc.Halton(len(class_weights), seed=0).random(_SPREAD_POINTS)
    # By rank of weight, so that renaming the classes changes nothing.
    ranks = np.argsort(np.argsort(class_weights, kind="stable"))
    costs = 1 / (1 - 0.9 * points[:, ranks])
    return costs / costs.min(axis=1, keepdims=True)
