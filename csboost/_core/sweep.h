/* Sends a block of rows through a small tree one node at a time, many rows to an instruction.
 *
 * Parents come before their children, so one pass takes each row as far as it goes whole.
 * The body is compiled twice, and the caller picks the one that the processor can run. */
#ifndef CSBOOST_SWEEP_H
#define CSBOOST_SWEEP_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "platform.h"

/* Rows at `node` go to `child` if their bin is `bin`; or, in a numeric split, to `child` if it is
 * at most `bin` and to `child + 1` if it is higher. */
typedef struct {
    int32_t feature;
    uint8_t node, child, bin, kind;
} Step;

/* The kinds of step. All but the first are numeric. */
enum { CS_CATEGORY, CS_MISSING_STAYS, CS_MISSING_LEFT, CS_MISSING_RIGHT };

#define CS_MASK(condition) ((uint8_t)-(condition))

#define CS_CHUNK 256 /* rows whose nodes stay in registers through all the steps */

CS_INLINE void cs_sweep_chunk(const Step *steps, ptrdiff_t n_steps, const uint8_t *bins,
                              ptrdiff_t column_stride, const uint8_t *has_missing, ptrdiff_t n,
                              uint8_t *nodes) {
    uint8_t at[CS_CHUNK];
    memcpy(at, nodes, n);
    for (ptrdiff_t s = 0; s < n_steps; s++) {
        const uint8_t *x = bins + steps[s].feature * column_stride;
        uint8_t node = steps[s].node, bin = steps[s].bin, jump = steps[s].child - node;
        uint8_t high = jump + 1;
        for (ptrdiff_t i = 0; i < n; i += 64)
            cs_prefetch((const void *)((uintptr_t)x + i + 2 * CS_CHUNK));
        if (steps[s].kind == CS_CATEGORY)
            for (ptrdiff_t i = 0; i < n; i++)
                at[i] += CS_MASK(at[i] == node) & CS_MASK(x[i] == bin) & jump;
        else if (steps[s].kind == CS_MISSING_RIGHT ||
                 (has_missing && !has_missing[steps[s].feature]))
            for (ptrdiff_t i = 0; i < n; i++)
                at[i] += CS_MASK(at[i] == node) & (uint8_t)(high + CS_MASK(x[i] <= bin));
        else if (steps[s].kind == CS_MISSING_LEFT)
            for (ptrdiff_t i = 0; i < n; i++)
                at[i] += CS_MASK(at[i] == node) &
                         (uint8_t)(high + (CS_MASK(x[i] <= bin) | CS_MASK(x[i] == 255)));
        else
            for (ptrdiff_t i = 0; i < n; i++)
                at[i] += CS_MASK(at[i] == node) & CS_MASK(x[i] != 255) &
                         (uint8_t)(high + CS_MASK(x[i] <= bin));
    }
    memcpy(nodes, at, n);
}

CS_INLINE void cs_sweep_body(const Step *steps, ptrdiff_t n_steps, const uint8_t *bins,
                             ptrdiff_t column_stride, const uint8_t *has_missing, ptrdiff_t n,
                             uint8_t *nodes) {
    for (; n >= CS_CHUNK; n -= CS_CHUNK, bins += CS_CHUNK, nodes += CS_CHUNK)
        cs_sweep_chunk(steps, n_steps, bins, column_stride, has_missing, CS_CHUNK, nodes);
    if (n > 0)
        cs_sweep_chunk(steps, n_steps, bins, column_stride, has_missing, n, nodes);
}

CS_TWICE(cs_sweep,
         (const Step *a, ptrdiff_t b, const uint8_t *c, ptrdiff_t d, const uint8_t *e, ptrdiff_t f,
          uint8_t *g),
         (a, b, c, d, e, f, g))

#endif
