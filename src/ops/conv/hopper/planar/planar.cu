/* Weight gradients of channels-first tensors, both read in place.
 *
 * The depth of a product is pixels. dy already lies as wgmma wants its second operand, so output
 * channels are the columns. The rows are input channels by taps, and are picked from rows of x. A
 * block sums one split of the pixels into f32 partial sums.
 */
#include "ops/conv/hopper/planar/planar_args.h"

#define WGMMA_COLUMNS COLUMNS
#define WGMMA_A_TRANSPOSED 0
#define WGMMA_B_TRANSPOSED 0
#define WGMMA_FROM_REGISTERS

#include "ops/conv/hopper/pick.cuh"
#include "tile/divide.cuh"

#define SUMS (COLUMNS / 2)
#define DY_BOX_BYTES (COLUMNS * AW_PLANAR_BOX_BYTES)
#define BOX_PIXELS (AW_PLANAR_BOX_BYTES / ELEMENT_BYTES)

typedef struct work {
    int column, channel, filter_row, depth_tap, group, split;
    int first_tile, tiles;
} work;

DEVICE work work_of_block(const aw_planar_args *args) {
    u32 number = block_x();
    work w;
    w.column = (int)take_digit(&number, args->column_tiles) * COLUMNS;
    w.channel = (int)(take_digit(&number, args->channel_blocks) * args->channels.value);
    w.filter_row = (int)take_digit(&number, args->row_blocks) * args->filter_rows;
    w.depth_tap = (int)take_digit(&number, args->depth_taps);
    w.group = (int)take_digit(&number, args->groups);
    w.split = (int)number;
    w.first_tile = w.split * args->tiles_per_split + MIN(w.split, args->longer_splits);
    w.tiles = args->tiles_per_split + (w.split < args->longer_splits);
    return w;
}

/* By a few waves, which take the stages in turn. Lane 0 fetches x, and the next ones dy. */
DEVICE void fetch(const aw_planar_args *args, const work *w, int wave) {
    cursor at = cursor_at(wave);
    int box = lane_id() - 1;
    prefetch_tensor_map(wave ? &args->x_map : &args->dy_map);
    join_block();
    ROLLED for (int tile = wave; tile < w->tiles; tile += AW_PLANAR_FETCHING_WAVES) {
        u32 sample = w->first_tile + tile;
        int x = (int)(take_digit(&sample, args->strips) * args->width.value);
        int band = (int)take_digit(&sample, args->bands),
            z = (int)take_digit(&sample, args->depths);
        u32 full = open_stage(&args->ring, at, args->stage_bytes);
        u32 stage = stage_address(&args->ring, at);
        if (box < 0)
            load_box_5d(stage + args->dy_boxes * DY_BOX_BYTES, &args->x_map, full,
                        (x * args->stride[2] - args->pad[2] - args->skipped) / (8 / ELEMENT_BYTES),
                        w->group * args->in_channels + w->channel,
                        band * args->height * args->stride[1] + w->filter_row * args->dilation[1] -
                            args->pad[1],
                        z * args->stride[0] + w->depth_tap * args->dilation[0] - args->pad[0],
                        (int)sample, false);
        else if (box < args->dy_boxes)
            load_box_5d(stage + box * DY_BOX_BYTES, &args->dy_map, full, x + box * BOX_PIXELS,
                        w->group * args->out_channels + w->column, band, z, (int)sample, false);
        advance_by(&args->ring, &at, AW_PLANAR_FETCHING_WAVES);
    }
}

/* For each step and each lane of four, the offsets in x's box of its two words' pixels. */
DEVICE u16 *places(const aw_planar_args *args) {
    return (u16 *)(shared_memory() + args->places_offset);
}

/* Past the tile dy is zero, and any pixel will do. */
DEVICE void list_places(const aw_planar_args *args) {
    int i = thread_id();
    u32 y = i / 8 * PRODUCT_DEPTH + (i % 2 * 4 + i / 2 % 4) * WORD_ELEMENTS;
    int x = (int)take_digit(&y, args->width);
    int place = (int)y * args->row_step * args->row_bytes + x * args->stride[2] * ELEMENT_BYTES;
    if (i < 8 * args->steps)
        places(args)[i] = (u16)((int)y < args->height ? place : 0);
}

/* One of a lane's rows of sums, within the block's channels and rows of the filter. */
typedef struct term {
    int channel, x, y;
} term;

DEVICE term term_of(const aw_planar_args *args, int block, int half) {
    u32 row = (wave_id() / 4 * BLOCKS + block) * 64 + wave_id() % 4 * 16 + half * 8 + lane_id() / 4;
    int inner = (int)take_digit(&row, args->taps_inner ? args->filter_width : args->channels);
    int outer = (int)take_digit(&row, args->taps_inner ? args->channels : args->filter_width);
    term own = {args->taps_inner ? outer : inner, args->taps_inner ? inner : outer, (int)row};
    return own;
}

/* Where a lane picks from. Under a stride of 2 its four neighbours would use only every second
 * bank, so odd rows pick the pixels of a word in reverse. */
typedef struct picker {
    u32 rows[BLOCKS][2][2];
    bool reversed;
} picker;

DEVICE picker picker_of(const aw_planar_args *args) {
    picker own;
    int step = args->stride[2] * ELEMENT_BYTES;
    own.reversed = WORD_ELEMENTS == 2 && args->stride[2] == 2 && lane_id() & 4;
    UNROLL for (int i = 0; i < 2 * BLOCKS; i++) {
        term t = term_of(args, i / 2, i % 2);
        int offset = t.y * args->dilation[1] * args->row_bytes + t.channel * args->channel_bytes +
                     (args->skipped + t.x * args->dilation[2]) * ELEMENT_BYTES;
        offset = t.y < args->filter_rows ? offset : 0;
        UNROLL for (int e = 0; e < WORD_ELEMENTS; e++) {
            own.rows[i / 2][i % 2][e] = held_address(offset + (e ^ own.reversed) * step);
        }
    }
    return own;
}

DEVICE void pick_step(const picker *own, u32 box, u32 both_places, picked next[BLOCKS]) {
    u32 near = box + (both_places & 0xffff), far = box + (both_places >> 16);
    u32 depths[2][2] = {{near, near}, {far, far}};
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        next[block] = pick(own->rows[block], depths);
    }
}

/* A step is picked while the two before it are multiplied. */
DEVICE void multiply(const aw_planar_args *args, int tiles, float sums[BLOCKS][SUMS]) {
    picker own = picker_of(args);
    const u32 *own_places = (const u32 *)places(args) + lane_id() % 4;
    u32 words[2][BLOCKS][4], ahead[2] = {own_places[0], own_places[4]}, previous = 0;
    cursor at = cursor_at(0);
    pin_blocks(sums, BLOCKS);
    ROLLED do {
        int box = stage_offset(&args->ring, at) + args->dy_boxes * DY_BOX_BYTES, step = 0;
        wait_until_full(&args->ring, at);
        ROLLED do {
            u32 dy = stage_address(&args->ring, at) + step / 4U * DY_BOX_BYTES + step % 4U * 32;
            picked next[BLOCKS];
            pick_step(&own, box, ahead[0], next);
            step = step + 2 < args->steps ? step + 2 : 0;
            UNROLL for (int i = 0; i < 2; i++) {
                UNROLL for (int block = 0; block < BLOCKS; block++) {
                    pack_picked(words[i][block], &next[block], own.reversed);
                }
                if (i == 0)
                    pick_step(&own, box, ahead[1], next);
                ahead[i] = own_places[4 * (step + i)];
                wgmma_begin();
                UNROLL for (int block = 0; block < BLOCKS; block++) {
                    wgmma_from_registers(sums[block], words[i][block],
                                         descriptor_at(args->dy_form, dy, 32 * i));
                }
                wgmma_commit();
                wgmma_wait(1);
                release(previous);
                previous = 0;
            }
        }
        while (step)
            ;
        previous = empty_barrier(&args->ring, at);
        advance(&args->ring, &at);
    }
    while (--tiles)
        ;
    wgmma_wait(0);
    pin_blocks(sums, BLOCKS);
}

DEVICE void store_partial(const aw_planar_args *args, const work *w,
                          const float sums[BLOCKS][SUMS]) {
    int column = w->column + lane_id() % 4 * 2;
    float *own = args->partials + w->split * args->partials_pitch +
                 (w->group * args->out_channels + column) * args->row_pitch;
    UNROLL for (int i = 0; i < 2 * BLOCKS; i++) {
        term t = term_of(args, i / 2, i % 2);
        int channel = w->channel + t.channel, y = w->filter_row + t.y;
        bool exists =
            t.y < args->filter_rows && y < args->filter_height && channel < args->in_channels;
        int tap = (w->depth_tap * args->filter_height + y) * (int)args->filter_width.value + t.x;
        int left = exists ? args->out_channels - column : 0;
        float *to = own + (i64)tap * args->in_channels + channel;
        UNROLL for (int c = 0; c < COLUMNS; c += 8, to += 8 * args->row_pitch) {
            if (c < left)
                to[0] = sums[i / 2][c / 2 + i % 2 * 2];
            if (c + 1 < left)
                to[args->row_pitch] = sums[i / 2][c / 2 + i % 2 * 2 + 1];
        }
    }
}

KERNEL(AW_PLANAR_THREADS(WARPGROUPS), 1) hopper_planar(const IN_PLACE aw_planar_args args) {
    int wave = uniform(wave_id());
    work w = work_of_block(&args);
    let_next_kernel_start();
    if (wave >= 4 * WARPGROUPS) {
        fetch(&args, &w, wave % 4);
        return;
    }
    ring_init(&args.ring, wave, 1, 4 * WARPGROUPS);
    fence_mbarrier_inits();
    list_places(&args);
    join_block();
    float sums[BLOCKS][SUMS] = {};
    multiply(&args, w.tiles, sums);
    store_partial(&args, &w, sums);
}
