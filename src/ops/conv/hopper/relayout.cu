/* Copies a tensor into the dense channels-last form that bulk copies can read. A thread moves one
 * chunk of channels for PIXELS neighbours. With FOLD, it takes those channels from a whole
 * cell of the stride instead of from one pixel, for a few cells that lie below each other. */
#include "ops/conv/hopper/relayout_args.h"
#include "tile/divide.cuh"
#include "tile/element.cuh"

#define SHARERS AW_RELAYOUT_SHARERS(PIXELS)

/* As aw_pad_mode. */
#define PAD_ZERO 0
#define PAD_REFLECT 1
#define PAD_REPLICATE 2

typedef struct alignas(8) half_chunk {
    u32 word[2];
} half_chunk;

/* Loads PIXELS neighbours from each channel of a chunk, and zeros for the channels
 * from `channels` on. Only the words that the pixels fill are set. */
DEVICE void load_rows(chunk rows[CHUNK_ELEMENTS], const element *from, i64 channel_stride,
                      int channels) {
    UNROLL for (int c = 0; c < CHUNK_ELEMENTS; c++) {
        const element *row = from + c * channel_stride;
        rows[c] = zero_chunk();
        if (c >= channels)
            continue;
        if (PIXELS * ELEMENT_BYTES == 16) {
            rows[c] = *(const chunk *)row;
        } else if (PIXELS * ELEMENT_BYTES == 8) {
            half_chunk half = *(const half_chunk *)row;
            rows[c].word[0] = half.word[0];
            rows[c].word[1] = half.word[1];
        } else {
            rows[c].word[0] = PIXELS * ELEMENT_BYTES == 4 ? *(const u32 *)row : *(const u16 *)row;
        }
    }
}

/* The channels of one pixel, which is a constant. */
DEVICE chunk column_of(const chunk rows[CHUNK_ELEMENTS], int pixel) {
    chunk column;
    UNROLL for (int i = 0; i < 4; i++) {
#if ELEMENT_BYTES == 4
        column.word[i] = rows[i].word[pixel];
#else
        u32 low = rows[2 * i].word[pixel / 2], high = rows[2 * i + 1].word[pixel / 2];
        column.word[i] = pixel % 2 ? low >> 16 | (high & 0xffff0000) : (low & 0xffff) | high << 16;
#endif
    }
    return column;
}

DEVICE int unpadded(const aw_relayout_axis *axis, int at) {
    if (axis->pad_mode == PAD_ZERO || (u32)at < (u32)axis->size)
        return at;
    if (axis->pad_mode == PAD_REFLECT)
        return at < 0 ? -at : 2 * (axis->size - 1) - at;
    if (axis->pad_mode == PAD_REPLICATE)
        return at < 0 ? 0 : axis->size - 1;
    return at < 0 ? at + axis->size : at - axis->size;
}

DEVICE bool is_inside(const aw_relayout_args *args, int z, int y, int x) {
    return (u32)z < (u32)args->axes[0].size && (u32)y < (u32)args->axes[1].size &&
           (u32)x < (u32)args->axes[2].size;
}

DEVICE void fold_cells(const aw_relayout_args *args, const element *corner, const int at[3],
                       int first, element *output) {
    chunk_view cells[AW_FOLDED_ROWS] = {};
    i64 down = args->fold_height * args->axes[1].stride;
    UNROLL for (int i = 0; i < CHUNK_ELEMENTS; i++) {
        aw_cell_member member = args->members[first + i];
        bool exists = first + i < args->channels && is_inside(args, at[0], 0, at[2] + member.x);
        u32 height = exists ? args->axes[1].size : 0;
        const element *from = corner + member.offset;
        UNROLL for (int row = 0; row < AW_FOLDED_ROWS; row++, from += down) {
            if ((u32)(at[1] + member.y + row * args->fold_height) < height)
                cells[row].elements[i] = *from;
        }
    }
    UNROLL for (int row = 0; row < AW_FOLDED_ROWS; row++) {
        if (at[1] + row * args->fold_height < args->end_of_rows)
            *(chunk *)(output + row * args->row_pitch) = cells[row].whole;
    }
}

DEVICE void copy_item(const aw_relayout_args *args, u32 item, int channel) {
    const element *from = (const element *)args->from;
    int at[3] = {args->axes[0].origin, args->axes[1].origin, args->axes[2].origin}, to = 0;
    UNROLL for (int i = 0; i < AW_RELAYOUT_DIGITS && i < args->digit_count; i++) {
        const aw_relayout_digit *digit = &args->digits[i];
        int value = (int)take_digit(&item, digit->extent);
        UNROLL for (int axis = 0; axis < 3; axis++) {
            at[axis] += value * digit->position[axis];
        }
        channel += value * digit->channel;
        to += value * digit->to;
        from += value * digit->from;
    }
    UNROLL for (int axis = 0; axis < 3; axis++) {
        at[axis] = FOLD ? at[axis] : unpadded(&args->axes[axis], at[axis]);
        from += at[axis] * args->axes[axis].stride;
    }
    element *output = (element *)args->to + to + channel;
    if (channel >= args->pitch)
        return;
    if (FOLD) {
        fold_cells(args, from, at, channel, output);
    } else {
        chunk rows[CHUNK_ELEMENTS];
        load_rows(rows, from + channel * args->channel_stride, args->channel_stride,
                  is_inside(args, at[0], at[1], at[2]) ? args->channels - channel : 0);
        UNROLL for (int pixel = 0; pixel < PIXELS; pixel++) {
            *(chunk *)(output + pixel * args->pitch) = column_of(rows, pixel);
        }
    }
}

/* The next kernel is let in only after the wait, so an overlapping copy starts when all work before
 * its predecessor is done. It waits at its end instead, which passes the order on. */
KERNEL(AW_RELAYOUT_THREADS, 4) relayout(const aw_relayout_args args) {
    u32 thread = block_x() * AW_RELAYOUT_THREADS + thread_id();
    if (!args.overlaps)
        wait_for_previous_kernel();
    let_next_kernel_start();
    if (thread / SHARERS < args.items)
        copy_item(&args, thread / SHARERS, (int)(thread % SHARERS) * CHUNK_ELEMENTS);
    if (thread / SHARERS == args.items - 1)
        wait_for_previous_kernel();
}
