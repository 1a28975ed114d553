"""Every way of scoring rows gives the sums of a plain walk down the trees, bit for bit."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from trees import as_flat, random_ensemble, walked_scores

from csboost._core.bins import bin_values
from csboost._core.thread_pool import ThreadPool
from csboost._tree.ensemble import Ensemble
from csboost._tree.tree import Tree


def edge_sets(rng):
    tails = np.r_[10.0 ** np.arange(-5, -2, 0.25), np.linspace(0.01, 0.5, 100, endpoint=False)]
    shares = np.r_[tails, 1 - tails[::-1]]
    signs = rng.choice([-1, 1], 254)
    sets = [
        rng.normal(size=254),
        shares,
        np.tan(np.pi * (shares - 0.5)),
        np.exp(5 * rng.normal(size=200)),
        signs * 10.0 ** rng.uniform(-320, 308, 254),
        [-1.7e308, -1e308, 1e308, 1.7e308],
        1 + np.arange(127) * 2.0**-52,
        np.arange(128) * 5e-324,
        np.r_[1.6e9 + np.arange(30), -999, 1e300],
        np.r_[np.arange(253), np.inf],
        [np.inf],
        [0.0],
        [-1, 0.0],
        *(np.arange(n) - 2.5 for n in (3, 4, 7, 8)),
    ]
    return [np.sort(np.array(edges, float)) for edges in sets]


def rows_beside(rng, sets, n):
    """On and beside the edges, far beyond them, and missing in every other column."""
    columns = []
    for j, edges in enumerate(sets):
        values = [edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf), edges / 2]
        values += [[-0.0, 1.79e308, -1.79e308], [np.nan] * (j % 2) * len(edges)]
        columns.append(rng.choice(np.concatenate(values), n))
    return np.minimum(np.column_stack(columns), 1.79e308)


def layouts(X):
    with np.errstate(over="ignore"):
        return [X, np.asfortranarray(X), X[::-1], X.astype(np.float32)]


def test_bins_for_very_uneven_edges():
    rng = np.random.default_rng(0)
    sets = [*edge_sets(rng), np.array([-np.inf, 0, 1]), np.array([1.0, 1, 1, 2])]
    edges = np.array([np.pad(one, (0, 256 - len(one)), constant_values=np.inf) for one in sets])
    for X in layouts(rows_beside(rng, sets, 5000)):
        expected = np.column_stack(
            [np.searchsorted(*pair) for pair in zip(edges, X.T, strict=True)]
        )
        assert_array_equal(bin_values(X, edges, ThreadPool()), np.where(np.isnan(X), 255, expected))


@pytest.mark.usefixtures("simd")
@pytest.mark.parametrize("lean", [0, 0.7, 1])
def test_two_way_trees_in_batches_of_any_size(lean):
    rng = np.random.default_rng(0)
    sets = edge_sets(rng)
    ensemble = random_ensemble(rng, sets, [0, 1, 2, *[127] * 40, 0, 33, 5], lean)
    flat, one = as_flat(ensemble), ThreadPool()
    assert flat._compiled is not None
    for X in layouts(rows_beside(rng, sets, 700)):
        expected = walked_scores(ensemble, X)
        for n in (1, 2, 16, 17, 63, 64, 65, 256, 511, 512, 513, 528, 529, 700):
            assert_array_equal(flat.scores_on(X[:n], one), expected[:n])
        rows = [flat.scores_on(row[np.newaxis], one)[0] for row in X]
        assert_array_equal(rows, expected)
        with ThreadPool(3) as pool:
            assert_array_equal(flat.scores_on(X, pool), expected)
    assert_array_equal(pickle.loads(pickle.dumps(flat)).scores_on(X, one), expected)


@pytest.mark.usefixtures("simd")
@pytest.mark.parametrize(
    ("thresholds", "splits", "is_small"),
    [
        ([np.arange(254.0)], [127] * 30, True),
        ([np.arange(255.0)], [127] * 30, False),
        ([np.append(np.arange(254.0), np.inf)], [127] * 30, True),
        ([np.arange(9.0)] * 3, [128, *[20] * 9], False),
        ([[-0.0, 0.0], [-np.inf, 1]], [20], False),
        ([[-0.0, 0.0]], [20], True),
        ([[0.0]], [0, 0], True),
    ],
)
def test_trees_at_and_past_what_a_byte_holds(thresholds, splits, is_small):
    rng = np.random.default_rng(0)
    ensemble = random_ensemble(rng, thresholds, splits, lean=0)
    flat = as_flat(ensemble)
    assert (flat._compiled is not None) == is_small
    X = rows_beside(rng, [np.array(one) for one in thresholds], 3000)
    X[rng.random(X.shape) < 0.2] = np.nan
    for n in (1, 100, 3000):
        assert_array_equal(flat.scores_on(X[:n], ThreadPool()), walked_scores(ensemble, X[:n]))


@pytest.mark.usefixtures("simd")
@pytest.mark.parametrize("n_rows", [5, 20_000])
def test_a_missing_value_takes_its_branch_or_is_shared(n_rows):
    """The root splits on categories 0 and 2 and missing; its first two children on a number."""
    tree = Tree(
        np.array([0, 1, 1, -1, -1, -1, -1, -1], np.int32),
        np.array([np.nan, 0, 0, *[np.nan] * 5]),
        np.array([3, 2, 2, 0, 0, 0, 0, 0], np.int32),
        np.array([0, 0, 2, 3, 0, 1, 0, 1], np.int32),
        np.array([[9.0, 4, 4, 1, 2, 2, 1, 3]] * 2).T.copy(),
        np.array([3, 4, -1, -1, -1, -1, -1, -1], np.int32),
    )
    ensemble = Ensemble([tree], [np.arange(8.0)[:, np.newaxis]], False)
    cases = [(np.nan, 1, 3), (0, np.nan, 4), (2, np.nan, 6.75), (1, np.nan, 0), (0, 1, 5)]
    rows = np.resize(cases, (n_rows, 3))
    assert_array_equal(ensemble.scores(rows[:, :2], 1), rows[:, 2:])


def test_a_table_without_the_trees_columns_is_refused():
    ensemble = random_ensemble(np.random.default_rng(0), [[0.0]] * 3, [30])
    with pytest.raises(ValueError, match="lacks"):
        as_flat(ensemble).scores_on(np.zeros((5, 2)), ThreadPool())
