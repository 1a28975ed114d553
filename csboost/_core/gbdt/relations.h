/* Sorts a relation's values into a few intervals. */
#ifndef CSBOOST_GBDT_RELATIONS_H
#define CSBOOST_GBDT_RELATIONS_H

#include <stddef.h>
#include <stdint.h>

#include "platform.h"

#define CS_N_EDGES 23
#define CS_N_PLACING (4 * (CS_N_EDGES + 1)) /* the known values that come first place the edges */

/* Quantiles of up to CS_N_PLACING values. Counting beats a sort, whose branches mispredict. */
CS_INLINE void cs_relation_edges_body(const float *values, int32_t n, float *edges) {
    float ordered[CS_N_PLACING] = {0};
    uint8_t is_filled[CS_N_PLACING] = {1};
    for (int32_t i = 0; i < n; i++) {
        int32_t rank = 0;
        for (int32_t k = 0; k < n; k++)
            rank += values[k] < values[i];
        ordered[rank] = values[i];
        is_filled[rank] = 1;
    }
    for (int32_t k = 0; k < CS_N_EDGES; k++) {
        int32_t rank = (k + 1) * n / (CS_N_EDGES + 1);
        while (!is_filled[rank]) /* equal values share the first of their places */
            rank--;
        edges[k] = ordered[rank];
    }
}

CS_TWICE(cs_relation_edges, (const float *a, int32_t b, float *c), (a, b, c))

/* A missing value gets the last cell. */
CS_INLINE void cs_relation_cells_body(const double *values, ptrdiff_t n, const float *edges,
                                      uint8_t *cells) {
    for (ptrdiff_t i = 0; i < n; i++) {
        const float value = (float)values[i];
        int32_t count = -(value != value) & (CS_N_EDGES + 1);
        CS_UNROLL
        for (int k = 0; k < CS_N_EDGES; k++)
            count += value > edges[k];
        cells[i] = (uint8_t)count;
    }
}

CS_TWICE(cs_relation_cells,
         (const double *a, ptrdiff_t b, const float *CS_RESTRICT c, uint8_t *CS_RESTRICT d),
         (a, b, c, d))

#endif
