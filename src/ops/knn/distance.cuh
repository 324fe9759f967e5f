/* Direct distances in kernels, with the bits that simd/search.h defines.
 *
 * Each lane of a wave names a vector. Four neighbouring lanes, a quad, read their four vectors
 * together: of every 16 elements, each lane takes four, and so keeps four of a vector's 16 sums.
 * The whole wave must call what is below.
 */
#ifndef AW_OPS_KNN_DISTANCE_CUH
#define AW_OPS_KNN_DISTANCE_CUH

#include "ops/select/entry.cuh"

#include "ops/knn/search_args.h"

#define QUAD 4
#define QUAD_ELEMENTS 16

/* As aw_dtype numbers them. */
enum { VECTOR_F32 = 0, VECTOR_F16 = 1, VECTOR_BF16 = 2, VECTOR_I8 = 4, VECTOR_U8 = 7 };

typedef struct four {
    float value[4];
} four;

DEVICE float widen_element(int dtype, u32 bits) {
    return dtype == VECTOR_F32    ? float_from_bits(bits)
           : dtype == VECTOR_F16  ? f16_to_float((u16)bits)
           : dtype == VECTOR_BF16 ? float_from_bits(bits << 16)
           : dtype == VECTOR_I8   ? (float)(i8)bits
                                  : (float)(u8)bits;
}

DEVICE float vector_element(const aw_knn_vectors *vectors, const char *start, i64 at) {
    const char *from = (const char *)in_device_memory(start + at * vectors->step);
    int dtype = vectors->dtype;
    return widen_element(dtype, dtype == VECTOR_F32    ? *(const u32 *)from
                                : dtype <= VECTOR_BF16 ? *(const u16 *)from
                                                       : *(const u8 *)from);
}

/* `dtype` and `count` are constants. */
DEVICE void load_whole_fours(four *to, int count, int dtype, const char *const *starts, i64 at) {
    UNROLL for (int r = 0; r < count; r++) {
        const char *start = (const char *)in_device_memory(starts[r]);
        if (dtype == VECTOR_F32) {
            chunk words = *(const chunk *)(start + 4 * at);
            UNROLL for (int i = 0; i < 4; i++) {
                to[r].value[i] = float_from_bits(words.word[i]);
            }
        } else {
            int bits = dtype <= VECTOR_BF16 ? 16 : 8;
            u64 word = bits == 16 ? *(const u64 *)(start + 2 * at) : *(const u32 *)(start + at);
            UNROLL for (int i = 0; i < 4; i++) {
                to[r].value[i] = widen_element(dtype, (u32)(word >> i * bits));
            }
        }
    }
}

/* Four elements from `at`, a multiple of four, of each of `count` vectors. Zeros past the end. */
DEVICE void load_fours(four *to, int count, const aw_knn_vectors *vectors,
                       const char *const *starts, i64 at) {
    if (!vectors->in_fours || at + 4 > vectors->dimension) {
        UNROLL for (int i = 0; i < 4; i++) {
            UNROLL for (int r = 0; r < count; r++) {
                to[r].value[i] =
                    at + i < vectors->dimension ? vector_element(vectors, starts[r], at + i) : 0;
            }
        }
    } else if (vectors->dtype == VECTOR_F32) {
        load_whole_fours(to, count, VECTOR_F32, starts, at);
    } else if (vectors->dtype == VECTOR_F16) {
        load_whole_fours(to, count, VECTOR_F16, starts, at);
    } else if (vectors->dtype == VECTOR_BF16) {
        load_whole_fours(to, count, VECTOR_BF16, starts, at);
    } else if (vectors->dtype == VECTOR_I8) {
        load_whole_fours(to, count, VECTOR_I8, starts, at);
    } else {
        load_whole_fours(to, count, VECTOR_U8, starts, at);
    }
}

DEVICE int quad_lane(int member) {
    return lane_id() / QUAD * QUAD + member;
}

/* The lane's first element of every QUAD_ELEMENTS. */
DEVICE int quad_offset(void) {
    return lane_id() % QUAD * 4;
}

DEVICE void quad_starts(const char *starts[QUAD], const aw_knn_vectors *vectors, u32 row) {
    UNROLL for (int r = 0; r < QUAD; r++) {
        starts[r] = vectors->at + shuffle(row, quad_lane(r)) * vectors->pitch;
    }
}

DEVICE void add_products(four *sums, four a, four b) {
    UNROLL for (int i = 0; i < 4; i++) {
        sums->value[i] = fmaf(a.value[i], b.value[i], sums->value[i]);
    }
}

/* Of two vectors' sums, a lane keeps one, and adds what its partner has of that one. */
DEVICE four trade_sums(four first, four second, int partner) {
    bool upper = lane_id() & partner;
    four kept;
    UNROLL for (int i = 0; i < 4; i++) {
        float given = upper ? first.value[i] : second.value[i];
        kept.value[i] =
            (upper ? second.value[i] : first.value[i]) + shuffle_float(given, lane_id() ^ partner);
    }
    return kept;
}

/* The total of the lane's own vector. */
DEVICE float quad_total(const four sums[QUAD]) {
    four own = trade_sums(trade_sums(sums[0], sums[2], 2), trade_sums(sums[1], sums[3], 2), 1);
    return (own.value[0] + own.value[2]) + (own.value[1] + own.value[3]);
}

/* The square of the lane's row. */
DEVICE float row_square(const aw_knn_vectors *vectors, u32 row) {
    const char *starts[QUAD];
    four sums[QUAD] = {}, values[QUAD];
    quad_starts(starts, vectors, row);
    ROLLED for (i64 at = quad_offset(); at < vectors->dimension; at += QUAD_ELEMENTS) {
        load_fours(values, QUAD, vectors, starts, at);
        UNROLL for (int r = 0; r < QUAD; r++) {
            add_products(&sums[r], values[r], values[r]);
        }
    }
    return quad_total(sums);
}

/* From the wave's query to the lane's row. Only the cosine needs the root of the query's square. */
DEVICE float row_distance(const aw_knn_search *search, const char *query, float query_length,
                          u32 row) {
    const char *starts[QUAD];
    four sums[QUAD] = {}, squares[QUAD] = {}, values[QUAD], own;
    quad_starts(starts, &search->base, row);
    ROLLED for (i64 at = quad_offset(); at < search->base.dimension; at += QUAD_ELEMENTS) {
        load_fours(&own, 1, &search->queries, &query, at);
        load_fours(values, QUAD, &search->base, starts, at);
        UNROLL for (int r = 0; r < QUAD; r++) {
            if (search->metric == AW_KNN_L2) {
                UNROLL for (int i = 0; i < 4; i++) {
                    values[r].value[i] = own.value[i] - values[r].value[i];
                }
                add_products(&sums[r], values[r], values[r]);
            } else {
                add_products(&sums[r], own, values[r]);
                add_products(&squares[r], values[r], values[r]);
            }
        }
    }
    float sum = quad_total(sums);
    if (search->metric != AW_KNN_COSINE)
        return sum;
    float lengths = query_length * sqrtf(quad_total(squares));
    return lengths == 0 ? 0 : sum / lengths;
}

#endif
