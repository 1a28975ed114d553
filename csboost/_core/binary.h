/* Adds up the values of small two-way trees, on bins of one byte. A row's sum is always taken in
 * the order of the trees, so it does not depend on which of these functions takes it.
 *
 * An input is a feature's bin, with a missing value as either the lowest bin or the highest. */
#ifndef CSBOOST_BINARY_H
#define CSBOOST_BINARY_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "leaves.h"

#define CS_GROUP 8 /* trees that are taken together, so that their loads overlap */

/* A row moves on by `left` nodes, and one more if its input is above `bin`. At a leaf it stays, and
 * `input` is the leaf's code. */
typedef struct {
    uint16_t input;
    uint8_t bin, left;
} Node;

/* A split, as leaves.h takes it. Its sets are places among those that `cs_sort_rows` fills. */
typedef struct {
    uint32_t above, allowed;
    CsSpan span;
} Cut;

typedef struct {
    const Node *nodes;
    const Cut *cuts;
    ptrdiff_t n_cuts;
    const double *values; /* by the leaves' codes */
} Tree;

/* ---- One row: down from the root ---- */

/* `trees` is padded to whole groups with any tree. There are at least CS_MAX_LEAVES inputs. */
static double cs_walk(const Tree *trees, ptrdiff_t n_trees, const uint8_t *inputs) {
    double sum = 0;
    for (ptrdiff_t t = 0; t < n_trees; t += CS_GROUP) {
        const Node *at[CS_GROUP];
        size_t moved;
        for (int k = 0; k < CS_GROUP; k++)
            at[k] = trees[t + k].nodes;
        do {
            moved = 0;
            for (int k = 0; k < CS_GROUP; k++) {
                const Node *node = at[k];
                moved |= node->left;
                at[k] += (size_t)node->left + (inputs[node->input] > node->bin);
            }
        } while (moved);
        for (int k = 0; k < CS_GROUP; k++)
            if (t + k < n_trees)
                sum += trees[t + k].values[at[k]->input];
    }
    return sum;
}

/* ---- A tile of rows: every split in turn ---- */

/* A feature with n finite edges has n + 2 sets: the rows above each edge, the rows with no value
 * (which are above all edges too), and the rows with one. */
CS_INLINE void cs_sort_rows_body(const uint8_t *bins, ptrdiff_t n_rows, ptrdiff_t n_edges,
                                 CsRowSet *sets) {
    memset(sets, 0, (n_edges + 2) * sizeof(CsRowSet));
    for (int bit = 0; bit * CS_SET_BYTES < n_rows; bit++) {
        const uint8_t *own = bins + bit * CS_SET_BYTES;
        uint16_t places[CS_SET_BYTES];
        for (int i = 0; i < CS_SET_BYTES; i++) {
            uint8_t bin = own[i] < (uint8_t)(n_edges + 1) ? own[i] : (uint8_t)(n_edges + 1);
            places[i] = (uint16_t)(bin * CS_SET_BYTES + i);
        }
        for (int i = 0; i < CS_SET_BYTES; i++)
            ((uint8_t *)sets)[places[i]] |= (uint8_t)(1 << bit);
    }
    for (int lane = 0; lane < CS_LANES; lane++) {
        CsBits above = sets[n_edges + 1].lanes[lane];
        sets[n_edges + 1].lanes[lane] = ~above;
        for (ptrdiff_t edge = n_edges; edge >= 0; edge--) {
            CsBits own = sets[edge].lanes[lane];
            sets[edge].lanes[lane] = above;
            above |= own;
        }
    }
}

CS_TWICE(cs_sort_rows, (const uint8_t *a, ptrdiff_t b, ptrdiff_t c, CsRowSet *d), (a, b, c, d))

CS_INLINE void cs_find_codes_body(const Tree *trees, int n_trees, const CsRowSet *sets,
                                  uint8_t *codes) {
    CS_ALIGNED CsRowSet from[CS_MAX_LEAVES + 8];
    for (int k = 0; k < n_trees; k++) {
        const Tree tree = trees[k];
        cs_start_tree(from, tree.n_cuts + 1);
        for (const Cut *cut = tree.cuts; cut < tree.cuts + tree.n_cuts; cut++) {
            cs_prefetch(tree.values + (cut - tree.cuts));
            cs_apply_split(from, cut->span, sets + cut->above, sets + cut->allowed);
        }
        cs_read_codes(from, tree.n_cuts + 1, codes + k * CS_TILE);
    }
}

CS_TWICE(cs_find_codes, (const Tree *a, int b, const CsRowSet *c, uint8_t *d), (a, b, c, d))

/* One load instead of two, the first byte being the lower. */
CS_INLINE unsigned cs_two_bytes(const uint8_t *at) {
    const uint16_t one = 1;
    uint16_t both;
    memcpy(&both, at, 2);
    return *(const uint8_t *)&one ? both : (uint16_t)(both << 8 | both >> 8);
}

/* Eight rows at a time, so that an addition need not wait for the last. */
CS_SCALAR void cs_add_leaves(const Tree *trees, int n_trees, const uint8_t *codes, ptrdiff_t n,
                             double *sums) {
    for (ptrdiff_t start = 0; start < n; start += 8) {
        double own[8];
        for (int i = 0; i < 8; i++)
            own[i] = sums[start + i];
        for (int k = 0; k < n_trees; k++)
            for (int i = 0; i < 8; i += 2) {
                const unsigned two = cs_two_bytes(codes + k * CS_TILE + start + i);
                own[i] += trees[k].values[two & 255];
                own[i + 1] += trees[k].values[two >> 8];
            }
        for (int i = 0; i < 8; i++)
            sums[start + i] = own[i];
    }
}

static void cs_sum_trees(int avx2, const Tree *trees, ptrdiff_t n_trees, const CsRowSet *sets,
                         ptrdiff_t n, double *out) {
    CS_ALIGNED uint8_t codes[CS_GROUP * CS_TILE];
    double sums[CS_TILE] = {0};
    for (ptrdiff_t t = 0; t < n_trees; t += CS_GROUP) {
        const int count = n_trees - t < CS_GROUP ? (int)(n_trees - t) : CS_GROUP;
        cs_find_codes(avx2, trees + t, count, sets, codes);
        cs_add_leaves(trees + t, count, codes, n, sums);
    }
    memcpy(out, sums, n * sizeof(double));
}

#endif
