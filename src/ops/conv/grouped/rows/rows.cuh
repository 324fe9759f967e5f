/* Convolution of channels-last rows that stream through shared memory: what its kernels share.
 *
 * A block owns CHANNELS channels of STRIPS strips, each COLUMNS outputs wide, and walks them down a
 * band of rows. Strips lie side by side in a sample and go on into the next, so small images fill a
 * block too. Each step brings in one row of every strip, STAGES - 1 steps ahead of its use, and
 * that row meets all SIDE rows of the filter at once. So each input is read from shared memory only
 * once.
 *
 * A step is bound by its instructions. Places in shared memory pass through `rework`, which keeps
 * them in registers: the compiler would rather work them out again in every step.
 */
#ifndef AW_OPS_CONV_GROUPED_ROWS_CUH
#define AW_OPS_CONV_GROUPED_ROWS_CUH

#include "ops/conv/gpu/epilogue.cuh"
#include "ops/conv/grouped/rows/rows_args.h"
#include "tile/copy.cuh"
#include "tile/divide.cuh"
#include "tile/masked.cuh"
#include "tile/matrix.cuh"
#include "tile/reread.cuh"

#define THREADS AW_ROWS_THREADS
#define CHANNELS AW_ROWS_CHANNELS
#define STRIPS AW_ROWS_STRIPS
#define COLUMNS AW_ROWS_COLUMNS
#define SPAN (COLUMNS + SIDE - 1) /* a strip's pixels in a staged row */
#define ROW_BYTES AW_ROWS_ROW_BYTES(SIDE)

#define PIXEL_BYTES (CHANNELS * ELEMENT_BYTES)
#define RESULTS 4 /* see slide.cuh */

/* A thread moves one chunk of a pixel in each turn. */
#define CHUNKS (CHANNELS / CHUNK_ELEMENTS)
#define TURN_PIXELS (THREADS / CHUNKS)
#define TURNS CEIL_DIV(STRIPS *SPAN, TURN_PIXELS)

typedef struct share {
    int channel, strip, y, rows; /* the first of each, and the band's rows of output */
    u32 split;                   /* tells apart the blocks that have the same channels */
} share;

DEVICE share block_share(const aw_rows_args *args) {
    share ours;
    u32 index = block_x();
    ours.channel = take_digit(&index, args->channel_blocks) * CHANNELS;
    ours.split = index;
    ours.y = take_digit(&index, args->bands) * args->band_rows;
    ours.rows = MIN(args->band_rows, args->slide.axis[1].out - ours.y);
    ours.strip = index * STRIPS;
    return ours;
}

/* Where a chunk lies in a staged row. Any eight neighbouring pixels have it in different banks. */
DEVICE int staged_at(u32 pixel, u32 index) {
    return (pixel * CHUNKS + (index ^ pixel / 2 % CHUNKS)) * CHUNK_BYTES;
}

DEVICE int own_pixel(int turn) {
    return (u32)thread_id() / CHUNKS + turn * TURN_PIXELS;
}

DEVICE int own_chunk(void) {
    return (u32)thread_id() % CHUNKS;
}

/* The place in a tensor of some channels, at a column of one of the block's strips. */
typedef struct spot {
    int sample, channel, x;
    bool exists;
} spot;

DEVICE spot spot_of(const aw_rows_args *args, share ours, int strip, int column, int channel,
                    int width) {
    u32 sample = ours.strip + strip;
    spot at;
    at.channel = ours.channel + channel;
    at.exists = sample < args->strips && at.channel < args->channels;
    at.x = take_digit(&sample, args->strips_across) * COLUMNS + column;
    at.exists &= (u32)at.x < (u32)width;
    at.sample = sample;
    return at;
}

DEVICE i64 spot_offset(const aw_strides *strides, spot at, int y) {
    return at.sample * strides->outer + y * strides->space[1] + at.x * strides->space[2] +
           at.channel;
}

/* A thread's part in staging a tensor's rows, one after another. */
typedef struct feed {
    const element *from[TURNS];
    bool exists[TURNS];
    i64 row_step;
    int y, to;
} feed;

/* Each strip begins `pad` columns early, and is `columns` wide. */
DEVICE feed feed_of(const aw_rows_args *args, share ours, const void *tensor,
                    const aw_strides *strides, int y, int pad, int columns, int width) {
    feed rows;
    UNROLL for (int turn = 0; turn < TURNS; turn++) {
        int column = (u32)own_pixel(turn) % SPAN;
        spot at = spot_of(args, ours, (u32)own_pixel(turn) / SPAN, column - pad,
                          own_chunk() * CHUNK_ELEMENTS, width);
        rows.from[turn] = (const element *)tensor + spot_offset(strides, at, y);
        rows.exists[turn] = at.exists && column < columns;
    }
    rows.row_step = strides->space[1];
    rows.y = y;
    rows.to = rework(staged_at(own_pixel(0), own_chunk()));
    return rows;
}

DEVICE feed input_feed(const aw_rows_args *args, share ours, int y) {
    const aw_slide_axis *across = &args->slide.axis[2];
    return feed_of(args, ours, args->slide.input, &args->slide.input_strides, y, across->pad, SPAN,
                   across->in);
}

/* Starts to copy the next row. Rows before 0, and from `end` on, are zeros. */
DEVICE void fetch_row(feed *rows, char *stage, int end) {
    bool inside = rows->y >= 0 && rows->y < end;
    char *to = stage + rows->to;
    UNROLL for (int turn = 0; turn < TURNS; turn++) {
        if (turn + 1 < TURNS || rows->to + turn * THREADS * CHUNK_BYTES < ROW_BYTES)
            copy_chunk(to + turn * THREADS * CHUNK_BYTES, rows->from[turn],
                       inside && rows->exists[turn]);
        rows->from[turn] += rows->row_step;
    }
    rows->y++;
}

/* The end of the input's rows that a band reaches. */
DEVICE int input_end(const aw_rows_args *args, share ours) {
    const aw_slide_axis *down = &args->slide.axis[1];
    return MIN(ours.y + ours.rows + down->filter - 1 - down->pad, down->in);
}

#endif
