/* aw_page_kernels. */
#ifndef AW_SIMD_PAGE_KERNELS_H
#define AW_SIMD_PAGE_KERNELS_H

#include "simd/pages.h"
#include "simd/vector.h"

/* The sums, a strip of the page, a query's value and a difference fill the registers. */
enum { STRIP_VECTORS = VECTOR_REGISTERS / 8, STRIP_QUERIES = VECTOR_REGISTERS > 16 ? 6 : 5 };

INLINE vec add_page_term(vec score, float query, vec stored, bool inner_product) {
    if (inner_product)
        return score - splat(query) * stored;
    vec difference = splat(query) - stored;
    return score + difference * difference;
}

/* The last three arguments are constants. */
INLINE void score_strip(const aw_page_scoring *all, int64_t query, int64_t slot, int queries,
                        int vectors, bool inner_product) {
    vec sums[STRIP_QUERIES][STRIP_VECTORS];
    const float *values[STRIP_QUERIES];
    UNROLLED for (int q = 0; q < queries; q++) {
        const float *start = (all->start ? all->start : all->scores[query + q]) + slot;
        values[q] = all->queries[query + q] + all->first;
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            sums[q][v] = load(start + v * LANES);
            __builtin_prefetch(all->scores[query + q] + slot + v * LANES, 1);
        }
    }
    const float *row = all->stored + slot;
    for (int64_t d = 0, depth = all->depth; d < depth; d++, row += AW_PAGE_VECTORS) {
        vec stored[STRIP_VECTORS];
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            stored[v] = load(row + v * LANES);
        }
        UNROLLED for (int q = 0; q < queries; q++) {
            UNROLLED for (int v = 0; v < vectors; v++) {
                sums[q][v] = add_page_term(sums[q][v], values[q][d], stored[v], inner_product);
            }
        }
    }
    UNROLLED for (int q = 0; q < queries; q++) {
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            store(all->scores[query + q] + slot + v * LANES, sums[q][v]);
        }
    }
}

INLINE void score_queries(const aw_page_scoring *all, int64_t query, int queries,
                          bool inner_product) {
    enum { HALF = STRIP_VECTORS / 2, HALF_SLOTS = HALF * LANES, SLOTS = 2 * HALF_SLOTS };
    int64_t slot = 0;
    for (; slot + HALF_SLOTS < all->filled; slot += SLOTS)
        score_strip(all, query, slot, queries, STRIP_VECTORS, inner_product);
    if (slot < all->filled) {
        score_strip(all, query, slot, queries, HALF, inner_product);
        slot += HALF_SLOTS;
    }
    for (; all->start && slot < AW_PAGE_VECTORS; slot += LANES)
        for (int q = 0; q < queries; q++)
            store(all->scores[query + q] + slot, load(all->start + slot));
}

INLINE void score_page_by(const aw_page_scoring *all, bool inner_product) {
    int64_t query = 0;
    for (; query + STRIP_QUERIES <= all->count; query += STRIP_QUERIES)
        score_queries(all, query, STRIP_QUERIES, inner_product);
    for (; query + 2 <= all->count; query += 2)
        score_queries(all, query, 2, inner_product);
    if (query < all->count)
        score_queries(all, query, 1, inner_product);
}

static void score_page(const aw_page_scoring *scoring) {
    if (scoring->inner_product)
        score_page_by(scoring, true);
    else
        score_page_by(scoring, false);
}

/* `symbols` may be a constant. A dimension's table is loaded once for the whole page. */
INLINE void decode_part(const aw_page_decoding *all, int64_t part, int64_t first, int64_t end,
                        int symbols) {
    enum { VECTORS = AW_PAGE_VECTORS / LANES };
    vec_i32 symbol[VECTORS];
    UNROLLED for (int64_t v = 0; v < VECTORS; v++) {
        vec words = load(all->codes + part / 4 * AW_PAGE_VECTORS + v * LANES);
        symbol[v] = (vec_i32)words >> (int)(part % 4 * 8) & (symbols - 1);
    }
    for (int64_t d = first; d < end; d++) {
        vec values[VECTORS];
        float offset = all->centroid ? all->centroid[d] : 0;
        UNROLLED for (int v = 0; v < VECTORS; v++) {
            values[v] = look_up(all->codebook + d * symbols, symbols, symbol[v]) + offset;
        }
        UNROLLED for (int64_t v = 0; v < VECTORS; v++) {
            store(all->to + (d - all->first) * AW_PAGE_VECTORS + v * LANES, values[v]);
        }
    }
}

static void decode_page(const aw_page_decoding *decoding) {
    const aw_page_decoding all = *decoding;
    int64_t end = all.first + all.depth;
    for (int64_t part = all.first / all.width; part * all.width < end; part++) {
        int64_t from = aw_max(part * all.width, all.first),
                to = aw_min((part + 1) * all.width, end);
        if (all.symbols == 256)
            decode_part(&all, part, from, to, 256);
        else
            decode_part(&all, part, from, to, all.symbols);
    }
}

static uint64_t scores_within(const float *scores, float bound) {
    uint64_t bits = 0;
    UNROLLED for (int slot = 0; slot < AW_PAGE_VECTORS; slot += LANES) {
        bits |= (uint64_t)lane_bits(load(scores + slot) <= splat(bound)) << slot;
    }
    return bits;
}

static const aw_page_kernels page_kernels = {score_page, decode_page, scores_within};

#endif
