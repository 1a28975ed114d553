"""Small seeded tables, each of which takes CostBoost's fit down some of its paths."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

N_NEW = 60


@dataclass
class Case:
    """The last `N_NEW` rows are kept for prediction."""

    X: pd.DataFrame
    y: np.ndarray
    fit: dict = field(default_factory=dict)  # sample_weight, groups and time
    params: dict = field(default_factory=dict)


def labels(rng, log_odds):
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(int)


def names(prefix, codes):
    return np.array([f"{prefix}{code}" for code in codes], object)


def with_gaps(rng, cells, share):
    return pd.Series(cells).mask(rng.random(len(cells)) < share)


def dates(days):
    return pd.Timestamp("2020-01-01") + pd.to_timedelta(np.round(days * 24), "h")


def numbers(
    rng,
    n=120,
    noise=1.0,
    decimals=9,
    missing=0.0,
    width=3,
    weighted=False,
    spike=False,
    heavy=False,
):
    n += N_NEW
    X = rng.normal(size=(n, width)).round(decimals)
    y = X[:, 0] + noise * (X[:, 1] * (X[:, 2] > 0) + rng.logistic(size=n)) > 0.4 + noise
    X[rng.random(X.shape) < missing] = np.nan
    X[-N_NEW:][rng.random((N_NEW, width)) < 0.1] = np.nan
    if spike:
        X[np.flatnonzero(y)[::2]] = 0
    fit = {"sample_weight": rng.integers(0, 4, n)} if weighted else {}
    if heavy:
        fit["sample_weight"] = rng.uniform(500, 900, n)
    return Case(pd.DataFrame(X).add_prefix("x"), y.astype(int), fit)


def months_since(rng, n=300):
    """-7 marks "never"."""
    n += N_NEW
    months = np.where(rng.random(n) < 0.4, -7, rng.integers(0, 60, n))
    y = labels(rng, np.where(months < 0, -3, 1 - months / 15))
    return Case(pd.DataFrame({"months": months, "x": rng.normal(size=n)}), y)


def few_categories(rng, n=200):
    n += N_NEW
    colour, grade, flag = rng.integers(0, 5, n), rng.integers(0, 4, n), rng.random(n) < 0.3
    y = labels(rng, 1.5 * (colour == 2) + 0.7 * grade + flag - 3)
    colour[-10:] = 9  # unseen
    grades = ["poor", "fair", "good", "best"]
    X = {
        "colour": with_gaps(rng, names("c", colour), 0.1),
        "grade": pd.Categorical.from_codes(np.where(rng.random(n) < 0.1, -1, grade), grades, True),
        "flag": flag,
        "size": rng.normal(size=n),
    }
    return Case(pd.DataFrame(X), y)


def noise_categories(rng, n=500, with_time=False, turns_bad=None):
    """Only x tells the label, unless one category `turns_bad` in the latest rows."""
    n += N_NEW
    x, codes = rng.normal(size=n), rng.integers(0, [4, 8, 30], (n, 3))
    y = labels(rng, 2 * x - 1.5)
    if turns_bad is not None:
        y[(np.arange(n) > 0.87 * (n - N_NEW)) & (codes[:, 0] == turns_bad)] = 1
    X = pd.DataFrame({"x": x} | {f"c{j}": names("c", codes[:, j]) for j in range(3)})
    return Case(X, y, {"time": dates(np.arange(n)).to_numpy()} if with_time else {})


def many_categories(rng, n=300, n_shops=25, ordered=False):
    n += N_NEW
    shop, amount = rng.integers(0, n_shops, n), rng.normal(size=n)
    y = labels(rng, 3 * rng.normal(size=n_shops)[shop] + amount - 1.5)
    shop[-10:] = n_shops  # unseen
    if ordered:
        shops = pd.Categorical.from_codes(shop, names("s", range(n_shops + 1)), ordered=True)
    else:
        shops = with_gaps(rng, names("s", shop), 0.05)
    return Case(pd.DataFrame({"shop": shops, "amount": amount, "id": names("r", range(n))}), y)


def crossed(rng, n=700):
    """A price that is odd for its product, and a product with a channel."""
    n += N_NEW
    product, channel, oddness = rng.integers(0, 18, n), rng.integers(0, 2, n), rng.normal(size=n)
    sign = rng.choice([-1, 1], 18)[product]
    y = labels(rng, 3 * sign * (2 * channel - 1) + 5 * np.sign(oddness) * (product % 2 - 0.5) - 1)
    X = {
        "product": with_gaps(rng, names("p", product), 0.03),
        "channel": names("c", channel),
        "price": with_gaps(rng, oddness + 0.3 * np.sin(product), 0.05),
        "noise": names("n", rng.integers(0, 2, n)),
    }
    return Case(pd.DataFrame(X), y)


def weak_crossing(rng, n=900):
    """Pairs that pass chance only by what one of their columns explains alone."""
    n += N_NEW
    product, channel = rng.integers(0, 18, n), rng.integers(0, 2, n)
    y = labels(rng, 4 * rng.choice([-1, 1], 18)[product] * (2 * channel - 1) - 1)
    X = {"product": names("p", product), "channel": names("c", channel)}
    return Case(pd.DataFrame(X | {"noise": rng.normal(size=n)}), y)


def calendar(rng, n=250):
    n += N_NEW
    when = dates(rng.uniform(-30_000, 3000, n))
    y = labels(rng, 2 * (when.day_of_week >= 5) + 1.5 * (when.hour < 6) + (when.month == 2) - 2)
    return Case(pd.DataFrame({"when": with_gaps(rng, when, 0.05), "x": rng.normal(size=n)}), y)


def grouped(rng, n_groups=50, size=6, spread=3.0):
    """`spread` is how far the groups differ in their log odds."""
    n = n_groups * size + N_NEW
    group, x = rng.integers(0, n_groups, n), rng.normal(size=n)
    own = rng.normal(size=n_groups)[group]
    y = labels(rng, spread * own + x - 1.5)
    X = {"x": x, "trait": own + rng.normal(size=n), "ward": names("w", rng.integers(0, 20, n))}
    return Case(pd.DataFrame(X), y, {"groups": names("g", group)})


def customers(rng, n_customers=60, size=5, jitter=0.02, with_id=False):
    """No `groups` say which rows are one customer's."""
    n = n_customers * size + N_NEW
    customer, traits = rng.integers(0, n_customers, n), rng.normal(size=(n_customers, 3))
    y = labels(rng, traits[:, 0] - 1)[customer]
    X = pd.DataFrame(traits[customer] + rng.normal(0, jitter, (n, 3))).add_prefix("x")
    X["postcode"] = names("p", rng.integers(0, 25, n_customers)[customer])
    X["amount"] = rng.normal(size=n)
    if with_id:
        X["id"] = names("c", customer)
    return Case(X, y)


def diagnoses(rng, n=400, n_codes=40):
    n += N_NEW
    code, x = rng.integers(0, n_codes, n), rng.normal(size=n)
    y = labels(rng, np.where(np.arange(n_codes) % 3, -5, 5)[code] + x)
    code[-10:] = n_codes  # unseen
    return Case(pd.DataFrame({"code": names("d", code), "x": x}), y)


def timed(rng, n=300, drift=0.0, tied=0.0, n_groups=0, new_shops=0):
    """`tied` is the share of the rows that have the first time."""
    n += N_NEW
    day = np.sort(rng.uniform(0, 400, n)) * (np.arange(n) >= tied * n)
    shop, x = rng.integers(0, 20, n), rng.normal(size=n)
    y = labels(rng, 2 * rng.normal(size=20)[shop] + x + drift * (day > 200) - 1.5 - drift / 2)
    if new_shops:
        is_new = (np.arange(n) > 0.9 * (n - N_NEW)) & (rng.random(n) < 0.4)
        shop[is_new] = 20 + rng.integers(0, new_shops, is_new.sum())
        y[is_new] = 1
    X = {"when": dates(day), "shop": names("s", shop), "x": x}
    fit = {"time": dates(day).to_numpy()}
    if n_groups:
        fit["groups"] = rng.integers(0, n_groups, n)
    return Case(pd.DataFrame(X), y, fit)


def dated(rng, n=400, days=400, trend=0.0, late=0, serial=False, sort=False, with_time=False):
    """In the last `late` days, few positives are known yet."""
    n += N_NEW
    day, x = np.sort(rng.uniform(0, days, n)), rng.normal(size=n)
    y = labels(rng, x + trend * (day / days - 0.5) - 0.8)
    y[(day > day[-N_NEW] - late) & (late > 0) & (rng.random(n) < 0.97)] = 0
    order = np.append(np.argsort(y[:-N_NEW]), np.arange(n - N_NEW, n)) if sort else np.arange(n)
    X = pd.DataFrame({"x": x[order], "when": np.arange(n) if serial else dates(day)})
    return Case(X, y[order], {"time": dates(day).to_numpy()} if with_time else {})


def in_classes(rng, case, n_classes):
    """The same table, with its negatives parted into more classes by its last column."""
    last = case.X.select_dtypes("number").iloc[:, -1].fillna(0) + rng.normal(size=len(case.y))
    others = pd.qcut(last, n_classes - 1, labels=False).to_numpy()
    case.y = np.where(case.y == 1, "fraud", names("kind ", others))
    return case


def flags(rng, n=400, width=3, weight=None):
    n += N_NEW
    X = rng.integers(0, 2, (n, width))
    fit = {} if weight is None else {"sample_weight": np.full(n, weight)}
    return Case(pd.DataFrame(X).add_prefix("x"), labels(rng, X[:, 0] + X[:, 1] * X[:, 2] - 2), fit)


def one_number(rng, n):
    n += N_NEW
    x = rng.normal(size=n)
    return Case(pd.DataFrame({"x": x}), labels(rng, np.sin(9 * x) - 1.5))


def related(rng, n=500, by=None):
    """The label turns on a ratio, and on the wait between two dates."""
    n += N_NEW
    income, booked = rng.lognormal(sigma=2, size=n), rng.uniform(0, 900, n)
    burden, wait = rng.lognormal(sigma=0.3, size=n), rng.exponential(10, n)
    y = labels(rng, 10 * np.log(burden) + 4 * (wait > 10) - 3)
    X = {"debt": income * burden, "income": with_gaps(rng, income * (rng.random(n) > 0.03), 0.05)}
    X |= {"booked": dates(booked), "due": dates(booked + wait)}
    given = {"groups": rng.integers(0, 100, n), "time": X["booked"].to_numpy()}
    return Case(pd.DataFrame(X), y, {by: given[by]} if by else {})
