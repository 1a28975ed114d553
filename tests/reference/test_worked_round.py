"""One round on six rows, against values that no twin computed."""

from math import e, log, sqrt

import pytest

from csboost import reference as ref

D = [0.10, 0.15, 0.20, 0.25, 0.20, 0.10]
C = [1, 1, 0.5, 0.5, 0.5, 0.5]
y = [+1, +1, -1, -1, -1, -1]
h = [+1, -1, -1, -1, -1, +1]

# Alpha, Z and the next D, worked in 30-digit arithmetic.
WORKED = {
    "adaboost": (
        0.549306144334,
        0.866025403784,
        [0.06666666667, 0.3, 0.1333333333, 0.1666666667, 0.1333333333, 0.2],
    ),
    "adac1": (
        0.228916546813,
        0.959953591829,
        [0.08285764184, 0.196452796, 0.185810889, 0.2322636112, 0.185810889, 0.1168041729],
    ),
    "adac2": (
        0.376885901188,
        0.583095189485,
        [0.1176470588, 0.375, 0.1176470588, 0.1470588235, 0.1176470588, 0.125],
    ),
    "adac3": (
        0.140925576070,
        0.616094256883,
        [0.1409774464, 0.2803156201, 0.1512694541, 0.1890868176, 0.1512694541, 0.08708120779],
    ),
}


def assert_update(update, weights):
    D_next, Z = update
    assert [Z * D_i for D_i in D_next] == pytest.approx(weights, rel=1e-12)
    assert sum(D_next) == pytest.approx(1, rel=1e-12)


@pytest.mark.parametrize("name", WORKED)
def test_worked_round(name):
    args = (D, y, h) if name == "adaboost" else (D, C, y, h)
    alpha = getattr(ref, f"{name}_alpha")(*args)
    D_next, Z = getattr(ref, f"{name}_update")(*args, alpha)
    assert (alpha, Z) == pytest.approx(WORKED[name][:2], abs=1e-12)
    assert D_next == pytest.approx(WORKED[name][2], abs=1e-10)


@pytest.mark.parametrize(
    ("update", "cost_outside", "expected"),
    [
        (ref.adac1_update, False, (0.504826717155, 0.942578866557)),
        (ref.adac3_update, True, (0.250991322450, 0.613952631679)),
    ],
)
def test_exact_alpha(update, cost_outside, expected):
    alpha = ref.exact_alpha(D, C, y, h, cost_outside=cost_outside)
    assert (alpha, update(D, C, y, h, alpha)[1]) == pytest.approx(expected, abs=1e-12)


def test_exact_alpha_far_from_zero():
    # With one cost c for all rows, the minimiser is AdaBoost's alpha over c.
    assert ref.exact_alpha([1, 1e-300], [1, 1], [1, 1], [1, -1]) == pytest.approx(150 * log(10))
    assert ref.exact_alpha(D, [1e-9] * 6, y, h) == pytest.approx(1e9 * log(3) / 2)


def test_fans_r_is_negative_although_three_quarters_are_right():
    r = 0.10 * 0 - 0.15 * 1 + 0.65 * 0.25 - 0.10 * 0.75
    assert r < 0
    assert ref.adacost_alpha(D, C, y, h) == pytest.approx(log((1 + r) / (1 - r)) / 2)


def test_csb1():
    update = ref.csb1_update(D, [3, 3, 2, 2, 2, 2], y, h)
    assert_update(update, [0.10 / e, 0.45 * e, 0.20 / e, 0.25 / e, 0.20 / e, 0.20 * e])


def test_rareboost():
    alphas = ref.rareboost_alphas(D, y, h, eps=0.05)
    assert alphas == pytest.approx((0, log(0.70 / 0.20) / 2))
    update = ref.rareboost_update(D, y, h, log(2), log(5))
    assert_update(update, [0.05, 0.75, 0.04, 0.05, 0.04, 0.20])


def test_realboost():
    leaves = "aabbba"
    eps = 0.625 / 12
    a, b = sqrt((0.25 + eps) / (0.05 + eps)), sqrt(eps / (0.325 + eps))
    values = ref.realboost_leaf_values(D, C, y, leaves, n=6)
    assert values == pytest.approx({"a": log(a), "b": log(b)})
    update = ref.realboost_update(D, C, y, [values[leaf] for leaf in leaves])
    assert_update(update, [0.10 / a, 0.15 / a, 0.1 * b, 0.125 * b, 0.1 * b, 0.05 * a])
