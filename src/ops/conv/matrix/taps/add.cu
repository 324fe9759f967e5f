/* Each output adds up its taps' products, which lie at the pixels of the input that they came from.
 * Neighbouring threads have neighbouring pixels, and neighbouring blocks the same pixels' channels.
 */
#include "ops/conv/gpu/epilogue.cuh"
#include "ops/conv/matrix/taps/add_args.h"
#include "tile/divide.cuh"

#define AT_ONCE 4 /* loads along a row */

/* The taps that one output meets along an axis. */
typedef struct walk {
    int tap, position;
} walk;

DEVICE walk first_tap(const aw_taps_axis *axis, int output) {
    int reach = output * axis->down + axis->start;
    u32 position = MAX(reach, 0); /* it is negative only where `up` is 1 */
    walk first;
    first.tap = take_digit(&position, axis->up);
    first.position = reach < 0 ? reach : (int)position;
    return first;
}

DEVICE void next_tap(const aw_taps_axis *axis, walk *at) {
    at->tap += axis->up.value;
    at->position += axis->step;
}

DEVICE bool exists(const aw_taps_axis *axis, walk at) {
    return at.tap < axis->taps && (u32)at.position < (u32)axis->inputs;
}

DEVICE int product_at(const aw_taps_axis *axis, walk at) {
    return at.tap * axis->tap_stride + at.position * axis->position_stride;
}

DEVICE accumulator add_row(const aw_taps_axis *axis, const accumulator *products, walk x) {
    accumulator sum = 0;
    ROLLED while (x.tap < axis->taps) {
        UNROLL for (int i = 0; i < AT_ONCE; i++, next_tap(axis, &x)) {
            sum += exists(axis, x) ? products[product_at(axis, x)] : 0;
        }
    }
    return sum;
}

DEVICE accumulator add_taps(const aw_taps_axis axis[3], const accumulator *products,
                            const int at[3]) {
    walk top = first_tap(&axis[1], at[1]), left = first_tap(&axis[2], at[2]);
    accumulator sum = 0;
    ROLLED for (walk z = first_tap(&axis[0], at[0]); z.tap < axis[0].taps; next_tap(&axis[0], &z)) {
        ROLLED for (walk y = top; y.tap < axis[1].taps; next_tap(&axis[1], &y)) {
            if (exists(&axis[0], z) && exists(&axis[1], y))
                sum += add_row(&axis[2],
                               products + product_at(&axis[0], z) + product_at(&axis[1], y), left);
        }
    }
    return sum;
}

KERNEL(AW_TAPS_THREADS, 4) add_tap_products(const aw_taps_args given) {
    const aw_taps_args *args = arguments_at(given);
    u32 block = block_x(), channel = take_digit(&block, args->channels);
    u32 sample = block * AW_TAPS_THREADS + thread_id();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (sample >= args->pixels)
        return;
    int at[3];
    UNROLL for (int i = 2; i >= 0; i--) {
        at[i] = take_digit(&sample, args->axis[i].outputs);
    }
    const accumulator *products = (const accumulator *)in_device_memory(args->products) +
                                  sample * args->sample_stride + channel * args->channel_stride;
    const aw_epilogue_args *epilogue = &args->epilogue;
    epilogue_store(epilogue, add_taps(args->axis, products, at), epilogue_bias(epilogue, channel),
                   offset_of(&epilogue->output_strides, sample, channel, at[0], at[1], at[2]),
                   offset_of(&epilogue->residual_strides, sample, channel, at[0], at[1], at[2]));
}
