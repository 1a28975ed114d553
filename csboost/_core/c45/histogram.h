/* The innermost loop of binned growth: one addition for each cell of a row. */
#ifndef CSBOOST_HISTOGRAM_H
#define CSBOOST_HISTOGRAM_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "platform.h"

#define CS_COLUMN_BLOCK 10 /* columns whose histograms fit in the first-level cache */
#define CS_AHEAD 32 /* rows between asking for a row's bins and using them */

typedef struct {
    const uint8_t *bins;
    uint64_t weight;
} Entry;

/* Adds two columns, or the one that is left. Loads are the bottleneck, so one fetches both bins. */
CS_INLINE void cs_add_pair(const uint8_t *bins, int left, uint64_t weight, uint64_t *sums) {
    const uint16_t one = 1;
    const int low = *(const uint8_t *)&one ? 0 : 256; /* the byte order, known when compiling */
    if (left >= 2) {
        uint16_t pair;
        memcpy(&pair, bins, 2);
        size_t both = pair;
        sums[low + (both & 255)] += weight;
        sums[256 - low + (both >> 8)] += weight;
    } else if (left == 1)
        sums[bins[0]] += weight;
}

#define CS_PAIR(j) cs_add_pair(bins + j, width - j, weight, sums + j * 256);

CS_INLINE void cs_add_rows(const Entry *entries, ptrdiff_t n, ptrdiff_t first, int width,
                           uint64_t *sums) {
    for (ptrdiff_t k = 0; k < n; k++) {
        const uint8_t *bins = entries[k].bins + first;
        uint64_t weight = entries[k].weight;
        cs_prefetch((const void *)((uintptr_t)entries[k + CS_AHEAD].bins + first));
        CS_PAIR(0)
        if (width > 2) CS_PAIR(2)
        if (width > 4) CS_PAIR(4)
        if (width > 6) CS_PAIR(6)
        if (width > 8) CS_PAIR(8)
    }
}

/* A loop of its own for each width leaves no branch inside it. */
#define CS_WIDTH(w)                              \
    case w:                                      \
        cs_add_rows(entries, n, first, w, sums); \
        break;

/* Adds up to CS_COLUMN_BLOCK columns from `first` on. CS_AHEAD entries past the last are read. */
static inline void cs_add_columns(const Entry *entries, ptrdiff_t n, ptrdiff_t first, int width,
                                uint64_t *sums) {
    switch (width) {
        CS_WIDTH(1) CS_WIDTH(2) CS_WIDTH(3) CS_WIDTH(4) CS_WIDTH(5)
        CS_WIDTH(6) CS_WIDTH(7) CS_WIDTH(8) CS_WIDTH(9) CS_WIDTH(10)
    }
}

#endif
