/* Stores a tile of gather.cu in the background. A processor writes only about 25 bytes a cycle, so
 * a short tile would spend a third of its time on that. Instead the rounded sums are parked in a
 * ring, a panel of a few columns to a stage, and bulk copies take them from there. */
#ifndef AW_OPS_CONV_HOPPER_PARK_CUH
#define AW_OPS_CONV_HOPPER_PARK_CUH

#include "ops/conv/hopper/round.cuh"
#include "ops/conv/hopper/runs.cuh"

#if ELEMENT_BYTES == 2

DEVICE bool parks_pixels_inner(const aw_gather_args *args) {
    return STAGING != AW_STAGE_CHANNEL_BOXES || args->park.form == AW_PARK_PIXEL_BOXES;
}

DEVICE int panels_of(const aw_gather_args *args, const tile *t) {
    return CEIL_DIV(MIN(COLUMNS, args->out_channels - t->column), PANEL_COLUMNS);
}

/* The offset in a panel of a block's pixel, or -1 where that is no output. */
DEVICE int parked_pixel(const aw_gather_args *args, int block, int pixel) {
    const aw_park_args *park = &args->park;
    u32 row = slot_of_pixel(&args->patch, block, pixel), x = take_digit(&row, args->patch.pitch);
    bool inside = ((int)x < args->patch.width) & ((int)row < args->patch.height);
    int within = (int)take_digit(&x, park->box_width);
    int line = (int)(row * park->boxes_across.value + x);
    return inside ? line * park->line_bytes + within * park->pixel_bytes : -1;
}

/* Every lane must store, so what is no output goes to a spare line. */
DEVICE char *parked_address(const aw_gather_args *args, int pixel, u32 offset) {
    offset += pixel;
    offset ^= offset >> 3 & args->park.swizzle_mask;
    return shared_memory() + (pixel < 0 ? args->memory.spare_offset : offset);
}

/* A lane names 16 bytes of each 16 columns: a pixel's 8 channels, or a channel's 8 pixels. */
DEVICE void park_matrices(const aw_gather_args *args, const float sums[SUMS], int first, int pixel,
                          int start) {
    bool turned = parks_pixels_inner(args);
    int column = lane_id() / 16 * 8 + (turned ? lane_id() % 8 : 0);
    UNROLL for (int c = 0; c < PANEL_COLUMNS; c += 16) {
        char *to = parked_address(args, column < PANEL_COLUMNS ? pixel : -1,
                                  start + (c + column) * args->park.column_bytes);
        u32 words[ROUNDED_WORDS];
        round_sums(words, sums, first + c);
        if (turned)
            store_matrices_transposed(to, words);
        else
            store_matrices(to, words);
    }
}

/* Where columns are cells of the stride, a lane's two columns are neighbours in a row. */
DEVICE void park_cells(const aw_gather_args *args, const float sums[SUMS], int first, int located,
                       int start) {
    int step = args->park.column_bytes << 3 >> args->cell_shift;
    start += args->park.pair_offsets[lane_id() % 4];
    UNROLL for (int half = 0; half < 2; half++) {
        int pixel = (int)shuffle(located, half * 8 + lane_id() / 4);
        UNROLL for (int c = 0; c < PANEL_COLUMNS; c += 8) {
            const float *pair = &sums[(first + c) / 2 + 2 * half];
            *(u32 *)parked_address(args, pixel, start + c / 8 * step) = pack_pair(pair[0], pair[1]);
        }
    }
}

/* Starts the copy of one box of a parked panel. It leaves out whatever lies outside the output. */
DEVICE void send_box(const aw_gather_args *args, const tile *t, int panel, int box, cursor at) {
    const aw_park_args *park = &args->park;
    const aw_phase *phase = &args->tables.phases[t->phase];
    bool pixels_inner = parks_pixels_inner(args);
    u32 down = box;
    int x = t->x + (int)(take_digit(&down, park->boxes_across) * park->box_width.value);
    int channel = channel_of(args, t, panel * PANEL_COLUMNS);
    row_place row = place_of_row(&args->patch, t, (int)down);
    x = phase->out_start[2] + x * park->step[2];
    if (lane_id() == 0)
        store_box_5d(&args->output_map,
                     stage_address(&args->memory.parked, at) + box * park->line_bytes,
                     pixels_inner ? x : channel, pixels_inner ? channel : x,
                     phase->out_start[1] + row.y * park->step[1],
                     phase->out_start[0] + row.z * park->step[0], row.sample);
}

/* By one wave. */
DEVICE void send_panel(const aw_gather_args *args, const tile *t, int panel, cursor at) {
    int boxes = panel < panels_of(args, t) ? args->park.boxes : 0;
    wait_until_full(&args->memory.parked, at);
    ROLLED for (int box = 0; box < boxes; box++) {
        if (parks_runs(args) && args->park.form == AW_PARK_RUNS)
            send_runs(args, t, panel, at);
        else if (parks_runs(args))
            send_planes(args, t, panel, box, at);
        else
            send_box(args, t, panel, box, at);
    }
    commit_box_stores();
}

DEVICE void free_panel(const aw_gather_args *args, cursor at) {
    wait_until_boxes_are_read();
    wave_barrier();
    release(empty_barrier(&args->memory.parked, at));
}

/* By each of two spare waves, which take the stages in turn. */
DEVICE void send_tile(const aw_gather_args *args, const tile *t, int sender, cursor *at) {
    ROLLED for (int panel = 0; panel < panels_of(args, t); panel++) {
        if (at->stage % 2 == sender) {
            send_panel(args, t, panel, *at);
            free_panel(args, *at);
        }
        advance(&args->memory.parked, at);
    }
}

/* By both warpgroups. */
DEVICE void park_tile(const aw_gather_args *args, const tile *t, const float sums[BLOCKS][SUMS],
                      int panels, cursor *at) {
    const aw_ring_args *ring = &args->memory.parked;
    int pixel = own_pixel(t) & (parks_pixels_inner(args) && !args->cell_shift ? -8 : -1);
    int pixels[BLOCKS];
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        pixels[block] = parks_runs(args) ? pixel_in_runs(args, own_block(t, block), pixel)
                                         : parked_pixel(args, own_block(t, block), pixel);
    }
    int starts[2];
    if (parks_runs(args))
        locate_own_runs(args, t, starts);
    if (args->tiles == args->blocks)
        consumers_barrier(); /* a block's only tile is parked over the other rings */
    UNROLL for (int panel = 0; panel < PANELS; panel++) {
        if (panel >= panels)
            break;
        int start = ring->offset + at->stage * ring->stage_bytes, first = panel * PANEL_COLUMNS;
        wait_until_empty(ring, *at);
        UNROLL for (int block = 0; block < BLOCKS; block++) {
            if (parks_runs(args))
                park_runs(args, sums[block], first, pixels[block], start, starts);
            else if (args->cell_shift)
                park_cells(args, sums[block], first, pixels[block], start);
            else
                park_matrices(args, sums[block], first, pixels[block], start);
        }
        fence_for_async_units();
        wave_barrier();
        release(full_barrier(ring, *at));
        advance(ring, at);
    }
}

/* Where no wave is spare, the ring holds a whole tile, and each stage has a consuming wave to send
 * it. */
DEVICE void park_and_send_tile(const aw_gather_args *args, const tile *t,
                               const float sums[BLOCKS][SUMS], cursor *at) {
    cursor own = {t->wave, at->lap};
    if (t->wave < PANELS && t->number >= args->blocks)
        free_panel(args, own);
    park_tile(args, t, sums, PANELS, at);
    if (t->wave < PANELS)
        send_panel(args, t, t->wave, own);
}

#endif
#endif
