"""The pass over the rows, on tables far longer than the reference can take."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from csboost._core.gbdt.gradients import Gradients
from csboost._core.gbdt.grower import NODE, GradientGrower
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.boosting import FIXED_POINT, NodeTotal
from csboost._costboost.hyperparameters import choose_hyperparameters
from csboost._splits import Role

N_DIGITS = 4  # the first features spell a row's number in base 32
N_BINS = np.array([*[32] * N_DIGITS, 1, 2, 33, 34, 100, 253, 254, 255, 7], np.int32)
N_MODELS, PRIOR, RATE = 3, -1.0, 0.5


def leaves_of(nodes, bins):
    at, rows = np.zeros(bins.shape[1], int), np.arange(bins.shape[1])
    while (is_split := nodes["feature"][at] >= 0).any():
        own = nodes[at]
        value = bins[own["feature"], rows]
        goes_left = np.where(value == 255, own["missing_left"], value <= own["cut"]).astype(int)
        at = np.where(is_split, own["left"] + 1 - goes_left, at)
    return at


def cells_of(bins, n_bins, offset):
    last_bins = (
        np.arange(n_bins) if n_bins <= 33 else (np.arange(1, 34) * n_bins - offset - 1) // 32
    )
    return np.where(bins == 255, 0, 1 + np.searchsorted(last_bins, bins))


def check_records(records, bins, y, is_training, offsets):
    cells = records[:, 16:] // 2
    rows = (cells[:, :N_DIGITS].astype(int) - 1) @ 32 ** np.arange(N_DIGITS)
    assert is_training[rows].all()
    assert len(set(rows)) == len(rows) > is_training.sum() / 4
    for f, (n_bins, offset) in enumerate(zip(N_BINS, offsets, strict=True)):
        assert_array_equal(cells[:, f], cells_of(bins[f, rows], n_bins, offset))
    assert_array_equal(records[:, :8].copy().view(np.int64)[:, 0] > 0, y[rows])


@pytest.mark.usefixtures("simd")
@pytest.mark.parametrize(
    ("n_rows", "n_threads", "unit"), [(511, 1, 1), (4097, 2, 0.5), (9007, 4, 1), (70_001, 3, 1)]
)
def test_a_step_adds_the_trees_and_draws_the_training_rows(n_rows, n_threads, unit):
    rng = np.random.default_rng(0)
    bins = rng.integers(0, N_BINS[:, np.newaxis], (len(N_BINS), n_rows)).astype(np.uint8)
    bins[rng.random(bins.shape) < 0.1] = 255
    bins[:N_DIGITS] = np.arange(n_rows) // 32 ** np.arange(N_DIGITS)[:, np.newaxis] % 32
    y, keys = (rng.random(n_rows) < 0.3).view(np.uint8), rng.integers(1, 2**32, n_rows, np.uint32)
    # Some segments are empty, and some end with a block.
    ends = [0, 0, 5, 5, 4096, 8192, n_rows, n_rows, *rng.integers(0, n_rows, 20)]
    bounds = np.sort(ends).clip(max=n_rows).astype(np.intp)
    roles = rng.choice(np.uint8([*Role, Role.TRAIN]), (N_MODELS, len(bounds) - 1))
    params = replace(
        choose_hyperparameters(np.array([1e4, 1e4]), 1, 1, 12, None),
        feature_fraction=1,
        sees_fewer_features=False,
    )
    usable, zeros = np.arange(len(N_BINS), dtype=np.int32), np.zeros(len(N_BINS), np.int8)
    with ThreadPool(n_threads) as pool:
        rows = Gradients(list(bins), N_BINS, y, None, keys, bounds, roles, PRIOR, unit, pool)
        grower = GradientGrower(N_BINS, usable, zeros, zeros, N_MODELS, params, pool)
        plan = grower.plan(0)
        _, drawn = rows.step(None, 0, plan, 1)
        node_bytes, sizes = grower.grow(plan, drawn, 1 / (unit * FIXED_POINT))
        totals, _ = rows.step((node_bytes, sizes), RATE, None, 1)
    assert n_rows < 9000 or sizes.max() == 255

    for model, stop in enumerate(np.cumsum(sizes)):
        own, role = slice(stop - sizes[model], stop), roles[model].repeat(np.diff(bounds))
        check_records(drawn[model], bins, y, role == Role.TRAIN, plan[1][model])
        nodes, found = node_bytes.view(NODE)[own, 0], totals[own] / (unit * FIXED_POINT)
        leaves = leaves_of(nodes, bins)
        log_odds = PRIOR + RATE * nodes["value"][leaves] * (role != Role.UNUSED)
        odds = np.exp(np.where(y, -log_odds, log_odds))
        assert_allclose(rows.odds[model], odds, rtol=1e-6)
        for total, amounts in {
            NodeTotal.NEGATIVE: (role == Role.TRAIN) * (1 - y),
            NodeTotal.POSITIVE: (role == Role.TRAIN) * y,
            NodeTotal.HELD_OUT_LOSS: (role == Role.VALIDATE) * np.log1p(odds),
        }.items():
            assert_allclose(found[:, total], np.bincount(leaves, amounts, len(nodes)), rtol=1e-5)
