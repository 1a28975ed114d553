"""The allocator, against enumeration, a linear program and the reference."""

from itertools import product

import numpy as np
import pytest
from csboost.reference import allocation as ref
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.sparse import eye, kron, vstack

from csboost._core.transport import transport
from csboost._policy.allocation import Cases, allocate, share_among_ties
from csboost._policy.relaxation import solve_relaxation


def gained(gains, actions):
    return np.where(actions < 0, 0, gains[np.arange(len(gains)), actions]).sum()


def loads(cases, actions, n_periods):
    taken = cases.efforts * (actions[:, np.newaxis] == np.arange(cases.gains.shape[1]))
    return np.transpose([np.bincount(cases.periods, one, n_periods) for one in taken.T])


def linear_program(gains, efforts, room):
    n_cases, n_actions = gains.shape
    by_action = np.tile(np.eye(n_actions), n_cases) * efforts.ravel()
    by_case = kron(eye(n_cases), np.ones((1, n_actions)))
    limits = np.append(room, np.ones(n_cases))
    return linprog(-gains.ravel(), vstack([by_action, by_case]), limits)


@pytest.mark.parametrize("is_equal", [True, False], ids=["equal efforts", "unequal"])
def test_against_enumeration(is_equal):
    rng = np.random.default_rng(0)
    for _ in range(100):
        n_cases, n_actions = rng.integers(1, 7), rng.integers(1, 4)
        gains = rng.integers(-3, 9, (n_cases, n_actions)).astype(float)  # with many ties
        efforts = rng.integers(0, 4, (1 if is_equal else n_cases, n_actions)) + 0 * gains
        room = rng.integers(0, 6, (1, n_actions)).astype(float)
        cases = Cases(gains, efforts, np.zeros(n_cases, np.intp))
        every = np.array(list(product(range(-1, n_actions), repeat=n_cases)))
        is_given = every[..., np.newaxis] == np.arange(n_actions)
        is_feasible = ((is_given * efforts).sum(axis=1) <= room).all(axis=1)
        best = (is_given * gains).sum(axis=(1, 2))[is_feasible].max()
        actions = allocate(cases, room)
        assert (loads(cases, actions, 1) <= room).all()
        slack = 0 if is_equal else n_actions * max(gains.max(), 0)
        assert best - slack <= gained(gains, actions) <= best


@pytest.mark.parametrize("n_actions", [1, 2, 4])
@pytest.mark.parametrize("kind", ["equal efforts", "unequal", "unequal, by the solver"])
def test_against_a_linear_program(n_actions, kind, monkeypatch):
    is_equal = kind == "equal efforts"
    if "solver" in kind:
        monkeypatch.setattr("csboost._policy.allocation._SWEEPS", 0)
    rng = np.random.default_rng(n_actions)
    gains = rng.lognormal(0, 1, (1500, 1)) * rng.normal(1, 0.5, (1500, n_actions)) - 0.3
    efforts = np.ones(gains.shape) if is_equal else rng.uniform(0.2, 3, gains.shape)
    cases = Cases(gains, efforts, rng.choice([0, 1, 3], 1500, p=[0.8, 0.19, 0.01]))
    room = rng.integers(5, 120, (4, n_actions)).astype(float)
    actions = allocate(cases, room)
    assert (loads(cases, actions, 4) <= room).all()
    for period in (0, 1, 3):
        own = cases.periods == period
        best = -linear_program(gains[own], efforts[own], room[period]).fun
        slack = 1e-7 if is_equal else n_actions * gains[own].max()
        assert gained(gains[own], actions[own]) >= max(best - slack, 0.9 * best)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_relaxation_of_many_cases_is_the_whole_programs(scale):
    rng = np.random.default_rng(0)
    gains, efforts = rng.lognormal(0, 1, (2000, 3)) - 1, rng.uniform(0.2, 3, (2000, 3))
    room = np.array([30.0, 200, 1e6])
    shares, prices = solve_relaxation(gains * scale, efforts, room)
    whole = linear_program(gains, efforts, room)
    assert (shares * gains).sum() == pytest.approx(-whole.fun)
    assert_allclose(prices / scale, -whole.ineqlin.marginals[:3], atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_against_the_reference(seed):
    rng = np.random.default_rng(seed)
    gains, periods = rng.normal(0.5, 1, (60, 3)), rng.integers(0, 2, 60)
    slots = rng.integers(0, 9, (2, 3))
    expected = ref.allocate(
        np.c_[-gains, np.zeros(60)].tolist(),
        periods.tolist(),
        {period: [*slots[period], np.inf] for period in (0, 1)},
    )
    assert_array_equal(allocate(Cases(gains, np.ones((60, 3)), periods), 1.0 * slots) % 4, expected)


def test_tied_cases_share_the_credit():
    cases = Cases(np.array([[2.0, 1]] * 5 + [[9, 0]]), np.ones((6, 2)), np.zeros(6, np.intp))
    actions = allocate(cases, np.array([[2.0, 2]]))
    assert_allclose(share_among_ties(cases, actions), [[0.2, 0.4]] * 5 + [[1, 0]])


@pytest.mark.parametrize("starts", [[0, 2], [1, 3], [0, 4], [0, 1, 3]])
def test_the_kernel_refuses_periods_that_do_not_divide_the_rows(starts):
    with pytest.raises(ValueError, match="starts"):
        transport(np.ones((3, 2)), np.array(starts, np.intp), np.ones((1, 2), np.intp))
