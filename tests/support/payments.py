"""A raw table on which CostBoost uses every kind of feature. Fixtures depend on its rows."""

import numpy as np
import pandas as pd


def payments(n_rows, seed=0, n_classes=2):
    rng = np.random.RandomState(seed)
    shop, channel = rng.randint(40, size=n_rows), rng.randint(4, size=n_rows)
    card = rng.randint(3, size=n_rows)
    usual = 10.0 * (1 + shop % 8)
    amount = (usual * rng.lognormal(0, 0.4, n_rows)).round(2)
    seconds = np.sort(rng.randint(0, 60 * 86400, n_rows))
    paid = pd.Timestamp("2024-03-01", tz="America/New_York") + pd.to_timedelta(seconds, "s")
    X = pd.DataFrame(
        {
            "amount": amount,
            "age": np.where(rng.rand(n_rows) < 0.1, np.nan, rng.randint(18, 80, n_rows)),
            "shop": [f"shop {number}" for number in shop],
            "channel": np.array(["web", "Web", "phone", "café"])[channel],
            "card": pd.Categorical.from_codes(card, ["plain", "gold", "black"], ordered=True),
            "code": [f"{number:05d}" for number in rng.randint(5, size=n_rows)],
            "is_new": rng.rand(n_rows) < 0.3,
            "paid": paid,
            "day": paid.tz_localize(None).normalize(),
        }
    )
    risk = 2.5 * ((channel + card) % 2) + 2 * (amount > 1.3 * usual) + (shop % 5 == 0)
    risk = risk + 1.5 * (paid.day_of_week.to_numpy() > 4) + rng.logistic(size=n_rows) * 0.6
    y = np.where(risk > 4, "fraud", np.where((risk < 0.5) & (n_classes > 2), "refund", "sound"))
    return X, y


def new_payments():
    X, _ = payments(40, seed=1)
    X.loc[0, "shop"], X.loc[1, "channel"] = "unseen", None
    X["paid"] = X["paid"].iloc[::10].repeat(10).array + pd.to_timedelta(np.arange(40), "s")
    X["day"] = X["paid"].dt.tz_localize(None).dt.normalize()
    return X
