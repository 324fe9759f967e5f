/* Activations and their gradients. WIDTH is the length of a run. */
#define ELEMENT F32

#include "ops/activate/gpu_args.h"
#include "ops/common/walk.cuh"
#include "tile/activation.cuh"

#include "ops/activate/curves.cuh"

#define RUNS AW_ACTIVATE_RUNS

KERNEL(AW_PASS_THREADS, 4) activate_curve(const aw_activate_args given) {
    const aw_activate_args *args = arguments_at(given);
    i64 first = block_index() * (RUNS * AW_PASS_THREADS) + thread_id();
    let_next_kernel_start();
    if (first >= args->walk.turns)
        return;
    i64 at[AW_ACTIVATE_ROLES][RUNS];
    UNROLL for (int r = 0; r < RUNS; r++) {
        i64 turn = first + r * AW_PASS_THREADS, offsets[AW_ACTIVATE_ROLES];
        walk_to(&args->walk, turn < args->walk.turns ? turn : first, AW_ACTIVATE_ROLES, offsets, 0);
        UNROLL for (int role = 0; role < AW_ACTIVATE_ROLES; role++) {
            at[role][r] = offsets[role];
        }
    }
    wait_for_previous_kernel();
    const void *in = args->tensor[AW_ACTIVATE_IN], *gradient = args->tensor[AW_ACTIVATE_GRADIENT];
    float values[RUNS * WIDTH], dy[RUNS * WIDTH];
    if (gradient) {
        WITH_TYPE(args->dtype, type, load_runs(values, RUNS, WIDTH, type, in, at[AW_ACTIVATE_IN]);
                  load_runs(dy, RUNS, WIDTH, type, gradient, at[AW_ACTIVATE_GRADIENT]));
    } else {
        WITH_TYPE(args->dtype, type, load_runs(values, RUNS, WIDTH, type, in, at[AW_ACTIVATE_IN]));
        UNROLL for (int i = 0; i < RUNS * WIDTH; i++) {
            dy[i] = 1;
        }
    }
    follow_curve(values, RUNS * WIDTH, args->curve);
    UNROLL for (int i = 0; i < RUNS * WIDTH; i++) {
        values[i] *= dy[i];
    }
    UNROLL for (int r = 0; r < RUNS; r++) {
        if (first + r * AW_PASS_THREADS < args->walk.turns)
            WITH_TYPE(args->dtype, type,
                      store_run(values + r * WIDTH, WIDTH, type, args->tensor[AW_ACTIVATE_OUT],
                                at[AW_ACTIVATE_OUT][r]));
    }
}
