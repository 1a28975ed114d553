"""Very deep trees, very empty tables, threads, forks and Ctrl-C."""

import _thread
import copy
import multiprocessing
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from estimators import every, short
from numpy.testing import assert_array_equal
from tables import numeric

from csboost import AdaC2Classifier, C45Classifier

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(same answer|stopped after one round):UserWarning",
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
@every("large", "gaps")
def test_half_of_all_cells_missing(make):
    X, y = numeric(100_000)
    X[np.random.default_rng(0).random(X.shape) < 0.5] = np.nan
    needed = bytes_needed(lambda: short(make, 2).fit(X, y).predict_proba(X))
    assert needed < 20 * X.nbytes


@needs_fork
@every("large", "text")
def test_an_identifier_column(make):
    X, y = numeric(100_000)
    frame = pd.DataFrame({"patient": np.char.add("p", np.arange(len(y)).astype(str)), "x": X[:, 0]})

    def fit():
        with pytest.warns(UserWarning, match="'patient' has 100000 categories") as caught:
            model = short(make, 2).fit(frame, y)
        assert "identifier" in str(caught[0].message)
        assert model.feature_importances_[1] > 0.9

    assert bytes_needed(fit) < 1500 * len(y)


@needs_fork
@every("n_jobs")
def test_fit_fork_and_fit_again(make):
    X, y = numeric(5000)

    def scores():
        return short(make, 2, n_jobs=2).fit(X, y).predict_proba(X)

    expected = scores()
    assert_array_equal(in_child(scores), expected)


@every("n_jobs")
def test_predict_from_eight_threads_at_once(make):
    X, y = numeric(5000)
    model = short(make, 4, n_jobs=2).fit(X[:500], y[:500])
    fresh = pickle.loads(pickle.dumps(model))  # has yet to build what it caches
    start = threading.Barrier(8)

    def predict(k):
        start.wait()
        return fresh.predict_proba(X[: 625 * k])

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(predict, range(1, 9)))
    expected = model.predict_proba(X)
    for scores in results:
        assert_array_equal(scores, expected[: len(scores)])


def interrupt(function, delay):
    """Press Ctrl-C while a function runs again and again, and see that its threads end."""
    before = set(threading.enumerate())
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(delay, _thread.interrupt_main)

    def run():
        timer.start()
        for _ in range(1000):
            function()

    try:
        with pytest.raises(KeyboardInterrupt):
            run()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, usual)
    for thread in set(threading.enumerate()) - before:
        if thread.ident is not None:  # else the interrupt came before it had started
            thread.join(10)
            assert not thread.is_alive()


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
