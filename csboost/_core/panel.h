/* The innermost loop of binned growth: one addition for each cell of a row. */
#ifndef CSBOOST_PANEL_H
#define CSBOOST_PANEL_H

#include <stddef.h>
#include <stdint.h>

#include "platform.h"

#define CS_PANEL 16 /* columns whose histograms fit in the first-level cache together */
#define CS_AHEAD 32 /* rows between asking for a row's bins and using them */

typedef struct {
    const uint8_t *bins;
    uint64_t weight;
} Entry;

#define CS_ADD(j) \
    case j + 1:   \
        sums[j * 256 + bins[j]] += weight; /* falls through */

/* Adds up to CS_PANEL columns from `first` on. CS_AHEAD entries past the last are read. */
static inline void cs_add_panel(const Entry *entries, ptrdiff_t n, ptrdiff_t first, int width,
                                uint64_t *sums) {
    for (ptrdiff_t k = 0; k < n; k++) {
        const uint8_t *bins = entries[k].bins + first;
        uint64_t weight = entries[k].weight;
        cs_prefetch((const void *)((uintptr_t)entries[k + CS_AHEAD].bins + first));
        switch (width) {
            CS_ADD(15) CS_ADD(14) CS_ADD(13) CS_ADD(12) CS_ADD(11) CS_ADD(10) CS_ADD(9) CS_ADD(8)
            CS_ADD(7) CS_ADD(6) CS_ADD(5) CS_ADD(4) CS_ADD(3) CS_ADD(2) CS_ADD(1) CS_ADD(0)
        }
    }
}

#endif
