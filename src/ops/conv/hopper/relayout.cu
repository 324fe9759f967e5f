/* Copies a tensor into the dense channels-last form that bulk copies can read. A thread moves one
 * chunk of channels for PIXELS neighbours. With FOLD, it takes those channels from a whole cell of
 * the stride instead of from one pixel. */
#include "ops/conv/hopper/columns.cuh"
#include "ops/conv/hopper/relayout_args.h"
#include "tile/divide.cuh"

#define SHARERS AW_RELAYOUT_SHARERS(PIXELS)

/* As aw_pad_mode. */
#define PAD_ZERO 0
#define PAD_REFLECT 1
#define PAD_REPLICATE 2

/* Adds the offset of a position along an axis; false where it holds a zero. */
DEVICE bool move_along(const aw_relayout_axis *axis, int at, i64 *offset) {
    if (axis->pad_mode == PAD_REFLECT)
        at = at < 0 ? -at : at >= axis->size ? 2 * (axis->size - 1) - at : at;
    else if (axis->pad_mode == PAD_REPLICATE)
        at = MAX(MIN(at, axis->size - 1), 0);
    else if (axis->pad_mode != PAD_ZERO)
        at += at < 0 ? axis->size : at >= axis->size ? -axis->size : 0;
    *offset += at * axis->from_stride;
    return (u32)at < (u32)axis->size;
}

/* Channel j of a cell is channel j % unfolded_channels of its pixel j / unfolded_channels. */
DEVICE chunk load_folded(const aw_relayout_args *args, i64 offset, const int corner[2], int first,
                         int channels) {
    chunk_view cell = {zero_chunk()};
    UNROLL for (int i = 0; i < CHUNK_ELEMENTS; i++) {
        u32 pixel = first + i;
        i64 at = offset + take_digit(&pixel, args->unfolded_channels) * args->channel_stride;
        int x = corner[0] + (int)take_digit(&pixel, args->fold_width), y = corner[1] + (int)pixel;
        bool inside = (u32)x < (u32)args->axes[0].size && (u32)y < (u32)args->axes[1].size;
        at += x * args->axes[0].from_stride + y * args->axes[1].from_stride;
        if (inside && i < channels)
            cell.elements[i] = ((const element *)args->from)[at];
    }
    return cell.whole;
}

KERNEL(AW_RELAYOUT_THREADS, 4) relayout(const aw_relayout_args args) {
    u32 thread = block_x() * AW_RELAYOUT_THREADS + thread_id(), item = thread / SHARERS;
    bool active = item < args.items, inside = true;
    int channel = (int)(thread % SHARERS) * CHUNK_ELEMENTS, corner[2];
    i64 from = 0, to = 0;
    let_next_kernel_start();
    UNROLL for (int i = 0; i < AW_RELAYOUT_AXES; i++) {
        const aw_relayout_axis *axis = &args.axes[i];
        if (!(FOLD && i < 2) && axis->extent.value == 1 && !axis->origin)
            continue;
        int index = (int)take_digit(&item, axis->extent), at = index * axis->step + axis->origin;
        channel += index * axis->channel_step;
        to += index * axis->to_stride;
        if (FOLD && i < 2)
            corner[i] = at;
        else
            inside &= move_along(axis, at, &from);
    }
    int channels = inside ? args.channels - channel : 0;
    element *output = (element *)args.to + to + channel;
    wait_for_previous_kernel();
    if (!active || channel >= args.pitch)
        return;
    if (FOLD) {
        *(chunk *)output = load_folded(&args, from, corner, channel, channels);
        return;
    }
    chunk rows[CHUNK_ELEMENTS];
    load_rows(rows, (const element *)args.from + from + channel * args.channel_stride,
              args.channel_stride, PIXELS, channels);
    UNROLL for (int pixel = 0; pixel < PIXELS; pixel++) {
        *(chunk *)(output + pixel * args.pitch) = column_of(rows, pixel);
    }
}
