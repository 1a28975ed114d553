/* The loops of bins.pyx. */
#ifndef CSBOOST_BINS_H
#define CSBOOST_BINS_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "platform.h"

#define CS_MAX_BINNED 1024 /* rows in one call */
#define CS_FEW_EDGES 7     /* which are quicker to compare a value with one by one */

typedef struct {
    double centre, scale;
    float gain;
    int32_t offset, last_bucket;
    int32_t levels; /* of the binary search within a bucket */
    int32_t n_edges;
    const uint8_t *first; /* for each bucket, an edge before which all are below it */
    const double *edges;
} CsBinLookup;

/* About sign(d) log(1 + |d|) of the scaled distance d, read from the bits of a float. */
CS_INLINE float cs_position(double value, double centre, double scale) {
    float distance = (float)((value - centre) * scale), size = fabsf(distance) + 1;
    int32_t bits, sign;
    memcpy(&bits, &size, sizeof(float));
    memcpy(&sign, &distance, sizeof(float));
    sign = -(sign < 0);
    return (float)((((bits & 0x7FFFFFFF) - 0x3F800000) ^ sign) - sign);
}

/* A bucket never falls as the value rises, whatever the rounding. NaN gets any. */
CS_INLINE void cs_find_buckets_body(const CsBinLookup *given, const double *values, ptrdiff_t n,
                                    int32_t *buckets) {
    const CsBinLookup lookup = *given;
    for (ptrdiff_t i = 0; i < n; i++) {
        float position = cs_position(values[i], lookup.centre, lookup.scale);
        int32_t bucket = (int32_t)(position * lookup.gain) - lookup.offset;
        bucket = bucket < lookup.last_bucket ? bucket : lookup.last_bucket;
        buckets[i] = bucket > 0 ? bucket : 0;
    }
}

CS_TWICE(cs_find_buckets, (const CsBinLookup *a, const double *b, ptrdiff_t c, int32_t *d),
         (a, b, c, d))

CS_INLINE void cs_search(const CsBinLookup *lookup, const int levels, const double *values,
                         ptrdiff_t n, int32_t *bins) {
    const uint8_t *first = lookup->first;
    const double *edges = lookup->edges;
    for (ptrdiff_t i = 0; i < n; i++) {
        const double value = values[i];
        size_t bin = first[(uint32_t)bins[i]];
        for (int level = levels - 1; level >= 0; level--)
            bin += (size_t)(value > edges[bin + (1 << level) - 1]) << level;
        bins[i] = (int32_t)bin;
    }
}

/* From buckets to bins. The usual depths are unrolled. */
CS_SCALAR void cs_search_buckets(const CsBinLookup *lookup, const double *values, ptrdiff_t n,
                                 int32_t *bins) {
    if (lookup->levels == 1)
        cs_search(lookup, 1, values, n, bins);
    else if (lookup->levels == 2)
        cs_search(lookup, 2, values, n, bins);
    else if (lookup->levels == 3)
        cs_search(lookup, 3, values, n, bins);
    else if (lookup->levels == 4)
        cs_search(lookup, 4, values, n, bins);
    else
        cs_search(lookup, lookup->levels, values, n, bins);
}

CS_INLINE void cs_count_below(const double *edges, const int n_edges, const double *values,
                              ptrdiff_t n, int32_t *bins) {
    for (ptrdiff_t i = 0; i < n; i++) {
        int64_t count = 0;
        for (int k = 0; k < n_edges; k++)
            count += values[i] > edges[k];
        bins[i] = (int32_t)count;
    }
}

/* The edges are padded with infinity to a power of two. */
CS_INLINE void cs_count_edges_body(const CsBinLookup *lookup, const double *values, ptrdiff_t n,
                                   int32_t *bins) {
    if (lookup->n_edges <= 1)
        cs_count_below(lookup->edges, 1, values, n, bins);
    else if (lookup->n_edges <= 3)
        cs_count_below(lookup->edges, 3, values, n, bins);
    else
        cs_count_below(lookup->edges, CS_FEW_EDGES, values, n, bins);
}

CS_TWICE(cs_count_edges, (const CsBinLookup *a, const double *b, ptrdiff_t c, int32_t *d),
         (a, b, c, d))

/* A missing value gets 255. */
CS_INLINE void cs_narrow_bins_body(const int32_t *bins, const double *values, ptrdiff_t n,
                                   uint8_t *out) {
    for (ptrdiff_t i = 0; i < n; i++)
        out[i] = (uint8_t)(bins[i] | -((float)values[i] != (float)values[i]));
}

CS_TWICE(cs_narrow_bins, (const int32_t *a, const double *b, ptrdiff_t c, uint8_t *CS_RESTRICT d),
         (a, b, c, d))

CS_INLINE void cs_bin_doubles(int avx2, const CsBinLookup *lookup, const double *values,
                              ptrdiff_t n, uint8_t *out) {
    int32_t bins[CS_MAX_BINNED];
    if (lookup->n_edges <= CS_FEW_EDGES) {
        cs_count_edges(avx2, lookup, values, n, bins);
    } else {
        cs_find_buckets(avx2, lookup, values, n, bins);
        cs_search_buckets(lookup, values, n, bins);
    }
    cs_narrow_bins(avx2, bins, values, n, out);
}

#endif
