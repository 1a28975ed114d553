"""Small tables, in each of the containers that users bring."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

N = 240


def numeric(n=N, seed=0):
    """Three columns, and classes that overlap; about a quarter of the rows are of class 1."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, (X[:, 0] + X[:, 1] + rng.normal(size=n) > 1.2).astype(int)


def mixed():
    """Lists of floats, integers, text and booleans, with None for a gap. Each column matters."""
    rng = np.random.default_rng(0)
    columns = {
        "dose": rng.integers(0, 40, N) / 4,
        "visits": rng.integers(0, 6, N),
        "ward": rng.choice(["a", "b", "c"], N),
        "smokes": rng.random(N) < 0.4,
    }
    dose, visits, ward, smokes = columns.values()
    risk = dose / 3 + visits / 2 + 2 * (ward == "b") + 2 * smokes + rng.normal(size=N) / 2
    with_missing = {
        name: np.where(rng.random(N) < 0.08, None, values).tolist()
        for name, values in columns.items()
    }
    return with_missing, np.where(risk > 5.4, "sick", "well")


def objects(columns, gap=None):
    rows = zip(*columns.values(), strict=True)
    return np.array([[gap if cell is None else cell for cell in row] for row in rows], object)


def arrow_dictionaries(columns):
    table = pa.table(columns)
    return pa.table(
        [c.dictionary_encode() if c.type == pa.string() else c for c in table], table.column_names
    )


def _typed(*dtypes):
    """For the columns of `mixed`."""
    return lambda columns: pd.DataFrame(
        {name: pd.Series(columns[name], dtype=d) for name, d in zip(columns, dtypes, strict=True)}
    )


FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
CONTAINERS = {
    **FRAMES,
    "numpy": objects,
    "numpy with NaN": lambda columns: objects(columns, np.nan),
    "numpy with pd.NA": lambda columns: objects(columns, pd.NA),
    "lists": lambda columns: objects(columns).tolist(),
    "pandas objects": lambda columns: pd.DataFrame(objects(columns, pd.NA), columns=[*columns]),
    "pandas nullable": _typed("Float32", "Int8", "string[python]", "boolean"),
    "pandas categorical": _typed(float, float, "category", "category"),
    "pandas on arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars categorical": lambda columns: pl.DataFrame(columns).cast({pl.String: pl.Categorical}),
    "arrow dictionary": arrow_dictionaries,
}
