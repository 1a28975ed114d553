"""What it costs to serve CostBoost: single rows, awkward rows, pickles and ONNX.

Times are CPU time on one thread. Without `--loader` only a generated table is measured.
"""

import argparse
import pickle
import runpy
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import process_time
from timeit import repeat
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
from lightgbm import LGBMClassifier
from workloads import with_text

from csboost import CostBoostClassifier
from csboost.export import onnx_inputs, to_onnx

HEADINGS = (
    "table",
    "µs a row",
    "30% missing, times that",
    "unseen categories, times that",
    "one dict, µs",
    "LightGBM on one NumPy row, µs",
    "one pandas row, µs",
    "pickle, MB",
    "ONNX, MB",
    "ONNX, µs a row",
)
MAX_ROWS = 10_000  # that are scored at a time
ONNX_ROWS = 2_000


def microseconds(call: Callable[[], object], number: int = 1) -> float:
    return 1e6 * min(repeat(call, timer=process_time, number=number, repeat=3)) / number


def generated() -> Iterator[tuple[str, CostBoostClassifier, pd.DataFrame]]:
    X = with_text(20_000, 0)
    effects = sum(X[name].str[-1].astype(int) - 4.5 for name in X.columns[20:]) / 8
    y = X["x0"] + X["x1"] * X["x2"] + effects + np.random.default_rng(1).normal(size=len(X)) > 3
    yield "30 columns, 10 of text", new_model().fit(X, y), with_text(MAX_ROWS, 2)


def loaded(path: Path, only: list[str]) -> Iterator[tuple[str, CostBoostClassifier, pd.DataFrame]]:
    loader = runpy.run_path(str(path))
    for name in only or loader["names"]():
        train, test = loader["load"](name)
        model = new_model().fit(train.X, train.y, groups=train.groups, time=train.time)
        yield name, model, test.X[:MAX_ROWS]


def new_model() -> CostBoostClassifier:
    return CostBoostClassifier(random_state=0, n_jobs=-1)


def with_unseen(X: pd.DataFrame) -> pd.DataFrame | None:
    """Every category under a new name, with the columns' types kept. None if there are none."""
    changed = X.copy()
    for name, column in X.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            changed[name] = column.cat.rename_categories(lambda value: f"new {value}")
        elif pd.api.types.infer_dtype(column) == "string":
            changed[name] = "new " + column
    return None if changed.equals(X) else changed


def with_missing(X: pd.DataFrame) -> pd.DataFrame:
    # A mask would turn these into columns of objects, which is another cost.
    X = X.astype(dict.fromkeys(X.select_dtypes(bool), "boolean"))
    return X.mask(np.random.default_rng(0).random(X.shape) < 0.3)


def lightgbm_on_one_row(model: Any, X: pd.DataFrame) -> float:
    """Its booster of 100 trees, on a row that is encoded already. Any labels will do for that."""
    codes = np.column_stack([pd.factorize(X[name], sort=True)[0] for name in X]).astype(np.float64)
    risks = model.predict_proba(X)[:, 1]
    peer = LGBMClassifier(n_jobs=1, verbose=-1).fit(codes, risks > np.median(risks))
    return microseconds(partial(peer.booster_.predict, codes[:1], num_threads=1), 100)


def measure(model: Any, X: pd.DataFrame) -> list[float]:
    def predict(rows: Any, number: int = 1) -> float:
        return microseconds(partial(model.predict_proba, rows), number)

    model.set_params(n_jobs=1)
    known, unseen = predict(X), with_unseen(X)
    records = X[:100].to_dict("records")
    exported = to_onnx(model).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported, options)
    run = partial(session.run, None, onnx_inputs(model, X[:ONNX_ROWS]))
    np.testing.assert_allclose(run()[1], model.predict_proba(X[:ONNX_ROWS]), rtol=1e-10)
    return [
        known / len(X),
        predict(with_missing(X)) / known,
        np.nan if unseen is None else predict(unseen) / known,
        microseconds(lambda: [model.predict_proba(one) for one in records]) / len(records),
        lightgbm_on_one_row(model, X),
        predict(X.iloc[[0]], 30),
        len(pickle.dumps(model)) / 1e6,
        len(exported) / 1e6,
        microseconds(run) / len(X[:ONNX_ROWS]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--loader",
        type=Path,
        help="a Python file with names() and load(name), which gives a training and a test part, "
        "each with X, y, groups and time",
    )
    parser.add_argument("--only", nargs="+", default=[], help="names of the loader's tables")
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # the awkward rows are meant
    print("|", " | ".join(HEADINGS), "|")
    print("|---" * len(HEADINGS) + "|")
    for source in (generated(), loaded(args.loader, args.only) if args.loader else ()):
        for name, model, X in source:
            figures = (f"{one:,.0f}" if one > 99 else f"{one:.3g}" for one in measure(model, X))
            print(f"| {name} |", " | ".join(figures).replace("nan", ""), "|", flush=True)


if __name__ == "__main__":
    main()
