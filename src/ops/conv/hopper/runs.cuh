/* Parks and sends a channels-first tile whose rows no tensor map can write. Its outputs are one run
 * in each plane, which may start anywhere in a chunk, so they are parked an element at a time. */
#ifndef AW_OPS_CONV_HOPPER_RUNS_CUH
#define AW_OPS_CONV_HOPPER_RUNS_CUH

#include "ops/conv/hopper/output.cuh"
#include "ops/conv/hopper/round.cuh"

#if ELEMENT_BYTES == 2

/* Of the tile's first plane. */
DEVICE result *run_start(const aw_gather_args *args, const tile *t, int column) {
    row_place at = place_of_row(&args->patch, t, 0);
    return (result *)args->epilogue.output + offset_of(&args->epilogue.output_strides, at.sample,
                                                       channel_of(args, t, column), at.z, at.y,
                                                       t->x);
}

DEVICE int elements_into_chunk(const result *address) {
    return (int)((u64)address % CHUNK_BYTES / ELEMENT_BYTES);
}

/* The offset in a panel of a block's pixel, or -1 where that is no output. */
DEVICE int pixel_in_runs(const aw_gather_args *args, int block, int pixel) {
    const aw_patch_args *patch = &args->patch;
    u32 row = slot_of_pixel(patch, block, pixel);
    int x = (int)take_digit(&row, patch->pitch);
    bool inside = (x < patch->width) & ((int)row < patch->height);
    int y = (int)take_digit(&row, patch->period);
    return inside & (y < args->tables.phases[0].outputs[1])
               ? (int)row * args->park.line_bytes + (y * patch->width + x) * ELEMENT_BYTES
               : -1;
}

/* Where this lane's two of a panel's first 8 columns start. The next 8 lie alike. */
DEVICE void locate_own_runs(const aw_gather_args *args, const tile *t, int starts[2]) {
    int first = elements_into_chunk(run_start(args, t, 0));
    int mask = args->park.form == AW_PARK_RUNS ? CHUNK_ELEMENTS - 1 : 0;
    UNROLL for (int i = 0; i < 2; i++) {
        int column = lane_id() % 4 * 2 + i;
        int skipped = (int)(first + column * args->epilogue.output_strides.channel) & mask;
        starts[i] = column * args->park.column_bytes + skipped * ELEMENT_BYTES;
    }
}

DEVICE void park_runs(const aw_gather_args *args, const u32 words[ROUNDED_WORDS], int located,
                      int start, const int starts[2]) {
    UNROLL for (int half = 0; half < 2; half++) {
        int pixel = (int)shuffle(located, half * 8 + lane_id() / 4);
        UNROLL for (int c = 0; c < PANEL_COLUMNS; c += 8) {
            char *to = shared_memory() + start + pixel + c * args->park.column_bytes;
            u32 word = words[c / 4 + half];
            if (pixel >= 0) {
                *(u16 *)(to + starts[0]) = (u16)word;
                *(u16 *)(to + starts[1]) = (u16)(word >> 16);
            }
        }
    }
}

DEVICE int columns_in_panel(const aw_gather_args *args, const tile *t, int panel) {
    return MIN(PANEL_COLUMNS, args->out_channels - t->column - panel * PANEL_COLUMNS);
}

/* One sample's planes are one bulk copy. */
DEVICE void send_planes(const aw_gather_args *args, const tile *t, int panel, int line, cursor at) {
    if (place_of_row(&args->patch, t, 0).sample + line < args->batch)
        store_bytes(run_start(args, t, panel * PANEL_COLUMNS) +
                        line * args->epilogue.output_strides.outer,
                    stage_address(&args->memory.parked, at) + line * args->park.line_bytes,
                    columns_in_panel(args, t, panel) * args->park.column_bytes);
}

/* Copies a value of this lane's, if it has one, from `count` runs that lie 8 columns apart. It
 * indexes by the type, or the compiler would lose the alignment and store chunks as words. */
#define SEND_FROM_RUNS(type, own)                                                                  \
    do {                                                                                           \
        const int step = 8 * ELEMENT_BYTES / sizeof(type);                                         \
        type values[PANEL_COLUMNS / 8];                                                            \
        UNROLL for (int i = 0; i < PANEL_COLUMNS / 8; i++) {                                       \
            values[i] = ((const type *)(from + (own)))[i * step * pitch];                          \
        }                                                                                          \
        UNROLL for (int i = 0; i < PANEL_COLUMNS / 8; i++) {                                       \
            if (i < count)                                                                         \
                ((type *)(to + (own)))[i * step * stride] = values[i];                             \
        }                                                                                          \
    } while (0)

/* The lanes store each run's whole chunks, and then the elements before and after those. Stores of
 * less than a sector are slow, and this way a run has only two. */
DEVICE void send_runs(const aw_gather_args *args, const tile *t, int panel, cursor at) {
    const aw_patch_args *patch = &args->patch;
    const int *outputs = args->tables.phases[0].outputs;
    int length = MIN(patch->height, outputs[1] - place_of_row(patch, t, 0).y) *
                 MIN(patch->width, outputs[2] - t->x);
    int pitch = args->park.column_bytes / ELEMENT_BYTES, lane = lane_id();
    i64 stride = args->epilogue.output_strides.channel;
    result *run = run_start(args, t, panel * PANEL_COLUMNS);
    const result *from = (const result *)(shared_memory() + args->memory.parked.offset +
                                          at.stage * args->memory.parked.stage_bytes);
    ROLLED for (int column = 0; column < 8; column++, run += stride, from += pitch) {
        int count = CEIL_DIV(columns_in_panel(args, t, panel) - column, 8);
        int first = elements_into_chunk(run), end = first + length;
        int edge = lane < 8 ? lane : (end & -8) + lane - 8;
        result *to = run - first;
        UNROLL for (int round = 0; round < CEIL_DIV(BLOCKS, 2); round++) {
            int own = ((first > 0) + round * AW_WAVE_SIZE + lane) * 8;
            if (own + 8 <= end)
                SEND_FROM_RUNS(chunk, own);
        }
        if (edge >= first && edge < end && (first || lane >= 8))
            SEND_FROM_RUNS(result, edge);
    }
}

#endif
#endif
