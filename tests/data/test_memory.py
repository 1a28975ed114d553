"""Stated limits, failed allocations and leaks."""

import ctypes
import gc
import json
import os
import pickle
import platform
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from estimators import ESTIMATORS, EVERY_PUBLIC, every, short
from tables import mixed, numeric

import csboost
from csboost._data import categories
from csboost._utils import limits

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(same answer|after one round|classes in):UserWarning"
)
needs_glibc = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="asks glibc's malloc")
# A search leaves the limits to the estimator that it is given.
limited = pytest.mark.parametrize(
    "make", [make for make in EVERY_PUBLIC if not make.has("refit")], ids=lambda make: make.name
)


def fit_of(model):
    return getattr(model, "fit_resample", model.fit)


@limited
def test_past_a_limit_is_refused_before_anything_large_is_allocated(make):
    fit = fit_of(make())
    for shape, y, message in [
        ((10**9 + 1, 1), np.broadcast_to(0, 10**9 + 1), "1,000,000,001 rows.*is 1,000,000,000"),
        ((2, 5 * 10**6 + 1), [0, 1], "5,000,001 columns.*is 5,000,000"),
        ((2001, 1000), np.arange(2001), "y has 2,001 classes.*is 2,000"),
    ]:
        tracemalloc.start()
        try:
            with pytest.raises(ValueError, match=message):
                fit(np.broadcast_to(0.0, shape), y)
            assert tracemalloc.get_traced_memory()[1] < 1 << 20
        finally:
            tracemalloc.stop()


@every("text")
def test_too_many_categories_are_refused_by_name(make, monkeypatch):
    X, y = pd.DataFrame({"ward": [*"abc"] * 20}), [0, 0, 1] * 20
    monkeypatch.setattr(categories, "CATEGORIES", limits.CATEGORIES._replace(most=3))
    make().fit(X, y)
    X.loc[0, "ward"] = "d"
    with pytest.raises(ValueError, match="'ward' has 4 categories, and the limit is 3"):
        make().fit(X, y)


def test_synthetic_rows_count_against_the_limit():
    y = np.arange(2_000_002) % 2
    model = csboost.SMOTEBoostClassifier(csboost.C45Classifier(max_bins=2), oversampling=1000)
    with pytest.raises(ValueError, match=r"oversampling.*1,000,001,000 rows"):
        model.fit(np.broadcast_to(np.float32(0), (len(y), 1)), y)


@pytest.mark.parametrize("max_bins", [None, 255])
def test_the_most_classes_can_be_learnt(max_bins):
    y = np.arange(2 * limits.CLASSES.most) // 2
    X = np.column_stack([y // 50, y % 50])
    tree = csboost.C45Classifier(max_bins=max_bins, categorical_features=[0, 1], prune=False)
    assert (tree.fit(X, y).predict(X) == y).all()


def test_the_manual_states_the_limits():
    page = (ROOT / "docs" / "tables.md").read_text(encoding="utf-8")
    for limit in (limits.ROWS, limits.COLUMNS, limits.CATEGORIES, limits.CLASSES):
        assert f"| {limit.most:,} |" in page


@needs_glibc
def test_a_failed_allocation_is_a_memory_error_and_spares_the_last_model():
    wanted = {"C45", "C45-binned", "AdaC2", "AdaC2-binned", "RealBoost", "CostBoost", "HPWR"}
    models = [short(make, 2) for make in ESTIMATORS if make.name in wanted | {"DataBoostIM"}]
    models += [
        csboost.C45Classifier(n_jobs=2),
        csboost.CostBoostClassifier(n_estimators=2, n_jobs=2),
    ]
    # So that memory that is freed goes back to the system, and counts against the cap again.
    tunables = "malloc.mmap_threshold=32768", "malloc.arena_max=1", "pthread.stack_cache_size=0"
    run = subprocess.run(
        [sys.executable, "-Xfaulthandler", ROOT / "tests" / "support" / "under_a_cap.py"],
        input=pickle.dumps(models),
        capture_output=True,
        env=os.environ | {"GLIBC_TUNABLES": ":".join(f"glibc.{one}" for one in tunables)},
        timeout=1200,
    )
    assert run.returncode == 0, run.stderr.decode()
    for model, line in zip(models, run.stdout.splitlines(), strict=True):
        *failures, last = json.loads(line)
        assert (set(failures), last) == ({"MemoryError"}, "result"), model


class MallocInfo(ctypes.Structure):
    _fields_ = [(f"field_{k}", ctypes.c_size_t) for k in range(10)]


def in_use():
    """Bytes from malloc, Python's own blocks, and threads."""
    mallinfo2 = getattr(ctypes.CDLL(None), "mallinfo2", None) or pytest.skip("needs glibc 2.33")
    mallinfo2.restype = MallocInfo
    gc.collect()
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    info = mallinfo2()
    mapped, on_the_heap = info.field_4, info.field_7
    return np.array([mapped + on_the_heap, sys.getallocatedblocks(), threading.active_count()])


def leaks(function, times=3):
    """Caches fill and tables double now and then, but a leak grows in every stretch of calls.

    Something unrelated may be freed in one stretch, so it takes two without growth.
    """
    gc.freeze()  # or each collection would go through all of pytest's objects
    try:
        for _ in range(8):  # malloc counts as in use up to seven spare chunks of each size
            function()
        n_quiet, before = 0, in_use()
        for _ in range(24):
            for _ in range(times):
                function()
            after = in_use()
            n_quiet, before = n_quiet + (after - before <= [16 * times, times - 1, 0]), after
            if (n_quiet >= 2).all():
                return False
        return True
    finally:
        gc.unfreeze()


@needs_glibc
def test_a_small_leak_would_be_seen():
    kept, malloc = [], ctypes.CDLL(None).malloc
    assert leaks(lambda: malloc(1000))
    assert leaks(lambda: kept.append(object()))
    assert not leaks(lambda: bytes(1000))


@needs_glibc
@pytest.mark.parametrize("make", EVERY_PUBLIC, ids=lambda make: make.name)
def test_repeated_fits_do_not_leak(make):
    columns, y = mixed()

    def use():
        # A new frame each time, as an old one remembers every view that was taken of it.
        X = pd.DataFrame(numeric()[0] ** 2 if make.has("transform") else columns)
        model = short(make, 2)
        fit_of(model)(X, y)
        if make.has("predict"):
            model.predict(X)

    assert not leaks(use)


@needs_glibc
def test_threads_and_fits_that_fail_do_not_leak():
    X, y = numeric(5000)

    def use():
        csboost.C45Classifier(n_jobs=3).fit(X, y).predict(X)
        with pytest.raises(ValueError, match="max_conditions"):
            csboost.HPWRClassifier(max_conditions=20, n_jobs=2).fit(X, y)

    assert not leaks(use)
