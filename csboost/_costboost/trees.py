"""From the kernel's nodes for each round to a submodel of ordinary trees."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.boosting import HELD_OUT_GRADIENT, HELD_OUT_HESSIAN, Round
from csboost._costboost.encoding import Features
from csboost._model import Submodel
from csboost._tree.features import Part
from csboost._tree.storage import binary_ensemble, sum_upwards
from csboost._utils.typing import Floats


def _laid_end_to_end(rounds: list[Round]) -> tuple[NDArray[np.int32], NDArray[Any], Floats, Floats]:
    """The trees' sizes, in order of round and model; and their nodes, steps and totals."""
    sizes = np.concatenate([one.sizes for one in rounds])
    padded = np.repeat([one.nodes.shape[1] for one in rounds], len(rounds[0].sizes))
    place = np.arange(padded.sum()) - np.repeat(np.cumsum(padded) - padded, padded)
    is_node = place < np.repeat(sizes, padded)
    # As bytes, since NumPy is slow to join arrays with fields.
    nodes = np.concatenate([one.nodes.view(np.uint8).ravel() for one in rounds])
    nodes = nodes.view(rounds[0].nodes.dtype)[is_node]
    rates = np.repeat([one.learning_rate for one in rounds], [one.sizes.sum() for one in rounds])
    totals = np.concatenate([one.totals.reshape(-1, one.totals.shape[2]) for one in rounds])
    return sizes, nodes, rates * nodes["value"], totals[is_node].astype(np.float64)


def assemble(
    rounds: list[Round], features: Features, n_columns: int, slope: float, unit: float
) -> Submodel:
    """The mean of the models, times `slope`. `unit` is the weight of one in the totals."""
    sizes, nodes, steps, totals = _laid_end_to_end(rounds)
    is_split = nodes["feature"] >= 0
    splits = nodes[is_split]
    used, numbers = np.unique(splits["feature"], return_inverse=True)
    # A cut after the last bin parts the known values from the missing ones.
    edges = [np.append(features.edges[f], np.inf) for f in used]
    starts = np.cumsum([0, *map(len, edges)])
    feature = np.full(len(nodes), -1, np.int32)
    feature[is_split] = numbers
    feature_map = features.feature_map(used)
    columns = np.array([j for j, part in feature_map.numbers if part == Part.VALUE], np.int32)
    # Where the features are most of the columns as they stand, copying them would gain nothing.
    is_plain = len(columns) == len(used) and not 0 < 2 * len(used) < n_columns
    if is_plain:
        feature[is_split] = columns[numbers]
    ensemble = binary_ensemble(
        sizes,
        feature,
        np.concatenate([[], *edges])[starts[numbers] + splits["cut"]],
        splits["missing_left"].astype(bool),
        (steps[~is_split] * (slope / len(rounds[0].sizes))).astype(np.float32),
        # A leaf whose rows weigh next to nothing must still have class shares.
        (totals[~is_split, :2] * unit).clip(1e-30, 1e38).astype(np.float32),
    )
    return Submodel(ensemble, None if is_plain else feature_map)


def held_out_gains(rounds: list[Round], n_features: int) -> Floats:
    """How much the splits on each feature lowered the held-out loss, to second order.

    A split that only fits noise gains nothing there, however many values its feature has.
    """
    sizes, nodes, steps, totals = _laid_end_to_end(rounds)
    is_split = nodes["feature"] >= 0
    halfway = totals[:, HELD_OUT_GRADIENT] + totals[:, HELD_OUT_HESSIAN] * steps / 2
    gradients = sum_upwards(sizes, is_split, halfway)
    children = np.delete(np.arange(len(nodes)), np.cumsum(sizes) - sizes)
    parents = np.flatnonzero(is_split).repeat(2)
    gains = gradients[children] * (steps[children] - steps[parents])
    return np.bincount(nodes["feature"][parents], gains, n_features).astype(np.float64)
