"""The trees' side of Newton boosting: grow one tree for each model, a level at a time.

It never sees a row, so the histograms may come from one `Margins` or be the sum over many.
Each tree looks at some of the columns and at a random grid of cuts in each.
"""

import numpy as np

cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from ..common cimport MISSING_BIN, N_BINS, scramble

cdef enum:
    MAX_NODES = 256  # a node's number is a byte
    FREE_LEVELS = 3  # these pay no toll, since an interaction's first splits may gain nothing

# What `links` holds for each node.
cdef enum:
    FEATURE, CUT, N_CHILDREN, BRANCH, MISSING_TO, N_LINKS

cdef struct Node:
    int64_t* histogram
    double room  # the number of leaves that it may grow into
    int32_t first_child

ctypedef Node[MAX_NODES] Nodes

cdef struct Choice:
    double merit  # the square root of the gain, which is a z-score
    int32_t column  # its place among the tree's columns, or -1 for no split
    int32_t cell  # the last one on the left
    bint missing_left


@cython.final
cdef class NewtonGrower:
    """`n_bins` counts each column's bins or categories.

    `unit` is the weight, in rows, of one count in a histogram. The keywords are as in
    `Hyperparameters`.
    """

    cdef const int32_t[::1] n_bins
    cdef const uint8_t[::1] nominal, has_missing
    cdef Py_ssize_t n_models, n_outputs, width, n_cuts, max_depth
    cdef double row_unit, unit, shrinkage, least, max_step, noise, handicap, toll
    cdef uint64_t state
    # The round's columns, and for each cell of a numeric one its last bin.
    cdef int32_t[:, ::1] columns, starts
    cdef uint8_t[:, :, ::1] cells, last_bins
    # The trees in progress.
    cdef int32_t[:, :, ::1] links
    cdef int32_t[:, ::1] tested
    cdef uint8_t[:, :, ::1] routes
    cdef double[:, :, ::1] values
    cdef int64_t[:, :, ::1] totals
    cdef int32_t[::1] sizes, depths
    cdef Nodes* nodes
    cdef int64_t[:, ::1] scratch

    def __cinit__(
        self, n_bins, nominal, has_missing, n_models, n_outputs, double unit, *,
        max_depth, column_share, n_cuts, shrinkage, least_curvature, max_step,
        noise, handicap, toll
    ):
        self.n_bins, self.nominal = n_bins, nominal.view(np.uint8)
        self.has_missing = has_missing.view(np.uint8)
        self.width = int(np.ceil(column_share * len(n_bins)))
        self.n_models, self.n_outputs, self.row_unit = n_models, n_outputs, unit
        self.max_depth, self.n_cuts = max_depth, n_cuts
        self.noise, self.handicap, self.toll = noise, handicap, toll
        self.shrinkage, self.least, self.max_step = shrinkage, least_curvature, max_step
        self.last_bins = np.empty((n_models, self.width, N_BINS), np.uint8)
        self.totals = np.empty((n_models, MAX_NODES, 2 * n_outputs), np.int64)
        self.scratch = np.empty((2, 2 * n_outputs), np.int64)
        self.nodes = <Nodes*>malloc(self.n_models * sizeof(Nodes))
        if not self.nodes:
            raise MemoryError()

    def __dealloc__(self):
        free(self.nodes)

    def grow(self, rows, uint64_t seed, double rate, double floor, double trust=1):
        """One tree for each model, as (sizes, links, values, (tested, routes, depths)).

        `rows` has the methods `start` and `descend` of a `Margins`; their answers are overwritten.
        Each row counts `trust` times against the settings that hold a tree back.
        `links` is [model, node, (column, cut, children, branch, missing_to)].
        """
        cdef Py_ssize_t model, node, k, n_splits, n_wanted, m = self.n_models
        cdef int64_t[:, :, :, ::1] sums
        cdef int32_t[:, ::1] splits, wanted
        self.state, self.unit = seed, self.row_unit * trust
        self.links = links = np.empty((m, MAX_NODES, N_LINKS), np.int32)
        self.tested = tested = np.zeros((m, MAX_NODES), np.int32)
        self.routes = routes = np.empty((m, MAX_NODES, N_BINS), np.uint8)
        self.values = values = np.zeros((m, MAX_NODES, self.n_outputs))
        self.sizes = sizes = np.zeros(m, np.int32)
        self.depths = depths = np.zeros(m, np.int32)
        for model in range(m):
            self.add_node(model, 0)
            self.nodes[model][0].room = 2.0 ** self.max_depth
        if self.width:
            sums = kept = rows.start(*self.plan(), self.random(), rate, floor)
            histograms = [kept]
            for model in range(m):
                self.take_root(model, &sums[model, 0, 0, 0])
        for depth in range(self.max_depth if self.width else 0):
            splits = split_list = np.empty((m * MAX_NODES // 2, 4), np.int32)
            wanted = wanted_list = np.empty((m * MAX_NODES, 2), np.int32)
            n_splits = n_wanted = 0
            for model in range(m):
                for node in range(self.sizes[model]):
                    if self.nodes[model][node].histogram and self.split(model, node, depth):
                        self.depths[model] = depth + 1
                        k = self.list_wanted(model, node, wanted, n_wanted)
                        if k > n_wanted:
                            splits[n_splits, 0], splits[n_splits, 1] = model, node
                            splits[n_splits, 2] = self.nodes[model][node].first_child
                            splits[n_splits, 3] = self.links[model, node, N_CHILDREN]
                            n_splits, n_wanted = n_splits + 1, k
                            continue
                    self.nodes[model][node].histogram = NULL
            if not n_wanted:
                break
            sums = kept = rows.descend(
                *self.trimmed(tested, routes), split_list[:n_splits], wanted_list[:n_wanted]
            )
            histograms.append(kept)
            for k in range(n_wanted):
                self.nodes[wanted[k, 0]][wanted[k, 1]].histogram = &sums[k, 0, 0, 0]
            for k in range(n_splits):
                self.hand_down(splits[k, 0], splits[k, 1])
        links, values, tested, routes = self.trimmed(links, values, tested, routes)
        return sizes, links, values, (tested, routes, depths)

    def trimmed(self, *arrays):
        cdef Py_ssize_t model, n = 0
        for model in range(self.n_models):
            n = max(n, self.sizes[model])
        return [array[:, :n].copy() for array in arrays]

    cdef inline uint64_t random(self) noexcept:
        self.state += 0x9E3779B97F4A7C15ULL
        return scramble(self.state)

    cdef inline double uniform(self) noexcept:
        return <int64_t>(self.random() >> 11) * 2.0 ** -53

    cdef tuple plan(self):
        """Draw each tree's columns, and group the bins of each into cells, with NaN last."""
        cdef Py_ssize_t model, k, c, cell, n_cells, n, low, high, n_columns = self.n_bins.shape[0]
        cdef int32_t column
        self.columns = columns = np.empty((self.n_models, self.width), np.int32)
        self.starts = starts = np.zeros((self.n_models, self.width + 1), np.int32)
        self.cells = cells = np.zeros((self.n_models, self.width, N_BINS), np.uint8)
        for model in range(self.n_models):
            c = 0
            for k in range(n_columns):
                if self.uniform() * (n_columns - k) >= self.width - c:
                    continue
                column = self.columns[model, c] = <int32_t>k
                n = self.n_bins[column]
                n_cells = n if self.nominal[column] else min(n, self.n_cuts + 1)
                low = 0
                for cell in range(n_cells):
                    high = n - 1
                    if cell < n_cells - 1:  # one cut from each of n_cells - 1 equal ranges
                        high = cell * (n - 1) // (n_cells - 1)
                        high += <Py_ssize_t>(
                            self.uniform() * ((cell + 1) * (n - 1) // (n_cells - 1) - high)
                        )
                    memset(&self.cells[model, c, low], <int>cell, high + 1 - low)
                    self.last_bins[model, c, cell], low = <uint8_t>high, high + 1
                self.cells[model, c, MISSING_BIN] = <uint8_t>n_cells
                self.starts[model, c + 1] = <int32_t>(self.starts[model, c] + n_cells + 1)
                c += 1
        return columns, starts, cells

    cdef Py_ssize_t add_node(self, Py_ssize_t model, Py_ssize_t branch) noexcept:
        cdef Py_ssize_t node = self.sizes[model]
        self.sizes[model] += 1
        self.links[model, node, FEATURE] = self.links[model, node, CUT] = -1
        self.links[model, node, N_CHILDREN], self.links[model, node, MISSING_TO] = 0, -1
        self.links[model, node, BRANCH] = <int32_t>branch
        self.nodes[model][node] = Node(NULL, 0, 0)
        memset(&self.routes[model, node, 0], <int>node, N_BINS)
        memset(&self.totals[model, node, 0], 0, 2 * self.n_outputs * sizeof(int64_t))
        return node

    cdef void take_root(self, Py_ssize_t model, int64_t* histogram) noexcept:
        cdef Py_ssize_t cell, size = 2 * self.n_outputs
        self.nodes[model][0].histogram = histogram
        for cell in range(self.starts[model, 1]):
            add(&self.totals[model, 0, 0], histogram + cell * size, size)
        self.set_value(model, 0)

    cdef void set_value(self, Py_ssize_t model, Py_ssize_t node) noexcept:
        """A shrunk Newton step."""
        cdef const int64_t* sums = &self.totals[model, node, 0]
        cdef Py_ssize_t k
        cdef double value
        for k in range(self.n_outputs):
            value = sums[2 * k] * self.unit / (sums[2 * k + 1] * self.unit + self.shrinkage)
            self.values[model, node, k] = min(max(value, -self.max_step), self.max_step)

    cdef inline double curvature(self, const int64_t* sums) noexcept:
        return curvature_of(sums, self.n_outputs) * self.unit

    cdef inline double gain(self, const int64_t* sums, Py_ssize_t n_outputs) noexcept:
        """Twice the loss that these rows save by a step of their own."""
        cdef Py_ssize_t k
        cdef double gradient, gain = 0
        for k in range(n_outputs):
            gradient = sums[2 * k] * self.unit
            gain += gradient * gradient / (sums[2 * k + 1] * self.unit + self.shrinkage)
        return gain

    cdef bint split(self, Py_ssize_t model, Py_ssize_t node, Py_ssize_t depth) noexcept:
        cdef Py_ssize_t c
        cdef Choice choice, best = Choice(0, -1, 0, False)
        cdef double base = self.gain(&self.totals[model, node, 0], self.n_outputs)
        if self.sizes[model] + 2 > MAX_NODES:
            return False
        for c in range(self.width):
            if self.nominal[self.columns[model, c]]:
                choice = self.assess_nominal(model, node, c, base)
            elif self.n_outputs == 1:  # a constant, which lets the compiler drop the inner loops
                choice = self.assess_numeric(model, node, c, base, 1)
            else:
                choice = self.assess_numeric(model, node, c, base, self.n_outputs)
            if choice.merit <= (self.toll if depth >= FREE_LEVELS else 0):
                # Where no column gains alone, as in an exclusive or, any split opens the way.
                if depth == 0 and best.column < 0:
                    best = choice
                continue
            choice.merit += self.noise * self.uniform()
            choice.merit += self.noise * self.uniform()
            if choice.merit > best.merit:
                best = choice
        if best.column < 0:
            return False
        self.links[model, node, FEATURE] = self.columns[model, best.column]
        self.tested[model, node] = self.columns[model, best.column]
        self.nodes[model][node].first_child = self.sizes[model]
        if self.nominal[self.columns[model, best.column]]:
            self.split_nominal(model, node, best.column)
        else:
            self.split_numeric(model, node, best)
        self.finish_children(model, node)
        return True

    cdef inline Choice assess_numeric(
        self, Py_ssize_t model, Py_ssize_t node, Py_ssize_t c, double base, Py_ssize_t n_outputs
    ) noexcept:
        """A random cut, unless the best one beats it by the handicap.

        Random cuts average to a smooth risk, and yet a sharp step is found.
        """
        cdef Py_ssize_t k, cell, n_allowed = 0, best = 0, size = 2 * n_outputs
        cdef Py_ssize_t n = self.starts[model, c + 1] - self.starts[model, c] - 1
        cdef const int64_t* sums = self.nodes[model][node].histogram + self.starts[model, c] * size
        cdef const int64_t* totals = &self.totals[model, node, 0]
        cdef int64_t* left = &self.scratch[0, 0]
        cdef int64_t* right = &self.scratch[1, 0]
        cdef double[2 * N_BINS] gains
        cdef int32_t[2 * N_BINS] cuts  # twice the cell, and 1 if missing values go left
        cdef double merit, drawn, most = 0
        cdef int missing_left
        for missing_left in range(1 + (curvature_of(sums + n * size, n_outputs) > 0)):
            for k in range(size):
                left[k] = sums[n * size + k] if missing_left else 0
            for cell in range(n):
                for k in range(size):
                    left[k] += sums[cell * size + k]
                    right[k] = totals[k] - left[k]
                if curvature_of(right, n_outputs) * self.unit < self.least:
                    break
                gains[n_allowed] = self.gain(left, n_outputs) + self.gain(right, n_outputs)
                cuts[n_allowed] = <int32_t>(2 * cell + missing_left)
                n_allowed += (curvature_of(sums + cell * size, n_outputs) > 0) & (
                    curvature_of(left, n_outputs) * self.unit >= self.least
                )
        if not n_allowed:
            return Choice(0, -1, 0, False)
        for k in range(n_allowed):
            if gains[k] > most:
                best, most = k, gains[k] * (1 + 1e-9)
        k = <Py_ssize_t>(self.uniform() * n_allowed)
        merit, drawn = merit_of(gains[best] - base) - self.handicap, merit_of(gains[k] - base)
        if drawn > merit:
            best, merit = k, drawn
        return Choice(merit, <int32_t>c, cuts[best] // 2, cuts[best] % 2)

    cdef Choice assess_nominal(
        self, Py_ssize_t model, Py_ssize_t node, Py_ssize_t c, double base
    ) noexcept:
        """Each category that is heavy enough gets a child, and so may the missing value."""
        cdef Py_ssize_t cell, n = 0, size = 2 * self.n_outputs
        cdef const int64_t* sums
        cdef double gain = 0
        for cell in range(self.starts[model, c], self.starts[model, c + 1]):
            sums = self.nodes[model][node].histogram + cell * size
            if self.curvature(sums) >= self.least:
                n += 1
                gain += self.gain(sums, self.n_outputs)
        if n < 2 or self.sizes[model] + n > MAX_NODES:
            return Choice(0, -1, 0, False)
        # More children gain more by chance alone.
        return Choice(merit_of((gain - base) / sqrt(n - 1)), <int32_t>c, 0, False)

    cdef void split_numeric(self, Py_ssize_t model, Py_ssize_t node, Choice choice) noexcept:
        cdef Py_ssize_t cell, c = choice.column, size = 2 * self.n_outputs, last = choice.cell
        cdef Py_ssize_t n = self.starts[model, c + 1] - self.starts[model, c] - 1
        cdef const int64_t* sums = self.nodes[model][node].histogram + self.starts[model, c] * size
        cdef Py_ssize_t left = self.add_node(model, 0), right = self.add_node(model, 1), cut, taker
        for cell in range(n):
            add(&self.totals[model, left + (cell > choice.cell), 0], sums + cell * size, size)
        # Any cut in the empty cells beyond is as good. If all are empty, the split is for a missing
        # value.
        while last + 1 < n and self.curvature(sums + (last + 1) * size) == 0:
            last += 1
        if last + 1 < n:
            last = choice.cell + <Py_ssize_t>(self.uniform() * (last + 1 - choice.cell))
        cut = self.links[model, node, CUT] = self.last_bins[model, c, last]
        memset(&self.routes[model, node, 0], <int>right, N_BINS)
        memset(&self.routes[model, node, 0], <int>left, cut + 1)
        if not self.has_missing[self.columns[model, c]]:
            return
        taker = left if choice.missing_left or (
            self.curvature(sums + n * size) == 0
            and self.curvature(&self.totals[model, left, 0])
            > self.curvature(&self.totals[model, right, 0]) * (1 + 1e-9)
        ) else right
        add(&self.totals[model, taker, 0], sums + n * size, size)
        self.links[model, node, MISSING_TO] = self.routes[model, node, MISSING_BIN] = <uint8_t>taker

    cdef void split_nominal(self, Py_ssize_t model, Py_ssize_t node, Py_ssize_t c) noexcept:
        cdef Py_ssize_t cell, child, size = 2 * self.n_outputs, heaviest = -1
        cdef Py_ssize_t n = self.starts[model, c + 1] - self.starts[model, c] - 1
        cdef const int64_t* sums = self.nodes[model][node].histogram + self.starts[model, c] * size
        cdef double curvature, most = 0
        for cell in range(n + 1):
            curvature = self.curvature(sums + cell * size)
            if curvature >= self.least:
                child = self.add_node(model, cell)
                self.routes[model, node, cell if cell < n else MISSING_BIN] = <uint8_t>child
                add(&self.totals[model, child, 0], sums + cell * size, size)
                if curvature > most * (1 + 1e-9):
                    heaviest, most = child, curvature
        if not self.has_missing[self.columns[model, c]]:
            return
        if self.routes[model, node, MISSING_BIN] == node:
            self.routes[model, node, MISSING_BIN] = <uint8_t>heaviest
            add(&self.totals[model, heaviest, 0], sums + n * size, size)
        self.links[model, node, MISSING_TO] = self.routes[model, node, MISSING_BIN]

    cdef void finish_children(self, Py_ssize_t model, Py_ssize_t node) noexcept:
        cdef Py_ssize_t child, first = self.nodes[model][node].first_child
        cdef Py_ssize_t n = self.sizes[model] - first
        cdef double share = 0.5, whole = self.curvature(&self.totals[model, node, 0])
        self.links[model, node, N_CHILDREN] = <int32_t>n
        for child in range(first, first + n):
            self.set_value(model, child)
            if n > 2:  # a light category counts as several levels down
                share = min(0.5, 2 * self.curvature(&self.totals[model, child, 0]) / whole)
            self.nodes[model][child].room = self.nodes[model][node].room * share

    cdef bint may_split(self, Py_ssize_t model, Py_ssize_t node) noexcept:
        return (
            self.nodes[model][node].room > 1.499
            and self.curvature(&self.totals[model, node, 0]) >= 2 * self.least
        )

    cdef Py_ssize_t list_wanted(
        self, Py_ssize_t model, Py_ssize_t node, int32_t[:, ::1] wanted, Py_ssize_t n
    ) noexcept:
        """Add the children whose histograms the rows must give. Of a cut, that is the lighter."""
        cdef Py_ssize_t child, first = self.nodes[model][node].first_child
        if self.links[model, node, CUT] < 0:
            for child in range(first, first + self.links[model, node, N_CHILDREN]):
                if self.may_split(model, child):
                    wanted[n, 0], wanted[n, 1], n = <int32_t>model, <int32_t>child, n + 1
        elif self.may_split(model, first) or self.may_split(model, first + 1):
            child = first + (
                self.curvature(&self.totals[model, first + 1, 0])
                < self.curvature(&self.totals[model, first, 0])
            )
            wanted[n, 0], wanted[n, 1], n = <int32_t>model, <int32_t>child, n + 1
        return n

    cdef void hand_down(self, Py_ssize_t model, Py_ssize_t node) noexcept:
        """Give a cut's heavier child the parent's histogram less the lighter one's."""
        cdef Node* children = &self.nodes[model][self.nodes[model][node].first_child]
        cdef int64_t* sums = self.nodes[model][node].histogram
        cdef Py_ssize_t k, heavier = children[0].histogram != NULL
        cdef const int64_t* lighter = children[1 - heavier].histogram
        self.nodes[model][node].histogram = NULL
        if self.links[model, node, CUT] < 0:
            return
        for k in range(self.starts[model, self.width] * 2 * self.n_outputs):
            sums[k] -= lighter[k]
        children[heavier].histogram = sums
        for k in range(2):
            if not self.may_split(model, self.nodes[model][node].first_child + k):
                children[k].histogram = NULL


cdef inline int64_t curvature_of(const int64_t* sums, Py_ssize_t n_outputs) noexcept:
    cdef Py_ssize_t k
    cdef int64_t total = 0
    for k in range(n_outputs):
        total += sums[2 * k + 1]
    return total


cdef inline double merit_of(double gain) noexcept:
    return sqrt(gain) if gain > 1e-9 else 0


cdef inline void add(int64_t* sums, const int64_t* more, Py_ssize_t n) noexcept:
    cdef Py_ssize_t k
    for k in range(n):
        sums[k] += more[k]
