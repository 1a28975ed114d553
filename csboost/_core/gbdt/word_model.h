/* The loops over one text's terms, for several models at once. `weights` is [term, model]. */
#ifndef CSBOOST_GBDT_WORD_MODEL_H
#define CSBOOST_GBDT_WORD_MODEL_H

#include <stddef.h>
#include <stdint.h>

#include "platform.h"

#define CS_N_LANES 8

#ifdef CS_HAS_VECTOR_TYPES
typedef float CsFloats __attribute__((vector_size(4 * CS_N_LANES), aligned(4), may_alias));
#else
typedef float CsFloats;
#endif
#define CS_N_PARTS ((ptrdiff_t)(CS_N_LANES * sizeof(float) / sizeof(CsFloats)))

CS_INLINE void cs_sum_lanes_body(const float *weights, const int32_t *terms, ptrdiff_t n,
                                 float *sums) {
    for (ptrdiff_t part = 0; part < CS_N_PARTS; part++) {
        CsFloats sum = {0};
        for (ptrdiff_t k = 0; k < n; k++)
            sum += ((const CsFloats *)weights)[terms[k] * CS_N_PARTS + part];
        ((CsFloats *)sums)[part] = sum;
    }
}

CS_TWICE(cs_sum_lanes, (const float *a, const int32_t *b, ptrdiff_t c, float *d), (a, b, c, d))

CS_INLINE void cs_step_lanes_body(float *weights, const int32_t *terms, ptrdiff_t n,
                                  const float *squared_idf, const float *steps) {
    for (ptrdiff_t part = 0; part < CS_N_PARTS; part++) {
        const CsFloats step = ((const CsFloats *)steps)[part];
        for (ptrdiff_t k = 0; k < n; k++)
            ((CsFloats *)weights)[terms[k] * CS_N_PARTS + part] += step * squared_idf[terms[k]];
    }
}

CS_TWICE(cs_step_lanes, (float *a, const int32_t *b, ptrdiff_t c, const float *d, const float *e),
         (a, b, c, d, e))

#endif
