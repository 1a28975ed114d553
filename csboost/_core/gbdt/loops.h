/* The loops that gradient boosting runs over every row in every round.
 *
 * They use only IEEE arithmetic, so every processor gives the same results. Each is compiled for
 * the baseline and for AVX2. */
#ifndef CSBOOST_GBDT_LOOPS_H
#define CSBOOST_GBDT_LOOPS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "platform.h"

#define CS_MAX_NODES 255 /* a node's number is a byte */
#define CS_BLOCK 4096    /* rows whose bins stay in the cache while every model takes its turn */
#define CS_STRIP 256     /* rows whose nodes stay in registers on their way down a tree */
#define CS_MAX_ODDS 1e30f
#define CS_ONE 16777216.0f /* what a loss, a gradient or a hessian of 1 counts as */

typedef struct {
    int32_t feature;
    float value;
    uint8_t cut, left, missing_left, depth;
} CsNode;

typedef struct {
    int64_t gradient, hessian;
} CsSums;

CS_INLINE void cs_route_strip(const CsNode *nodes, ptrdiff_t n_nodes,
                              const uint8_t *const *features, ptrdiff_t start, ptrdiff_t n,
                              uint8_t *leaves) {
    uint8_t at[CS_STRIP] = {0};
    for (ptrdiff_t k = 0; k < n_nodes; k++) {
        if (nodes[k].feature < 0)
            continue;
        const uint8_t *x = features[nodes[k].feature] + start;
        /* Adding 1 wraps the bin of missing values round to the left; 128 suits a signed test. */
        uint8_t node = (uint8_t)k, jump = nodes[k].left - node, turn = 128 + nodes[k].missing_left;
        int8_t cut = (int8_t)(uint8_t)(nodes[k].cut + turn);
        for (ptrdiff_t i = 0; i < n; i += 64)
            cs_prefetch((const void *)((uintptr_t)x + i + 2 * CS_STRIP));
        for (ptrdiff_t i = 0; i < n; i++)
            at[i] += (uint8_t)-(at[i] == node) &
                     (uint8_t)(jump - (uint8_t)-((int8_t)(uint8_t)(x[i] + turn) > cut));
    }
    memcpy(leaves, at, n);
}

/* The leaf of each of n rows. */
CS_INLINE void cs_route_body(const CsNode *nodes, ptrdiff_t n_nodes,
                             const uint8_t *const *features, ptrdiff_t start, ptrdiff_t n,
                             uint8_t *leaves) {
    ptrdiff_t i = 0;
    for (; i + CS_STRIP <= n; i += CS_STRIP)
        cs_route_strip(nodes, n_nodes, features, start + i, CS_STRIP, leaves + i);
    if (i < n)
        cs_route_strip(nodes, n_nodes, features, start + i, n - i, leaves + i);
}

/* `odds` are those against a row's own class, and `cells` are places in `factors`. */
CS_INLINE void cs_update_body(const float *factors, const uint16_t *cells, ptrdiff_t n,
                              float *odds) {
    float found[CS_BLOCK];
    for (ptrdiff_t i = 0; i < n; i++)
        found[i] = factors[cells[i]];
    for (ptrdiff_t i = 0; i < n; i++) {
        float product = odds[i] * found[i];
        float low = product < CS_MAX_ODDS ? product : CS_MAX_ODDS;
        odds[i] = low > 1 / CS_MAX_ODDS ? low : 1 / CS_MAX_ODDS;
    }
}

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

/* A row is drawn with chance min(1, |gradient| / threshold), and always if its key is 0. */
CS_INLINE void cs_draw_body(const float *odds, const uint32_t *keys, uint32_t salt,
                            float threshold, ptrdiff_t n, uint8_t *is_drawn) {
    for (ptrdiff_t i = 0; i < n; i++) {
        uint32_t mixed = (keys[i] ^ salt) * 0x9E3779B1u;
        mixed = (mixed ^ (mixed >> 15)) * 0x85EBCA6Bu;
        float u = ((float)(int32_t)(mixed >> 9) + 0.5f) * (1.0f / 8388608);
        is_drawn[i] = (u * threshold * (1 + odds[i]) < odds[i]) | (keys[i] == 0);
    }
}

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32)
#define CS_TARGET __attribute__((target("avx2")))
#else
#define CS_TARGET
#endif

#define CS_TWICE(name, parameters, arguments)                            \
    CS_TARGET static inline void name##_avx2 parameters { name##_body arguments; } \
    static inline void name##_baseline parameters { name##_body arguments; }

CS_TWICE(cs_route,
         (const CsNode *a, ptrdiff_t b, const uint8_t *const *c, ptrdiff_t d, ptrdiff_t e,
          uint8_t *f),
         (a, b, c, d, e, f))
CS_TWICE(cs_update, (const float *a, const uint16_t *b, ptrdiff_t c, float *d), (a, b, c, d))
CS_TWICE(cs_losses, (const float *a, ptrdiff_t b, int32_t *c, int32_t *d), (a, b, c, d))
CS_TWICE(cs_draw,
         (const float *a, const uint32_t *b, uint32_t c, float d, ptrdiff_t e, uint8_t *f),
         (a, b, c, d, e, f))

#define cs_route(avx2, ...) (avx2 ? cs_route_avx2 : cs_route_baseline)(__VA_ARGS__)
#define cs_update(avx2, ...) (avx2 ? cs_update_avx2 : cs_update_baseline)(__VA_ARGS__)
#define cs_losses(avx2, ...) (avx2 ? cs_losses_avx2 : cs_losses_baseline)(__VA_ARGS__)
#define cs_draw(avx2, ...) (avx2 ? cs_draw_avx2 : cs_draw_baseline)(__VA_ARGS__)

CS_INLINE void cs_add_sums(CsSums *to, CsSums more) {
#ifdef __GNUC__
    typedef int64_t Pair __attribute__((vector_size(16), aligned(8), may_alias));
    Pair pair = {more.gradient, more.hessian};
    *(Pair *)to += pair;
#else
    to->gradient += more.gradient;
    to->hessian += more.hessian;
#endif
}

/* Adds some drawn rows to a histogram, in which feature f's cells begin at `starts[f]`. */
static inline void cs_add_records(const char *records, ptrdiff_t size, const int32_t *rows,
                                  ptrdiff_t n, const int32_t *starts, ptrdiff_t width,
                                  CsSums *histogram) {
    /* One row at a time: neighbouring rows often share a cell, and one would wait for the other. */
    for (ptrdiff_t k = 0; k < n; k++) {
        const char *record = records + rows[k] * size;
        const CsSums sums = *(const CsSums *)record;
        const uint8_t *x = (const uint8_t *)record + sizeof(CsSums);
        if (k + 8 < n)
            cs_prefetch(records + rows[k + 8] * size);
        ptrdiff_t f = 0;
        for (; f + 4 <= width; f += 4)
            for (int j = 0; j < 4; j++)
                cs_add_sums(histogram + (uint32_t)(starts[f + j] + x[f + j]), sums);
        for (; f < width; f++)
            cs_add_sums(histogram + (uint32_t)(starts[f] + x[f]), sums);
    }
}

#endif
