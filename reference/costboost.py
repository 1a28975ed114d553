"""CostBoost for two classes and numeric columns, in which None is a missing value.

It is gradient boosting on the log loss with Newton steps (Friedman, Hastie and Tibshirani 2000;
Friedman 2001), on binned columns. costboost_columns.py has the bins and the folds, and turns
categories and dates into numbers. With more classes, each gets such a model against the rest,
and `reconcile` joins them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import ceil, exp, fsum, inf, log, log1p, log2, sqrt
from typing import NamedTuple

from .costboost_columns import N_FOLDS, Row, Value, assign_folds, bin_of, find_edges
from .hashing import row_uniform, scramble, uniform

FEATURE_FRACTION, N_CUTS = 0.7, 32
MAX_STEP, MAX_NODES = 4.0, 255
MIN_SPLIT_Z, FREE_LEVELS = 1.3, 3
TIE = 1e-6


class Settings(NamedTuple):
    max_depth: int
    l2: float
    best_split_margin: float
    sampling_threshold: float


class Drawn(NamedTuple):
    bins: Sequence[int | None]
    g: float  # the gradient of minus the loss
    h: float  # the hessian


@dataclass
class Tree:
    """A node. It is a leaf unless it has children."""

    value: float
    feature: int = -1
    cut: int = 0  # the last bin on the left
    missing_left: bool = False
    children: list["Tree"] = field(default_factory=list)

    def goes_left(self, bins: Sequence[int | None]) -> bool:
        own = bins[self.feature]
        return self.missing_left if own is None else own <= self.cut

    def predict(self, bins: Sequence[int | None]) -> float:
        return (
            self.children[not self.goes_left(bins)].predict(bins) if self.children else self.value
        )


class CostBoost(NamedTuple):
    edges: dict[int, list[float]]  # of each column that is not constant
    rounds: list[tuple[float, list[Tree]]]  # the learning rate, and each model's tree
    losses: list[float]  # held out, after every round that was run
    slope: float
    intercept: float

    def probability(self, x: Sequence[Value]) -> float:
        bins = [bin_of(x[j], edges) for j, edges in self.edges.items()]
        score = fsum(rate * tree.predict(bins) for rate, trees in self.rounds for tree in trees)
        return sigmoid(self.slope * score / N_FOLDS + self.intercept)

    def decide(self, x: Sequence[Value], fn_cost: float, fp_cost: float) -> int:
        """The decision of least expected cost (Elkan 2001, Eq. 2)."""
        return int(self.probability(x) > fp_cost / (fp_cost + fn_cost))


def fit_costboost(
    X: Sequence[Sequence[Value]],
    y: Sequence[int],
    weights: Sequence[float],
    seed: int,
    max_rounds: int = 2000,
    monotonic: Sequence[int] | None = None,
) -> CostBoost:
    """Five models, each with one fold held out. `y` is 1 for the rarer class."""
    columns = list(zip(*X, strict=True))
    edges = {j: find_edges(one, y, weights) for j, one in enumerate(columns) if len(set(one)) > 1}
    n_bins = [len(own) + 1 for own in edges.values()]
    signs = [monotonic[j] if monotonic else 0 for j in edges]
    bins = [[bin_of(x[j], own) for j, own in edges.items()] for x in X]
    rows = assign_folds(bins, y, weights, is_coarse=max(n_bins) <= 32)

    total = fsum(weights)
    n_distinct = len({(*x, y_i) for x, y_i in zip(X, y, strict=True)})
    row_weight = 2 ** (round(2 * log2(max(total / n_distinct, 1))) / 2)
    settings = choose_settings(total / row_weight, row_weight)
    rate = fsum(w * y_i for w, y_i in zip(weights, y, strict=True)) / total
    prior, base_loss = log(rate / (1 - rate)), -rate * log(rate) - (1 - rate) * log1p(-rate)

    F = [[prior] * len(rows) for _ in range(N_FOLDS)]  # each model's log odds for each row
    rounds, losses, held_out = list[tuple[float, list[Tree]]](), list[float](), []
    while len(rounds) < max_rounds and not has_stalled(losses, base_loss):
        scale = gradient_scale(losses[-1] / base_loss) if losses else 1.0
        learning_rate, trees = min(0.1 + len(rounds) / 1000, 0.4), []
        for m in range(N_FOLDS):
            own_seed = scramble(scramble((seed << 32) + len(rounds)) + m)
            training = [(row, f) for row, f in zip(rows, F[m], strict=True) if row.fold != m]
            drawn = draw(training, own_seed, settings.sampling_threshold, scale)
            trees.append(tree := grow(drawn, n_bins, signs, settings, own_seed))
            F[m] = [
                f + learning_rate * tree.predict(row.bins)
                for row, f in zip(rows, F[m], strict=True)
            ]
        rounds.append((learning_rate, trees))
        held_out.append([F[row.fold][i] for i, row in enumerate(rows)])
        losses.append(fsum(map(log_loss, rows, held_out[-1])) / total)

    n_kept = rounds_to_keep(losses)
    scores = [f - prior for f in held_out[n_kept - 1]]
    return CostBoost(edges, rounds[:n_kept], losses, *calibrate(rows, scores, prior, row_weight))


def choose_settings(n_rows: float, row_weight: float) -> Settings:
    """More distinct rows bear deeper trees and greedier cuts, up to 30,000 of them."""
    size = round(4 * log(min(max(n_rows, 2000), 30_000) / 2000) / log(15)) / 4
    return Settings(round(5 + 2 * size), 3 + 7 * size, 2 - size, 0.25 / row_weight)


def sigmoid(f: float) -> float:
    return 1 / (1 + exp(-f))


def log_loss(row: Row, f: float) -> float:
    return row.weight * log1p(exp(-f if row.y else f))


def gradient_scale(loss_left: float) -> float:
    """Once under half the base rate's loss is left, rows count for more against the shrinkage."""
    return min(min(2 * loss_left, 1) ** -2, 16)


def draw(rows: list[tuple[Row, float]], seed: int, threshold: float, scale: float) -> list[Drawn]:
    """Gradient-based sampling (Ke et al. 2017; Ibragimov and Gusev 2019), which is unbiased."""
    drawn = []
    for row, f in rows:
        p = sigmoid(f)
        g, h = row.y - p, p * (1 - p)  # Friedman et al. 2000, Algorithm 3
        chance = min(1, abs(g) / threshold) if row.key else 1.0
        if row_uniform(row.key, seed) < chance:
            weight = scale * row.weight / chance
            drawn.append(Drawn(row.bins, weight * g, weight * h))
    return drawn


def leaf_value(rows: list[Drawn], l2: float, low: float, high: float) -> float:
    """A shrunk Newton step (Chen and Guestrin 2016, Eq. 5), within bounds."""
    return min(max(fsum(r.g for r in rows) / (fsum(r.h for r in rows) + l2), low), high)


def split_z(left: list[Drawn], right: list[Drawn], l2: float) -> float:
    """The root of twice the loss that a split saves (Chen and Guestrin 2016, Eq. 7)."""

    def gain(rows: list[Drawn]) -> float:
        return fsum(r.g for r in rows) ** 2 / (fsum(r.h for r in rows) + l2)

    return sqrt(max(gain(left) + gain(right) - gain(left + right), 0))


def draw_grids(n_bins: list[int], seed: int) -> dict[int, list[int]]:
    """A tree's features, each with the last bins of up to 33 cells on a randomly shifted grid."""
    grids: dict[int, list[int]] = {}
    width = ceil(FEATURE_FRACTION * len(n_bins))
    for j, n in enumerate(n_bins):
        if uniform(seed, 2 * j) * (len(n_bins) - j) < width - len(grids):
            offset = int(uniform(seed, 2 * j + 1) * n)
            shifted = [min((k * n - offset - 1) // N_CUTS, n - 1) for k in range(1, N_CUTS + 2)]
            grids[j] = list(range(n)) if n <= N_CUTS + 1 else shifted
    return grids


class Split(NamedTuple):
    z: float
    left: list[Drawn]
    right: list[Drawn]
    node: Tree  # which says how to route a row
    sign: int  # of the monotonic constraint between its two sides


def grow(
    drawn: list[Drawn], n_bins: list[int], signs: list[int], settings: Settings, seed: int
) -> Tree:
    """Breadth first. Monotonic constraints pass bounds down, as in XGBoost and scikit-learn."""
    grids, l2 = draw_grids(n_bins, seed), settings.l2
    root = Tree(leaf_value(drawn, l2, -MAX_STEP, MAX_STEP))
    queue = [(root, drawn, 0, -MAX_STEP, MAX_STEP)]
    for number, (node, rows, depth, low, high) in enumerate(queue):
        if depth == settings.max_depth or len(queue) + 2 > MAX_NODES:
            continue
        # An interaction's first splits may gain little, and in an exclusive or nothing.
        least = -1 if depth == 0 else 0 if depth < FREE_LEVELS else MIN_SPLIT_Z
        best = None
        for place, (j, grid) in enumerate(grids.items()):
            u = [uniform(scramble(seed + number + 1), 3 * place + k) for k in range(3)]
            split = choose_cut(rows, j, grid, signs[j], (low, high), settings, u)
            if split and split.z > least:
                best, least = split, split.z * (1 + TIE)
        if best is None:
            continue
        node.feature, node.cut, node.missing_left = (
            best.node.feature,
            best.node.cut,
            best.node.missing_left,
        )
        middle = (leaf_value(best.left, l2, low, high) + leaf_value(best.right, l2, low, high)) / 2
        for side, direction in ((best.left, -best.sign), (best.right, best.sign)):
            bounds = (middle if direction > 0 else low, middle if direction < 0 else high)
            node.children.append(Tree(leaf_value(side, l2, *bounds)))
            queue.append((node.children[-1], side, depth + 1, *bounds))
    return root


def choose_cut(
    rows: list[Drawn],
    j: int,
    grid: list[int],
    sign: int,
    bounds: tuple[float, float],
    settings: Settings,
    u: list[float],
) -> Split | None:
    """A random cut (Geurts, Ernst and Wehenkel 2006), unless the best one beats it by a margin."""
    known = [own for row in rows if (own := row.bins[j]) is not None]
    filled = sorted({next(k for k, last in enumerate(grid) if own <= last) for own in known})
    has_missing, l2, splits = len(known) < len(rows), settings.l2, []
    for missing_left in (False, True)[: 1 + has_missing]:
        for cell, following in zip(filled, [*filled[1:], None], strict=False):
            # Any cut in the empty cells that follow is as good. After the last, it parts off the
            # missing values, which no constraint concerns.
            last = len(grid) - 1 if following is None else cell + int(u[1] * (following - cell))
            node, own_sign = Tree(0, j, grid[last], missing_left), 0 if following is None else sign
            left = [row for row in rows if node.goes_left(row.bins)]
            right = [row for row in rows if not node.goes_left(row.bins)]
            rise = leaf_value(right, l2, *bounds) - leaf_value(left, l2, *bounds)
            if right and (not own_sign or own_sign * rise > 0):
                if not has_missing:  # a draw by weight, so that many trees average the two sides
                    node.missing_left = u[2] * fsum(r.h for r in rows) < fsum(r.h for r in left)
                splits.append(Split(split_z(left, right, l2), left, right, node, own_sign))
    if not splits:
        return None
    highest = max(split.z for split in splits)
    best = next(split for split in splits if split.z >= highest * (1 - TIE))
    best, random = (
        best._replace(z=highest - settings.best_split_margin),
        splits[int(u[0] * len(splits))],
    )
    return random if random.z > best.z else best


def has_stalled(losses: list[float], base_loss: float) -> bool:
    """Whether 30 rounds, and a fifth of those before, have passed without a real gain."""
    to_beat, last_gain = inf, 0
    for t, loss in enumerate(losses, 1):
        if loss < to_beat:
            to_beat, last_gain = loss - 1e-3 * base_loss, t
    return len(losses) >= 1.2 * last_gain + 30


def rounds_to_keep(losses: list[float]) -> int:
    """Averaging the models undoes some overfitting, so go on while the loss is near its least."""
    return max(t for t, loss in enumerate(losses, 1) if loss <= 1.005 * min(losses))


def calibrate(
    rows: list[Row], scores: list[float], prior: float, row_weight: float
) -> tuple[float, float]:
    """Platt (1999) scaling, with normal priors that hold the slope near 1 where rows are few."""

    def derivatives(slope: float, intercept: float) -> list[float]:
        return [
            row.weight / row_weight * (sigmoid(slope * s + intercept) - row.y)
            for row, s in zip(rows, scores, strict=True)
        ]

    def best_intercept(slope: float) -> float:
        return _root(lambda b: fsum(derivatives(slope, b)) + 0.01 * (b - prior), -30, 30)

    def by_slope(a: float) -> float:
        each = zip(derivatives(a, best_intercept(a)), scores, strict=True)
        return fsum(d * s for d, s in each) + 3 * (a - 1)

    slope = _root(by_slope, 0.1, 30)  # however poor the scores, it keeps their order
    return slope, best_intercept(slope)


def reconcile(log_odds: Sequence[float]) -> list[float]:
    """Each class's log odds against the rest, shifted together so that the probabilities sum to 1.

    Of all such probabilities these are the nearest, by the sum of the Bernoulli KL divergences.
    """
    offset = _root(lambda t: fsum(sigmoid(f + t) for f in log_odds) - 1, -100, 100)
    return [f + offset for f in log_odds]


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    """By bisection; the nearer end if there is none between them."""
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return (low + high) / 2
