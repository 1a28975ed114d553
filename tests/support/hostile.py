"""Seeded tables, labels, weights and settings that are meant to break an estimator."""

import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

HUGE, TINY = np.finfo(float).max, 5e-324
WORDS = [
    "a",
    "A ",
    "b",
    "",
    " ",
    "nan",
    "None",
    "1",
    "01",
    "1.0",
    "true",
    "é",
    "😀",
    "a\nb",
    "x" * 999,
]
ODDITIES = [
    *(None, pd.NA, pd.NaT, np.nan, True, 0, -0.0, 2**64, 10**400, np.float16(1), np.inf, 1j),
    *(Decimal("1.5"), Decimal("NaN"), Decimal("sNaN"), Decimal("1e999"), Fraction(1, 3)),
    *("a", "1e999", "9" * 5000, "\0", "\ud800", b"\xff", [1], {}, (), datetime.date(2020, 1, 1)),
    *(np.ma.masked, np.zeros(2), Fraction(10**400), np.finfo(np.longdouble).max),
]


def pick(rng, *options):
    return options[rng.integers(len(options))]


def draw(rng, pool, n):
    cells = np.fromiter(pool, object, len(pool))
    return rng.choice(rng.choice(cells, rng.integers(1, 6)), n)


def numbers(rng, y):
    """A column that follows the classes `y`, or not, at some unkind scale."""
    n = len(y)
    x = rng.normal(size=n) + y * pick(rng, 0, 1, 3, 50)
    unit = x / np.abs(x).max()
    return pick(
        rng,
        x,
        x.round(),
        unit * HUGE,
        unit * TINY * 9,
        np.sign(x) * 10.0 ** (np.abs(unit) * 600 - 300),
        1 + x.round() * np.finfo(float).eps,
        draw(rng, [HUGE, -HUGE, TINY, 0.0, -0.0, 1.0], n).astype(float),
        np.where(np.arange(n) == 0, 1e300, x),
        np.zeros(n),
        np.arange(n),
        (unit * 2.0**62).astype(np.int64),
        np.iinfo(np.int64).max - y,
        (unit * 127).astype(np.int8),
        (unit * 65000).astype(np.float16),
        (unit * 3.4e38).astype(np.float32),
    )


def with_missing(rng, cells, y):
    where = pick(rng, *(rng.random(len(y)) < share for share in (0, 0, 0, 0.1, 0.9, 1)), y == 0)
    if not where.any():
        return cells
    return np.where(where, np.nan if cells.dtype.kind == "f" else None, cells)


def column(rng, y, kind):
    n = len(y)
    if kind == "odd":
        return draw(rng, ODDITIES, n)
    if kind == "number":
        return with_missing(rng, numbers(rng, y), y)
    codes = pick(rng, y, np.arange(n), rng.integers(300, size=n), y + rng.integers(3, size=n))
    texts = np.char.add("c", codes.astype(str)).astype(object)
    return with_missing(rng, pick(rng, texts, texts, draw(rng, WORDS, n), codes % 2 == 0), y)


def _typed(columns):
    return {name: c.tolist() if c.dtype == object else c for name, c in columns.items()}


def _objects(columns):
    return np.column_stack([cells.astype(object) for cells in columns.values()])


def _categorical(columns):
    frame = pd.DataFrame(_typed(columns))
    return frame.astype({name: "category" for name in frame if frame[name].dtype != np.float16})


ANY_CELLS = [
    lambda columns: pd.DataFrame({k: pd.Series(c, dtype=c.dtype) for k, c in columns.items()}),
    _objects,
    lambda columns: _objects(columns).tolist(),
]
TYPED = [
    *ANY_CELLS,
    _categorical,
    lambda columns: pl.DataFrame(_typed(columns)),
    lambda columns: pa.table(_typed(columns)),
]
NUMERIC = [
    lambda columns: _objects(columns).astype(float),
    lambda columns: np.asfortranarray(_objects(columns).astype(float))[:, ::-1],
    lambda columns: _objects(columns).astype(np.longdouble),
    lambda columns: np.ma.masked_invalid(_objects(columns).astype(float)),
]


def tables(rng, y):
    """A table to fit on, and one with the same columns but other surprises in them."""
    kinds, containers = pick(
        rng,
        (["number"], NUMERIC),
        (["number", "text"], TYPED),
        (["number", "text"], TYPED),
        (["number", "text", "odd"], ANY_CELLS),
    )
    kinds = [pick(rng, *kinds) for _ in range(pick(rng, 1, 1, 2, 3, 9))]
    container = pick(rng, *containers)
    return [
        container({f"c{j}": column(rng, classes, kind) for j, kind in enumerate(kinds)})
        for classes in (y, rng.choice(y, pick(rng, 1, 5, 250)))
    ]


def class_numbers(rng, many):
    n = pick(rng, 2, 3, 5, 17, 64, 65, 257, 600)
    n_classes = min(pick(rng, 2, 2, 2, 3, 20) if many else 2, n)
    y = rng.choice(n_classes, n, p=rng.dirichlet(np.full(n_classes, pick(rng, 0.2, 5, 5))))
    y[:n_classes] = np.arange(n_classes)
    return pick(rng, np.sort(y), rng.permutation(y))


def labels(rng, y):
    if rng.random() < 0.05:
        return draw(rng, ODDITIES, len(y))
    return pick(rng, y, y * -1e18, np.char.add("é", y.astype(str)), y == 0, (y + 2**62).tolist())


def row_values(rng, y):
    """Weights or costs."""
    n = len(y)
    if rng.random() < 0.05:
        return draw(rng, ODDITIES, n)
    return pick(
        rng,
        rng.integers(3, size=n),
        rng.random(n),
        10.0 ** rng.uniform(-320, 95, n),
        np.full(n, pick(rng, TINY, 1e-300, 1e15, 1e95)),
        np.where(y == 0, pick(rng, TINY, 1e-300, 1e-20, 1e20, 1e95), 1),
        np.where(np.arange(n) == 0, 1e95, pick(rng, TINY, 1)),
    )


# The ends of each argument's range.
SETTINGS = {
    "alpha_rule": ["exact", "fan"],
    "categorical_features": [[0]],
    "confidence": [TINY, 0.5],
    "cost": [TINY, 1e-30, 1, 5, 1e30, HUGE, "balanced", 10**400],
    "cost_schedule": ["once", "spread"],
    "criterion": ["entropy"],
    "discretizer": ["quantile"],
    "k": [1, 10**30],
    "k_neighbors": [1, 10**30],
    "learning_rate": [TINY, 1e-3, 50, 1e100],
    "max_bins": [2, 255],
    "max_depth": [1, 10**30],
    "max_features": [1, TINY, "log2", 10**30],
    "max_order": [2, 4],
    "max_synthetic": [0, 1, 10**30],
    "min_expected": [0, 1e100],
    "min_weight_leaf": [0, TINY, 1e100],
    "n_clusters": [1, 10**30],
    "n_jobs": [3],
    "n_neighbors": [1, 10**30],
    "negative_bound": [TINY, 0.999],
    "oversampling": [0, TINY, 7, "balanced"],
    "prior": [False],
    "prune": [False],
    "ridge": [0, 1e100],
    "significance": [TINY, 1],
    "standardize": [False],
    "subtree_raising": [False],
}


def settings(rng, model):
    """For about a quarter of the arguments, those of a base estimator included."""
    return {
        name: pick(rng, *values)
        for name in sorted(model.get_params())
        if (values := SETTINGS.get(name.rpartition("__")[2])) and rng.random() < 0.25
    }
