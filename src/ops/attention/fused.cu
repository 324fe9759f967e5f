/* Attention in one kernel, with a running softmax, so that no score reaches device memory.
 *
 * A block takes QUERIES queries and COLUMNS columns of v. For each tile of keys it multiplies out
 * the scores, turns them into weights, and adds the weighted values to its sums. The width of q and
 * k is only a number of steps, so it may be any.
 */
#include "ops/attention/feed.cuh"
#include "ops/common/walk.cuh"

/* How the waves share the scores, and the sums. */
#define SCORE_WAVES_ACROSS 4
#define SUM_WAVES_ACROSS MIN(AW_FUSED_WAVES, COLUMNS / 32)
#define SCORES_DOWN (QUERIES * SCORE_WAVES_ACROSS / AW_FUSED_WAVES / MMA_SIDE)
#define SCORES_ACROSS (KEYS / SCORE_WAVES_ACROSS / MMA_SIDE)
#define SUMS_DOWN (QUERIES * SUM_WAVES_ACROSS / AW_FUSED_WAVES / MMA_SIDE)
#define SUMS_ACROSS (COLUMNS / SUM_WAVES_ACROSS / MMA_SIDE)

/* In the softmax, neighbouring threads share a query, and take its keys in chunks. */
#define MEMBERS (THREADS / QUERIES)
#define MEMBER_CHUNKS (KEYS / CHUNK_ELEMENTS / MEMBERS)
#define SCORE_PITCH AW_FUSED_SCORE_PITCH(KEYS)
#define MINUS_INFINITY float_from_bits(0xff800000)

static_assert(AW_FUSED_SHARED_BYTES(KEYS, COLUMNS, STAGES) <= SHARED_BYTES,
              "too little shared memory");

/* On RDNA, the fragments of one slice already fill the registers. */
#if HAS_WMMA || !HAS_MATRIX_UNIT
#define EACH_SLICE ROLLED
#else
#define EACH_SLICE UNROLL
#endif

DEVICE float *score_at(int query, int key) {
    return (float *)(shared_memory() + STAGES * STAGE_BYTES) + query * SCORE_PITCH + key;
}

DEVICE float *factor_of(int query) {
    return score_at(QUERIES, query);
}

/* The weights take the scores' place. */
DEVICE shared_tile weight_tile(int origin) {
    return tile_at(STAGES * STAGE_BYTES, KEYS, false, origin);
}

DEVICE int sums_row(void) {
    return wave_id() / SUM_WAVES_ACROSS * SUMS_DOWN * MMA_SIDE;
}

DEVICE int sums_column(void) {
    return wave_id() % SUM_WAVES_ACROSS * SUMS_ACROSS * MMA_SIDE;
}

/* One slice of a wave's `down` x `across` fragments, both constants. */
DEVICE void multiply_slice(sum_fragment *sums, int down, int across, shared_tile a, int a_from,
                           shared_tile b, int b_from) {
    a_fragment left[MAX(SCORES_DOWN, SUMS_DOWN)];
    UNROLL for (int i = 0; i < down; i++) {
        left[i] = load_a(a, i * MMA_SIDE, a_from);
    }
    UNROLL for (int j = 0; j < across; j++) {
        b_fragment right = load_b(b, j * MMA_SIDE, b_from);
        UNROLL for (int i = 0; i < down; i++) {
            multiply(&sums[i * across + j], &left[i], &right);
        }
    }
}

/* Leaves the next tile's scores in shared memory. */
DEVICE void score(feed *from) {
    int row = wave_id() / SCORE_WAVES_ACROSS * SCORES_DOWN * MMA_SIDE;
    int column = wave_id() % SCORE_WAVES_ACROSS * SCORES_ACROSS * MMA_SIDE;
    sum_fragment scores[SCORES_DOWN * SCORES_ACROSS] = {};
    ROLLED for (int left = score_steps(from->args); left; left--) {
        int stage = begin_step(from);
        EACH_SLICE for (int depth = 0; depth < DEPTH; depth += MMA_DEPTH) {
            multiply_slice(scores, SCORES_DOWN, SCORES_ACROSS, q_tile(stage, row), depth,
                           k_tile(stage, column), depth);
        }
        end_step(from);
    }
    UNROLL for (int f = 0; f < SCORES_DOWN * SCORES_ACROSS; f++) {
        UNROLL for (int e = 0; e < SUM_ELEMENTS; e++) {
            *score_at(row + f / SCORES_ACROSS * MMA_SIDE + sum_row(e),
                      column + f % SCORES_ACROSS * MMA_SIDE + sum_column(e)) =
                scores[f].elements[e];
        }
    }
    barrier();
}

/* A query's largest score so far, and one member's share of its weights, relative to that. */
typedef struct tally {
    float largest, weights;
} tally;

/* Turns the scores of the first `keys` keys into weights, and leaves as each query's factor how
 * much its earlier weights have faded. */
DEVICE void soften(tally *own, int keys, float rate) {
    int query = (u32)thread_id() / MEMBERS, first = (u32)thread_id() % MEMBERS * CHUNK_ELEMENTS;
    float values[MEMBER_CHUNKS][CHUNK_ELEMENTS], largest = own->largest;
    UNROLL for (int c = 0; c < MEMBER_CHUNKS; c++) {
        int key = first + c * MEMBERS * CHUNK_ELEMENTS;
        load_run(values[c], AW_RUN, F32, score_at(query, key), 0);
        UNROLL for (int i = 0; i < CHUNK_ELEMENTS; i++) {
            values[c][i] = key + i < keys ? values[c][i] : MINUS_INFINITY;
            largest = MAX(values[c][i], largest);
        }
    }
    UNROLL for (int apart = 1; apart < MEMBERS; apart *= 2) {
        float other = shuffle_float(largest, lane_id() ^ apart);
        largest = MAX(other, largest);
    }
    float fade = fast_exp2((own->largest - largest) * rate);
    own->largest = largest;
    own->weights *= fade;
    barrier();
    UNROLL for (int c = 0; c < MEMBER_CHUNKS; c++) {
        UNROLL for (int i = 0; i < CHUNK_ELEMENTS; i++) {
            values[c][i] = fast_exp2((values[c][i] - largest) * rate);
            own->weights += values[c][i];
        }
        *(chunk *)tile_address(weight_tile(0), query, first + c * MEMBERS * CHUNK_ELEMENTS) =
            narrow_chunk(values[c]);
    }
    if (!first)
        *factor_of(query) = fade;
    barrier();
}

DEVICE void scale_by_factors(sum_fragment *sums) {
    UNROLL for (int f = 0; f < SUMS_DOWN * SUMS_ACROSS; f++) {
        UNROLL for (int e = 0; e < SUM_ELEMENTS; e++) {
            sums[f].elements[e] *= *factor_of(sums_row() + f / SUMS_ACROSS * MMA_SIDE + sum_row(e));
        }
    }
}

DEVICE void weigh(sum_fragment *sums, feed *from) {
    ROLLED for (int key = 0; key < KEYS; key += VALUE_KEYS) {
        int stage = begin_step(from);
        EACH_SLICE for (int depth = 0; depth < VALUE_KEYS; depth += MMA_DEPTH) {
            multiply_slice(sums, SUMS_DOWN, SUMS_ACROSS, weight_tile(sums_row()), key + depth,
                           v_tile(stage, sums_column()), depth);
        }
        end_step(from);
    }
}

DEVICE void divide_by_weights(sum_fragment *sums, float weights) {
    UNROLL for (int apart = 1; apart < MEMBERS; apart *= 2) {
        weights += shuffle_float(weights, lane_id() ^ apart);
    }
    if (thread_id() % MEMBERS == 0)
        *factor_of(thread_id() / MEMBERS) = fast_reciprocal(weights);
    barrier();
    scale_by_factors(sums);
}

DEVICE void store(const sum_fragment *sums, const feed *from, element *y) {
    UNROLL for (int f = 0; f < SUMS_DOWN * SUMS_ACROSS; f++) {
        UNROLL for (int e = 0; e < SUM_ELEMENTS; e++) {
            int row = sums_row() + f / SUMS_ACROSS * MMA_SIDE + sum_row(e);
            int column = sums_column() + f % SUMS_ACROSS * MMA_SIDE + sum_column(e);
            if (row < from->queries && column < from->columns)
                y[row * from->args->row_stride[Y] + column * from->args->y_column_stride] =
                    narrow(sums[f].elements[e]);
        }
    }
}

KERNEL(THREADS, BLOCKS) attention(const aw_fused_args given) {
    const aw_fused_args *args = arguments_at(given);
    u64 head = block_index();
    int column = (int)take_digit64(&head, args->slabs) * COLUMNS;
    int query = (int)take_digit64(&head, args->query_tiles) * QUERIES;
    let_next_kernel_start();
    if ((i64)head >= args->heads.turns)
        return;
    i64 at[AW_WALK_TENSORS];
    walk_to(&args->heads, head, AW_WALK_TENSORS, at, 0);
    feed from = {args,
                 {(const element *)args->base[Q] + at[Q] + query * args->row_stride[Q],
                  (const element *)args->base[K] + at[K],
                  (const element *)args->base[V] + at[V] + column},
                 args->queries - query,
                 args->value_width - column};
    sum_fragment sums[SUMS_DOWN * SUMS_ACROSS] = {};
    tally own = {MINUS_INFINITY, 0};
    wait_for_previous_kernel();
    fill_stages(&from);
    ROLLED for (int keys = args->keys; keys > 0; keys -= KEYS) {
        score(&from);
        soften(&own, keys, args->rate);
        scale_by_factors(sums);
        weigh(sums, &from);
    }
    divide_by_weights(sums, own.weights);
    store(sums, &from,
          (element *)args->base[Y] + at[Y] + query * args->row_stride[Y] +
              column * args->y_column_stride);
}
