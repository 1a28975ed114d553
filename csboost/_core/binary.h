/* Adds up the values of small two-way trees, on bins of one byte. A row's sum is always taken in
 * the order of the trees, so it does not depend on which of these functions takes it.
 *
 * An input is a feature's bin, with a missing value as either the lowest bin or the highest. */
#ifndef CSBOOST_BINARY_H
#define CSBOOST_BINARY_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "platform.h"

#define CS_TILE 256 /* rows whose state stays in registers through a tree */
#define CS_GROUP 8  /* trees that are taken together, so that their loads overlap */

/* ---- One row: down from the root ---- */

/* A row moves on by `left` nodes, and one more if its input is above `bin`. At a leaf it stays. */
typedef struct {
    uint16_t input;
    uint8_t bin, left;
} Node;

/* `roots` is padded to whole groups with any leaf. */
static double cs_walk(const Node *nodes, const double *values, const int64_t *roots,
                      ptrdiff_t n_trees, const uint8_t *inputs, double sum) {
    for (ptrdiff_t t = 0; t < n_trees; t += CS_GROUP) {
        size_t at[CS_GROUP], moved;
        for (int k = 0; k < CS_GROUP; k++)
            at[k] = (size_t)roots[t + k];
        do {
            moved = 0;
            for (int k = 0; k < CS_GROUP; k++) {
                const Node *node = nodes + at[k];
                moved |= node->left;
                at[k] += (size_t)node->left + (inputs[node->input] > node->bin);
            }
        } while (moved);
        for (int k = 0; k < CS_GROUP; k++)
            if (t + k < n_trees)
                sum += values[at[k]];
    }
    return sum;
}

/* ---- Many rows: every split in turn, depth first, many rows to an instruction ----
 *
 * Number a tree's leaves from left to right; there are at most 128. A row's state is the first
 * leaf that it can still reach, less the first leaf below the present split, modulo 256. So it is
 * 0 for the rows at that split, and those that go right skip the leaves on the left. Every other
 * row's state is already more than that skip: it waits beyond this split's leaves, or has ended
 * before them and wrapped round. One unsigned maximum therefore moves just the right rows. */

/* Each byte is written four times, which a processor can broadcast as it loads. */
typedef struct {
    uint32_t input;
    uint32_t bin;     /* 127 less it, as with the inputs here: x86 has only a signed `bin > memory` */
    uint32_t skip;    /* the leaves on the left */
    uint32_t advance; /* to the next split's first leaf; after the last split, back to leaf 0 */
} Cut;

CS_INLINE void cs_leaves_baseline(const Cut *cut, const Cut *end, const int8_t *const *inputs,
                                  int n, uint8_t *leaves) {
    const int step = n < 128 ? n : 128;
    for (int start = 0; start < n; start += step) {
        uint8_t state[128] = {0};
        for (const Cut *at = cut; at < end; at++) {
            const int8_t *x = inputs[at->input] + start, bin = (int8_t)at->bin;
            const uint8_t skip = (uint8_t)at->skip, advance = (uint8_t)at->advance;
            for (int i = 0; i < step; i++) {
                uint8_t move = (uint8_t)-(bin > x[i]) & skip;
                state[i] = (uint8_t)((state[i] > move ? state[i] : move) - advance);
            }
        }
        memcpy(leaves + start, state, step);
    }
}

/* Tree t has the cuts from `first[t]` to `first[t + 1]`, and one more value than it has cuts. The
 * inputs can be read to the end of the tile. */
#define CS_ADD_TREES(name, find_leaves)                                                       \
    static void name(const Cut *cuts, const double *values, const int64_t *first,             \
                     ptrdiff_t n_trees, const int8_t *const *inputs, ptrdiff_t n,             \
                     double *sums) {                                                          \
        uint8_t leaves[CS_GROUP][CS_TILE];                                                    \
        const double *tables[CS_GROUP];                                                       \
        for (ptrdiff_t t = 0; t < n_trees; t += CS_GROUP) {                                   \
            int count = n_trees - t < CS_GROUP ? (int)(n_trees - t) : CS_GROUP;               \
            for (int k = 0; k < count; k++) {                                                 \
                const Cut *cut = cuts + first[t + k], *end = cuts + first[t + k + 1];         \
                tables[k] = values + first[t + k] + t + k;                                    \
                for (ptrdiff_t i = 0; i <= end - cut; i += 8)                                 \
                    cs_prefetch(tables[k] + i);                                               \
                if (n > 128)                                                                  \
                    find_leaves(cut, end, inputs, CS_TILE, leaves[k]);                        \
                else if (n > 64)                                                              \
                    find_leaves(cut, end, inputs, 128, leaves[k]);                            \
                else if (n > 32)                                                              \
                    find_leaves(cut, end, inputs, 64, leaves[k]);                             \
                else                                                                          \
                    find_leaves(cut, end, inputs, 32, leaves[k]);                             \
            }                                                                                 \
            cs_add_leaves(tables, leaves[0], count, n, sums);                                 \
        }                                                                                     \
    }

/* Compiled once: vectors would only slow these loads. */
CS_SCALAR void cs_add_leaves(const double *const *tables, const uint8_t *leaves, int count,
                             ptrdiff_t n, double *sums) {
    if (count < CS_GROUP) {
        for (int k = 0; k < count; k++)
            for (ptrdiff_t i = 0; i < n; i++)
                sums[i] += tables[k][leaves[k * CS_TILE + i]];
        return;
    }
    for (ptrdiff_t i = 0; i < n; i++) {
        double sum = sums[i];
        for (int k = 0; k < CS_GROUP; k++)
            sum += tables[k][leaves[k * CS_TILE + i]];
        sums[i] = sum;
    }
}

CS_NO_JAM CS_ADD_TREES(cs_add_trees_baseline, cs_leaves_baseline)

#ifdef CS_AVX2
#include <immintrin.h>

CS_AVX2 CS_INLINE void cs_leaves_avx2(const Cut *cut, const Cut *end, const int8_t *const *inputs,
                                      int n, uint8_t *leaves) {
    __m256i state[CS_TILE / 32];
    for (int i = 0; i < n / 32; i++)
        state[i] = _mm256_setzero_si256();
    for (; cut < end; cut++) {
        const __m256i *x = (const __m256i *)inputs[cut->input];
        const __m256i bin = _mm256_set1_epi32((int)cut->bin);
        const __m256i skip = _mm256_set1_epi32((int)cut->skip);
        const __m256i advance = _mm256_set1_epi32((int)cut->advance);
        for (int i = 0; i < n / 32; i++) {
            __m256i move = _mm256_and_si256(_mm256_cmpgt_epi8(bin, x[i]), skip);
            state[i] = _mm256_sub_epi8(_mm256_max_epu8(state[i], move), advance);
        }
    }
    for (int i = 0; i < n / 32; i++)
        _mm256_storeu_si256((__m256i *)leaves + i, state[i]);
}

CS_AVX2 CS_ADD_TREES(cs_add_trees_avx2, cs_leaves_avx2)
#else
#define cs_add_trees_avx2 cs_add_trees_baseline
#endif

#endif
