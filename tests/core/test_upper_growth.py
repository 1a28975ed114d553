"""Large nodes grown on sums by bin give the tree that lists alone give, at any n_jobs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from csboost import C45Classifier
from csboost._c45 import growing

N = 6000


def table(rng, missing):
    """Distinct values, ties of every length, few values, and few and many categories."""
    x = rng.normal(size=(N, 7))
    y = rng.random(N) < 1 / (1 + np.exp(3 - x[:, :5].sum(axis=1) - 3 * (x[:, 5] > 2)))
    x[:, 1] = x[:, 1].round(2)
    x[:, 2] = np.maximum(x[:, 2], 0)
    x[:, 3] = x[:, 3].round()
    x[:, 4] = np.digitize(x[:, 4], [-1, 0, 1, 2.5])
    x[:, 5] = np.clip(x[:, 5] * 15 + 40, 0, 90).round()
    X = np.column_stack([x, x[:, 0] > 1, np.ones(N)])
    X[:, missing] = np.where(rng.random((N, len(missing))) < 0.1, np.nan, X[:, missing])
    return X, y


WEIGHTS = {
    "even": lambda rng: None,
    "uneven": lambda rng: np.exp(3 * rng.normal(size=N)),
    "huge and tiny": lambda rng: rng.choice([1e-300, 1, 3, 1e9], N, p=[0.2, 0.4, 0.39, 0.01]),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("missing", [[], [1, 4, 6], [0, 2]], ids=str)
@pytest.mark.parametrize(
    "options",
    [{}, {"criterion": "entropy", "prune": False}, {"max_features": 3, "min_weight_leaf": 40}],
    ids=str,
)
def test_the_tree_is_that_of_the_lists(monkeypatch, options, missing, weights):
    rng = np.random.default_rng(0)
    data = *table(rng, missing), WEIGHTS[weights](rng)
    options = options | {"categorical_features": [4, 5, 7], "random_state": 0}
    made, bin_sorted = [], growing.bin_sorted
    monkeypatch.setattr(growing, "bin_sorted", lambda *a: made.append(bin_sorted(*a)) or made[-1])
    trees = [C45Classifier(n_jobs=n, **options).fit(*data)._tree for n in (1, 2, 5)]
    assert made[0].min_rows < N / 10
    monkeypatch.setattr(growing, "bin_sorted", lambda *_: None)
    expected = C45Classifier(**options).fit(*data)._tree
    assert len(expected.feature) > 1
    for tree in trees:
        for name, array in vars(expected).items():
            assert_array_equal(getattr(tree, name), array)
