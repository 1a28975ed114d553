"""Growing a tree on columns that were sorted once.

The threads share a large node column by column. Small nodes are put aside, and each is then grown
to the end by one thread. With two classes, upper.pyx first grows as much of the top as it can.
"""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport int32_t, uint32_t
from libc.stdlib cimport calloc, free, malloc, qsort
from libc.string cimport memcpy

from ..common cimport Matrix, as_matrix, cell, total_of
from .nodes cimport FINISHED, ON_LISTS, GrowingTree, Node, add_child, next_top_down
from .samples cimport (
    Cursor,
    Destination,
    Halves,
    Sample,
    Shares,
    accumulate,
    halve_list,
    halve_rows,
    new_sample,
    scatter_list,
    share_list,
    share_rows,
    weigh_children,
)
from .splits cimport Candidate, Splitter, threshold_limit
from .upper cimport UpperGrower
from ..thread_pool cimport Job, ThreadPool

cdef enum:
    # A node with fewer cells is done before a second thread could help.
    SHARED_CELLS = 16384

# One thread's scratch memory, and the node that it is working on.
cdef struct Workspace:
    void* grower
    int worker
    bint leads  # the pool's other threads help with this space's columns
    Sample* sample
    Sample* stack
    Candidate* candidates
    double useless
    double* below
    Destination* destinations
    Cursor* cursors
    Halves halves
    Shares shares


cdef inline void push(Sample** stack, Sample* sample) noexcept nogil:
    sample.next = stack[0]
    stack[0] = sample


cdef inline Sample* pop(Sample** stack) noexcept nogil:
    cdef Sample* sample = stack[0]
    stack[0] = sample.next
    return sample


cdef int largest_first(const void* a, const void* b) noexcept nogil:
    cdef const Sample* first = (<Sample**>a)[0]
    cdef const Sample* second = (<Sample**>b)[0]
    return <int>((second.n if second else 0) - (first.n if first else 0))


cdef void assess_job(void* space, Py_ssize_t feature, int worker) noexcept nogil:
    (<ExactGrower>(<Workspace*>space).grower).assess(<Workspace*>space, <int32_t>feature, worker)


cdef void halve_job(void* space, Py_ssize_t feature, int worker) noexcept nogil:
    halve_list(&(<Workspace*>space).halves, <int32_t>feature)


cdef void halve_and_assess_job(void* space, Py_ssize_t feature, int worker) noexcept nogil:
    halve_job(space, feature, worker)
    assess_job(space, feature, worker)


cdef void share_job(void* context, Py_ssize_t feature, int worker) noexcept nogil:
    cdef Workspace* space = <Workspace*>context
    share_list(
        &space.shares, <int32_t>feature, (<ExactGrower>space.grower).spaces[worker].cursors
    )


cdef void scatter_job(void* grower, Py_ssize_t feature, int worker) noexcept nogil:
    (<ExactGrower>grower).scatter(<int32_t>feature, worker)


cdef void subtree_job(void* grower, Py_ssize_t index, int worker) noexcept nogil:
    (<ExactGrower>grower).grow_subtree(index, worker)


@cython.final
cdef class ExactGrower:
    """Grows any number of trees on one table. `lists` and `lengths` are as in a Sample."""

    cdef object table
    cdef Matrix X
    cdef const int32_t[::1] y
    cdef const uint32_t[:, ::1] lists
    cdef const int32_t[::1] lengths
    cdef const double[::1] weights
    cdef Splitter splitter
    cdef ThreadPool pool
    cdef Workspace* spaces
    cdef int n_spaces
    cdef UpperGrower upper
    cdef Sample** subtrees
    cdef Py_ssize_t n_subtrees

    def __cinit__(
        self, X, y, lists, lengths, Splitter splitter not None, ThreadPool pool not None, upper=None
    ):
        self.upper = upper
        self.table = X
        self.X = as_matrix(X)
        self.y = y
        self.lists = lists
        self.lengths = lengths
        self.splitter = splitter
        self.pool = pool
        self.spaces = <Workspace*>calloc(pool.size, sizeof(Workspace))
        if not self.spaces:
            raise MemoryError()
        self.n_spaces = pool.size
        cdef Workspace* space
        cdef int worker
        for worker in range(pool.size):
            space = self.spaces + worker
            space.grower = <void*>self
            space.worker = worker
            space.candidates = <Candidate*>malloc(splitter.n_features * sizeof(Candidate))
            space.below = <double*>malloc(self.X.n_rows * splitter.n_classes * sizeof(double))
            space.destinations = <Destination*>malloc(self.X.n_rows * sizeof(Destination))
            space.cursors = <Cursor*>malloc((self.X.n_rows + 1) * sizeof(Cursor))
            if not (space.candidates and space.below and space.destinations and space.cursors):
                raise MemoryError()

    def __dealloc__(self):
        cdef int worker
        for worker in range(self.n_spaces):
            free(self.spaces[worker].candidates)
            free(self.spaces[worker].below)
            free(self.spaces[worker].destinations)
            free(self.spaces[worker].cursors)
        free(self.spaces)

    def grow(self, const double[::1] weights, double scale, seed):
        """A tree for rows that weigh `weights * scale`."""
        cdef GrowingTree tree = GrowingTree(self.splitter.n_classes, seed)
        self.weights = weights
        with nogil:
            self.spaces.leads = True
            if self.upper is None:
                self.start_at_root(tree.root, scale)
            else:
                self.upper.grow(tree.root, &self.y[0], &weights[0], scale)
                self.start_below(tree.root)
            self.grow_large_nodes()
        self.pool.check()
        return tree

    cdef void start_at_root(self, Node* root, double scale) noexcept nogil:
        cdef Workspace* space = self.spaces
        cdef int32_t n_features = self.splitter.n_features
        cdef Sample* sample = new_sample(root, self.X.n_rows, n_features, &self.lists[0, 0])
        cdef Py_ssize_t i, n_zero = 0
        cdef double weight
        cdef double second_sign = -1 if self.splitter.n_classes == 2 else 1
        if not sample:
            self.pool.out_of_memory()
            return
        sample.n = self.X.n_rows
        memcpy(sample.lengths, &self.lengths[0], n_features * sizeof(int32_t))
        for i in range(sample.n):
            weight = self.weights[i] * scale
            root.class_weights[self.y[i]] += weight
            sample.rows[i] = <int32_t>i
            sample.weights[i] = weight * (second_sign if self.y[i] else 1.0)
            sample.branches[i] = weight == 0
            n_zero += weight == 0
        root.weight = total_of(root.class_weights, self.splitter.n_classes)
        if not self.splitter.may_split(root):
            free(sample)
        elif n_zero:
            space.sample = sample
            self.halve(space, root, sample.n - n_zero, NULL, n_zero)
        else:
            push(&space.stack, sample)

    cdef void start_below(self, Node* root) noexcept nogil:
        """Stack the nodes that the upper grower has left. One pass over a list serves them all."""
        cdef Workspace* space = self.spaces
        cdef Node* node = root
        cdef Sample* sample
        cdef Py_ssize_t i, k, n = 0
        while node:
            n += node.stage == ON_LISTS
            if not isnan(node.threshold):
                self.place_threshold(node, node.threshold)
            node = next_top_down(node, root)
        self.subtrees, self.n_subtrees = <Sample**>calloc(n + 1, sizeof(Sample*)), n
        if not self.subtrees:
            self.pool.out_of_memory()
            return
        for i in range(self.X.n_rows):
            space.destinations[i] = Destination(<uint32_t>n, 0)
        node = root
        for k in range(n):
            while node.stage != ON_LISTS:
                node = next_top_down(node, root)
            sample = new_sample(node, node.n_items + 1, self.splitter.n_features, NULL)
            if not sample:
                self.pool.out_of_memory()
                break
            self.subtrees[k], sample.n = sample, node.n_items
            for i in range(sample.n):
                sample.rows[i] = node.items[i].row
                sample.weights[i] = node.items[i].weight * (1 - 2 * node.items[i].label)
                space.destinations[sample.rows[i]] = Destination(<uint32_t>k, <uint32_t>(2 * i))
            push(&space.stack, sample)
            node.stage = FINISHED
            node = next_top_down(node, root)
        if n:
            self.pool.run(scatter_job, <void*>self, self.splitter.n_features)
        free(self.subtrees)

    cdef void scatter(self, int32_t feature, int worker) noexcept nogil:
        if self.pool.cancelled(worker, 4 * self.X.n_rows):
            return
        scatter_list(
            &self.lists[feature, 0],
            self.lengths[feature],
            self.spaces.destinations,
            self.subtrees,
            self.n_subtrees,
            feature,
            self.spaces[worker].cursors,
        )

    cdef void grow_large_nodes(self) noexcept nogil:
        cdef Workspace* space = self.spaces
        cdef Py_ssize_t small = max(
            SHARED_CELLS // self.splitter.n_features, self.X.n_rows // (16 * self.pool.size)
        )
        cdef Sample* aside = NULL
        cdef Py_ssize_t n_aside = 0, rows_aside = 0
        # Waiting nodes hold memory, but those below the upper grower's have theirs already.
        cdef Py_ssize_t fraction = 4 if self.upper is None else 1
        while space.stack:
            if space.stack.n > small:
                self.step(space)
            else:
                push(&aside, pop(&space.stack))
                n_aside += 1
                rows_aside += aside.capacity
            if n_aside and (not space.stack or rows_aside > self.X.n_rows // fraction):
                self.grow_subtrees(aside, n_aside)
                aside, n_aside, rows_aside = NULL, 0, 0

    cdef void grow_subtrees(self, Sample* aside, Py_ssize_t n) noexcept nogil:
        cdef Sample* waiting = self.spaces.stack
        cdef Py_ssize_t i
        self.subtrees = <Sample**>malloc(n * sizeof(Sample*))
        if not self.subtrees:
            self.pool.out_of_memory()
            while aside:
                free(pop(&aside))
            return
        for i in range(n):
            self.subtrees[i] = pop(&aside)
        qsort(self.subtrees, n, sizeof(Sample*), largest_first)
        self.spaces.stack, self.spaces.leads = NULL, False
        self.pool.run(subtree_job, <void*>self, n)
        self.spaces.stack, self.spaces.leads = waiting, True
        free(self.subtrees)

    cdef void grow_subtree(self, Py_ssize_t index, int worker) noexcept nogil:
        cdef Workspace* space = self.spaces + worker
        push(&space.stack, self.subtrees[index])
        while space.stack:
            self.step(space)

    cdef void step(self, Workspace* space) noexcept nogil:
        """Split the node on top of the stack, and stack those of its children that may split."""
        cdef Sample* sample = pop(&space.stack)
        cdef Node* node = sample.node
        cdef Py_ssize_t n_missing
        cdef Py_ssize_t width = self.splitter.n_features * <Py_ssize_t>self.splitter.n_classes
        space.sample = sample
        if self.pool.cancelled(space.worker, sample.n * width) or (
            sample.children_done < 0 and not self.find_split(space, assess_job)
        ):
            free(sample)
            return
        n_missing = sample.n - sample.lengths[node.feature]
        if node.n_children == 2 and n_missing == 0:
            self.halve(
                space,
                node.children[0] if self.splitter.may_split(node.children[0]) else NULL,
                node.children[0].n_items,
                node.children[1] if self.splitter.may_split(node.children[1]) else NULL,
                node.children[1].n_items,
            )
        else:
            self.share(space, n_missing)

    cdef void each_column(self, Workspace* space, Job job) noexcept nogil:
        cdef int32_t feature
        if space.leads:
            self.pool.run(job, space, self.splitter.n_features)
        else:
            for feature in range(self.splitter.n_features):
                job(space, feature, space.worker)

    cdef void assess(self, Workspace* space, int32_t feature, int worker) noexcept nogil:
        cdef double* below = self.spaces[worker].below
        cdef Sample* sample = space.sample
        cdef Py_ssize_t n_groups, work = 4 * sample.n * self.splitter.n_classes
        # With many rows or classes, one node is too long to wait for Ctrl-C.
        if work > 1 << 20 and self.pool.cancelled(worker, work):
            space.candidates[feature].valid = False
        if space.candidates[feature].valid:
            n_groups = accumulate(sample, feature, &self.y[0], self.splitter.n_classes, below)
            if n_groups < 2:
                sample.lengths[feature] = 0  # constant here, and so in every node below
            space.candidates[feature] = self.splitter.assess(
                feature, below, n_groups, sample.node.weight, &self.spaces[worker].useless, NULL
            )

    cdef bint find_split(self, Workspace* space, Job assess) noexcept nogil:
        """Give the node its split and its children, if any column is worth it."""
        cdef Sample* sample = space.sample
        cdef Node* node = sample.node
        cdef int worker
        for worker in range(space.worker, self.n_spaces if space.leads else space.worker + 1):
            self.spaces[worker].useless = 0
        self.splitter.draw_features(node, space.candidates)
        self.each_column(space, assess)
        node.feature = self.splitter.choose(space.candidates)
        if node.feature < 0:
            return False
        if not self.assign_branches(sample, space.candidates[node.feature].after):
            self.pool.out_of_memory()
            return False
        weigh_children(sample, &self.y[0], self.splitter.n_classes, space.below)
        sample.children_done = 0
        return True

    cdef bint assign_branches(self, Sample* sample, Py_ssize_t after) noexcept nogil:
        cdef Node* node = sample.node
        cdef const uint32_t* entries = sample.lists + node.feature * sample.capacity
        cdef bint nominal = self.splitter.n_categories[node.feature] > 0
        cdef Py_ssize_t rank, start = 0, group = -1, n_known = sample.lengths[node.feature]
        cdef int32_t branch, position = -1
        cdef double value, below
        if n_known < sample.n:
            for rank in range(sample.n):
                sample.branches[rank] = -1
        for rank in range(n_known):
            group += entries[rank] & 1
            if (nominal | (group == 0) | (group == after + 1)) & entries[rank] & 1:
                value = cell(&self.X, sample.rows[entries[rank] >> 1], node.feature)
                branch = <int32_t>value if nominal else position + 1
                if not add_child(node, branch, self.splitter.n_classes):
                    return False
                if position >= 0:
                    node.children[position].n_items = <int32_t>(rank - start)
                    if not nominal:
                        below = cell(&self.X, sample.rows[entries[rank - 1] >> 1], node.feature)
                        self.place_threshold(node, threshold_limit(below, value))
                position, start = position + 1, rank
            sample.branches[entries[rank] >> 1] = position
        node.children[position].n_items = <int32_t>(n_known - start)
        return True

    cdef void place_threshold(self, Node* node, double limit) noexcept nogil:
        """Rule 7."""
        cdef const uint32_t* entries = &self.lists[node.feature, 0]
        cdef Py_ssize_t middle, low = 0, high = self.lengths[node.feature] - 1
        while low < high:
            middle = (low + high + 1) // 2
            if cell(&self.X, entries[middle] >> 1, node.feature) <= limit:
                low = middle
            else:
                high = middle - 1
        while self.weights[entries[low] >> 1] == 0:
            low -= 1
        # Adding 0 turns -0 into 0, whichever of the two the sort put last.
        node.threshold = cell(&self.X, entries[low] >> 1, node.feature) + 0.0

    cdef void halve(
        self, Workspace* space, Node* left, Py_ssize_t n_left, Node* right, Py_ssize_t n_right
    ) noexcept nogil:
        """Pass whole rows down to two nodes, of which a NULL one needs none."""
        cdef Sample* parent = space.sample
        cdef Sample** sides = space.halves.sides
        cdef Node* nodes[2]
        cdef Py_ssize_t[2] sizes = [n_left, n_right]
        cdef int side, larger = n_right > n_left
        cdef bint failed = False, splits = False
        nodes[0], nodes[1] = left, right
        for side in range(2):
            if not nodes[side]:
                sides[side] = NULL
            elif side == larger and not parent.borrowed and 6 * sizes[side] > parent.capacity:
                sides[side] = parent
            else:
                sides[side] = new_sample(
                    nodes[side], sizes[side] + 1, self.splitter.n_features, NULL
                )
                failed |= sides[side] == NULL
        if sides[larger] == parent:
            parent.node = nodes[larger]
            parent.children_done = -1
        if failed:
            self.pool.out_of_memory()
        elif left or right:
            space.halves.parent = parent
            space.halves.places = <uint32_t*>space.destinations
            halve_rows(&space.halves)
            space.sample = sides[larger]
            if sides[larger]:  # each of its lists is read while it is still in the cache
                splits = self.find_split(space, halve_and_assess_job)
            else:
                self.each_column(space, halve_job)
        if sides[larger] != parent:
            free(parent)
        # The smaller child goes first, which keeps the stack short.
        if splits:
            push(&space.stack, sides[larger])
        else:
            free(sides[larger])
        if sides[1 - larger]:
            push(&space.stack, sides[1 - larger])

    cdef void share(self, Workspace* space, Py_ssize_t n_missing) noexcept nogil:
        """Pass rows down to as many more children as fit in twice the parent's memory."""
        cdef Sample* parent = space.sample
        cdef Node* node = parent.node
        cdef Node* child
        cdef int32_t i, n = 0, first = parent.children_done
        cdef Py_ssize_t size, room = 2 * parent.n
        cdef Sample** children = <Sample**>calloc(node.n_children - first, sizeof(Sample*))
        cdef bint failed = children == NULL
        while not failed and first + n < node.n_children:
            child = node.children[first + n]
            if self.splitter.may_split(child):
                size = child.n_items + n_missing
                if size > room:
                    break
                room -= size
                children[n] = new_sample(child, size, self.splitter.n_features, NULL)
                failed = children[n] == NULL
            n += 1
        if failed:
            self.pool.out_of_memory()
        elif room < 2 * parent.n:
            space.shares = Shares(parent, children, first, n, space.destinations, 0)
            share_rows(&space.shares)
            self.each_column(space, share_job)
        parent.children_done += n
        if parent.children_done < node.n_children:
            push(&space.stack, parent)
        else:
            free(parent)
        if children:
            qsort(children, n, sizeof(Sample*), largest_first)
        for i in range(n):
            if children[i]:
                push(&space.stack, children[i])
        free(children)
