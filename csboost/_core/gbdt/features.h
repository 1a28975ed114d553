/* The loop of features.pyx that needs help to be vectorised. */
#ifndef CSBOOST_GBDT_FEATURES_H
#define CSBOOST_GBDT_FEATURES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "platform.h"

/* A code plus 1; 0 for a missing value, and -1 for anything else. */
CS_INLINE void cs_category_levels_body(const double *codes, ptrdiff_t n, double n_categories,
                                       int32_t *levels) {
    const float end = (float)n_categories; /* a float holds every code */
    for (ptrdiff_t i = 0; i < n; i++) {
        float code = (float)codes[i];
        const int32_t is_known = -((code >= 0) & (code < end)), is_there = -(code == code);
        int32_t bits;
        memcpy(&bits, &code, sizeof(bits));
        bits &= is_known;
        memcpy(&code, &bits, sizeof(bits));
        levels[i] = (((int32_t)code + 1) | ~is_known) & is_there;
    }
}

CS_TWICE(cs_category_levels, (const double *a, ptrdiff_t b, double c, int32_t *d), (a, b, c, d))

#endif
