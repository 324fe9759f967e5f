/* Finishes a data gradient that was found for the padded x: each element adds up its images. */
#include "ops/conv/gpu/epilogue.cuh"
#include "ops/conv/matrix/fold_args.h"
#include "ops/conv/matrix/padding.cuh"
#include "tile/divide.cuh"

/* Runs what follows for each image that position `at[axis]` has, with its place in `name`. */
#define FOR_IMAGES(name, axis)                                                                     \
    for (i64 image = 0, name; name = at[axis], image < args->fold[axis].images; image++)           \
        if (find_image(&name, args->space[axis].value, &args->fold[axis], (u32)image))

DEVICE accumulator sum_images(const aw_fold_args *args, i64 sample, i64 channel, const i64 at[3]) {
    const accumulator *padded = (const accumulator *)args->padded;
    accumulator sum = 0;
    ROLLED FOR_IMAGES(z, 0) {
        ROLLED FOR_IMAGES(y, 1) {
            ROLLED FOR_IMAGES(x, 2) {
                sum += padded[offset_of(&args->padded_strides, sample, channel, z, y, x)];
            }
        }
    }
    return sum;
}

KERNEL(AW_FOLD_THREADS, 1) fold_padding(const aw_fold_args given) {
    const aw_fold_args *args = arguments_at(given);
    u32 index = block_x() * AW_FOLD_THREADS + thread_id();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (index >= args->elements)
        return;
    i64 at[3], channel = take_digit(&index, args->inner_channels);
    UNROLL for (int i = 2; i >= 0; i--) {
        at[i] = take_digit(&index, args->space[i]);
    }
    channel += take_digit(&index, args->outer_channels);
    const aw_epilogue_args *epilogue = &args->epilogue;
    epilogue_store(epilogue, sum_images(args, index, channel, at), epilogue_bias(epilogue, channel),
                   offset_of(&epilogue->output_strides, index, channel, at[0], at[1], at[2]),
                   offset_of(&epilogue->residual_strides, index, channel, at[0], at[1], at[2]));
}
