/* Stores a tile of gather.cu in the background. A processor writes only about 25 bytes a cycle, so
 * a short tile would spend a third of its time on that. Instead the rounded sums are parked in a
 * ring, a panel of a few columns to a stage, and bulk copies take them from there. */
#ifndef AW_OPS_CONV_HOPPER_PARK_CUH
#define AW_OPS_CONV_HOPPER_PARK_CUH

#include "ops/conv/hopper/round.cuh"
#include "ops/conv/hopper/runs.cuh"

#if ELEMENT_BYTES == 2

/* A consuming lane's place in the ring, and its offset in a panel for each block: the same in every
 * tile, and -1 where the lane has no output. */
typedef struct parking {
    cursor at;
    int offsets[BLOCKS];
} parking;

/* Those that this kernel cannot meet cost no code. */
DEVICE bool parks_as(const aw_gather_args *args, int form) {
    bool possible = form == AW_PARK_CHANNEL_BOXES ? STAGING == AW_STAGE_CHANNEL_BOXES
                                                  : form < AW_PARK_PLANES || AW_PARKS_RUNS(STAGING);
    return possible && args->park.form == form;
}

/* How many of a wave's lanes arrive at the ring's barriers. Runs are written and read with plain
 * accesses, and racecheck orders those only for the threads that themselves arrive. */
DEVICE int parking_lanes(const aw_gather_args *args) {
    return parks_as(args, AW_PARK_RUNS) ? AW_WAVE_SIZE : 1;
}

DEVICE void arrive_in_lanes(u32 barrier, int lanes) {
    wave_barrier();
    if (lane_id() < lanes)
        mbarrier_arrive(barrier);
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

DEVICE int swizzled(const aw_gather_args *args, int offset) {
    return offset ^ (offset >> 3 & (int)args->park.swizzle_mask);
}

/* To store matrices, a lane names 16 bytes of the first 16 columns: a pixel's 8 channels, or a
 * channel's 8 pixels. Otherwise it locates one of the wave's pixels for the other lanes. */
DEVICE int own_offset(const aw_gather_args *args, int wave, int block) {
    int pixel = wave % 4 * 16 + lane_id() % 16;
    block += wave / 4 * BLOCKS;
    if (parks_as(args, AW_PARK_PLANES) || parks_as(args, AW_PARK_RUNS))
        return pixel_in_runs(args, block, pixel);
    if (parks_as(args, AW_PARK_CELL_BOXES))
        return parked_pixel(args, block, pixel);
    int turned = parks_as(args, AW_PARK_PIXEL_BOXES) ? lane_id() % 8 : 0;
    int column = lane_id() / 16 * 8 + turned, offset = parked_pixel(args, block, pixel - turned);
    return offset >= 0 && column < PANEL_COLUMNS
               ? swizzled(args, offset + column * args->park.column_bytes)
               : -1;
}

DEVICE parking start_parking(const aw_gather_args *args, int wave) {
    parking own = {cursor_at(0)};
    UNROLL for (int block = 0; block < BLOCKS && args->memory.parked.stages; block++) {
        own.offsets[block] = own_offset(args, wave, block);
    }
    return own;
}

/* The piece of `width` columns, a constant, from `first` on. Registers can only be named by
 * constants, hence the search. It tests a mask, because the compiler turns comparisons back into an
 * index, and moves the sums to memory for it. */
DEVICE void round_piece(u32 words[ROUNDED_WORDS], const float sums[BLOCKS][SUMS], int block,
                        int first, int width) {
    const int pieces = CEIL_DIV(COLUMNS, width);
    u32 chosen = uniform(1 << (block * pieces + first / width));
    round_sums(words, sums[0], 0);
    UNROLL for (int n = 1; n < BLOCKS * pieces; n++) {
        if (chosen & 1U << n)
            round_sums(words, sums[n / pieces], n % pieces * width);
    }
}

/* Every lane must store, so what is no output goes to a spare line. Further columns lie along a
 * swizzled row, or whole periods of the swizzle on. */
DEVICE void park_matrices(const aw_gather_args *args, const float sums[SUMS], int first, int offset,
                          int start, bool turned) {
    int at = offset < 0 ? args->memory.spare_offset : start + offset;
    int step = offset < 0 ? 0 : args->park.column_bytes;
    UNROLL for (int c = 0; c < PANEL_COLUMNS; c += 16) {
        u32 words[ROUNDED_WORDS];
        round_sums(words, sums, first + c);
        if (turned)
            store_matrices_transposed(shared_memory() + at + c * step, words);
        else
            store_matrices(shared_memory() + (at ^ c * ELEMENT_BYTES), words);
    }
}

/* Where columns are cells of the stride, a lane's two columns are neighbours in a row. */
DEVICE void park_cells(const aw_gather_args *args, const u32 words[ROUNDED_WORDS], int located,
                       int start) {
    int step = args->park.column_bytes << 3 >> args->cell_shift;
    start += args->park.pair_offsets[lane_id() % 4];
    UNROLL for (int half = 0; half < 2; half++) {
        int pixel = (int)shuffle(located, half * 8 + lane_id() / 4);
        UNROLL for (int c = 0; c < PANEL_COLUMNS; c += 8) {
            u32 *to = (u32 *)(shared_memory() + swizzled(args, start + pixel + c / 8 * step));
            if (pixel >= 0)
                *to = words[c / 4 + half];
        }
    }
}

/* Starts the copy of one box of a parked panel. It leaves out whatever lies outside the output. */
DEVICE void send_box(const aw_gather_args *args, const tile *t, int panel, int box, cursor at) {
    const aw_park_args *park = &args->park;
    const aw_phase *phase = &args->tables.phases[t->phase];
    bool channels_inner = parks_as(args, AW_PARK_CHANNEL_BOXES);
    u32 down = box;
    int x = t->x + (int)(take_digit(&down, park->boxes_across) * park->box_width.value);
    int channel = channel_of(args, t, panel * PANEL_COLUMNS);
    row_place row = place_of_row(&args->patch, t, (int)down);
    x = phase->out_start[2] + x * park->step[2];
    store_box_5d(&args->output_map,
                 stage_address(&args->memory.parked, at) + box * park->line_bytes,
                 channels_inner ? channel : x, channels_inner ? x : channel,
                 phase->out_start[1] + row.y * park->step[1],
                 phase->out_start[0] + row.z * park->step[0], row.sample);
}

/* By one wave, a box to each of its first `lanes` at a time. */
DEVICE void send_panel(const aw_gather_args *args, const tile *t, int panel, cursor at, int lanes) {
    int boxes = panel < panels_of(args, t) ? args->park.boxes : 0;
    wait_until_full(&args->memory.parked, at);
    if (parks_as(args, AW_PARK_RUNS)) {
        send_runs(args, t, panel, at);
        return;
    }
    ROLLED for (int first = 0; first < boxes; first += lanes) {
        int box = lanes > 1 ? first + lane_id() : first;
        if (lane_id() < lanes && box < boxes && parks_as(args, AW_PARK_PLANES))
            send_planes(args, t, panel, box, at);
        else if (lane_id() < lanes && box < boxes)
            send_box(args, t, panel, box, at);
    }
    commit_box_stores();
}

DEVICE void free_panel(const aw_gather_args *args, cursor at) {
    wait_until_boxes_are_read();
    arrive_in_lanes(empty_barrier(&args->memory.parked, at), parking_lanes(args));
}

/* By each of two spare waves, which take the stages in turn. */
DEVICE void send_tile(const aw_gather_args *args, const tile *t, int sender, cursor *at) {
    ROLLED for (int panel = 0; panel < panels_of(args, t); panel++) {
        if (at->stage % 2 == sender) {
            send_panel(args, t, panel, *at, AW_WAVE_SIZE);
            free_panel(args, *at);
        }
        advance(&args->memory.parked, at);
    }
}

/* Waits for room for a panel, and gives its offset in shared memory. */
DEVICE int open_panel(const aw_ring_args *ring, const parking *own) {
    wait_until_empty(ring, own->at);
    return stage_offset(ring, own->at);
}

DEVICE void close_panel(const aw_ring_args *ring, parking *own, int lanes) {
    fence_for_async_units();
    arrive_in_lanes(full_barrier(ring, own->at), lanes);
    advance(ring, &own->at);
}

/* The usual forms. `turned` is a constant, which keeps each one's code in one straight piece. */
DEVICE void park_in_matrices(const aw_gather_args *args, const float sums[BLOCKS][SUMS], int panels,
                             parking *own, bool turned) {
    UNROLL for (int panel = 0; panel < PANELS && (!panel || panel < panels); panel++) {
        int start = open_panel(&args->memory.parked, own);
        UNROLL for (int block = 0; block < BLOCKS; block++) {
            park_matrices(args, sums[block], panel * PANEL_COLUMNS, own->offsets[block], start,
                          turned);
        }
        close_panel(&args->memory.parked, own, 1);
    }
}

/* The others take many stores, and stay rolled so that the kernel compiles quickly. */
DEVICE void park_in_words(const aw_gather_args *args, const tile *t, const float sums[BLOCKS][SUMS],
                          int panels, parking *own) {
    bool cells = parks_as(args, AW_PARK_CELL_BOXES) || !AW_PARKS_RUNS(STAGING);
    int starts[2];
    if (!cells)
        locate_own_runs(args, t, starts);
    ROLLED for (int panel = 0; panel < panels; panel++) {
        int start = open_panel(&args->memory.parked, own);
        ROLLED for (int block = 0; block < BLOCKS; block++) {
            u32 words[ROUNDED_WORDS];
            int located = own->offsets[0];
            UNROLL for (int i = 0; i < BLOCKS; i++) { /* the next block's comes first */
                own->offsets[i] = i + 1 < BLOCKS ? own->offsets[i + 1] : located;
            }
            round_piece(words, sums, block, panel * PANEL_COLUMNS, PANEL_COLUMNS);
            if (cells)
                park_cells(args, words, located, start);
            else
                park_runs(args, words, located, start, starts);
        }
        close_panel(&args->memory.parked, own, parking_lanes(args));
    }
}

/* By both warpgroups. */
DEVICE void park_tile(const aw_gather_args *args, const tile *t, const float sums[BLOCKS][SUMS],
                      int panels, parking *own) {
    if (args->tiles == args->blocks)
        consumers_barrier(); /* a block's only tile is parked over the other rings */
    if (parks_as(args, AW_PARK_CHANNEL_BOXES))
        park_in_matrices(args, sums, panels, own, false);
    else if (parks_as(args, AW_PARK_PIXEL_BOXES))
        park_in_matrices(args, sums, panels, own, true);
    else
        park_in_words(args, t, sums, panels, own);
}

/* Where no wave is spare, the ring holds a whole tile, and each stage has a consuming wave to send
 * it. One lane does that, or the compiler would take the main loop for divergent. */
DEVICE void park_and_send_tile(const aw_gather_args *args, const tile *t,
                               const float sums[BLOCKS][SUMS], parking *own) {
    cursor sent = {t->wave, own->at.lap, own->at.base};
    if (t->wave < PANELS && t->number >= args->blocks)
        free_panel(args, sent);
    park_tile(args, t, sums, PANELS, own);
    if (t->wave < PANELS)
        send_panel(args, t, t->wave, sent, 1);
}

#else

typedef int parking;
#define start_parking(args, wave) 0
#define parking_lanes(args) 1

#endif
#endif
