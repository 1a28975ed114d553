"""The transportation problem with many rows and few actions, by successive shortest paths.

Rows are added one at a time, and the assignment stays optimal for those added so far (Tokuyama and
Nakano 1995). A row that enters a full action pushes another on to a second action, and so on until
one has room. The cheapest such chain is a shortest path among the actions alone, since only the row
that loses least by a move can make it. A heap for each pair of actions holds that row at its top.

The time is O(n k^2 log n) for n rows and k actions, far less than a general solver takes.
"""

import numpy as np

cimport cython


def transport(
    const double[:, ::1] gains, const Py_ssize_t[::1] starts, const Py_ssize_t[:, ::1] slots
):
    """Each row's action, for the greatest total gain. Action `k`, one past the last, is none.

    `gains` is [row, action], sorted by period. Period `t` has the rows from `starts[t]` until
    `starts[t + 1]`, and action `a` takes at most `slots[t, a]` of them.
    """
    sizes = np.diff(starts)
    if len(sizes) != slots.shape[0] or slots.shape[1] != gains.shape[1]:
        raise ValueError("`slots` does not fit `starts` and `gains`.")
    if starts[0] != 0 or starts[slots.shape[0]] != gains.shape[0] or (sizes < 0).any():
        raise ValueError("`starts` does not divide the rows.")
    most_rows = np.clip(slots, 0, sizes[:, np.newaxis]).max(initial=0)
    cdef _Assignment assignment = _Assignment(gains, most_rows)
    cdef Py_ssize_t period, row
    with nogil:
        for period in range(slots.shape[0]):
            assignment.start_period(slots[period])
            for row in range(starts[period], starts[period + 1]):
                assignment.add(row)
    return np.asarray(assignment.actions)


@cython.final
cdef class _Assignment:
    cdef const double[:, ::1] gains
    cdef Py_ssize_t none  # the action that has no limit and gains nothing
    cdef Py_ssize_t[::1] actions  # [row]
    cdef Py_ssize_t[::1] counts, slots  # [action]
    cdef double[::1] prices  # [action]; each row is in its best action at these prices
    cdef Py_ssize_t[:, :, ::1] heaps  # [source, target, place] -> a row of the source
    cdef Py_ssize_t[:, ::1] places  # [row, target] -> its place in that heap
    # Dijkstra's search, by action.
    cdef double[::1] distances
    cdef Py_ssize_t[::1] previous
    cdef unsigned char[::1] is_settled

    def __init__(self, const double[:, ::1] gains, Py_ssize_t most_rows):
        cdef Py_ssize_t n_rows = gains.shape[0], n_actions = gains.shape[1] + 1
        self.gains, self.none = gains, n_actions - 1
        self.actions = np.full(n_rows, self.none, np.intp)
        self.counts, self.slots, self.previous = np.zeros((3, n_actions), np.intp)
        self.prices, self.distances = np.zeros((2, n_actions))
        self.heaps = np.empty((n_actions - 1, n_actions, most_rows + 1), np.intp)
        self.places = np.empty((n_rows, n_actions), np.intp)
        self.is_settled = np.zeros(n_actions, np.uint8)

    cdef void start_period(self, const Py_ssize_t[::1] slots) noexcept nogil:
        cdef Py_ssize_t action
        for action in range(self.none):
            self.counts[action], self.slots[action], self.prices[action] = 0, slots[action], 0

    cdef void add(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t source, moved, target = self.find_path(row)
        while self.previous[target] >= 0:
            source = self.previous[target]
            moved = self.heaps[source, target, 0]
            self.leave(moved)
            self.enter(moved, target)
            target = source
        self.enter(row, target)

    cdef Py_ssize_t find_path(self, Py_ssize_t row) noexcept nogil:
        """The nearest action with room. The full ones that are nearer rise in price."""
        cdef Py_ssize_t action, nearest
        for action in range(self.none + 1):
            self.distances[action] = self.prices[action] - self.gain(row, action)
            self.previous[action], self.is_settled[action] = -1, False
        while True:
            nearest = self.none
            for action in range(self.none):
                if not self.is_settled[action] and self.distances[action] < self.distances[nearest]:
                    nearest = action
            if nearest == self.none or self.counts[nearest] < self.slots[nearest]:
                break
            self.is_settled[nearest] = True
            if self.counts[nearest]:
                self.relax_moves_from(nearest)
        for action in range(self.none):
            if self.is_settled[action]:
                self.prices[action] += self.distances[nearest] - self.distances[action]
        return nearest

    cdef void relax_moves_from(self, Py_ssize_t source) noexcept nogil:
        cdef Py_ssize_t target
        cdef double loss, net_loss, distance
        for target in range(self.none + 1):
            if not self.is_settled[target]:
                loss = self.loss(self.heaps[source, target, 0], source, target)
                net_loss = loss - self.prices[source] + self.prices[target]
                distance = self.distances[source] + net_loss
                if distance < self.distances[target]:
                    self.distances[target], self.previous[target] = distance, source

    cdef inline double gain(self, Py_ssize_t row, Py_ssize_t action) noexcept nogil:
        return 0.0 if action == self.none else self.gains[row, action]

    cdef inline double loss(
        self, Py_ssize_t row, Py_ssize_t source, Py_ssize_t target
    ) noexcept nogil:
        return self.gain(row, source) - self.gain(row, target)

    cdef void enter(self, Py_ssize_t row, Py_ssize_t action) noexcept nogil:
        cdef Py_ssize_t target
        self.actions[row] = action
        if action == self.none:
            return
        self.counts[action] += 1
        for target in range(self.none + 1):
            if target != action:
                self.sift(row, action, target, self.counts[action] - 1)

    cdef void leave(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t target, last, action = self.actions[row]
        self.counts[action] -= 1
        for target in range(self.none + 1):
            if target != action:
                last = self.heaps[action, target, self.counts[action]]
                if last != row:
                    self.sift(last, action, target, self.places[row, target])

    cdef void sift(
        self, Py_ssize_t row, Py_ssize_t source, Py_ssize_t target, Py_ssize_t place
    ) noexcept nogil:
        """Put a row in a heap that has a gap at `place`."""
        cdef Py_ssize_t *heap = &self.heaps[source, target, 0]
        cdef Py_ssize_t parent, child, size = self.counts[source]
        while place > 0:
            parent = (place - 1) // 2
            if not self.moves_first(row, heap[parent], source, target):
                break
            heap[place], self.places[heap[parent], target] = heap[parent], place
            place = parent
        while 2 * place + 1 < size:
            child = 2 * place + 1
            if child + 1 < size and self.moves_first(heap[child + 1], heap[child], source, target):
                child += 1
            if not self.moves_first(heap[child], row, source, target):
                break
            heap[place], self.places[heap[child], target] = heap[child], place
            place = child
        heap[place], self.places[row, target] = row, place

    cdef inline bint moves_first(
        self, Py_ssize_t row, Py_ssize_t other, Py_ssize_t source, Py_ssize_t target
    ) noexcept nogil:
        cdef double own = self.loss(row, source, target), others = self.loss(other, source, target)
        return own < others or (own == others and row > other)
