/* Finds the leaves of a tile of rows in a two-way tree, with one bit for each row.
 *
 * Number the tree's leaves from left to right; there are at most 128. Let `from[k]` be the set of
 * rows that end at leaf k or a later one. Take a split whose leaves run from `first` to just before
 * `end`, and whose right side begins at `middle`. Then
 *
 *     from[middle] = from[end] | (from[first] & the rows that it would send right),
 *
 * so one pass over the splits, parents first, gives every set. The Gray codes of k - 1 and k differ
 * in one bit, so each bit of the rows' codes is an exclusive or of some of those sets. */
#ifndef CSBOOST_LEAVES_H
#define CSBOOST_LEAVES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "platform.h"

#define CS_MAX_NODES 255 /* a node's number is a byte */
#define CS_MAX_LEAVES 128
#define CS_SET_BYTES 64
#define CS_TILE (8 * CS_SET_BYTES) /* rows */

#ifdef CS_HAS_VECTOR_TYPES
typedef uint64_t CsBits __attribute__((vector_size(32), aligned(1), may_alias));
#else
typedef uint64_t CsBits;
#endif
#define CS_LANES ((int)(CS_SET_BYTES / sizeof(CsBits)))

/* Row r is bit r / CS_SET_BYTES of byte r % CS_SET_BYTES, so no bit ever moves between bytes. */
typedef union {
    CsBits lanes[CS_LANES];
    uint8_t bytes[CS_SET_BYTES];
} CsRowSet;

/* The leaves below a split. */
typedef struct {
    uint8_t first, middle, end;
} CsSpan;

/* For a breadth-first tree: each split's span and each leaf's code, in the order of the nodes. */
static inline void cs_number_leaves(const uint8_t *is_split, ptrdiff_t n_nodes, CsSpan *spans,
                                    uint8_t *codes) {
    /* With no branch to mispredict: what a leaf writes for children is overwritten or unused. */
    uint8_t n_leaves[CS_MAX_NODES + 2], first[CS_MAX_NODES + 2];
    ptrdiff_t left = n_nodes;
    n_leaves[left] = n_leaves[left + 1] = first[0] = 0;
    for (ptrdiff_t node = n_nodes - 1; node >= 0; node--) {
        left -= 2 * is_split[node];
        n_leaves[node] = 1 + ((n_leaves[left] + n_leaves[left + 1] - 1) & -is_split[node]);
    }
    for (ptrdiff_t node = 0; node < n_nodes; node++) {
        const uint8_t own = first[node], splits = is_split[node];
        const CsSpan span = {own, (uint8_t)(own + n_leaves[left]), (uint8_t)(own + n_leaves[node])};
        first[left] = own;
        first[left + 1] = span.middle;
        *spans = span;
        *codes = own ^ (own >> 1);
        spans += splits;
        codes += !splits;
        left += 2 * splits;
    }
}

/* `from` has room for CS_MAX_LEAVES + 8 sets. */
CS_INLINE void cs_start_tree(CsRowSet *from, ptrdiff_t n_leaves) {
    const CsBits none = {0};
    for (int lane = 0; lane < CS_LANES; lane++) {
        from[0].lanes[lane] = ~none;
        for (int k = 0; k < 7; k++) /* since `cs_read_codes` takes eight at a time */
            from[n_leaves + k].lanes[lane] = none;
    }
}

/* The rows that the split would send right are those in both `above` and `allowed`. */
CS_INLINE void cs_apply_split(CsRowSet *from, CsSpan span, const CsRowSet *above,
                              const CsRowSet *allowed) {
    for (int lane = 0; lane < CS_LANES; lane++) {
        CsBits right = above->lanes[lane] & allowed->lanes[lane];
        from[span.middle].lanes[lane] =
            from[span.end].lanes[lane] | (from[span.first].lanes[lane] & right);
    }
}

/* One of the three steps that transpose eight bytes as a square of bits. */
CS_INLINE void cs_swap_bits(CsBits *bits, int shift, uint64_t mask) {
    for (int k = 0; k < 8; k++)
        if (!(k & shift)) {
            CsBits differing = ((bits[k] >> shift) ^ bits[k + shift]) & mask;
            bits[k + shift] ^= differing;
            bits[k] ^= differing << shift;
        }
}

/* The code of each row's leaf, once all splits are applied. */
CS_INLINE void cs_read_codes(const CsRowSet *from, ptrdiff_t n_leaves, uint8_t *codes) {
    static const uint8_t changed_bit[CS_MAX_LEAVES / 8] = {4, 0, 1, 0, 2, 0, 1, 0,
                                                           3, 0, 1, 0, 2, 0, 1, 0};
    const CsBits none = {0};
    for (int lane = 0; lane < CS_LANES; lane++) {
        CsBits ones = none, twos = none, fours = none, higher[5] = {none, none, none, none, none};
        for (ptrdiff_t k = 0; k < n_leaves; k += 8) {
            const CsRowSet *at = from + k;
            higher[changed_bit[k / 8]] ^= at[0].lanes[lane]; /* that of leaf 0 is not used */
            ones ^= at[1].lanes[lane] ^ at[3].lanes[lane] ^ at[5].lanes[lane] ^ at[7].lanes[lane];
            twos ^= at[2].lanes[lane] ^ at[6].lanes[lane];
            fours ^= at[4].lanes[lane];
        }
        CsBits bits[8] = {ones, twos, fours, higher[0], higher[1], higher[2], higher[3], none};
        cs_swap_bits(bits, 4, 0x0F0F0F0F0F0F0F0Fu);
        cs_swap_bits(bits, 2, 0x3333333333333333u);
        cs_swap_bits(bits, 1, 0x5555555555555555u);
        for (int k = 0; k < 8; k++)
            ((CsRowSet *)codes)[k].lanes[lane] = bits[k];
    }
}

#endif
