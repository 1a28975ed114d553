"""Python functions on the kernels' threads."""

import threading

import pytest

from csboost._core.thread_pool import ThreadPool

LONG, SHORT = 10**6, 10


def test_long_items_run_side_by_side_and_keep_their_order():
    together = threading.Barrier(3, timeout=60)

    def square(item):
        together.wait()
        return item**2

    with ThreadPool(3) as pool:
        assert pool.map(square, range(3), LONG) == [0, 1, 4]
        assert pool.map(square, [], LONG) == []


def test_short_items_stay_on_the_calling_thread():
    with ThreadPool(3) as pool:
        threads = pool.map(lambda _: threading.get_ident(), range(10_000), SHORT)
    assert set(threads) == {threading.get_ident()}


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_reaches_the_caller_and_leaves_the_pool_usable(error):
    def fail_once(item):
        if item == 7:
            raise error("seven")

    with ThreadPool(3) as pool:
        with pytest.raises(error, match="seven"):
            pool.map(fail_once, range(20), LONG)
        assert pool.map(abs, [-1, -2], LONG) == [1, 2]
