from cpython.pythread cimport PyThread_type_lock

# Does piece `index` of a job. `worker` numbers the thread, for picking its scratch memory.
ctypedef void (*Job)(void* context, Py_ssize_t index, int worker) noexcept nogil


cdef class ThreadPool:
    cdef readonly int size
    cdef list threads
    cdef object error
    cdef PyThread_type_lock* wake_locks
    cdef long* asleep
    cdef Job job
    cdef void* context
    cdef long* unclaimed
    cdef long n_pieces, finished, closed, failed
    cdef Py_ssize_t unpolled

    cdef void run(self, Job job, void* context, Py_ssize_t n_pieces) noexcept nogil
    cdef bint cancelled(self, int worker, Py_ssize_t work) noexcept nogil
    cdef void out_of_memory(self) noexcept nogil
    cdef int check(self) except -1
    cdef long assigned_to(self, Py_ssize_t worker) noexcept nogil
    cdef bint work(self, int worker) noexcept nogil
    cdef void wake(self) noexcept nogil
    cdef void poll_signals(self) noexcept
