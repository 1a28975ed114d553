"""CostBoost's public `fit` against the reference, round by round and with every heuristic on.

`TWIN_SEEDS=20` runs each case on more tables.
"""

import os
from functools import partial

import numpy as np
import pytest
import twin_tables as tables
from csboost.reference.costboost import model as reference_model
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from twin_tables import N_NEW

from csboost import CostBoostClassifier, reference
from csboost._core.gbdt.one_vs_rest import reconcile
from csboost._core.router import set_simd_level, simd_levels

SEEDS = range(int(os.environ.get("TWIN_SEEDS", "1")))


def case(make, n_estimators, *, n_classes=2, params=None, **options):
    def build(rng):
        made = make(rng, **options)
        made.params = {"n_estimators": n_estimators} | (params or {})
        return made if n_classes == 2 else tables.in_classes(rng, made, n_classes)

    return build


def constrained(*signs, pos_label=1):
    return {"monotonic_cst": list(signs), "pos_label": pos_label}


QUICK = {
    "missing values": case(tables.numbers, 8, missing=0.15),
    "weights": case(tables.numbers, 8, weighted=True, decimals=1),
    "heavy weights": case(tables.numbers, 4, heavy=True),
    "few positives": case(tables.numbers, 8, n=16),
    "a marker": case(tables.months_since, 4),
    "clean labels": case(tables.numbers, 22, n=150, noise=0),
    "more values than bins": case(tables.numbers, 3, n=400, spike=True),
    "a large table": case(tables.one_number, 2, n=205_000),
    "frequent patterns": case(tables.numbers, 5, n=300, decimals=0),
    "some of the columns": case(tables.numbers, 4, width=7),
    "constraints": case(tables.numbers, 8, missing=0.1, params=constrained(1, -1, 0)),
    "the commoner class is positive": case(
        tables.numbers, 4, params=constrained(-1, 0, 0, pos_label=0)
    ),
    "depth and rate": case(tables.numbers, 5, params={"max_depth": 2, "learning_rate": 0.5}),
    "flags": case(tables.flags, 5),
    "flags of equal weight": case(tables.flags, 5, n=200, width=7, weight=10),
    "few categories": case(tables.few_categories, 5),
    "constrained categories": case(tables.few_categories, 5, params=constrained(0, 1, 1, 0)),
    "noise categories": case(tables.noise_categories, 5),
    "noise categories and time": case(tables.noise_categories, 6, with_time=True),
    "a category turns bad": case(tables.noise_categories, 4, with_time=True, turns_bad=0),
    "another turns bad": case(tables.noise_categories, 4, with_time=True, turns_bad=1),
    "many categories": case(tables.many_categories, 4),
    "more categories than bins": case(tables.many_categories, 2, n=1200, n_shops=400),
    "many ordered categories": case(tables.many_categories, 4, n=500, n_shops=40, ordered=True),
    "crossings": case(tables.crossed, 3),
    "crossings in shallow trees": case(tables.crossed, 3, params={"max_depth": 2}),
    "no crossings in stumps": case(tables.crossed, 3, params={"max_depth": 1}),
    "crossings that add nothing": case(tables.weak_crossing, 2),
    "relations": case(tables.related, 3),
    "relations and groups": case(tables.related, 2, by="groups"),
    "relations and time": case(tables.related, 2, by="time"),
    "relations and three classes": case(tables.related, 2, n_classes=3),
    "dates": case(tables.calendar, 4),
    "a constrained date": case(tables.calendar, 4, params=constrained(1, 0)),
    "groups": case(tables.grouped, 4),
    "groups of one label": case(tables.grouped, 4, spread=30),
    "three groups": case(tables.grouped, 4, n_groups=3, size=60, spread=0.5),
    "entities": case(tables.customers, 3),
    "entities that vary": case(tables.customers, 3, jitter=0.15),
    "entities and their identifier": case(tables.customers, 3, with_id=True),
    "an identifier": case(tables.diagnoses, 3),
    "a date with no trend": case(tables.dated, 3),
    "a date with a trend": case(tables.dated, 3, days=100, trend=5),
    "a serial number with a trend": case(tables.dated, 3, serial=True, trend=5),
    "a row number": case(tables.dated, 3, serial=True, sort=True),
    "late labels": case(tables.dated, 2, n=1000, late=80),
    "late labels and time": case(tables.dated, 2, n=1000, late=80, with_time=True),
    "time and a trend": case(tables.dated, 6, n=600, trend=8, with_time=True),
    "time": case(tables.timed, 4),
    "time and drift": case(tables.timed, 4, drift=3),
    "a tied first time": case(tables.timed, 4, tied=0.5),
    "time and new categories": case(tables.timed, 3, n=700, new_shops=2),
    "time and groups": case(tables.timed, 3, n_groups=40),
    "three classes": case(tables.numbers, 4, n_classes=3),
    "four classes of flags": case(tables.flags, 3, n_classes=4),
    "three classes and categories": case(tables.many_categories, 2, n_classes=3),
    "three classes and groups": case(tables.grouped, 2, n_classes=3),
    "three classes and time": case(tables.timed, 2, n_classes=3),
    "three classes and a constraint": case(
        tables.numbers, 3, n_classes=3, params=constrained(1, 0, 0, pos_label="fraud")
    ),
}
SLOW = {
    "until it stops": case(tables.numbers, 2000, n=80, noise=1.5),
    "until it stops, with time": case(tables.timed, 2000, n=150),
    "deeper trees": case(tables.numbers, 1, n=4500, decimals=1, noise=0.5),
    "more patterns than buckets tell apart": case(tables.flags, 1, n=36_000, width=14),
}


def cells(X):
    """A frame as the reference takes it: rows of Python values, with None for a missing one."""
    return X.astype(object).where(X.notna(), None).to_numpy().tolist()


def fit_reference(X, y, fit, params, random_state):
    lists = {name: values.tolist() for name, values in fit.items()}
    if "time" in fit:
        lists["time"] = fit["time"].astype("datetime64[s]").tolist()
    ordered = {j: X[name].cat for j, name in enumerate(X) if X[name].dtype == "category"}
    return reference.fit_costboost(
        cells(X),
        y.tolist(),
        lists.get("sample_weight"),
        seed=int(np.random.RandomState(random_state).randint(2**31 - 1)),
        max_rounds=params["n_estimators"],
        monotonic=params.get("monotonic_cst"),
        groups=lists.get("groups"),
        time=lists.get("time"),
        orders={j: column.categories.tolist() for j, column in ordered.items()},
        pos_label=params.get("pos_label"),
        max_depth=params.get("max_depth"),
        learning_rate=params.get("learning_rate"),
    )


def cases():
    return [
        pytest.param(
            build,
            seed,
            id=f"{name}-{seed}",
            marks=[pytest.mark.slow] if name in SLOW else [],
        )
        for name, build in (QUICK | SLOW).items()
        for seed in SEEDS
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("build", "seed"), cases())
def test_the_whole_fit(build, seed):
    made = build(np.random.default_rng(seed))
    X, y, new = made.X[:-N_NEW], made.y[:-N_NEW], made.X[-N_NEW:]
    fit = {name: values[:-N_NEW] for name, values in made.fit.items()}
    model = CostBoostClassifier(**made.params, random_state=seed).fit(X, y, **fit)
    twin = fit_reference(X, y, fit, made.params, seed)

    assert_allclose(model.validation_loss_, twin.losses, rtol=1e-5)
    assert (model.n_rounds_, model.stop_reason_) == (twin.n_rounds, twin.stop_reason)
    assert_allclose(model.feature_importances_, twin.importances, atol=1e-4)
    assert_allclose(model.predict_proba(new), list(map(twin.probabilities, cells(new))), atol=2e-5)
    if len(model.classes_) == 2:
        (negative,) = set(model.classes_) - {model.pos_label_}
        is_flagged = model.predict(new, cost={model.pos_label_: 3, negative: 1}) == model.pos_label_
        assert_array_equal(is_flagged, [twin.decide(x, 3, 1) for x in cells(new)])


@pytest.mark.parametrize("n_classes", [3, 7, 300])
def test_one_offset_makes_the_classes_probabilities_sum_to_one(n_classes):
    rng = np.random.default_rng(0)
    spreads = np.repeat([0, 0.1, 1, 4, 300, 3000], 20)[:, np.newaxis]
    log_odds = rng.normal(-3, 3, (120, 1)) + spreads * rng.normal(size=(120, n_classes))
    found = reconcile(log_odds)
    assert_allclose(expit(found).sum(axis=1), 1, rtol=1e-12)
    expected = [reference_model.reconcile(row) for row in log_odds[:80].tolist()]
    assert_allclose(found[:80], expected, atol=1e-6)


def with_prose(rng):
    made = tables.crossed(rng, 3000)
    words = rng.zipf(1.3, (len(made.y), 12)) % 500 + made.y[:, np.newaxis]
    made.X["note"] = [" ".join(f"word {number}" for number in row) for row in words]
    return made


@pytest.mark.parametrize(
    "make",
    [
        partial(tables.numbers, n=9000, missing=0.1, weighted=True),
        tables.related,
        tables.customers,
        with_prose,
    ],
    ids=["weights", "relations", "entities", "crossings and prose"],
)
def test_every_instruction_set_gives_the_same_model(make):
    made = make(np.random.default_rng(0))
    expected = CostBoostClassifier(n_estimators=10).fit(made.X, made.y, **made.fit)
    set_simd_level("baseline")
    try:
        found = CostBoostClassifier(n_estimators=10).fit(made.X, made.y, **made.fit)
        proba = found.predict_proba(made.X)
    finally:
        set_simd_level(simd_levels()[-1])
    assert_array_equal(found.validation_loss_, expected.validation_loss_)
    assert_array_equal(proba, expected.predict_proba(made.X))
