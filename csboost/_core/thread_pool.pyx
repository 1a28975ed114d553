"""Threads that share the kernels' work, and live no longer than one call of the library.

OpenMP or a lasting pool would hang a forked child, and a Python pool costs more to wake than
a tree's node costs to split.
"""

from contextlib import contextmanager
from threading import Thread

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
)
from libc.stdlib cimport calloc, free

cdef extern from "platform.h" nogil:
    long cs_load(long* at)
    long cs_swap(long* at, long value)
    long cs_add(long* at, long value)
    bint cs_replace(long* at, long old, long value)
    void cs_pause()
    void cs_yield()

cdef enum:
    # A waiting thread spins, then offers its core to others, and only then sleeps: the next job
    # is usually microseconds away.
    SPINS = 200
    YIELDS = 1000
    # Cells visited between two looks for Ctrl-C, each of which takes the GIL.
    POLL_INTERVAL = 1 << 24
    # Between two threads' counters, which then lie in different lines of the cache.
    APART = 32
    # On shorter arrays, handing the GIL over costs more than NumPy does without it.
    LEAST_ITEM_SIZE = 15000


@contextmanager
def starting_threads():
    """A thread's stack is an allocation like any other."""
    try:
        yield
    except RuntimeError as error:
        raise MemoryError("There is no room for another thread; lower n_jobs.") from error


cdef void python_job(void* context, Py_ssize_t index, int worker) noexcept with gil:
    function, items, results, errors = <tuple>context
    try:
        if not errors:
            results[index] = function(items[index])
    except BaseException as error:
        errors[index] = error


@cython.final
cdef class ThreadPool:
    """The calling thread and, inside a `with` block, `size - 1` others."""

    def __cinit__(self, int size=1):
        cdef int worker
        if size < 1:
            raise ValueError("A pool needs at least one thread.")
        self.threads = []
        self.wake_locks = <PyThread_type_lock*>calloc(size, sizeof(PyThread_type_lock))
        self.asleep = <long*>calloc(size, sizeof(long))
        self.unclaimed = <long*>calloc(size, APART * sizeof(long))
        if not self.wake_locks or not self.asleep or not self.unclaimed:
            raise MemoryError()
        self.size = size
        for worker in range(1, size):
            self.wake_locks[worker] = PyThread_allocate_lock()
            if not self.wake_locks[worker]:
                raise MemoryError()
            PyThread_acquire_lock(self.wake_locks[worker], WAIT_LOCK)

    def __dealloc__(self):
        cdef int worker
        for worker in range(1, self.size):
            if self.wake_locks[worker]:
                PyThread_free_lock(self.wake_locks[worker])
        free(self.wake_locks)
        free(self.asleep)
        free(self.unclaimed)

    def __enter__(self):
        try:
            for worker in range(1, self.size):
                thread = Thread(target=self._serve, args=(worker,), name="csboost", daemon=True)
                with starting_threads():
                    thread.start()
                self.threads.append(thread)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        cs_swap(&self.closed, 1)
        self.wake()
        while self.threads:
            self.threads.pop().join()

    def map(self, function, items, Py_ssize_t item_size):
        """A list of the results, for a function that mostly runs without the GIL, as NumPy's do.

        It must not use this pool itself. `item_size` is the length of the arrays that it works on.
        """
        items, errors = list(items), {}
        if item_size < LEAST_ITEM_SIZE:
            return list(map(function, items))
        context = function, items, [None] * len(items), errors
        cdef Py_ssize_t n_items = len(items)
        with nogil:
            self.run(python_job, <void*>context, n_items)
        self.check()
        if errors:
            raise errors[min(errors)]
        return context[2]

    def _serve(self, int worker):
        cdef int idle = 0
        with nogil:
            while not cs_load(&self.closed):
                idle = 0 if self.work(worker) else idle + 1
                if idle < SPINS:
                    cs_pause()
                elif idle < SPINS + YIELDS:
                    cs_yield()
                else:
                    idle = 0
                    cs_swap(&self.asleep[worker], 1)
                    if cs_load(self.unclaimed + worker * APART) or cs_load(&self.closed):
                        # Whoever clears the flag owns the wake-up, so none is lost or doubled.
                        if cs_swap(&self.asleep[worker], 0):
                            continue
                    PyThread_acquire_lock(self.wake_locks[worker], WAIT_LOCK)

    cdef void run(self, Job job, void* context, Py_ssize_t n_pieces) noexcept nogil:
        """Do every piece of a job. The caller never waits for a thread that has not joined in."""
        cdef Py_ssize_t index, waited = 0
        if self.size == 1 or n_pieces == 1:
            for index in range(n_pieces):
                job(context, index, 0)
            return
        self.job = job
        self.context = context
        self.n_pieces = <long>n_pieces
        cs_swap(&self.finished, 0)
        for index in range(min(<Py_ssize_t>self.size, n_pieces)):
            cs_swap(self.unclaimed + index * APART, self.assigned_to(index))
        self.wake()
        self.work(0)
        while cs_load(&self.finished) < n_pieces:
            waited += 1
            if waited < SPINS:
                cs_pause()
            else:
                cs_yield()
                self.cancelled(0, 4096)

    cdef long assigned_to(self, Py_ssize_t worker) noexcept nogil:
        return <long>((self.n_pieces - worker + self.size - 1) // self.size)

    cdef bint work(self, int worker) noexcept nogil:
        """Do this thread's pieces, then any that others have left.

        Pieces go to threads in turn, so that a thread meets the same ones each job, in its cache.
        """
        cdef bint worked = False
        cdef Py_ssize_t turn, owner
        cdef long left
        for turn in range(self.size):
            owner = (worker + turn) % self.size
            left = cs_load(self.unclaimed + owner * APART)
            while left:
                if cs_replace(self.unclaimed + owner * APART, left, left - 1):
                    self.job(
                        self.context, owner + (self.assigned_to(owner) - left) * self.size, worker
                    )
                    cs_add(&self.finished, 1)
                    worked = True
                left = cs_load(self.unclaimed + owner * APART)
        return worked

    cdef void wake(self) noexcept nogil:
        cdef int worker
        for worker in range(1, self.size):
            if cs_load(&self.asleep[worker]) and cs_swap(&self.asleep[worker], 0):
                PyThread_release_lock(self.wake_locks[worker])

    cdef bint cancelled(self, int worker, Py_ssize_t work) noexcept nogil:
        """Report about `work` cells visited, and learn whether to give up."""
        if worker == 0:
            self.unpolled += work
            if self.unpolled > POLL_INTERVAL:
                self.unpolled = 0
                with gil:
                    self.poll_signals()
        return cs_load(&self.failed)

    cdef void poll_signals(self) noexcept:
        try:
            PyErr_CheckSignals()
        except BaseException as error:
            self.error = error
            cs_swap(&self.failed, 1)

    cdef void out_of_memory(self) noexcept nogil:
        cs_swap(&self.failed, 1)

    cdef int check(self) except -1:
        """Raise whatever made the last job give up."""
        if cs_swap(&self.failed, 0):
            error, self.error = self.error, None
            raise MemoryError() if error is None else error
        return 0
