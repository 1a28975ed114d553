"""Time exported models under onnxruntime beside our own `predict_proba`, on one thread each."""

import argparse
from collections.abc import Callable
from functools import partial
from timeit import repeat

import numpy as np
import onnxruntime
from workloads import rare

from csboost import AdaC2Classifier, CostBoostClassifier
from csboost.export import to_onnx


def seconds(call: Callable[[], object], number: int) -> float:
    return min(repeat(call, number=number, repeat=3)) / number


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000, help="to fit on, and as many to score")
    n = parser.parse_args().rows
    table, y = rare(2 * n)
    X, whole = table[:n], table[n:].astype(np.float64)
    gappy = np.where(np.random.default_rng(0).random(whole.shape) < 0.05, np.nan, whole)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1

    for model in (AdaC2Classifier(), CostBoostClassifier()):
        exported = to_onnx(model.fit(X, y[:n])).SerializeToString()
        session = onnxruntime.InferenceSession(exported, options)
        print(f"{type(model).__name__}, {len(exported) / 1e6:.2f} MB")
        for name, rows in [("one row", whole[:1]), ("all rows", whole), ("5% missing", gappy)]:
            number = 100 if len(rows) == 1 else 1
            theirs = seconds(partial(session.run, None, {"X": rows}), number)
            ours = seconds(partial(model.predict_proba, rows), number)
            print(f"  {name:<12}{theirs * 1e3:9.2f} ms  {theirs / ours:5.1f} times predict_proba")


if __name__ == "__main__":
    main()
