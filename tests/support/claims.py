"""A table as a plain `read_csv` gives it, on which CostBoost makes every kind of feature."""

import numpy as np
import pandas as pd
from scipy.special import expit

import csboost

REMARK = "the car was parked outside my house when a van hit it at night"


def claims(n_rows, seed):
    rng = np.random.RandomState(seed)  # whose stream never changes
    cover, garage = rng.lognormal(8, 1.5, n_rows), rng.randint(30, size=n_rows)
    ratio, age, is_vague = rng.normal(size=n_rows), rng.normal(size=n_rows), rng.rand(n_rows) < 0.2
    filed = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.randint(60, size=n_rows), "D")
    remarks = [" ".join(words) for words in rng.choice(REMARK.split(), (n_rows, 8))]
    X = pd.DataFrame(
        {
            "amount": [f"${amount:,.2f}" for amount in cover * np.exp(ratio / 4 - 1)],
            "cover": cover.round(),
            "age": age.round(2),
            "garage": (garage + 100).astype(str),
            "filed": filed.strftime("%d/%m/%Y"),
            "remark": np.char.add(remarks, np.where(is_vague, ", no witnesses", "")),
        }
    )
    log_odds = 1.5 * ratio + age + garage / 10 + 2 * is_vague + (filed.day_of_week > 4) - 4
    return X, np.where(rng.rand(n_rows) < expit(log_odds), "false", "sound")


def new_claims():
    return claims(12, 1)[0]


def fitted_on_claims():
    X, y = claims(1500, 0)
    model, amount = csboost.CostBoostClassifier(n_estimators=4), csboost.column("amount")
    actions = {"pay": {"false": amount, "sound": 0}, "visit": 80}
    policy = csboost.ActionPolicy(model, actions=actions, capacity={"visit": 3}, per="filed")
    return {"CostBoost": model.fit(X, y), "ActionPolicy": policy.fit(X, y)}
