"""The report's 95% intervals cover the truth, by simulation where that is hardest."""

import numpy as np
import pandas as pd
import pytest
from given_scores import FROZEN

from csboost import PolicyClassifier, column
from csboost.inspection import report

pytestmark = pytest.mark.slow

N_TRIALS = 400
COSTS = {"fn_cost": column("amount"), "fp_cost": 0.2, "tp_cost": 0.2}
MEASURES = (
    "money_saved",
    "money_saved_over_baseline",
    "recall",
    "precision",
    "false_alarm_rate",
    "calibration",
)


def draw(rng, n_days, per_day, shape, sigma=1.0, levels=None, day_sigma=0.0, entity_size=1):
    """Rows whose probability is right on average. A day's or an entity's rows err together."""
    n_rows = n_days * per_day
    day = np.arange(n_days).repeat(per_day)
    p = rng.beta(*shape, n_rows // entity_size).clip(1e-4, 1 - 1e-4)
    if levels is not None:
        p = np.where(p > np.divide(shape[0], sum(shape)), *levels)
    factor = rng.lognormal(-(day_sigma**2) / 2, day_sigma, n_days)[day]
    luck = rng.random(len(p)).repeat(entity_size)
    p = p.repeat(entity_size)
    amount = rng.lognormal(1, sigma, n_rows)
    entity = np.arange(n_rows) // entity_size
    table = pd.DataFrame({"p": p, "amount": amount, "day": day, "entity": entity})
    return table, 1 * (luck < p * factor)


CASES = {
    "few positives": ({"n_days": 1, "per_day": 100, "shape": (0.5, 16)}, COSTS, {}),
    "nearly all positive": (
        {"n_days": 1, "per_day": 40, "shape": (9, 0.5), "sigma": 1.5},
        COSTS,
        {},
    ),
    "heavy tails": ({"n_days": 1, "per_day": 600, "shape": (0.5, 8), "sigma": 1.8}, COSTS, {}),
    "ties": (
        {"n_days": 4, "per_day": 100, "shape": (1, 5), "sigma": 0, "levels": (0.3, 0.1)},
        COSTS | {"capacity": 10, "per": "day"},
        {},
    ),
    "days that differ": (
        {"n_days": 20, "per_day": 60, "shape": (1, 12), "day_sigma": 0.7},
        COSTS | {"capacity": 8, "per": "day"},
        {},
    ),
    "entities": (
        {"n_days": 1, "per_day": 900, "shape": (1, 9), "entity_size": 6},
        COSTS,
        {"groups": "entity"},
    ),
}


def coverage(case, n_trials=N_TRIALS):
    rows, terms, options = CASES[case]
    rng = np.random.default_rng(0)
    options = options | {"baseline": lambda X: X["p"] > 0.1, "pos_label": 1}
    options |= {"capacities": []} if "capacity" in terms else {}
    n_copies = 400_000 // (rows["n_days"] * rows["per_day"])
    population = draw(rng, **rows | {"n_days": rows["n_days"] * n_copies})
    policy = PolicyClassifier(FROZEN, pos_label=1, **terms).fit(*population)
    whole = report(policy, *population, **options).overall
    truth = {m: whole[m].value / (n_copies if m.startswith("money") else 1) for m in MEASURES}
    is_covered = {measure: [] for measure in MEASURES}
    for _ in range(n_trials):
        found = report(policy, *draw(rng, **rows), **options).overall
        for measure in MEASURES:
            _, low, high = found[measure]
            if not np.isnan(low):
                is_covered[measure].append(low - 1e-9 <= truth[measure] <= high + 1e-9)
    return {measure: np.mean(hits) for measure, hits in is_covered.items()}


@pytest.mark.parametrize("case", CASES)
def test_each_interval_covers(case):
    found = coverage(case)
    assert min(found.values()) >= 0.93, found
