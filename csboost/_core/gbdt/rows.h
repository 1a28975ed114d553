/* Adds a tree to the scores of a block of rows, and totals them by leaf and class.
 *
 * It uses only IEEE arithmetic, so every processor gives the same results. A row's outcome is twice
 * the code of its leaf (leaves.h), plus its class. */
#ifndef CSBOOST_GBDT_ROWS_H
#define CSBOOST_GBDT_ROWS_H

#include "leaves.h"

#define CS_BLOCK 4096 /* rows whose bins stay in the cache while every model takes its turn */
#define CS_MAX_ODDS 1e30f
#define CS_ONE 16777216.0f /* what a loss, a gradient or a hessian of 1 counts as */

typedef struct {
    const uint8_t *bins; /* of its feature, for all rows */
    CsSpan span;
    uint8_t cut, missing_left;
    uint8_t is_first; /* of the tree's splits on its feature */
} CsSplit;

/* The rows of a whole tile that a split would send right. */
CS_INLINE void cs_rows_above(CsSplit split, const uint8_t *bins, CsRowSet *above) {
    /* Adding 1 wraps the bin of missing values round to the left; 128 suits a signed test. */
    const uint8_t turn = 128 + split.missing_left;
    const int8_t cut = (int8_t)(uint8_t)(split.cut + turn);
    for (int i = 0; i < CS_SET_BYTES; i++) {
        uint8_t bits = 0;
        for (int k = 0; k < 8; k++) { /* a mean shifts a bit in from the top, in one instruction */
            uint8_t is_above = -((int8_t)(uint8_t)(bins[k * CS_SET_BYTES + i] + turn) > cut);
            bits = (uint8_t)((bits + is_above + 1) >> 1);
        }
        above->bytes[i] = bits;
    }
}

/* Of n rows from `start`. `outcomes` has room for whole tiles. */
CS_INLINE void cs_find_outcomes_body(const CsSplit *splits, ptrdiff_t n_splits, const uint8_t *y,
                                     ptrdiff_t start, ptrdiff_t n, uint8_t *outcomes) {
    CS_ALIGNED CsRowSet from[CS_MAX_LEAVES + 8], above;
    CS_ALIGNED uint8_t padded[CS_TILE] = {0};
    for (ptrdiff_t done = 0; done < n; done += CS_TILE) {
        cs_start_tree(from, n_splits + 1);
        for (const CsSplit *split = splits; split < splits + n_splits; split++) {
            const uint8_t *bins = split->bins + start + done;
            if (n - done < CS_TILE)
                bins = memcpy(padded, bins, n - done);
            else if (split->is_first)
                for (int ahead = CS_TILE; ahead < 2 * CS_TILE; ahead += 64)
                    cs_prefetch_far((const void *)((uintptr_t)bins + ahead));
            cs_rows_above(*split, bins, &above);
            cs_apply_split(from, split->span, &above, &above);
        }
        cs_read_codes(from, n_splits + 1, outcomes + done);
    }
    for (ptrdiff_t i = 0; i < n; i++)
        outcomes[i] = 2 * outcomes[i] + y[start + i];
}

CS_TWICE(cs_find_outcomes,
         (const CsSplit *a, ptrdiff_t b, const uint8_t *c, ptrdiff_t d, ptrdiff_t e, uint8_t *f),
         (a, b, c, d, e, f))

/* Most rows share a leaf, and with four counts an addition need not wait for the last. */
#define CS_N_COUNTS (2 * CS_MAX_LEAVES + 16) /* padded, so that the four differ in the cache */
typedef uint32_t CsCounts[4][CS_N_COUNTS];

/* Each row's factor. It also counts the outcomes, if `counts` is not NULL, and meanwhile fetches
 * the rows' `odds` and `keys` from memory. */
CS_SCALAR void cs_look_up(const float *factors, const uint8_t *outcomes, ptrdiff_t n,
                          CsCounts counts, const float *odds, const uint32_t *keys, float *found) {
    ptrdiff_t start = 0;
    for (; start + 16 <= n; start += 16) {
        cs_prefetch_far(odds + start);
        cs_prefetch_far(keys + start);
        if (counts)
            for (int i = 0; i < 16; i++) {
                const size_t outcome = outcomes[start + i];
                found[start + i] = factors[outcome];
                counts[i % 4][outcome]++;
            }
        else
            for (int i = 0; i < 16; i++)
                found[start + i] = factors[outcomes[start + i]];
    }
    for (ptrdiff_t i = start; i < n; i++) {
        found[i] = factors[outcomes[i]];
        if (counts)
            counts[0][outcomes[i]]++;
    }
}

/* `odds` are those against a row's own class. */
CS_INLINE void cs_multiply_odds_body(const float *factors, ptrdiff_t n, float *odds) {
    for (ptrdiff_t i = 0; i < n; i++) {
        float product = odds[i] * factors[i];
        float low = product < CS_MAX_ODDS ? product : CS_MAX_ODDS;
        odds[i] = low > 1 / CS_MAX_ODDS ? low : 1 / CS_MAX_ODDS;
    }
}

CS_TWICE(cs_multiply_odds, (const float *a, ptrdiff_t b, float *c), (a, b, c))

/* Each row's log loss, log(1 + odds), and the size of its gradient. */
CS_INLINE void cs_losses_body(const float *odds, ptrdiff_t n, int32_t *losses, int32_t *sizes) {
    for (ptrdiff_t i = 0; i < n; i++) {
        float x = 1 + odds[i], m, inverse = 1 / x;
        int32_t bits;
        memcpy(&bits, &x, 4);
        int32_t power = (bits - 0x3F3504F3) >> 23; /* x = m * 2 ** power, with m near 1 */
        bits -= power << 23;
        memcpy(&m, &bits, 4);
        float s = (m - 1) / (m + 1), t = s * s;
        float log_m = s * (2 + t * (2.0f / 3 + t * (0.4f + t * (2.0f / 7))));
        float rounding = (odds[i] - (x - 1)) * inverse;
        losses[i] = (int32_t)(((float)power * 0.69314718f + log_m + rounding) * CS_ONE + 0.5f);
        sizes[i] = (int32_t)(odds[i] * inverse * CS_ONE + 0.5f);
    }
}

CS_TWICE(cs_losses, (const float *a, ptrdiff_t b, int32_t *c, int32_t *d), (a, b, c, d))

#endif
