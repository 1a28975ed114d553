"""Where the bins end."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from csboost import C45Classifier
from csboost._tree.binning import last_of_each_bin
from csboost._utils.distinct import sum_by_value


@pytest.mark.parametrize("max_bins", [2, 16, 255])
def test_reversing_the_values_reverses_the_bins(max_bins):
    rng = np.random.default_rng(0)
    totals = rng.lognormal(0, 2, (2, 3000))
    forward, backward = (
        np.unique(last_of_each_bin(one, max_bins)) for one in (totals, totals[:, ::-1])
    )
    assert max_bins * 0.6 < len(forward) <= max_bins
    assert_array_equal(forward[:-1], 2998 - backward[-2::-1])


@pytest.mark.parametrize("where", [(-30, -20), (20, 30), (0.3, 0.3001)])
def test_a_binned_tree_finds_twenty_rows_in_twenty_thousand(where):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 2)), np.arange(20_000) < 20
    X[y, 0] = rng.uniform(*where, 20)
    tree = C45Classifier(max_bins=255).fit(X, y, np.where(y, 30, 1))
    assert tree.predict(X)[y].all()
    assert tree.predict(X)[~y].sum() < 10


@pytest.mark.parametrize("n_values", [0, 1, 50, 2048, 2049, 5000, 10**12])
def test_sums_by_value_whether_the_values_are_few_or_many(n_values):
    rng = np.random.default_rng(0)
    column = rng.integers(0, n_values or 1, 30_000) * rng.choice([1, 1, np.nan], 30_000) - 20
    column *= np.nan if n_values == 0 else np.where(column == 0, rng.choice([1, -1], 30_000), 1)
    amounts, is_known = rng.integers(0, 9, (2, 30_000)).astype(float), ~np.isnan(column)
    expected, places = np.unique(column[is_known], return_inverse=True)
    values, sums = sum_by_value(column, amounts)
    assert_array_equal(values, expected)
    assert_array_equal(sums, [np.bincount(places, own[is_known]) for own in amounts])
