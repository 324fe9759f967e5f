/* Moves rows or queries into the frame, as f16, and finds their bounds. A lane has one position. */
#include "ops/knn/gpu/slab.cuh"

DEVICE u64 *four_halves(const aw_knn_pack_args *args, i64 position, i64 at) {
    return (u64 *)(args->to + position * args->depth + at);
}

/* Writes the quad's vectors, and returns the square of the lane's own. */
DEVICE float reframe(const aw_knn_pack_args *args, const aw_knn_vectors *vectors, u32 row,
                     i64 position, float unit) {
    bool centred = !args->of_queries || args->search.metric == AW_KNN_L2;
    float scale = centred ? args->frame->scale : AW_KNN_LENGTH, units[QUAD];
    const char *starts[QUAD];
    four squares[QUAD] = {}, values[QUAD];
    quad_starts(starts, vectors, row);
    UNROLL for (int r = 0; r < QUAD; r++) {
        units[r] = shuffle_float(unit, quad_lane(r));
    }
    ROLLED for (i64 at = quad_offset(); at < args->depth; at += QUAD_ELEMENTS) {
        chunk centre = centred ? *(const chunk *)(args->centre + at) : zero_chunk();
        load_fours(values, QUAD, vectors, starts, at);
        UNROLL for (int r = 0; r < QUAD; r++) {
            float *value = values[r].value;
            UNROLL for (int i = 0; i < 4; i++) {
                value[i] = (value[i] * units[r] - float_from_bits(centre.word[i])) * scale;
            }
            add_products(&squares[r], values[r], values[r]);
            *four_halves(args, position / QUAD * QUAD + r, at) =
                (u64)pack_f16(value[2], value[3]) << 32 | pack_f16(value[0], value[1]);
        }
    }
    return quad_total(squares);
}

/* Each lane clears what it wrote itself. */
DEVICE void clear_if(const aw_knn_pack_args *args, i64 position, bool unusable) {
    UNROLL for (int r = 0; r < QUAD; r++) {
        if (shuffle(unusable, quad_lane(r)))
            for (i64 at = quad_offset(); at < args->depth; at += QUAD_ELEMENTS)
                *four_halves(args, position / QUAD * QUAD + r, at) = 0;
    }
}

KERNEL(AW_PASS_THREADS, 3) knn_pack(const aw_knn_pack_args given) {
    const aw_knn_pack_args *args = arguments_at(given);
    const aw_knn_vectors *vectors = &args->vectors;
    i64 position = (i64)block_x() * AW_PASS_THREADS + thread_id();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (position >= args->positions)
        return;
    int metric = args->search.metric;
    bool real = position < (i64)args->slab.count.value;
    u32 row = row_at(&args->slab, (u32)position);
    float raw = metric == AW_KNN_L2 ? 0 : row_square(vectors, row);
    bool to_unit = metric == AW_KNN_COSINE || (metric == AW_KNN_DOT && args->of_queries);
    float square = reframe(args, vectors, row, position, to_unit ? aw_knn_unit(raw) : 1);
    raw = metric == AW_KNN_L2 ? square : raw;
    if (args->of_queries) {
        args->lower[position] = aw_knn_query_slack(args->precision, *args->frame, raw, square);
        clear_if(args, position, aw_knn_query_is_wild(metric, raw, square));
        return;
    }
    aw_knn_bounds bounds = {-aw_knn_infinity(), -aw_knn_infinity()};
    if (real && aw_knn_admits(&args->search, row))
        bounds = aw_knn_row_bounds(args->precision, raw, square);
    args->lower[position] = bounds.lower;
    args->upper[position] = bounds.upper;
    clear_if(args, position, aw_knn_row_is_wild(metric, raw, square));
}
