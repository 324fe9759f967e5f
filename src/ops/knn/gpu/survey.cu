/* The frame of a base, from a few of its rows, by one block. */
#include "ops/knn/gpu/slab.cuh"

#define SAMPLES AW_KNN_SURVEYED

KERNEL(AW_PASS_THREADS, 1) knn_survey(const aw_knn_pack_args given) {
    const aw_knn_pack_args *args = arguments_at(given);
    const aw_knn_vectors *base = &args->search.base;
    /* For each sample and then for the centre, each thread's share of a square. */
    float *shares = (float *)shared_memory();
    let_next_kernel_start();
    wait_for_previous_kernel();
    u32 own_row = (u32)aw_knn_surveyed_row(lane_id() % SAMPLES, base->count);
    float own_unit = 1, units[SAMPLES], squares[SAMPLES + 1] = {};
    if (args->search.metric == AW_KNN_COSINE)
        own_unit = aw_knn_unit(row_square(base, own_row));
    UNROLL for (int s = 0; s < SAMPLES; s++) {
        units[s] = shuffle_float(own_unit, s);
    }
    ROLLED for (i64 at = thread_id(); at < args->depth; at += AW_PASS_THREADS) {
        float values[SAMPLES] = {};
        if (at < base->dimension) {
            UNROLL for (int s = 0; s < SAMPLES; s++) {
                const char *row = base->at + aw_knn_surveyed_row(s, base->count) * base->pitch;
                values[s] = vector_element(base, row, at) * units[s];
            }
        }
        float centre = args->centre[at] = aw_knn_median(values);
        UNROLL for (int s = 0; s < SAMPLES; s++) {
            squares[s] += (values[s] - centre) * (values[s] - centre);
        }
        squares[SAMPLES] += centre * centre;
    }
    UNROLL for (int s = 0; s <= SAMPLES; s++) {
        shares[thread_id() * (SAMPLES + 1) + s] = squares[s];
    }
    ROLLED for (int half = AW_PASS_THREADS / 2 * (SAMPLES + 1); half > SAMPLES; half /= 2) {
        barrier();
        for (int i = thread_id(); i < half; i += AW_PASS_THREADS)
            shares[i] += shares[i + half];
    }
    barrier();
    if (thread_id() == 0) {
        UNROLL for (int s = 0; s <= SAMPLES; s++) {
            squares[s] = shares[s];
        }
        *args->frame = aw_knn_frame_of(squares, squares[SAMPLES]);
    }
}
