/* Copies an operand into the form that the chunk kernels read: dense, with channels last and
 * rounded up with zeros to whole chunks, and with any padding that is not zeros written out.
 *
 * Neighbouring threads read neighbouring pixels, and write neighbouring chunks.
 */
#include "ops/conv/matrix/elements.cuh"
#include "ops/conv/matrix/padding.cuh"
#include "ops/conv/matrix/repack_args.h"
#include "tile/divide.cuh"

/* The extra chunk keeps a wave's pixels in different banks. */
DEVICE chunk *staged(int pixel, int at) {
    return (chunk *)shared_memory() + pixel * (AW_REPACK_CHUNKS + 1) + at;
}

DEVICE void stage_pixel(const aw_repack_args *args, u32 pixel, int first_chunk) {
    i64 offset = 0;
    bool inside = pixel < (u32)args->pixels;
    UNROLL for (int i = AW_REPACK_AXES - 1; i >= 0; i--) {
        const aw_repack_axis *axis = &args->axis[i];
        i64 at = (i32)take_digit(&pixel, axis->extent) - axis->pad_low;
        if (axis->pad_mode != PAD_ZERO)
            find_source(&at, axis->size, axis->pad_mode);
        offset += (i32)at * axis->stride;
    }
    loose_chunk held[AW_REPACK_CHUNKS];
    UNROLL for (int i = 0; i < AW_REPACK_CHUNKS; i++) {
        int channel = (first_chunk + i) * CHUNK_ELEMENTS;
        held[i] = load_elements(args->from, offset + channel * args->channel_stride,
                                args->channel_stride, inside ? args->channels - channel : 0);
    }
    UNROLL for (int i = 0; i < AW_REPACK_CHUNKS; i++) {
        *staged(thread_id(), i) = pack_elements(&held[i]);
    }
}

KERNEL(AW_REPACK_PIXELS, 4) repack(const aw_repack_args given) {
    const aw_repack_args *args = arguments_at(given);
    u32 pixel_block = block_x();
    int first_chunk = (int)take_digit(&pixel_block, args->channel_blocks) * AW_REPACK_CHUNKS;
    int first_pixel = (int)pixel_block * AW_REPACK_PIXELS;
    let_next_kernel_start();
    wait_for_previous_kernel();
    stage_pixel(args, first_pixel + thread_id(), first_chunk);
    barrier();
    UNROLL for (int i = 0; i < AW_REPACK_CHUNKS; i++) {
        int item = i * AW_REPACK_PIXELS + thread_id();
        int pixel = item / AW_REPACK_CHUNKS, at = item % AW_REPACK_CHUNKS;
        if (first_pixel + pixel < args->pixels && first_chunk + at < args->pixel_chunks)
            ((chunk *)args->to)[(first_pixel + pixel) * args->pixel_chunks + first_chunk + at] =
                *staged(pixel, at);
    }
}
