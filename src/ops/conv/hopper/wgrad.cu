/* Weight gradients on Hopper: dw[k, tap, c] = the sum over pixels of dy[pixel, k] * x[pixel + tap,
 * c].
 *
 * A block sums one split of the pixels into f32 partial sums. Each of its warpgroups holds 64
 * output channels by PANELS panels, a panel being one tap's chunk of input channels. Where the
 * stride is 1, the panels of neighbouring taps overlap: they are one staged patch of x, read a
 * pixel further on.
 */
#include "ops/conv/hopper/wgrad_args.h"

#define WGMMA_COLUMNS COLUMNS
#if PIXELS_INNER
#define WGMMA_A_TRANSPOSED 0
#else
#define WGMMA_A_TRANSPOSED 1
#endif
#define WORDS (PIXELS_INNER == AW_BOTH_IN_WORDS)
#if PIXELS_INNER == AW_BOTH_PIXELS_INNER || WORDS
#define WGMMA_B_TRANSPOSED 0
#else
#define WGMMA_B_TRANSPOSED 1
#endif

#include "ops/conv/hopper/round.cuh"
#include "ops/conv/hopper/words.cuh"
#include "tile/divide.cuh"

#define FETCHING_WAVES 4 /* the ring has at least as many stages */
#define PANEL_CHANNELS (SLOT_BYTES / ELEMENT_BYTES)
#define PANELS (COLUMNS / PANEL_CHANNELS)

typedef struct work {
    int job, row, group, split;
    int first_tile, tiles;
} work;

DEVICE work work_of_block(const aw_wgrad_args *args) {
    u32 number = block_x();
    work w;
    w.job = (int)take_digit(&number, args->jobs);
    w.row = (int)(take_digit(&number, args->row_tiles) * args->row_blocks.value) * AW_WGRAD_ROWS;
    w.group = (int)take_digit(&number, args->groups);
    w.split = (int)number;
    w.first_tile = w.split * args->tiles_per_split + MIN(w.split, args->longer_splits);
    w.tiles = args->tiles_per_split + (w.split < args->longer_splits);
    return w;
}

/* Its tap may lie beyond the filter. */
typedef struct panel {
    int channel, tap[3];
} panel;

DEVICE panel panel_of(const aw_wgrad_args *args, int job, int set, int index) {
    u32 number = args->overlapping ? job : (job * args->sets + set) * PANELS + index;
    panel p;
    p.channel = (int)take_digit(&number, args->channel_blocks) * PANEL_CHANNELS;
    p.tap[2] = (int)take_digit(&number, args->across);
    p.tap[1] = (int)take_digit(&number, args->down);
    p.tap[0] = (int)number;
    if (args->overlapping) {
        p.tap[2] = p.tap[2] * PANELS + index;
        p.tap[1] = p.tap[1] * args->sets + set;
    }
    return p;
}

/* By a few waves, which take the stages in turn: one would need longer for a stage than its
 * products do. Each lane looks after one box. */
DEVICE void fetch(const aw_wgrad_args *args, const work *w, int wave) {
    int dy_boxes = (int)args->row_blocks.value, box = lane_id() - dy_boxes;
    bool of_x = box >= 0, channels_inner = of_x ? WGMMA_B_TRANSPOSED : WGMMA_A_TRANSPOSED;
    panel p = panel_of(args, w->job, MAX(box, 0) / PANELS, MAX(box, 0) % PANELS);
    int channel = of_x ? w->group * args->in_channels + p.channel
                       : w->group * args->out_channels + w->row + lane_id() * AW_WGRAD_ROWS;
    int offset = MIN(lane_id(), dy_boxes) * args->dy_box_bytes + MAX(box, 0) * args->x_box_bytes;
    bool streams = of_x ? args->streams_x : args->streams_dy;
    cursor at = cursor_at(wave);
    prefetch_tensor_map(wave % 2 ? &args->x_map : &args->dy_map);
    join_block();
    ROLLED for (int tile = wave; tile < w->tiles; tile += FETCHING_WAVES) {
        u32 number = w->first_tile + tile;
        int position[3];
        position[2] = (int)take_digit(&number, args->strips) * args->width;
        position[1] = (int)take_digit(&number, args->bands) * args->height;
        position[0] = (int)take_digit(&number, args->depths);
        UNROLL for (int i = 0; i < 3 && of_x; i++) {
            position[i] =
                position[i] * args->stride[i] + p.tap[i] * args->dilation[i] - args->pad[i];
        }
        u32 full = open_stage(&args->ring, at,
                              dy_boxes * args->dy_box_bytes + args->x_boxes * args->x_box_bytes);
        if (box < args->x_boxes)
            load_box_5d(
                stage_address(&args->ring, at) + offset, of_x ? &args->x_map : &args->dy_map, full,
                channels_inner ? channel : position[2], channels_inner ? position[2] : channel,
                position[1], position[0], (int)number * args->samples, streams);
        advance_by(&args->ring, &at, FETCHING_WAVES);
    }
}

/* The same by every copying wave, for a filter of one tap. */
DEVICE void fetch_words(const aw_wgrad_args *args, const work *w) {
    int dy_boxes = (int)args->row_blocks.value;
    cursor at = cursor_at(0);
    join_block();
    ROLLED for (int tile = w->first_tile; tile < w->first_tile + w->tiles; tile++) {
        u32 sample = tile * args->width + word_pixel();
        int pixel = (int)take_digit(&sample, args->plane), to = stage_offset(&args->ring, at);
        wait_until_empty(&args->ring, at);
        ROLLED for (int box = 0; box < dy_boxes; box++, to += args->dy_box_bytes) {
            int row = w->row + box * AW_WGRAD_ROWS;
            copy_box_in_words(to, &args->dy_words, (int)sample, pixel,
                              w->group * args->out_channels + row, args->out_channels - row);
        }
        ROLLED for (int box = 0; box < args->x_boxes; box++, to += args->x_box_bytes) {
            int channel = (w->job * args->x_boxes + box) * PANEL_CHANNELS;
            copy_box_in_words(to, &args->x_words, (int)sample, pixel,
                              w->group * args->in_channels + channel, args->in_channels - channel);
        }
        mbarrier_arrive_after_copies(full_barrier(&args->ring, at));
        advance(&args->ring, &at);
    }
    finish_words();
}

/* `count` is a constant. */
DEVICE void multiply_steps(const aw_wgrad_args *args, u32 dy, u32 x, int first, int count,
                           float sums[COLUMNS / 2]) {
    wgmma_begin();
    UNROLL for (int step = first; step < first + count; step++) {
        wgmma(sums, descriptor_at(args->dy_form, dy + args->dy_step_offsets[step], 0),
              descriptor_at(args->x_form, x + args->x_step_offsets[step], 0));
    }
    wgmma_commit();
}

/* Steps go in pairs, since a turn of the loop takes longer than one narrow product. A pair stays in
 * flight while the next is started. */
DEVICE void multiply(const aw_wgrad_args *args, int tiles, int row_block, int set,
                     float sums[COLUMNS / 2]) {
    int dy_offset = row_block * args->dy_box_bytes;
    int x_offset = (int)args->row_blocks.value * args->dy_box_bytes + set * args->set_bytes;
    cursor at = cursor_at(0);
    u32 previous = 0;
    pin_sums(sums);
    ROLLED do {
        u32 stage = stage_address(&args->ring, at);
        int step = args->steps & 1;
        wait_until_full(&args->ring, at);
        if (WORDS)
            fence_for_async_units();
        if (step)
            multiply_steps(args, stage + dy_offset, stage + x_offset, 0, 1, sums);
        ROLLED do {
            multiply_steps(args, stage + dy_offset, stage + x_offset, step, 2, sums);
            wgmma_wait(1);
            release(previous);
            previous = 0;
        }
        while ((step += 2) < args->steps)
            ;
        previous = empty_barrier(&args->ring, at);
        advance(&args->ring, &at);
    }
    while (--tiles)
        ;
    wgmma_wait(0);
    pin_sums(sums);
}

/* The offset of a panel's channel within a row of dw, or -1 where it is no part of dw. Only narrow
 * panels can be folded. */
DEVICE int column_offset(const aw_wgrad_args *args, const panel *p, int channel) {
    u32 cell = channel;
    int y = p->tap[1], x = p->tap[2];
    if (channel >= args->in_channels)
        return -1;
    if (SLOT_BYTES == 32) {
        channel = (int)take_digit(&cell, args->unfolded_channels);
        x = x * (int)args->fold_width.value + (int)take_digit(&cell, args->fold_width);
        y = y * args->fold_height + (int)cell;
    }
    if (p->tap[0] >= args->filter[0] || y >= args->filter[1] || x >= args->filter[2])
        return -1;
    int tap = (p->tap[0] * args->filter[1] + y) * args->filter[2] + x;
    return tap * (int)args->unfolded_channels.value + channel;
}

DEVICE i64 row_pitch(const aw_wgrad_args *args) {
    return (i64)args->filter[0] * args->filter[1] * args->filter[2] * args->unfolded_channels.value;
}

/* The ring is free to serve as buffers once every warpgroup has finished with it. */
DEVICE void store_result(const aw_wgrad_args *args, const work *w, int row_block, int set,
                         const float sums[COLUMNS / 2]) {
    int row = w->row + row_block * AW_WGRAD_ROWS + wave_id() % 4 * 16 + lane_id() / 8;
    result *rows = (result *)args->result + (w->group * args->out_channels + row) * row_pitch(args);
    UNROLL for (int index = 0; index < PANELS; index++) {
        panel p = panel_of(args, w->job, set, index);
        int own = lane_id() % 8 * 8,
            offset = own < PANEL_CHANNELS ? column_offset(args, &p, p.channel + own) : -1;
        u32 words[ROUNDED_WORDS];
        char *buffer = shared_memory() + wave_id() * AW_STORE_BUFFER_BYTES;
        round_sums(words, sums, index * PANEL_CHANNELS);
        gather_rows(buffer, words);
        UNROLL for (int i = 0; i < 4; i++) {
            if (offset >= 0 && row + 4 * i < args->out_channels)
                *(chunk *)(rows + 4 * i * row_pitch(args) + offset) = gathered_run(buffer, i);
        }
    }
}

DEVICE void store_partial(const aw_wgrad_args *args, const work *w, int row_block, int set,
                          const float sums[COLUMNS / 2]) {
    int row = w->row + row_block * AW_WGRAD_ROWS + wave_id() % 4 * 16 + lane_id() / 4;
    i64 pitch = row_pitch(args);
    float *rows = args->partials + w->split * args->partials_pitch +
                  (w->group * args->out_channels + row) * pitch;
    UNROLL for (int index = 0; index < PANELS; index++) {
        panel p = panel_of(args, w->job, set, index);
        UNROLL for (int i = 0; i < PANEL_CHANNELS / 2; i += 2) {
            const float *pair = &sums[index * PANEL_CHANNELS / 2 + i];
            int channel = p.channel + i / 4 * 8 + lane_id() % 4 * 2, down = i / 2 % 2 * 8;
            int first = column_offset(args, &p, channel);
            int second = column_offset(args, &p, channel + 1);
            float *to = rows + down * pitch;
            if (row + down >= args->out_channels)
                continue;
            if (SLOT_BYTES != 32 && first >= 0) /* wide panels have an even count of channels */
                store_sum_pair(to + first, pair);
            if (SLOT_BYTES == 32 && first >= 0)
                to[first] = pair[0];
            if (SLOT_BYTES == 32 && second >= 0)
                to[second] = pair[1];
        }
    }
}

KERNEL(AW_WGRAD_THREADS(WARPGROUPS), 1)
hopper_wgrad(const IN_PLACE aw_wgrad_args args) {
    int wave = uniform(wave_id());
    u32 warpgroup = wave / 4;
    work w = work_of_block(&args);
    let_next_kernel_start();
    if (warpgroup == WARPGROUPS) {
        if (WORDS)
            fetch_words(&args, &w);
        else
            fetch(&args, &w, wave % 4);
        if (args.result)
            roles_barrier();
        return;
    }
    UNROLL for (int first = 0; first < AW_MAX_STAGES; first += 4 * WARPGROUPS) {
        ring_init(&args.ring, first + wave, WORDS ? COPYING_THREADS : 1, 4 * WARPGROUPS);
    }
    fence_mbarrier_inits();
    join_block();
    int row_block = (int)take_digit(&warpgroup, args.row_blocks), set = (int)warpgroup;
    float sums[COLUMNS / 2] = {0};
    multiply(&args, w.tiles, row_block, set, sums);
    if (args.result) {
        roles_barrier();
        store_result(&args, &w, row_block, set, sums);
    } else {
        store_partial(&args, &w, row_block, set, sums);
    }
}
