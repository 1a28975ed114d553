/* The sums of a node's drawn rows by cell, and the gain of each cut. */
#ifndef CSBOOST_GBDT_HISTOGRAM_H
#define CSBOOST_GBDT_HISTOGRAM_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "gbdt/record.h"
#include "platform.h"

#define CS_MOST_FEATURES 32 /* whose cells stay in the first-level cache through a pass */

#ifdef CS_HAS_VECTOR_TYPES
typedef int64_t CsPair __attribute__((vector_size(16), aligned(8), may_alias));
CS_INLINE void cs_add_pair(CsPair *to, CsPair more) {
    *(CsPair *)__builtin_assume_aligned(to, 16) += more;
}
#else
typedef CsSums CsPair;
CS_INLINE void cs_add_pair(CsPair *to, CsPair more) {
    to->gradient += more.gradient;
    to->hessian += more.hessian;
}
#endif

/* With a constant `width` the inner loop unrolls, and each feature's cells are at a fixed place. */
CS_INLINE void cs_add_records(const char *records, ptrdiff_t size, const int32_t *rows, ptrdiff_t n,
                              const uint8_t *first_cells, const int width, CsSums *cells) {
    /* One row at a time: neighbouring rows often share a cell, and one would wait for the other. */
    for (ptrdiff_t k = 0; k < n; k++) {
        const CsPair sums = *(const CsPair *)(records + rows[k] * size);
        const uint8_t *x = first_cells + rows[k] * size;
        if (k + 8 < n)
            cs_prefetch(first_cells + rows[k + 8] * size);
        CS_UNROLL
        for (int f = 0; f < width; f++)
            cs_add_pair((CsPair *)((int64_t *)(cells + f * CS_MAX_CELLS) + x[f]), sums);
    }
}

/* The running sums over the cells of `width` features, from the record's `first`, which is even.
 *
 * Feature f fills the places from `starts[f]` to `starts[f + 1]`. Doubles hold the sums exactly. */
CS_SCALAR void cs_running_sums(const char *records, ptrdiff_t size, const int32_t *rows,
                               ptrdiff_t n, ptrdiff_t first, ptrdiff_t width, const int32_t *starts,
                               double *gradients, double *hessians) {
    CS_ALIGNED CsSums cells[CS_MOST_FEATURES * CS_MAX_CELLS];
    for (ptrdiff_t f = 0; f < width; f++)
        memset(cells + f * CS_MAX_CELLS, 0, (starts[f + 1] - starts[f]) * sizeof(CsSums));
    if (width % 2) /* a record is padded with cell 0 */
        memset(cells + width * CS_MAX_CELLS, 0, sizeof(CsSums));
    const uint8_t *first_cells = (const uint8_t *)records + sizeof(CsSums) + first;
#define CS_CASE(w)                                                     \
    case w / 2:                                                        \
        cs_add_records(records, size, rows, n, first_cells, w, cells); \
        break;
    switch ((width + 1) / 2) {
        CS_CASE(2) CS_CASE(4) CS_CASE(6) CS_CASE(8) CS_CASE(10) CS_CASE(12) CS_CASE(14) CS_CASE(16)
        CS_CASE(18) CS_CASE(20) CS_CASE(22) CS_CASE(24) CS_CASE(26) CS_CASE(28) CS_CASE(30)
        CS_CASE(32)
    }
#undef CS_CASE
    for (ptrdiff_t f = 0; f < width; f++) {
        const CsSums *cell = cells + f * CS_MAX_CELLS;
        int64_t gradient = 0, hessian = 0;
        for (ptrdiff_t place = starts[f], end = starts[f + 1]; place < end; place += 4)
            for (int j = 0; j < 4; j++, cell++) {
                gradients[place + j] = (double)(gradient += cell->gradient);
                hessians[place + j] = (double)(hessian += cell->hessian);
            }
    }
}

/* What the cuts of one feature at one node have in common. */
typedef struct {
    double gradient, hessian;             /* of the node */
    double right_gradient, right_hessian; /* in every running sum, but on the right of the cut */
    double l2;
} CsCuts;

/* Twice the loss that the two sides of each of n cuts save by steps of their own, and the largest.
 * n is a multiple of 4. */
CS_INLINE void cs_gains_body(const double *gradients, const double *hessians, ptrdiff_t n,
                             const CsCuts *given, double *gains, double *largest) {
    const CsCuts cuts = *given;
    int64_t most = 0; /* the bits of doubles that are not negative have their order */
    for (ptrdiff_t i = 0; i < (n & ~(ptrdiff_t)3); i++) {
        double x = gradients[i] - cuts.right_gradient, left = hessians[i] - cuts.right_hessian;
        double y = cuts.gradient - x, a = left + cuts.l2, b = cuts.hessian - left + cuts.l2;
        double gain = (x * x * b + y * y * a) / (a * b);
        int64_t bits;
        memcpy(&bits, &gain, sizeof(bits));
        most = bits > most ? bits : most;
        gains[i] = gain;
    }
    memcpy(largest, &most, sizeof(most));
}

CS_TWICE(cs_gains,
         (const double *CS_RESTRICT a, const double *CS_RESTRICT b, ptrdiff_t c, const CsCuts *d,
          double *CS_RESTRICT e, double *f),
         (a, b, c, d, e, f))

#endif
