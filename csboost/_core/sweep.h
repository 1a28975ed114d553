/* Sends a block of rows through a small tree one node at a time, many rows to an instruction.
 *
 * Parents come before their children, so one pass takes each row as far as known values lead.
 * The body is compiled twice, and the caller picks the one that the processor can run. */
#ifndef CSBOOST_SWEEP_H
#define CSBOOST_SWEEP_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Rows at `node` go to `child` if their bin is `bin`; or, in a numeric test, to `child` if it is
 * at most `bin` and to `child + 1` if it is higher. */
typedef struct {
    int32_t feature;
    uint8_t node, child, bin, numeric;
} Step;

#define CS_TILE 2048

#define CS_SWEEP(name)                                                                         \
    static void name(const Step *steps, ptrdiff_t n_steps, const uint8_t *bins,                \
                     ptrdiff_t column_stride, ptrdiff_t n_rows, uint8_t *nodes) {              \
        memset(nodes, 0, n_rows);                                                              \
        for (ptrdiff_t start = 0; start < n_rows; start += CS_TILE) {                          \
            ptrdiff_t n = n_rows - start < CS_TILE ? n_rows - start : CS_TILE;                 \
            uint8_t *__restrict at = nodes + start;                                            \
            for (ptrdiff_t s = 0; s < n_steps; s++) {                                          \
                const uint8_t *__restrict x = bins + steps[s].feature * column_stride + start; \
                uint8_t node = steps[s].node, bin = steps[s].bin;                              \
                uint8_t jump = steps[s].child - node;                                          \
                if (steps[s].numeric)                                                          \
                    for (ptrdiff_t i = 0; i < n; i++) {                                        \
                        uint8_t moves = -((at[i] == node) & (x[i] != 255));                    \
                        at[i] += moves & (uint8_t)(jump + (x[i] > bin));                       \
                    }                                                                          \
                else                                                                           \
                    for (ptrdiff_t i = 0; i < n; i++)                                          \
                        at[i] += (uint8_t)-((at[i] == node) & (x[i] == bin)) & jump;           \
            }                                                                                  \
        }                                                                                      \
    }

CS_SWEEP(cs_sweep_baseline)

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32)
__attribute__((target("avx2"))) CS_SWEEP(cs_sweep_avx2)
#define cs_has_avx2() __builtin_cpu_supports("avx2")
#else
#define cs_sweep_avx2 cs_sweep_baseline
#define cs_has_avx2() 0
#endif

#endif
