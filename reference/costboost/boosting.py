"""Gradient boosting on the log loss, with Newton steps, of several models side by side.

See Friedman, Hastie and Tibshirani (2000, Algorithm 3) and Friedman (2001). Labels are 0 and 1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import exp, fsum, log, log1p
from typing import NamedTuple

from .bins import Bin
from .features import Feature
from .hashing import row_uniform, scramble
from .maths import sigmoid
from .settings import Settings
from .splits import Drawn
from .stopping import has_stalled, rounds_to_keep
from .table import Row, class_weights
from .trees import Tree, draw_grids, grow
from .validation import Division


class Round(NamedTuple):
    trees: list[Tree]  # one for each model
    learning_rate: float
    gradient_scale: float
    F: list[list[float]]  # each model's log odds for each row, once its tree is added


@dataclass(frozen=True)
class Boosted:
    features: list[Feature]  # which the trees know by their positions here
    bins: list[list[Bin]]  # of each training row
    divisions: list[Division]
    prior: float  # the log odds that the models start from
    rounds: list[Round]  # those that are kept
    losses: list[float]  # held out, after every round that was run
    has_stalled: bool


def boost(
    rows: list[Row],
    features: list[Feature],
    monotonic: Sequence[int],
    divisions: list[Division],
    settings: Settings,
    seeds: range,
    gradient_scales: list[float] | None = None,
) -> Boosted:
    """One round for each seed, or until the held-out loss stalls.

    Models that hold out no rows run every round, with the `gradient_scales` if they are given.
    """
    bins = [[feature.training_bin(row) for feature in features] for row in rows]
    signs = [monotonic[feature.columns[0]] for feature in features]
    negative, positive = class_weights(rows, 2)
    prior = log(positive / negative)
    base_loss = (negative * log_loss(0, prior) + positive * log_loss(1, prior)) / (
        negative + positive
    )
    is_validated = bool(divisions[0].validate)
    # The level of later rows is set apart from the trees.
    is_in_time = all(rows[i].period for division in divisions for i in division.validate)

    F = [[prior] * len(rows) for _ in divisions]
    rounds, losses = list[Round](), list[float]()
    for t, seed in enumerate(seeds):
        if gradient_scales:
            scale = gradient_scales[t]
        else:
            scale = settings.gradient_scale(losses[-1] / base_loss if losses else 1)
        rate, trees = settings.learning_rate(t), []
        for m, division in enumerate(divisions):
            tree_seed = scramble(scramble(seed) + m)
            training = ((rows[i], bins[i], F[m][i]) for i in division.train)
            drawn = draw(training, tree_seed, settings.sampling_threshold, scale)
            grids = draw_grids(features, signs, settings.count_features(len(features)), tree_seed)
            tree = grow(drawn, grids, settings, tree_seed)
            F[m] = [f + rate * tree.predict(own) for f, own in zip(F[m], bins, strict=True)]
            trees.append(tree)
        rounds.append(Round(trees, rate, scale, list(F)))
        if is_validated:
            scored = held_out(rows, divisions, F)
            losses.append(mean_loss(scored) - (loss_of_level(scored) if is_in_time else 0))
            if has_stalled(losses, base_loss, settings.patience):
                break

    kept = rounds[: rounds_to_keep(losses)] if is_validated else rounds
    return Boosted(
        features,
        bins,
        divisions,
        prior,
        kept,
        losses,
        has_stalled(losses, base_loss, settings.patience),
    )


def derivatives(y: int, f: float) -> tuple[float, float]:
    """The gradient of minus the log loss at the log odds f, and the loss's hessian."""
    p = sigmoid(f)
    return y - p, p * (1 - p)


def log_loss(y: int, f: float) -> float:
    return log1p(exp(-f if y else f))


def draw(
    training: Iterator[tuple[Row, list[Bin], float]], seed: int, threshold: float, scale: float
) -> list[Drawn]:
    """Gradient-based sampling (Ke et al. 2017; Ibragimov and Gusev 2019), which is unbiased."""
    drawn = []
    for row, bins, f in training:
        g, h = derivatives(row.label, f)
        chance = min(1, abs(g) / threshold) if row.key else 1.0
        if row_uniform(row.key, seed) < chance:
            weight = scale * row.weight / chance
            drawn.append(Drawn(bins, weight * g, weight * h))
    return drawn


def held_out(
    rows: list[Row], divisions: list[Division], F: list[list[float]]
) -> list[tuple[Row, float]]:
    """Each validation row with its log odds, once for each model that it validates."""
    return [(rows[i], F[m][i]) for m, division in enumerate(divisions) for i in division.validate]


def mean_loss(scored: list[tuple[Row, float]]) -> float:
    total = fsum(row.weight * log_loss(row.label, f) for row, f in scored)
    return total / fsum(row.weight for row, _ in scored)


def loss_of_level(scored: list[tuple[Row, float]]) -> float:
    """About the part of the mean loss that is due to expecting too many or too few positives."""
    total = fsum(row.weight for row, _ in scored)
    observed = fsum(row.weight * row.label for row, _ in scored) / total
    expected = fsum(row.weight * sigmoid(f) for row, f in scored) / total
    return observed * log(observed / expected) + (1 - observed) * log(
        (1 - observed) / (1 - expected)
    )


def held_out_gains(rows: list[Row], boosted: Boosted) -> list[float]:
    """How much the splits on each feature lowered the held-out loss, to second order."""
    gains = [0.0] * len(boosted.features)
    for trees, rate, _, F in boosted.rounds:
        for m, division in enumerate(boosted.divisions):
            for i in division.validate:
                path = trees[m].path(boosted.bins[i])
                g, h = derivatives(rows[i].label, F[m][i])
                halfway = g + h * rate * path[-1].value / 2  # the gradient in mid-step
                for parent, child in pairwise(path):
                    assert parent.split
                    step = rate * (child.value - parent.value)
                    gains[parent.split.feature] += rows[i].weight * halfway * step
    return gains
