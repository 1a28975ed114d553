"""One tree, grown on the rows that were drawn for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .bins import Bin
from .features import Feature
from .hashing import scramble, uniform
from .settings import Settings
from .splits import TIE, Drawn, Grid, Split, Sums, choose_cut

N_CUTS = 32
MAX_STEP, MAX_NODES = 4.0, 255
MIN_SPLIT_Z, FREE_LEVELS = 1.0, 3


@dataclass
class Tree:
    """A node. It is a leaf unless it has a split."""

    value: float
    split: Split | None = None
    children: list["Tree"] = field(default_factory=list)

    def path(self, bins: Sequence[Bin]) -> list["Tree"]:
        """The nodes from this one down to a row's leaf."""
        nodes = [self]
        while (node := nodes[-1]).split:
            left, right = node.children
            nodes.append(left if node.split.goes_left(bins) else right)
        return nodes

    def predict(self, bins: Sequence[Bin]) -> float:
        return self.path(bins)[-1].value

    def splits(self) -> list[Split]:
        below = [split for child in self.children for split in child.splits()]
        return [self.split, *below] if self.split else []


def draw_grids(
    features: Sequence[Feature], signs: Sequence[int], n_wanted: int, seed: int
) -> list[Grid]:
    """A random subset of the features, each on a randomly shifted grid of up to 33 cells."""
    grids: list[Grid] = []
    for f, feature in enumerate(features):
        if uniform(seed, 2 * f) * (len(features) - f) >= n_wanted - len(grids):
            continue
        n = feature.n_bins
        if n <= N_CUTS + 1:
            last_bins = list(range(n))
        else:
            offset = int(uniform(seed, 2 * f + 1) * n)
            last_bins = [min((k * n - offset - 1) // N_CUTS, n - 1) for k in range(1, N_CUTS + 2)]
        grids.append(Grid(f, last_bins, signs[f], feature.first_bin_is_missing))
    return grids


def grow(drawn: list[Drawn], grids: list[Grid], settings: Settings, seed: int) -> Tree:
    """Breadth first. Monotonic constraints pass bounds down, as in XGBoost and scikit-learn."""

    def value(rows: list[Drawn], low: float, high: float) -> float:
        return Sums.of(rows).leaf_value(settings.l2, low, high)

    root = Tree(value(drawn, -MAX_STEP, MAX_STEP))
    queue = [(root, drawn, 0, -MAX_STEP, MAX_STEP)]
    for number, (node, rows, depth, low, high) in enumerate(queue, 1):
        if depth == settings.max_depth or len(queue) + 2 > MAX_NODES:
            continue
        split = find_split(rows, grids, depth, (low, high), settings, scramble(seed + number))
        if split is None:
            continue
        node.split = split
        left = [row for row in rows if split.goes_left(row.bins)]
        right = [row for row in rows if not split.goes_left(row.bins)]
        middle = (value(left, low, high) + value(right, low, high)) / 2
        for side, direction in ((left, -split.sign), (right, split.sign)):
            bounds = (middle if direction > 0 else low, middle if direction < 0 else high)
            node.children.append(Tree(value(side, *bounds)))
            queue.append((node.children[-1], side, depth + 1, *bounds))
    return root


def find_split(
    rows: list[Drawn],
    grids: list[Grid],
    depth: int,
    bounds: tuple[float, float],
    settings: Settings,
    seed: int,
) -> Split | None:
    """The best of the cuts that the features offer, if it is good enough for its depth."""
    if depth == 0:  # in an exclusive or, the first split gains nothing
        to_beat = -1.0
    elif depth < FREE_LEVELS:  # an interaction's first splits may gain little
        to_beat = 0.0
    else:
        to_beat = MIN_SPLIT_Z
    best = None
    for place, grid in enumerate(grids):
        u = [uniform(seed, 3 * place + stream) for stream in range(3)]
        if offer := choose_cut(rows, grid, bounds, settings, u):
            split, z = offer
            if z > to_beat:
                best, to_beat = split, z * (1 + TIE)
    return best
