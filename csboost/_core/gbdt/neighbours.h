/* The loops of neighbours.pyx. */
#ifndef CSBOOST_GBDT_NEIGHBOURS_H
#define CSBOOST_GBDT_NEIGHBOURS_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "platform.h"

/* Each point's gap from the query in one column, which is also added to its distance. */
CS_INLINE void cs_add_gaps_body(const double *column, ptrdiff_t n, double query, double widest,
                                int32_t weight, int32_t *gaps, int32_t *distances) {
    for (ptrdiff_t i = 0; i < n; i++) {
        const double gap = fabs(column[i] - query);
        gaps[i] = (int32_t)(gap < widest ? gap : widest);
    }
    for (ptrdiff_t i = 0; i < n; i++)
        distances[i] += weight * gaps[i];
}

CS_TWICE(cs_add_gaps,
         (const double *a, ptrdiff_t b, double c, double d, int32_t e, int32_t *f, int32_t *g),
         (a, b, c, d, e, f, g))

/* The gap in one column of the first point that is nearest in all the others. */
CS_INLINE void cs_gap_of_nearest_body(const int32_t *distances, const int32_t *gaps, ptrdiff_t n,
                                      int32_t weight, int32_t *found) {
    int32_t least = INT32_MAX, first = INT32_MAX;
    for (ptrdiff_t i = 0; i < n; i++) {
        const int32_t distance = distances[i] - weight * gaps[i];
        least = distance < least ? distance : least;
    }
    for (int32_t i = 0; i < (int32_t)n; i++) {
        const int32_t place = i | (-(distances[i] - weight * gaps[i] != least) & INT32_MAX);
        first = place < first ? place : first;
    }
    *found = gaps[first];
}

CS_TWICE(cs_gap_of_nearest,
         (const int32_t *a, const int32_t *b, ptrdiff_t c, int32_t d, int32_t *e), (a, b, c, d, e))

#endif
