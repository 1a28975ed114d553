"""The loop: its start, its options, its stopping rules and its vote."""

from math import e, exp, log, nan, sqrt

import pytest

from csboost import reference as ref

X = range(4)
y = [+1, -1, -1, -1]
C = [4, 2, 2, 2]
ONE_FP = [+1, +1, -1, -1]
ONE_FN = [-1, -1, -1, -1]
HALF_WRONG = [+1, +1, +1, -1]
WITH_COSTS = ["adac1", "adac2", "adac3", "adacost", "csb1", "csb2"]


def scripted(answers, *args, y=y, **kwargs):
    """Boost a learner that gives these answers in turn, one round for each."""
    script = iter(answers)
    kwargs.setdefault("T", len(answers))
    return ref.boost(lambda *_: next(script).__getitem__, range(len(y)), y, *args, **kwargs)


def unnormalised(round_):
    return [
        round_.Z * after / before for before, after in zip(round_.D, round_.D_next, strict=True)
    ]


@pytest.mark.parametrize(
    ("sample_weight", "expected"),
    [
        (None, [1, 1, 1, 1]),
        ([5, 0, 2, 1], [5, 0, 2, 1]),
        ([0.5, 0, 0.25, 0.25], [1.5, 0, 0.75, 0.75]),
    ],
)
def test_the_learner_gets_counts(sample_weight, expected):
    seen = []

    def learner(X, y, weights):
        seen.append(weights)
        return ONE_FN.__getitem__

    ref.boost(learner, X, y, sample_weight=sample_weight, T=1)
    assert seen == [pytest.approx(expected)]


@pytest.mark.parametrize("algorithm", WITH_COSTS)
def test_cost_units_and_deleted_rows_do_not_matter(algorithm):
    base = scripted([ONE_FP, HALF_WRONG], algorithm, C=C)
    other = scripted(
        [[*ONE_FP, -1, -1], [*HALF_WRONG, -1, -1]],
        algorithm,
        y=[*y, +1, +1],
        C=[400, 200, 200, 200, 1e9, 1e-9],
        sample_weight=[1, 1, 1, 1, 0, 0],
    )
    assert [(r.alpha, r.Z) for r in other.rounds] == [(r.alpha, r.Z) for r in base.rounds]


@pytest.mark.parametrize(
    ("algorithm", "options", "D"),
    [
        *[(name, {}, [0.25] * 4) for name in WITH_COSTS],
        *[(name, {"start": "cost"}, [0.4, 0.2, 0.2, 0.2]) for name in ("adacost", "csb1", "csb2")],
        ("adac2", {"cost_schedule": "once"}, [0.4, 0.2, 0.2, 0.2]),
    ],
)
def test_start(algorithm, options, D):
    assert pytest.approx(D) == scripted([ONE_FP], algorithm, C=C, **options).rounds[0].D


def test_spread_costs_take_the_root():
    spread = scripted([ONE_FP, ONE_FN], "adac2", C=[4, 1, 1, 1], cost_schedule="spread")
    rooted = scripted([ONE_FP, ONE_FN], "adac2", C=[2, 1, 1, 1])
    assert [r.alpha for r in spread.rounds] == pytest.approx([r.alpha for r in rooted.rounds])


@pytest.mark.parametrize(("algorithm", "outside"), [("adac1", False), ("adac3", True)])
def test_exact_alpha_rule(algorithm, outside):
    (round_,) = scripted([ONE_FP], algorithm, C=C, alpha_rule="exact").rounds
    costs = [1, 0.5, 0.5, 0.5]
    assert round_.alpha == ref.exact_alpha(round_.D, costs, y, ONE_FP, cost_outside=outside)


def test_adacost_alpha_rules():
    assert scripted([ONE_FN], "adacost", C=C).rounds[0].alpha == pytest.approx(log(3) / 2)
    assert scripted([ONE_FN], "adacost", C=C, alpha_rule="fan").stop_reason == "no_edge"


@pytest.mark.parametrize(("algorithm", "step"), [("csb1", e), ("csb2", 3**0.25)])
def test_csb_and_the_learning_rate(algorithm, step):
    (round_,) = scripted([ONE_FN], algorithm, C=C, learning_rate=0.5).rounds
    assert (round_.alpha, round_.error) == pytest.approx((log(3) / 4, 0.25))
    assert unnormalised(round_) == pytest.approx([2 * step, 1 / step, 1 / step, 1 / step])


def test_expected_cost_vote():
    # Row 1 gets a smaller vote for +1 than for -1, but more than a tenth of it.
    answers, costs = [ONE_FP, ONE_FN], [10, 1, 1, 1]
    plain = scripted(answers, "csb2", C=costs)
    by_cost = scripted(answers, "csb2", C=costs, vote="expected_cost")
    assert by_cost.votes(1) == pytest.approx({-1: 0.1 * log(5) / 2, +1: log(3) / 2})
    assert (plain.predict(1), by_cost.predict(1)) == (-1, +1)


@pytest.mark.parametrize("algorithm", ["adaboost", *WITH_COSTS])
def test_a_perfect_learner_outvotes_the_rest(algorithm):
    fit = scripted([ONE_FP, y], algorithm, C=None if algorithm == "adaboost" else C, T=9)
    assert fit.stop_reason == "perfect"
    assert fit.rounds[1].alpha == pytest.approx(fit.rounds[0].alpha + log(9) / 2)
    assert [fit.predict(x) for x in X] == y


def test_errors_that_weigh_or_cost_nothing_are_perfect():
    assert scripted([ONE_FP], sample_weight=[1, 0, 1, 1]).stop_reason == "perfect"
    assert scripted([ONE_FP], "adac2", C=[1, 0, 1, 1]).stop_reason == "perfect"
    assert scripted([ONE_FP], "adac1", C=[1, 0, 1, 1], alpha_rule="exact").stop_reason == "perfect"
    assert scripted([ONE_FP], "adac1", C=[1, 0, 1, 1]).stop_reason == "n_estimators"


@pytest.mark.parametrize("h", [HALF_WRONG, [-y_i for y_i in y]])
def test_a_first_learner_with_no_edge_is_kept(h):
    fit = scripted([h], T=9, learning_rate=0.1)
    assert (fit.stop_reason, [r.alpha for r in fit.rounds]) == ("no_edge", [1])


def test_a_later_learner_with_no_edge_is_dropped():
    fit = scripted([ONE_FP, ONE_FP], T=9)
    assert (fit.stop_reason, len(fit.rounds)) == ("no_edge", 1)


def test_rareboost_goes_on_after_a_negative_alpha():
    fit = scripted([HALF_WRONG, y], "rareboost", T=9, learning_rate=0.5)
    a_p, a_n = log(1.5 / 2.5) / 4, log(1.5 / 0.5) / 4  # eps is half a row
    assert fit.rounds[0].alpha == pytest.approx((a_p, a_n))
    assert unnormalised(fit.rounds[0]) == pytest.approx([exp(-a_p), exp(a_p), exp(a_p), exp(-a_n)])
    assert fit.stop_reason == "perfect"
    last_a_n = log(8 * (1 - fit.rounds[1].D[0]) + 1) / 4
    assert fit.votes(1) == pytest.approx({+1: a_p, -1: last_a_n})


def test_rareboost_with_no_edge_and_labels_of_its_own():
    fit = scripted(["swsw"], "rareboost", y="ssww", pos_label="s", T=9)
    assert (fit.stop_reason, [r.alpha for r in fit.rounds]) == ("no_edge", [(1, 1)])
    fit = scripted(["sssw", "swws"], "rareboost", y="ssww", pos_label="s")
    assert fit.rounds[0].alpha == pytest.approx((log(2.5 / 1.5) / 2, log(3) / 2))


def test_three_classes():
    (round_,) = scripted(["abca"], "adac2", y="abcc", C=[1, 1, 0.5, 0.5]).rounds
    assert unnormalised(round_) == pytest.approx([5**-0.5, 5**-0.5, 5**-0.5 / 2, sqrt(5) / 2])


@pytest.mark.parametrize("classes", ["ab", "ba"])
def test_a_tied_vote_goes_to_the_first_class(classes):
    rounds = [ref.Round(lambda x, k=k: k, [], [], 0, 1.0, 1, []) for k in "ab"]
    assert ref.Ensemble(rounds, "", dict.fromkeys(classes, 1), +1).predict(0) == classes[0]


@pytest.mark.parametrize(
    ("algorithm", "arguments", "message"),
    [
        ("adac4", {}, "algorithm"),
        ("adac2", {"alpha_rule": "exact"}, "alpha_rule"),
        ("adac1", {"alpha_rule": "fan"}, "alpha_rule"),
        ("adaboost", {"C": C}, "no costs"),
        ("adac2", {"C": [1, 2]}, "C has 2"),
        ("adac2", {"C": [1, nan, 1, 1]}, "C must"),
        ("adac2", {"C": [1, 0, 0, 0], "sample_weight": [0, 1, 1, 1]}, "C must"),
        ("adac2", {"sample_weight": [0] * 4}, "sample_weight"),
        ("adac2", {"learning_rate": 0}, "learning_rate"),
        ("rareboost", {"pos_label": "sick"}, "pos_label"),
    ],
)
def test_bad_arguments(algorithm, arguments, message):
    with pytest.raises(ValueError, match=message):
        scripted([ONE_FP], algorithm, **arguments)
