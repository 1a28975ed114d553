"""How many threads an estimator takes when `n_jobs` is left alone."""

import joblib
import pytest

from csboost._utils.params import count_threads, one_thread_by_default

LARGE = 10**8


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr("csboost._utils.params._n_cores", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.usefixtures("eight_cores")
def test_the_default_is_every_core_that_the_table_can_keep_busy():
    assert [count_threads(None, n_cells) for n_cells in (20_000, 100_000, LARGE)] == [1, 4, 8]
    assert [count_threads(n_jobs, 10) for n_jobs in (3, -1, -2)] == [3, 8, 7]


@pytest.mark.usefixtures("eight_cores")
def test_a_limit_binds_only_the_default(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert (count_threads(None, LARGE), count_threads(5, LARGE)) == (3, 5)
    with one_thread_by_default():
        assert (count_threads(None, LARGE), count_threads(5, LARGE)) == (1, 5)


@pytest.mark.slow
def test_joblib_workers_share_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    tasks = [joblib.delayed(count_threads)(None, LARGE)] * 2
    assert joblib.Parallel(2)(tasks) == [max(joblib.cpu_count() // 2, 1)] * 2
