/* dx = dy * gain + (x - mean) * slope + shift, with a track's coefficients held in registers. */
#include "ops/batch_norm/channel_args.h"
#include "ops/norm/sweep.cuh"

#define LOADS (8 / ELEMENT_BYTES)

KERNEL(AW_PASS_THREADS, 2) batch_norm_distribute(const aw_norm_sweep_args given) {
    const aw_norm_sweep_args *args = arguments_at(given);
    seat mine = seat_of(args);
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (!mine.working)
        return;
    float own[AW_SLOPES + 1][WIDTH];
    UNROLL for (int plane = 0; plane <= AW_SLOPES; plane++) {
        load_coefficients(own[plane], args, &mine, plane);
    }
    i64 end = args->positions.turns;
    ROLLED for (i64 position = mine.first; position < end; position += LOADS * mine.step) {
        float x[LOADS][WIDTH], dy[LOADS][WIDTH];
        i64 at[LOADS][AW_SWEEP_TENSORS];
        UNROLL for (int r = 0; r < LOADS; r++) {
            i64 later = position + r * mine.step;
            offsets_at(at[r], args, &mine, later < end ? later : position);
        }
        UNROLL for (int r = 0; r < LOADS; r++) {
            load_run(x[r], WIDTH, ELEMENT, args->x, at[r][X]);
            load_run(dy[r], WIDTH, ELEMENT, args->dy, at[r][DY]);
        }
        /* A run that came twice is stored twice: with a branch, its loads would sink into it. */
        UNROLL for (int r = 0; r < LOADS; r++) {
            UNROLL for (int i = 0; i < WIDTH; i++) {
                x[r][i] = dy[r][i] * own[AW_GAINS][i] +
                          ((x[r][i] - own[AW_MEANS][i]) * own[AW_SLOPES][i] + own[AW_SHIFTS][i]);
            }
            store_run(x[r], WIDTH, ELEMENT, args->y, at[r][Y]);
        }
    }
}
