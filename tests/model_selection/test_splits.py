"""The rules for holding out by time and by group."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from csboost._splits import Role, holdouts, later_segments, later_splits, period_split

RNG = np.random.default_rng(0)
TIME, GROUPS, Y = RNG.integers(0, 40, 600) * 1.0, RNG.integers(0, 90, 600), RNG.integers(0, 2, 600)


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_later_splits_score_each_row_of_the_later_half_once_from_its_past(groups):
    splits = list(later_splits(TIME, groups, 5))
    scored = np.concatenate([test for _, test in splits])
    assert len(splits) == 5
    assert_array_equal(np.sort(scored), np.flatnonzero(TIME[scored].min() <= TIME))
    assert abs(len(scored) - 300) < 15
    for train, test in splits:
        assert TIME[train].max() < TIME[test].min()
        assert groups is None or not set(groups[train]) & set(groups[test])


def test_holdouts_are_disjoint_and_keep_groups_whole():
    masks = np.array(list(holdouts(Y == 1, Y, GROUPS, None, 0.25, 0)))
    assert_array_equal(masks.sum(axis=0), 1)
    assert not any(set(GROUPS[mask]) & set(GROUPS[~mask]) for mask in masks)


def test_the_holdout_by_time_is_the_nearest_to_its_share():
    time = np.repeat([1.0, 2.0, 3.0], [40, 36, 24])
    (mask,) = holdouts(Y[:100] == 1, Y[:100], None, time, 0.25, 0)
    assert_array_equal(mask, time == 3)


def test_a_period_learns_from_a_window_of_rows_whose_labels_are_known():
    time = np.arange(20.0)
    assert_array_equal(period_split(time, 10, 13)[0], np.arange(10))
    assert_array_equal(period_split(time, 10, 13, window=4)[0], [6, 7, 8, 9])
    train, test = period_split(time, 10, 13, label_delay=3)
    assert_array_equal(train, np.arange(8))
    assert_array_equal(test, [10, 11, 12])


def test_segments_validate_on_the_latest_fifth_or_back_to_where_a_class_has_one():
    weights = np.ones((10, 2, 2))
    validates = later_segments(weights, 1, 1, False).reshape(10, 2) == Role.VALIDATE
    assert_array_equal(validates.all(axis=1), np.arange(10) >= 8)
    weights[5:, :, 1] = 0
    by_fold = later_segments(weights, 1, 1, True).reshape(2, 10, 2)
    assert_array_equal(by_fold[0, :, 0], [Role.UNUSED] * 4 + [Role.VALIDATE] * 6)
    assert_array_equal(by_fold[0, :, 1], [Role.TRAIN] * 4 + [Role.UNUSED] * 6)
    weights[1:, :, 1] = 0
    assert later_segments(weights, 1, 1, False) is None
