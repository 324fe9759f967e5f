/* The two ends of a convolution by GEMM: a tensor unfolded into matrices, and sums finished. */
#include "ops/conv/gpu/epilogue.cuh"
#include "ops/conv/library/window_args.h"
#include "tile/divide.cuh"

#define PAD_REFLECT 1
#define PAD_REPLICATE 2
#define PAD_CIRCULAR 3

/* One thread's chunk, in the matrices and in the tensor. */
typedef struct place {
    i64 matrix_at; /* elements */
    i64 outer, channel, space[3];
    int channels; /* that are not padding */
} place;

/* Gives -1 for a zero. */
DEVICE i64 through_padding(const aw_window_axis *axis, i64 at) {
    if (at >= 0 && at < axis->size)
        return at;
    if (axis->pad_mode == PAD_REFLECT)
        return at < 0 ? -at : 2 * (axis->size - 1) - at;
    if (axis->pad_mode == PAD_REPLICATE)
        return at < 0 ? 0 : axis->size - 1;
    if (axis->pad_mode == PAD_CIRCULAR)
        return at < 0 ? at + axis->size : at - axis->size;
    return -1;
}

DEVICE bool locate(const aw_window_rows *part, place *p) {
    const aw_window *window = &part->window;
    u64 group = (u64)block_x() * AW_WINDOW_THREADS + thread_id(), row, column;
    if (group >= (u64)part->chunks)
        return false;
    if (part->rows_first) {
        row = take_digit64(&group, part->rows);
        column = take_digit64(&group, part->row_chunks);
    } else {
        column = take_digit64(&group, part->row_chunks);
        row = take_digit64(&group, part->rows);
    }
    p->matrix_at =
        ((group * part->rows.value + row) * part->row_chunks.value + column) * CHUNK_ELEMENTS;

    i64 channel = take_digit64(&column, part->tap_chunks) * CHUNK_ELEMENTS;
    p->channels = (int)MIN(window->channels - channel, CHUNK_ELEMENTS);
    p->channel = group * window->group_channels + channel;
    row += part->first;
    UNROLL for (int i = 2; i >= 0; i--) {
        const aw_window_axis *axis = &window->axis[i];
        i64 position = take_digit64(&row, axis->positions), tap = take_digit64(&column, axis->taps);
        p->space[i] =
            through_padding(axis, axis->start + position * axis->step + tap * axis->tap_step);
    }
    p->outer = group * window->group_outers + row;
    return true;
}

DEVICE i64 offset_at(const aw_strides *strides, const place *p) {
    return offset_of(strides, p->outer, p->channel, p->space[0], p->space[1], p->space[2]);
}

KERNEL(AW_WINDOW_THREADS, 1) unfold(const aw_unfold_args args) {
    place p;
    if (!locate(&args.part, &p))
        return;
    chunk_view values = {zero_chunk()};
    if ((p.space[0] | p.space[1] | p.space[2]) >= 0) {
        const element *from = (const element *)args.tensor + offset_at(&args.strides, &p);
        if (args.chunked) {
            values.whole = *(const chunk *)from;
        } else {
            UNROLL for (int i = 0; i < CHUNK_ELEMENTS; i++) {
                if (i < p.channels)
                    values.elements[i] = from[i * args.strides.channel];
            }
        }
    }
    *(chunk *)((element *)args.matrices + p.matrix_at) = values.whole;
}

KERNEL(AW_WINDOW_THREADS, 1) finish(const aw_finish_args args) {
    const aw_epilogue_args *epilogue = &args.epilogue;
    place p;
    if (!locate(&args.part, &p))
        return;
    accumulator sums[CHUNK_RESULTS] = {0}, bias[CHUNK_RESULTS] = {0};
    UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
        if (i < p.channels) {
            sums[i] = args.sums ? ((const accumulator *)args.sums)[p.matrix_at + i] : 0;
            bias[i] = epilogue_bias(epilogue, p.channel + i);
        }
    }
    i64 output_at = offset_at(&epilogue->output_strides, &p);
    i64 residual_at = offset_at(&epilogue->residual_strides, &p);
    if (args.chunked) {
        epilogue_store_chunk(epilogue, sums, bias, output_at, residual_at);
        return;
    }
    UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
        if (i < p.channels)
            epilogue_store(epilogue, sums[i], bias[i],
                           output_at + i * epilogue->output_strides.channel,
                           residual_at + i * epilogue->residual_strides.channel);
    }
}
