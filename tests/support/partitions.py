"""A table whose partitions are as unlike as they can be, and ways to hand it to Dask."""

from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd

from csboost import C45Classifier

N = 1500
CUTS = [0, 0, 200, 201, 700, 700, 1200, N]


def tree(**options):
    usual = {"max_depth": 3, "max_bins": 64, "subtree_raising": False}
    return C45Classifier(**usual | options)


def claims():
    """Under CUTS two partitions are empty and the first two that are not have one class.

    Only the last has the shop "online", and one has no age at all.
    """
    rng = np.random.default_rng(0)
    amount, age = rng.lognormal(size=N), rng.integers(18, 80, N).astype(float)
    shop = rng.choice(["food", "fuel", "toys"], N).astype(object)
    shop[1350:] = "online"
    abroad = rng.random(N) < 0.3
    risk = np.log(amount) - age / 40 + 1.5 * (shop == "online") + abroad + rng.normal(size=N)
    y = np.where(risk > 0.6, "fraud", "honest")
    y[:201] = "honest"
    amount[rng.random(N) < 0.1], age[:200], shop[rng.random(N) < 0.05] = np.nan, np.nan, None
    X = pd.DataFrame({"amount": amount, "flat": 1, "age": age, "shop": shop, "abroad": abroad})
    X.index = pd.Index(rng.permutation(N) * 3, name="claim")
    return X, pd.Series(y, X.index, name="outcome")


def visits(n=6000):
    """Many categories, a crossing and a date, with what else CostBoost's fit takes for each row."""
    rng = np.random.default_rng(0)
    shop, till, amount = rng.integers(0, 60, n), rng.integers(0, 4, n), rng.lognormal(size=n)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D")
    log_odds = np.log(amount) + shop % 3 + 2 * ((shop + till) % 2) + 2 * (day.day_of_week == 5) - 4
    X = pd.DataFrame({"amount": amount, "shop": shop.astype(str), "day": day})
    X["till"] = pd.Categorical(till)
    by_row = {
        "groups": pd.Series(rng.integers(0, 900, n)).map("customer {}".format),
        "time": X["day"],
        "sample_weight": rng.integers(0, 3, n),
    }
    return X, pd.Series(rng.logistic(size=n) < log_odds).astype(int), by_row


def spread(values, cuts=CUTS):
    """In partitions that end at these rows."""
    if isinstance(values, np.ndarray):
        return da.from_array(values, (tuple(np.diff(cuts).tolist()), *values.shape[1:]))
    return frame_of([values.iloc[start:stop] for start, stop in pairwise(cuts)])


def frame_of(pieces):
    with dask.config.set({"dataframe.convert-string": False}):
        tasks = [dask.delayed(piece, traverse=False) for piece in pieces]
        return dd.from_delayed(tasks, meta=pieces[0].iloc[:0], verify_meta=False)
