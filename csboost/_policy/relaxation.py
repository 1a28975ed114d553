"""The linear program of one period, in which a case may be split among actions.

At the right price for each capacity, nearly every case simply takes its best action. So the solver
is given only the cases that are close to a tie at the prices of a sample, and the prices that it
returns prove the others right (Portnoy and Koenker 1997). The time is then about linear.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog
from scipy.sparse import coo_array

from csboost._utils.typing import Floats

_SMALL = 300  # cases that the solver takes all at once
_SAMPLE_STEP = 5


def solve_relaxation(gains: Floats, efforts: Floats, capacities: Floats) -> tuple[Floats, Floats]:
    """The best shares as [case, action], and what one more unit of each capacity would gain.

    At most as many cases are split as there are actions.
    """
    prices = np.zeros(len(capacities))
    shares, _ = _best_at(gains, efforts, prices)
    if ((shares * efforts).sum(axis=0) <= capacities).all():
        return shares, prices
    n_cases = len(gains)
    if n_cases <= _SMALL:
        return _solve(gains, efforts, capacities)

    sample = np.random.default_rng(0).choice(n_cases, n_cases // _SAMPLE_STEP, replace=False)
    _, prices = solve_relaxation(gains[sample], efforts[sample], capacities / _SAMPLE_STEP)
    n_open = int(4 * np.sqrt(n_cases))
    is_open = np.zeros(n_cases, bool)
    shares, margins = _best_at(gains, efforts, prices)
    closest_first = np.argsort(margins, kind="stable")
    while True:
        is_open[closest_first[:n_open]] = True
        left = capacities - (shares * efforts)[~is_open].sum(axis=0)
        if (left >= 0).all():
            shares[is_open], prices = _solve(gains[is_open], efforts[is_open], left)
            is_wrong = _regrets(gains, efforts, prices, shares) > 1e-9 * gains.max(axis=1).clip(0)
            if not (is_wrong := is_wrong & ~is_open).any():
                return shares, prices
            if is_wrong.sum() <= n_open:
                is_open |= is_wrong
        n_open += n_open // 2


def _best_at(gains: Floats, efforts: Floats, prices: Floats) -> tuple[Floats, Floats]:
    """Each case's best action at some prices, and the change in them that would make it a tie."""
    net = np.column_stack([np.zeros(len(gains)), gains - prices * efforts])
    best = net.argmax(axis=1)
    second, first = np.sort(net, axis=1)[:, -2:].T
    with np.errstate(divide="ignore", invalid="ignore"):
        margins = (first - second) / efforts.max(axis=1)
    return np.eye(net.shape[1])[best, 1:], margins


def _regrets(gains: Floats, efforts: Floats, prices: Floats, shares: Floats) -> Floats:
    net = gains - prices * efforts
    return net.max(axis=1).clip(0) - (net * shares).sum(axis=1)


def _solve(gains: Floats, efforts: Floats, capacities: Floats) -> tuple[Floats, Floats]:
    n_cases, n_actions = gains.shape
    shares = np.zeros(gains.shape)
    case, action = np.nonzero(gains > 0)  # a variable for each of these pairs
    if not len(case):
        return shares, np.zeros(n_actions)
    # The solver's tolerances are absolute, so the user's units are taken out.
    gain_scale = np.median(gains[case, action])
    gain_scale = max(gain_scale, gains.max() * 1e-9)
    effort_scales = np.where(efforts.any(axis=0), efforts.mean(axis=0), 1.0)
    variables: NDArray[np.intp] = np.arange(len(case))
    values = np.append((efforts / effort_scales)[case, action], np.ones(len(case)))
    constraints = coo_array(
        (values, (np.append(action, n_actions + case), np.tile(variables, 2))),
        shape=(n_actions + n_cases, len(case)),
    )
    limits = np.append(capacities / effort_scales, np.ones(n_cases))
    result = linprog(
        -gains[case, action] / gain_scale,
        constraints,
        limits,
        method="highs-ipm",
        options={"presolve": False},
    )
    if not result.success:
        raise RuntimeError(f"SciPy could not solve the allocation: {result.message}")
    shares[case, action] = result.x
    prices = -result.ineqlin.marginals[:n_actions] * gain_scale / effort_scales
    return shares, prices.clip(0)
