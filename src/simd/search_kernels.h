/* aw_search_kernels. */
#ifndef AW_SIMD_SEARCH_KERNELS_H
#define AW_SIMD_SEARCH_KERNELS_H

#include "simd/row_kernels.h"
#include "simd/search.h"

enum { DISTANCE_SUMS = 16, DISTANCE_VECTORS = DISTANCE_SUMS / LANES };

typedef float four_floats __attribute__((vector_size(16)));

INLINE float fold_sums(const vec sums[DISTANCE_VECTORS]) {
    four_floats fours[4];
    UNROLLED for (int i = 0; i < 4; i++) {
        vec from = sums[4 * i / LANES];
        int at = 4 * i % LANES;
        fours[i] = (four_floats){from[at], from[at + 1], from[at + 2], from[at + 3]};
    }
    four_floats last = (fours[0] + fours[2]) + (fours[1] + fours[3]);
    return (last[0] + last[2]) + (last[1] + last[3]);
}

INLINE vec add_terms(bool of_differences, vec a, vec b, vec sums) {
    return of_differences ? fused(a - b, a - b, sums) : fused(a, b, sums);
}

INLINE float ordered_sum(bool of_differences, const float *a, const float *b, int64_t count) {
    vec sums[DISTANCE_VECTORS] = {{0}};
    int64_t at = 0;
    for (; at + DISTANCE_SUMS <= count; at += DISTANCE_SUMS) {
        UNROLLED for (int64_t v = 0; v < DISTANCE_VECTORS; v++) {
            sums[v] = add_terms(of_differences, load(a + at + v * LANES), load(b + at + v * LANES),
                                sums[v]);
        }
    }
    UNROLLED for (int v = 0; v < DISTANCE_VECTORS; v++, at += LANES) {
        int lanes = (int)aw_min(count - at, LANES);
        if (lanes > 0)
            sums[v] = add_terms(of_differences, load_part(a + at, lanes), load_part(b + at, lanes),
                                sums[v]);
    }
    return fold_sums(sums);
}

static void search_distances(aw_metric metric, const float *query, aw_rows x, float *distances) {
    if (metric == AW_L2) {
        for (int64_t r = 0; r < x.count; r++)
            distances[r] = ordered_sum(true, query, row_of(x, r), x.columns);
        return;
    }
    float length = metric == AW_COSINE ? sqrtf(ordered_sum(false, query, query, x.columns)) : 0;
    for (int64_t r = 0; r < x.count; r++) {
        const float *row = row_of(x, r);
        float product = ordered_sum(false, query, row, x.columns);
        if (metric == AW_COSINE) {
            float lengths = length * sqrtf(ordered_sum(false, row, row, x.columns));
            product = lengths == 0 ? 0 : product / lengths;
        }
        distances[r] = product;
    }
}

static void search_squares(aw_rows x, float *squares) {
    for (int64_t r = 0; r < x.count; r++)
        squares[r] = ordered_sum(false, row_of(x, r), row_of(x, r), x.columns);
}

/* Compilers make vectors of these loops. */
static void widen_bytes(float *restrict to, const void *restrict from, int64_t count,
                        bool is_signed) {
    if (is_signed)
        for (int64_t i = 0; i < count; i++)
            to[i] = ((const int8_t *)from)[i];
    else
        for (int64_t i = 0; i < count; i++)
            to[i] = ((const uint8_t *)from)[i];
}

INLINE void reframe_as(aw_dtype type, aw_reframing job) {
    for (int64_t r = 0; r < job.from.count; r++) {
        const float *from = row_of(job.from, r);
        char *to = job.to + r * job.to_pitch;
        vec unit = splat(job.units ? job.units[r] : 1), squares[DISTANCE_VECTORS] = {{0}};
        EACH_VECTOR(job.from.columns, {
            vec centre = job.centre ? get(job.centre + at, count) : splat(0);
            vec value = (get(from + at, count) * unit - centre) * job.scale;
            squares[0] += value * value;
            store_as(type, to + at * size_of(type), value, LANES);
        });
        job.squares[r] = fold_sums(squares);
    }
}

static void reframe(const aw_reframing *job) {
    if (job->bf16)
        reframe_as(AW_BF16, *job);
    else
        reframe_as(AW_F32, *job);
}

INLINE vec most_of_group(const float *products, int64_t pitch, const float *bounds) {
    vec sums[AW_SIFT_ROWS];
    UNROLLED for (int r = 0; r < AW_SIFT_ROWS; r++) {
        sums[r] = load(products + r * pitch) + bounds[r];
    }
    return greater_of(greater_of(sums[0], sums[1]), greater_of(sums[2], sums[3]));
}

static void raise_thresholds(aw_rows products, const float *lower, const float *slack,
                             float *thresholds) {
    for (int64_t at = 0; at < products.columns; at += LANES) {
        vec most = splat(-INFINITY), before = load(thresholds + at);
        for (int64_t r = 0; r < products.count; r += AW_SIFT_ROWS)
            most = greater_of(most,
                              most_of_group(row_of(products, r) + at, products.pitch, lower + r));
        most -= 2 * load(slack + at);
        store(thresholds + at, choose(most > before, most, before));
    }
}

static int64_t sift(aw_rows products, const float *upper, const float *thresholds, aw_hit *hits) {
    aw_hit *next = hits;
    for (int64_t at = 0; at < products.columns; at += LANES) {
        vec threshold = load(thresholds + at);
        for (int64_t first = 0; first < products.count; first += AW_SIFT_ROWS) {
            const float *group = row_of(products, first) + at;
            if (!lanes_above(most_of_group(group, products.pitch, upper + first), threshold))
                continue;
            uint64_t passed = 0;
            UNROLLED for (int r = 0; r < AW_SIFT_ROWS; r++) {
                vec bound = load(group + r * products.pitch) + upper[first + r];
                passed |= (uint64_t)lanes_above(bound, threshold) << r * LANES;
            }
            for (; passed; passed &= passed - 1) {
                int bit = __builtin_ctzll(passed);
                *next++ = (aw_hit){(uint16_t)(first + bit / LANES), (uint16_t)(at + bit % LANES)};
            }
        }
    }
    return next - hits;
}

static const aw_search_kernels search_kernels = {search_distances, search_squares,   widen_bytes,
                                                 reframe,          raise_thresholds, sift};

#endif
