/* The element-wise operator, in any types. WIDTH is the length of a run. */
#define ELEMENT F32

#include "ops/common/walk.cuh"
#include "ops/elementwise/gpu_args.h"
#include "tile/activation.cuh"

enum { X, Y, ADDEND, FACTOR };  /* as aw_elementwise_operand */
enum { NO_LIMIT, CLAMP, TANH }; /* as aw_limit */

#define VALUES (AW_MAP_RUNS * WIDTH)

DEVICE void gather_runs(float *values, int dtype, const aw_map_tensor *from, const i64 *at) {
    UNROLL for (int i = 0; i < VALUES; i++) {
        values[i] = load_value(dtype, from->base, at[i / WIDTH] + i % WIDTH * from->lane_stride);
    }
}

/* Runs past the thread's last one repeat its first. */
DEVICE void load(float *values, const aw_map_tensor *from, i64 offset, int runs) {
    i64 at[AW_MAP_RUNS];
    UNROLL for (int r = 0; r < AW_MAP_RUNS; r++) {
        at[r] = offset + (r < runs ? r * from->run_stride : 0);
    }
    if (WIDTH == 1 || from->whole)
        WITH_TYPE(from->dtype, type, load_runs(values, AW_MAP_RUNS, WIDTH, type, from->base, at));
    else
        WITH_TYPE(from->dtype, type, gather_runs(values, type, from, at));
}

DEVICE void limit(float *values, int kind, float low, float high) {
    if (kind == CLAMP) {
        UNROLL for (int i = 0; i < VALUES; i++) {
            values[i] = values[i] < low ? low : values[i] > high ? high : values[i];
        }
    } else if (kind == TANH) {
        float middle = low / 2 + high / 2, reach = high / 2 - low / 2;
        float slope = 2 * fast_reciprocal(reach);
        UNROLL for (int i = 0; i < VALUES; i++) {
            values[i] = middle + reach * (2 * sigmoid((values[i] - middle) * slope) - 1);
        }
    }
}

KERNEL(AW_PASS_THREADS, 2) elementwise(const aw_map_args given) {
    const aw_map_args *args = arguments_at(given);
    const aw_map_tensor *tensor = args->tensor;
    i64 turn = block_index() * AW_PASS_THREADS + thread_id(), offsets[AW_WALK_TENSORS];
    let_next_kernel_start();
    if (turn >= args->walk.turns)
        return;
    i64 left =
        args->true_size - walk_to(&args->walk, turn, AW_WALK_TENSORS, offsets, args->cut_loop);
    int runs = 1;
    UNROLL for (int r = 1; r < AW_MAP_RUNS; r++) {
        runs += r * args->cut_size < left;
    }
    wait_for_previous_kernel();

    float values[VALUES], other[VALUES];
    load(values, &tensor[X], offsets[X], runs);
    if (tensor[FACTOR].base) {
        load(other, &tensor[FACTOR], offsets[FACTOR], runs);
        UNROLL for (int i = 0; i < VALUES; i++) {
            values[i] *= other[i];
        }
    }
    UNROLL for (int i = 0; i < VALUES; i++) {
        values[i] = args->alpha * values[i] + args->shift;
    }
    if (tensor[ADDEND].base) {
        load(other, &tensor[ADDEND], offsets[ADDEND], runs);
        UNROLL for (int i = 0; i < VALUES; i++) {
            values[i] += args->beta * other[i];
        }
    }
    activate(values, VALUES, args->activation, args->leaky_slope);
    limit(values, args->limit, args->low, args->high);
    UNROLL for (int r = 0; r < AW_MAP_RUNS; r++) {
        if (r < runs)
            store_run(values + r * WIDTH, WIDTH, tensor[Y].dtype, tensor[Y].base,
                      offsets[Y] + r * tensor[Y].run_stride);
    }
}
