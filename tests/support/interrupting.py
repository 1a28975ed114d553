import _thread
import signal
import threading

import pytest


def interrupt(function, delay):
    """Press Ctrl-C while a function runs again and again, and see that its threads end."""
    before = set(threading.enumerate())
    # A shell starts a background job with Ctrl-C ignored.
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
