"""Local Dask clusters of real processes, and the comparison of two fitted models."""

import threading
import time
from contextlib import contextmanager

from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from trees import as_ensemble


@contextmanager
def connected(n_workers=2, **options):
    usual = {
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": None,
        # The dashboard's address also serves health checks.
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
        "memory_limit": None,
        "silence_logs": 50,
    }
    with LocalCluster(n_workers=n_workers, **usual | options) as started, Client(started) as client:
        yield client


@contextmanager
def leaving_nothing(cluster):
    """Whatever a test does, the user's other work must go on, and nothing else be left."""

    def held(dask_worker):
        threads = [thread for thread in threading.enumerate() if thread.name == "csboost"]
        return len(dask_worker.data) + len(dask_worker.state.actors) + len(threads)

    cluster.wait_for_workers(2, timeout=120)
    other_work = cluster.submit(int, pure=False)
    yield cluster
    assert cluster.submit(str, other_work).result() == "0"
    other_work.release()
    deadline = time.monotonic() + 30
    while any(cluster.run(held).values()) or cluster.cluster.scheduler.tasks:
        assert time.monotonic() < deadline, cluster.cluster.scheduler.tasks
        time.sleep(0.01)


def trees_of(model):
    return [tree for one in model._model.submodels for tree in as_ensemble(one.ensemble).trees]


def assert_same_model(found, expected, X, rounding=1e-9):
    assert vars(found).keys() == vars(expected).keys()
    assert_array_equal(found.classes_, expected.classes_, strict=True)
    assert (found.pos_label_, found.stop_reason_) == (expected.pos_label_, expected.stop_reason_)
    assert max(one.depth for one in trees_of(found)) > 0
    for one, other in zip(trees_of(found), trees_of(expected), strict=True):
        assert_array_equal(one.feature, other.feature)
        assert_array_equal(one.threshold, other.threshold)
        assert_allclose(one.class_weights, other.class_weights, rtol=rounding, atol=1e-9)
    for name, values in getattr(expected, "history_", {}).items():
        assert_allclose(found.history_[name], values, rtol=1e-9, atol=1e-12)
    method = "decision_function" if hasattr(expected, "decision_function") else "predict_proba"
    assert_allclose(getattr(found, method)(X), getattr(expected, method)(X), rounding, 1e-9)
