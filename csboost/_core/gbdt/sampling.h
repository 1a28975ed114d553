/* Draws some rows of a block for a tree, and writes their cells into records (record.h). */
#ifndef CSBOOST_GBDT_SAMPLING_H
#define CSBOOST_GBDT_SAMPLING_H

#include "gbdt/record.h"
#include "gbdt/rows.h"

#define CS_WINDOW 16 /* rows among which one instruction picks the drawn ones */
#define CS_BATCH 32  /* drawn rows that are written together */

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

CS_TWICE(cs_draw,
         (const float *a, const uint32_t *b, uint32_t c, float d, ptrdiff_t e, uint8_t *f),
         (a, b, c, d, e, f))

/* The drawn rows of a block. */
typedef struct {
    ptrdiff_t n, n_windows;
    uint16_t rows[CS_BLOCK + 8];
    uint8_t in_window[CS_BLOCK + CS_WINDOW]; /* each one's place there */
    /* Of the whole windows that have any: the first row, and the drawn rows before it. */
    uint16_t window_starts[CS_BLOCK / CS_WINDOW + 1], n_before[CS_BLOCK / CS_WINDOW + 1];
    ptrdiff_t n_in_windows; /* the other drawn rows are among the block's last few */
} CsDrawn;

/* For eight flags that are 0 or 1, the places of the ones. */
static uint16_t cs_places_of_ones[256][8];

CS_INLINE uint8_t cs_pack_flags(uint64_t flags) { return (flags * 0x0102040810204080u) >> 56; }

static void cs_prepare_sampling(void) {
    for (int bits = 0; bits < 256; bits++) {
        uint8_t flags[8];
        uint64_t together;
        for (int i = 0; i < 8; i++)
            flags[i] = bits >> i & 1;
        memcpy(&together, flags, 8);
        for (int i = 0, n = 0; i < 8; i++)
            if (flags[i])
                cs_places_of_ones[cs_pack_flags(together)][n++] = (uint16_t)i;
    }
}

/* Returns how many of the eight rows from `start` it has listed. */
CS_INLINE ptrdiff_t cs_list_eight(const uint8_t *is_drawn, uint16_t start, uint16_t *rows) {
    uint64_t flags;
    uint16_t found[8];
    memcpy(&flags, is_drawn + start, 8);
    for (int i = 0; i < 8; i++)
        found[i] = cs_places_of_ones[cs_pack_flags(flags)][i] + start;
    memcpy(rows, found, sizeof(found));
    return (flags * 0x0101010101010101u) >> 56;
}

static void cs_list_drawn(const uint8_t *is_drawn, ptrdiff_t n_rows, CsDrawn *drawn) {
    ptrdiff_t row = 0, n = 0, n_windows = 0;
    for (; row + CS_WINDOW <= n_rows; row += CS_WINDOW) {
        ptrdiff_t before = n;
        n += cs_list_eight(is_drawn, (uint16_t)row, drawn->rows + n);
        n += cs_list_eight(is_drawn, (uint16_t)(row + 8), drawn->rows + n);
        drawn->window_starts[n_windows] = (uint16_t)row;
        drawn->n_before[n_windows] = (uint16_t)before;
        n_windows += n > before;
    }
    drawn->n_in_windows = n;
    for (; row < n_rows; row++) {
        drawn->rows[n] = (uint16_t)row;
        n += is_drawn[row];
    }
    for (ptrdiff_t k = 0; k < n; k++)
        drawn->in_window[k] = drawn->rows[k] % CS_WINDOW;
    memset(drawn->in_window + n, 0, CS_WINDOW);
    drawn->n = n;
    drawn->n_windows = n_windows;
}

/* The drawn rows' bins or cells in eight features. */
typedef uint8_t CsColumns[8][CS_BLOCK + 2 * CS_BATCH];

/* Returns how many of the drawn rows it has done. */
#ifdef CS_MAY_HAVE_AVX2
#include <immintrin.h>
CS_AVX2 static inline ptrdiff_t cs_pick_by_windows(const CsDrawn *drawn,
                                                   const uint8_t *const *CS_RESTRICT bins,
                                                   CsColumns picked) {
    for (ptrdiff_t w = 0, n_windows = drawn->n_windows; w < n_windows; w++) {
        const size_t k = drawn->n_before[w], start = drawn->window_starts[w];
        const __m128i places = _mm_loadu_si128((const __m128i *)(drawn->in_window + k));
        for (int f = 0; f < 8; f++) {
            __m128i window = _mm_loadu_si128((const __m128i *)(bins[f] + start));
            _mm_storeu_si128((__m128i *)(picked[f] + k), _mm_shuffle_epi8(window, places));
        }
    }
    return drawn->n_in_windows;
}
#else
#define cs_pick_by_windows(drawn, bins, picked) 0
#endif

CS_SCALAR void cs_pick(int avx2, const CsDrawn *drawn, const uint8_t *const *CS_RESTRICT bins,
                       CsColumns picked) {
    const ptrdiff_t n = drawn->n;
    for (ptrdiff_t k = avx2 ? cs_pick_by_windows(drawn, bins, picked) : 0; k < n; k++) {
        const size_t row = drawn->rows[k];
        for (int f = 0; f < 8; f++)
            picked[f][k] = bins[f][row];
    }
    for (int f = 0; f < 8; f++)
        memset(picked[f] + n, 0, CS_BATCH);
}

/* Where the bins are many, a known one's cell is 1 + (bin * CS_N_CUTS + offset) / n_bins. */
typedef struct {
    uint16_t added;   /* the offset and n_bins */
    uint16_t inverse; /* multiplying by it, and dropping 21 bits, divides exactly in this range */
} CsGrid;

/* With no `grid`, each bin is a cell. */
CS_INLINE void cs_bins_to_cells_body(uint8_t *bins, ptrdiff_t n, const CsGrid *grid) {
    if (!grid) {
        for (ptrdiff_t i = 0; i < n; i++)
            bins[i] = (uint8_t)(2 * (bins[i] + 1));
        return;
    }
    const uint16_t added = grid->added, inverse = grid->inverse;
    for (ptrdiff_t i = 0; i < n; i++) {
        uint16_t scaled = (uint16_t)(bins[i] * CS_N_CUTS + added);
        uint16_t high = (uint16_t)((uint32_t)scaled * inverse >> 16);
        bins[i] = (uint8_t)(high >> 4 & 0xFE) & (uint8_t)-(bins[i] != 255);
    }
}

CS_TWICE(cs_bins_to_cells, (uint8_t *a, ptrdiff_t b, const CsGrid *c), (a, b, c))

/* Eight bytes of each of n records, which are `size` apart. */
CS_INLINE void cs_write_cells_body(CsColumns columns, ptrdiff_t n, ptrdiff_t size, uint8_t *to) {
    for (ptrdiff_t start = 0; start < n; start += CS_BATCH) {
        uint8_t by_row[8 * CS_BATCH];
        for (int i = 0; i < CS_BATCH; i++)
            for (int f = 0; f < 8; f++)
                by_row[8 * i + f] = columns[f][start + i];
        if (start + CS_BATCH <= n)
            CS_UNROLL
            for (int i = 0; i < CS_BATCH; i++, to += size)
                memcpy(to, by_row + 8 * i, 8);
        else
            for (int i = 0; i < n - start; i++, to += size)
                memcpy(to, by_row + 8 * i, 8);
    }
}

CS_TWICE(cs_write_cells, (CsColumns a, ptrdiff_t b, ptrdiff_t c, uint8_t *d), (a, b, c, d))

/* The tree has `width` features, which are `chosen` among those of the block at `start`. */
static void cs_fill_records(int avx2, const CsDrawn *drawn, const uint8_t *const *features,
                            ptrdiff_t start, const int32_t *n_bins, const int32_t *chosen,
                            const int32_t *offsets, ptrdiff_t width, ptrdiff_t size,
                            uint8_t *records) {
    CS_ALIGNED CsColumns columns;
    const ptrdiff_t n_padded = (drawn->n + CS_BATCH - 1) / CS_BATCH * CS_BATCH;
    for (ptrdiff_t first = 0; first < width; first += 8) {
        const uint8_t *bins[8];
        for (ptrdiff_t f = first; f < first + 8; f++)
            bins[f - first] = features[chosen[f < width ? f : first]] + start;
        cs_pick(avx2, drawn, bins, columns);
        for (ptrdiff_t f = first; f < first + 8; f++) {
            if (f >= width) {
                memset(columns[f - first], 0, n_padded);
                continue;
            }
            const int32_t n = n_bins[chosen[f]];
            const CsGrid grid = {(uint16_t)(offsets[f] + n), (uint16_t)(((1 << 21) + n - 1) / n)};
            cs_bins_to_cells(avx2, columns[f - first], n_padded, n > CS_N_CUTS + 1 ? &grid : NULL);
        }
        cs_write_cells(avx2, columns, drawn->n, size, records + sizeof(CsSums) + first);
    }
}

#endif
