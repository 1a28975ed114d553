"""A program that fits and predicts with more and more memory to spare, and prints each outcome.

It reads pickled estimators from standard input.
"""

import json
import pickle
import resource
import sys
import threading
import warnings
from pathlib import Path

import numpy as np

MARGINS = [int(2**power) for power in np.arange(16, 25, 0.75)]


def size():
    return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()


def outcome(model, X, y, expected, margin):
    usual = resource.getrlimit(resource.RLIMIT_AS)
    try:
        try:
            resource.setrlimit(resource.RLIMIT_AS, (size() + margin, usual[1]))
            scores = model.fit(X, y).predict_proba(X)
        finally:
            resource.setrlimit(resource.RLIMIT_AS, usual)
    except MemoryError:
        return "MemoryError" if (model.predict_proba(X) == expected).all() else "damaged"
    return "result" if (scores == expected).all() else "wrong"


def spare_small_allocations():
    """NumPy can crash without a ufunc's buffer, and Python hang without a new thread's frame.

    So leave holes in the heap that only small things fit, and start no thread on a tight margin.
    """
    np.setbufsize(256)
    threading.stack_size(2 * MARGINS[-1] // 4096 * 4096)
    return [bytes(3000) for _ in range(4000)][::2]


def main():
    warnings.simplefilter("ignore", UserWarning)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 6))
    y = X[:, 0] + X[:, 1] + rng.normal(size=len(X)) > 2
    X[:, :2][rng.random((len(X), 2)) < 0.1] = np.nan
    for model in pickle.load(sys.stdin.buffer):
        expected = model.fit(X, y).predict_proba(X)
        _walls, outcomes = spare_small_allocations(), []
        for margin in [*MARGINS, 1 << 32]:
            outcomes.append(outcome(model, X, y, expected, margin))
            if outcomes[-1] != "MemoryError":
                break
        print(json.dumps(outcomes), flush=True)


if __name__ == "__main__":
    main()
