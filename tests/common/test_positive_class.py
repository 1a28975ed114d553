"""A cost never lands on a class that the user did not mean, in silence."""

from enum import StrEnum

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.model_selection import cross_val_predict, cross_val_score

from csboost import AdaC2Classifier, CostBoostClassifier, CostSearchCV, survey

RNG = np.random.default_rng(0)
RARE = np.arange(120) % 4 == 0
X = RNG.normal(size=(120, 2)) + 2 * RARE[:, np.newaxis]
EVEN = np.r_[np.flatnonzero(RARE), np.flatnonzero(~RARE)[:30]]
CLOSE = np.r_[np.flatnonzero(RARE), np.flatnonzero(~RARE)[:45]]

MODELS = {
    "AdaC2": lambda **options: AdaC2Classifier(n_estimators=2, **options),
    "CostBoost": lambda **options: CostBoostClassifier(**options),
    "MetaCost": lambda **options: survey.MetaCostClassifier(n_estimators=2, **options),
}
RECODERS = {
    "cross_val_predict": lambda m, y, **o: cross_val_predict(
        m, X, y, cv=2, method="predict_proba", **o
    ),
    "Voting": lambda m, y, **o: VotingClassifier([("m", m)], **o).fit(X, y),
    "Stacking": lambda m, y, **o: StackingClassifier([("m", m)], cv=2, **o).fit(X, y),
    "Bagging": lambda m, y, **o: BaggingClassifier(m, 2, random_state=0, **o).fit(X, y),
}
each_model = pytest.mark.parametrize("make", MODELS.values(), ids=list(MODELS))
each_recoder = pytest.mark.parametrize("run", RECODERS.values(), ids=list(RECODERS))
booster = MODELS["AdaC2"]


def labelled(rare, common):
    return np.where(RARE, rare, common)


@each_model
@pytest.mark.parametrize(
    ("y", "rows", "chosen", "why"),
    [
        (labelled("fraud", "ok"), EVEN, "ok", "sampler"),
        (labelled(0, 1), CLOSE, 0, "1 is positive by custom"),
        (labelled(False, True), CLOSE, False, "True is positive by custom"),
        (
            np.where(np.arange(120) == 1, "ok.", labelled("fraud", "ok")),
            slice(None),
            "fraud",
            r"'ok' \(89 rows\), 'fraud' \(30 rows\), 'ok.' \(1 row\)",
        ),
    ],
    ids=["balanced", "1 is larger", "True is larger", "a mistyped label"],
)
def test_a_doubtful_choice_is_an_error(make, y, rows, chosen, why):
    with pytest.raises(ValueError, match=f"matters for cost=2, is in doubt.*{why}.*pos_label"):
        make(cost=2).fit(X[rows], y[rows])
    make(cost=2, pos_label=chosen).fit(X[rows], y[rows])
    make(cost=dict.fromkeys(y.tolist(), 1)).fit(X[rows], y[rows])
    make().fit(X[rows], y[rows])


@each_model
def test_a_plain_choice_draws_no_warning(make):
    for y in (labelled("fraud", "ok"), labelled(1, 0), labelled(0, 1), labelled(1, 2)):
        make(cost=2).fit(X, y)
    assert make(cost=2).fit(X[EVEN], RARE[EVEN]).pos_label_ is True


@each_recoder
def test_a_label_that_recoding_has_removed_is_explained(run):
    for options, y in [
        ({"pos_label": "fraud"}, labelled("fraud", "ok")),
        ({"cost": {"fraud": 2, "ok": 1}}, labelled("fraud", "ok")),
        ({"cost": {1: 2, 2: 1}}, labelled(1, 2)),
    ]:
        with pytest.raises(ValueError, match=r"a wrapper has recoded them.*by its code"):
            run(booster(**options), y)


@pytest.mark.parametrize(
    ("options", "y", "why"),
    [
        ({"prevalence": 0.09}, labelled("ok", "fraud"), "prevalence says"),
        ({"prevalence": 0.25}, labelled(0, 1), "by custom"),
        ({"monotonic_cst": [-1, 0]}, labelled(0, 1), "by custom"),
    ],
)
def test_other_settings_depend_on_it_too(options, y, why):
    with pytest.raises(ValueError, match=f"{next(iter(options))}, is in doubt.*{why}.*pos_label"):
        CostBoostClassifier(**options).fit(X, y)
    CostBoostClassifier(**options, pos_label=y[1]).fit(X, y)


def test_a_cost_that_comes_after_the_fit_is_checked_too():
    model = CostBoostClassifier().fit(X[EVEN], labelled("fraud", "ok")[EVEN])
    with pytest.raises(ValueError, match="in doubt"):
        model.predict(X, cost=5)


@each_recoder
def test_the_ways_round_recoding_draw_no_warning(run):
    run(booster(cost=2), labelled("fraud", "ok"))
    run(booster(cost=2, pos_label=0), labelled("fraud", "ok"))
    run(booster(cost=2, pos_label=1), labelled(-1, 1))
    run(booster(cost=2, pos_label=1), labelled(0, 1))


def test_wrappers_that_keep_the_labels_are_not_blamed():
    model, y = booster(cost=2, pos_label=1), labelled(1, 2)
    cross_val_score(model, X, y, cv=2)
    cross_val_predict(model, X, y, cv=2)
    CalibratedClassifierCV(model, cv=2).fit(X, y)
    with pytest.raises(ValueError, match=r"is not one of the labels \[1, 2\]\.$"):
        booster(pos_label="fraud").fit(X, y)


class Outcome(StrEnum):
    FRAUD = "fraud"
    OK = "ok"


@pytest.mark.parametrize(
    "make",
    [
        *MODELS.values(),
        lambda **options: CostSearchCV(booster(), "f1", costs=[2], cv=2, **options),
    ],
)
def test_a_member_of_a_strenum_is_its_text(make):
    y = labelled("fraud", "ok")
    model = make(pos_label=Outcome.OK).fit(X, [Outcome(label) for label in y])
    assert model.pos_label_ == "ok"
    assert model.score(X, y) > 0.7
