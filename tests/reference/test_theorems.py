"""What Sun et al. (2007) prove or claim, as properties."""

from itertools import pairwise
from math import exp, fsum, log, prod

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csboost import reference as ref

seeded = settings(derandomize=True, deadline=None)
sign = st.sampled_from([+1, -1])
cost = st.floats(0.05, 1)
ROUNDING = 1 + 1e-12


@st.composite
def one_round(draw):
    """D, C, y and h, with at least one right row and one wrong row."""
    u = [+1, -1, *draw(st.lists(sign, max_size=10))]
    weights = [draw(st.floats(0.01, 1)) for _ in u]
    y = [draw(sign) for _ in u]
    h = [y_i * u_i for y_i, u_i in zip(y, u, strict=True)]
    return [w / fsum(weights) for w in weights], [draw(cost) for _ in u], y, h


@st.composite
def training_set(draw):
    """One column, labels of both classes, and costs whose largest is 1."""
    y = [+1, -1, +1, -1, *draw(st.lists(sign, min_size=2, max_size=10))]
    return draw(st.permutations(range(len(y)))), y, [1.0, *(draw(cost) for _ in y[1:])]


def stump(X, y, weights):
    """The best of all thresholds; rounding the error keeps its ties stable."""
    stumps = [lambda x, t=t, s=s: s if x <= t else -s for t in sorted(X) for s in (+1, -1)]
    rows = list(zip(X, y, weights, strict=True))
    return min(stumps, key=lambda h: round(fsum(w for x, y_i, w in rows if h(x) != y_i), 9))


def scores(rounds):
    return [fsum(r.alpha * r.h[i] for r in rounds) for i in range(len(rounds[0].h))]


def training_error(fit, X, y):
    return sum(fit.predict(x) != y_i for x, y_i in zip(X, y, strict=True)) / len(y)


WITH_BOUNDS = [
    ("adac1", {}),
    ("adac1", {"alpha_rule": "exact"}),
    ("adac2", {}),
    ("adac3", {}),
    ("adac3", {"alpha_rule": "exact"}),
]
OTHERS = [("adac2", {"cost_schedule": "once"}), ("adac2", {"cost_schedule": "spread"})]


@pytest.mark.parametrize(("algorithm", "options"), [*WITH_BOUNDS, *OTHERS, ("csb2", {})])
@settings(seeded, max_examples=25)
@given(training_set())
def test_unit_costs_give_adaboost(algorithm, options, data):
    X, y, _ = data
    plain = ref.boost(stump, X, y, T=5)
    fit = ref.boost(stump, X, y, algorithm, C=[1] * len(y), T=5, **options)
    assert fit.stop_reason == plain.stop_reason
    for ours, theirs in zip(fit.rounds, plain.rounds, strict=True):
        assert ours.h == theirs.h
        assert [ours.alpha, *ours.D_next] == pytest.approx([theirs.alpha, *theirs.D_next])


@seeded
@given(one_round())
def test_unit_costs_do_not_make_adacost_adaboost(case):
    D, _, y, h = case
    assert ref.adacost_update(D, [1] * len(D), y, h, 1)[1] > ref.adaboost_update(D, y, h, 1)[1]


@seeded
@given(training_set())
def test_adaboost_error_is_within_its_bound(data):
    X, y, _ = data
    fit = ref.boost(stump, X, y, T=5)
    bound = ref.error_bound([r.Z for r in fit.rounds])
    assert training_error(fit, X, y) <= bound * ROUNDING  # Eq. 3.3
    assert ref.exponential_loss(y, scores(fit.rounds)) == pytest.approx(bound)


@pytest.mark.parametrize(("algorithm", "options"), WITH_BOUNDS)
@settings(seeded, max_examples=40)
@given(training_set())
def test_cost_sensitive_error_is_within_its_bound(algorithm, options, data):
    X, y, C = data
    fit = ref.boost(stump, X, y, algorithm, C=C, T=5, **options)
    Z, f, t = [r.Z for r in fit.rounds], scores(fit.rounds), len(fit.rounds)
    outside = algorithm != "adac1"
    if algorithm != "adac2":
        f = [C_i * f_i for C_i, f_i in zip(C, f, strict=True)]
    loss = ref.exponential_loss(y, f)

    # Eqs. 4.8 and 4.14, the latter with D^(t+1) / C^t in its sum.
    last = zip(fit.rounds[-1].D_next, C, strict=True)
    assert loss == pytest.approx(prod(Z) * fsum(D_i / C_i ** (t * outside) for D_i, C_i in last))
    assert training_error(fit, X, y) <= loss * ROUNDING
    assert loss <= ref.error_bound(Z, C if outside else None) * ROUNDING
    if outside:  # Eqs. 4.15 and 4.18 as printed follow, since no cost is above 1
        assert ref.error_bound(Z, C) <= prod(Z) / min(C) ** (t + 1) * ROUNDING


def test_eq_4_14_is_not_an_equality_as_printed():
    D, C, y, h = [0.25] * 4, [1, 1, 0.5, 0.5], [1, 1, -1, -1], [1, 1, -1, 1]
    alpha = ref.adac2_alpha(D, C, y, h)
    _, Z = ref.adac2_update(D, C, y, h, alpha)
    printed = Z * fsum(C_i * D_i / C_i**2 for D_i, C_i in zip(D, C, strict=True))
    assert printed < 0.95 * ref.exponential_loss(y, [alpha * h_i for h_i in h])


def test_eq_4_15_fails_as_printed_for_costs_above_one():
    D, C, y, h = [0.25] * 4, [10] * 4, [1, 1, -1, -1], [1, 1, -1, 1]
    _, Z = ref.adac2_update(D, C, y, h, ref.adac2_alpha(D, C, y, h))
    gamma = 99  # under every C_i^(t+1), as the paper asks
    assert Z / gamma < 1 / 4 <= ref.error_bound([Z], C)


@pytest.mark.parametrize(
    ("paper_alpha", "update", "outside"),
    [(ref.adac1_alpha, ref.adac1_update, False), (ref.adac3_alpha, ref.adac3_update, True)],
)
@seeded
@given(one_round())
def test_inequality_4_9(paper_alpha, update, outside, case):
    def Z(alpha):
        return update(*case, alpha)[1]

    def right_side(alpha):
        return ref.z_bound(*case, alpha, cost_outside=outside)

    exact, bound = ref.exact_alpha(*case, cost_outside=outside), paper_alpha(*case)
    assert Z(exact) <= Z(bound) * ROUNDING
    assert Z(bound) <= right_side(bound) * ROUNDING
    for step in (-1e-3, 1e-3):
        assert Z(exact) < Z(exact + step)
        assert right_side(bound) < right_side(bound + step)


@pytest.mark.parametrize(
    ("alpha", "power"), [(ref.adac1_alpha, 1), (ref.adac2_alpha, 1), (ref.adac3_alpha, 2)]
)
@seeded
@given(one_round())
def test_conditions_for_a_positive_alpha(alpha, power, case):
    edge = fsum(C_i**power * D_i * y_i * h_i for D_i, C_i, y_i, h_i in zip(*case, strict=True))
    assert abs(edge) < 1e-12 or (alpha(*case) > 0) == (edge > 0)  # Eqs. 4.11, 4.17, 4.21


@seeded
@given(one_round())
def test_eq_4_30_right_and_wrong_rows_end_up_even(case):
    D, _, y, h = case
    for D_next, _ in (
        ref.adac2_update(*case, ref.adac2_alpha(*case)),
        ref.adaboost_update(D, y, h, ref.adaboost_alpha(D, y, h)),
    ):
        TP, FP, TN, FN = ref.confusion(y, h, D_next)
        assert pytest.approx((0.5, 0.5)) == (TP + TN, FP + FN)


@seeded
@given(training_set())
def test_costs_applied_once_descend_the_cost_loss(data):
    X, y, C = data
    rounds = ref.boost(stump, X, y, "adac2", C=C, T=5, cost_schedule="once").rounds
    losses = [fsum(C) / len(C)]
    losses += [ref.cost_loss(C, y, scores(rounds[: t + 1])) for t in range(len(rounds))]
    assert [b / a for a, b in pairwise(losses)] == pytest.approx([r.Z for r in rounds])
    assert all(r.Z < 1 for r in rounds if r is not rounds[-1])


def test_adac2_can_climb_the_cost_loss():
    y = [+1, -1, -1, +1, -1, -1]
    C = [1 if y_i > 0 else 0.5 for y_i in y]
    rounds = ref.boost(stump, range(6), y, "adac2", C=C).rounds
    losses = [ref.cost_loss(C, y, scores(rounds[: t + 1])) for t in range(len(rounds))]
    assert any(after > 1.01 * before for before, after in pairwise(losses))


def factors(name, C_P, C_N, alpha):
    """What one update multiplies TP, FP, TN and FN by, before the division by Z."""
    D, C, y, h = [0.25] * 4, [C_P, C_N, C_N, C_P], [+1, -1, -1, +1], [+1, +1, -1, -1]
    args = (D, y, h) if name == "adaboost" else (D, C, y, h)
    D_next, Z = getattr(ref, f"{name}_update")(*args, alpha)
    return [4 * Z * cell for cell in ref.confusion(y, h, D_next)]


@seeded
@given(cost, cost, st.floats(0.01, 5))
def test_table_2(P, N, a):
    table = {
        "adaboost": [exp(-a), exp(a), exp(-a), exp(a)],
        "adac1": [exp(-P * a), exp(N * a), exp(-N * a), exp(P * a)],
        "adac2": [P * exp(-a), N * exp(a), N * exp(-a), P * exp(a)],
        "adac3": [P * exp(-P * a), N * exp(N * a), N * exp(-N * a), P * exp(P * a)],
        "adacost": [exp(a * b / 2) for b in (P - 1, N + 1, N - 1, P + 1)],
        "csb2": [exp(-a), N * exp(a), exp(-a), P * exp(a)],
    }
    for name, row in table.items():
        assert factors(name, P, N, a) == pytest.approx(row, rel=1e-12), name


@seeded
@given(st.floats(0.05, 0.95), st.floats(0.01, 5))
def test_table_3(C_N, alpha):
    # Whether TP keeps more than TN, and whether FN gains more than FP.
    table = {
        "adaboost": (False, False),
        "adac1": (False, True),
        "adac2": (True, True),
        "adac3": (log(1 / C_N) > alpha * (1 - C_N), True),  # the paper's "uncertain"
        "adacost": (True, True),
        "csb2": (False, True),
    }
    for name, row in table.items():
        TP, FP, TN, FN = factors(name, 1, C_N, alpha)
        assert row == (TP > TN, FN > FP), name
