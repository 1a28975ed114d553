"""Very deep trees, very empty tables, threads, forks and Ctrl-C."""

import copy
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from estimators import EVERY_PUBLIC, every, every_classifier, scores_of, short
from interrupting import interrupt
from numpy.testing import assert_array_equal
from tables import numeric

from csboost import AdaC2Classifier, C45Classifier, CostBoostClassifier, HPWRClassifier

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(same answer|stopped after one round|classes in):UserWarning",
    "ignore:.*fork:DeprecationWarning",
)
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="forks, and reads Linux's counters")


def in_child(function):
    """The result of a function in a forked process."""
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    child = context.Process(target=lambda: writer.send(function()))
    child.start()
    writer.close()
    try:
        assert reader.poll(300), "the child hangs"
        return reader.recv()
    finally:
        child.kill()
        child.join()


def bytes_needed(function):
    """How far a function raises the peak of memory, in Python and in the kernels alike."""
    import resource

    def measure():
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        function()
        return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024

    return in_child(measure)


def stripes(n):
    return np.arange(n, dtype=float)[:, np.newaxis], np.arange(n) // 30 % 2


def test_a_tree_over_a_thousand_levels_deep():
    X, y = stripes(50_000)

    def use():
        booster = copy.deepcopy(pickle.loads(pickle.dumps(AdaC2Classifier().fit(X, y))))
        (tree,) = booster.estimators_
        assert tree.get_depth() > 1000
        assert booster.score(X, y) == tree.score(X, y) == 1
        assert tree.predict_proba([[np.nan]]) == pytest.approx(0.5, abs=1e-3)
        assert_array_equal(booster.feature_importances_, [1])

    # On a stack too small for a kernel that recursed.
    usual = threading.stack_size(256 * 1024)
    try:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(use).result()
    finally:
        threading.stack_size(usual)


@needs_fork
@every_classifier("large", "gaps")
def test_half_of_all_cells_missing(make):
    X, y = numeric(100_000)
    X[np.random.default_rng(0).random(X.shape) < 0.5] = np.nan
    needed = bytes_needed(lambda: scores_of(short(make, 2).fit(X, y), X))
    # Synthetic rows are drawn in batches of a fixed size, which is large beside this table.
    assert needed < 20 * X.nbytes + (0 if make.has("no_draws") else 80e6)


@needs_fork
@every("large", "text")
def test_an_identifier_column(make):
    X, y = numeric(100_000)
    frame = pd.DataFrame({"patient": np.char.add("p", np.arange(len(y)).astype(str)), "x": X[:, 0]})

    def fit():
        if make.name == "CostBoost":  # which finds for itself that the column says nothing
            model = short(make, 2).fit(frame, y)
        else:
            with pytest.warns(UserWarning, match="'patient' has 100000 categories") as caught:
                model = short(make, 2).fit(frame, y)
            assert "identifier" in str(caught[-1].message)
        assert model.feature_importances_[1] > 0.9 or not make.has("no_draws")

    assert bytes_needed(fit) < 1500 * len(y)


@needs_fork
@every("n_jobs")
def test_fit_fork_and_fit_again(make):
    X, y = numeric(5000)

    def scores():
        return short(make, 2, n_jobs=2).fit(X, y).predict_proba(X)

    expected = scores()
    assert_array_equal(in_child(scores), expected)


COUNT_THREADS = """
import os, pickle, sys, time
import numpy as np

X = np.random.default_rng(0).normal(size=(1500, 20))
models = pickle.load(sys.stdin.buffer)
import imblearn
before = len(os.listdir("/proc/self/task"))
for model in models:
    getattr(model, "fit_resample", model.fit)(X, X[:, 0] + X[:, 1] > 0.5)
    if hasattr(model, "predict"):
        model.predict(X)
    for _ in range(1000):  # a thread that has been joined is listed a little longer
        if len(os.listdir("/proc/self/task")) <= before:
            break
        time.sleep(0.01)
    else:
        sys.exit(f"{model} left a thread")
"""


@needs_fork
def test_no_estimator_leaves_a_native_thread_that_would_hang_a_forked_child():
    run = subprocess.run(
        [sys.executable, "-c", COUNT_THREADS],
        input=pickle.dumps([short(make, 2) for make in EVERY_PUBLIC]),
        capture_output=True,
        env=os.environ | {"OMP_NUM_THREADS": "2"},
    )
    assert run.returncode == 0, run.stderr.decode()


@every_classifier()
def test_predict_from_eight_threads_at_once(make):
    X, y = numeric(5000)
    model = short(make, 4, n_jobs=None if make.has("refit") else 2).fit(X[:500], y[:500])
    fresh = pickle.loads(pickle.dumps(model))  # has yet to build what it caches
    start = threading.Barrier(8)

    def predict(k):
        start.wait()
        return scores_of(fresh, X[: 625 * k])

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(predict, range(1, 9)))
    expected = scores_of(model, X)
    for scores in results:
        assert_array_equal(scores, expected[: len(scores)])


@every("n_jobs")
def test_ctrl_c_leaves_no_thread_and_a_whole_model(make):
    X, y = numeric(5000)
    model = short(make, 3, n_jobs=2).fit(X, y)
    expected = model.predict_proba(X)
    interrupt(lambda: model.fit(X, y), 0.01)
    assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_reaches_into_one_tree(n_jobs):
    X, y = stripes(1_000_000)  # would take many minutes
    interrupt(lambda: C45Classifier(n_jobs=n_jobs).fit(X, y), 0.4)


@pytest.mark.parametrize(
    ("model", "shape", "n_classes"),
    [
        (C45Classifier(), (5000, 500), 2000),
        (C45Classifier(max_bins=255), (200_000, 10), 500),
        (AdaC2Classifier(cost=1, n_estimators=10**9, learning_rate=1e-9), (5000, 5), 2),
        (CostBoostClassifier(n_jobs=2), (50_000, 30), 100),
        (
            HPWRClassifier(6, min_expected=0, max_conditions=10**9, significance=1e-300),
            (999, 99),
            2,
        ),
    ],
    ids=["one node", "binned", "rounds", "CostBoost", "HPWR"],
)
def test_ctrl_c_stops_a_long_fit(model, shape, n_classes):
    rng = np.random.default_rng(0)
    X = rng.random(shape, np.float32)
    X = X.round() if isinstance(model, HPWRClassifier) else X
    y = ((X[:, 0] + rng.random(len(X))) / 2 * n_classes).astype(int)
    interrupt(lambda: model.fit(X, y), 0.3)
    assert not hasattr(model, "classes_")
