/* Finishes, stores and measures the tiles of fused.cu in the background.
 *
 * Each warpgroup parks its rounded sums in a stage of its own and goes on. Two spare waves drain
 * that stage, half of its rows each. A block keeps to one tile of columns and a lane to one chunk
 * of them, so a lane's bias and moments stay in its registers from the first tile to the last.
 */
#ifndef AW_OPS_CONV_HOPPER_FUSED_DRAIN_CUH
#define AW_OPS_CONV_HOPPER_FUSED_DRAIN_CUH

#include "ops/conv/hopper/fused/fused_args.h"
#include "ops/conv/hopper/multiply.cuh"
#include "ops/conv/hopper/output.cuh"
#include "ops/norm/moments.cuh"

#define PITCH AW_DRAINED_PITCH(COLUMNS)
#define ROW_LANES (COLUMNS / CHUNK_ELEMENTS)
#define SIDE_BY_SIDE (AW_WAVE_SIZE / ROW_LANES) /* rows that a wave reads at a time */
#define RUNS 4                                  /* that a lane has in flight */
#define WAVE_ROWS (BLOCKS * AW_BLOCK_ROWS / 2)
#define QUADS (CHUNK_ELEMENTS / AW_QUAD)

DEVICE char *parked_row(const aw_gather_args *args, int warpgroup, int row) {
    const aw_ring_args *ring = &args->memory.parked;
    return shared_memory() + ring->offset + warpgroup * ring->stage_bytes + row * PITCH;
}

/* By a warpgroup. `at` has it as its stage. */
DEVICE void park_sums(const aw_gather_args *args, const float sums[BLOCKS][SUMS], cursor at) {
    char *own = parked_row(args, at.stage, wave_id() % 4 * 16 + lane_id() % 16) +
                lane_id() / 16 * CHUNK_BYTES;
    wait_until_empty(&args->memory.parked, at);
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        UNROLL for (int column = 0; column < COLUMNS; column += 16) {
            u32 words[4];
            UNROLL for (int i = 0; i < 4; i++) {
                const float *pair = &sums[block][column / 2 + 2 * i];
                words[i] = pack_pair(pair[0], pair[1]);
            }
            store_matrices(own + block * AW_BLOCK_ROWS * PITCH + column * ELEMENT_BYTES, words);
        }
    }
    wave_barrier();
    release(full_barrier(&args->memory.parked, at));
}

/* A quad's moments up to the last tile, and this tile's sums of distances from that mean. Before
 * there is a mean, the first value stands for it. */
typedef struct tally {
    moments earlier;
    float distances, squares;
} tally;

typedef struct drainer {
    int warpgroup, column; /* the latter within the tile */
    bool has_column;
    float bias[CHUNK_ELEMENTS], pixels; /* the latter of this tile */
    tally quads[QUADS];
} drainer;

DEVICE void measure_run(drainer *own, chunk run) {
    float values[CHUNK_ELEMENTS];
    widen_chunk(run, values);
    bool first = own->quads[0].earlier.count + own->pixels == 0;
    own->pixels++;
    UNROLL for (int i = 0; i < CHUNK_ELEMENTS; i++) {
        tally *quad = &own->quads[i / AW_QUAD];
        if (i % AW_QUAD == 0 && first)
            quad->earlier.mean = values[i];
        float distance = values[i] - quad->earlier.mean;
        quad->distances += distance;
        quad->squares += distance * distance;
    }
}

DEVICE void settle_moments(drainer *own) {
    UNROLL for (int i = 0; i < QUADS; i++) {
        tally *quad = &own->quads[i];
        quad->earlier.count += AW_QUAD * own->pixels;
        float move = quad->distances * fast_reciprocal(MAX(quad->earlier.count, 1));
        quad->earlier.mean += move;
        quad->earlier.squares += MAX(0, quad->squares - move * quad->distances);
        quad->distances = quad->squares = 0;
    }
    own->pixels = 0;
}

/* RUNS times SIDE_BY_SIDE rows from `first` on. Lane i has located a row that is i modulo 32. */
DEVICE void drain_rows(const aw_gather_args *args, drainer *own, i64 located, int first) {
    const aw_epilogue_args *epilogue = &args->epilogue;
    i64 pixels[RUNS];
    chunk residuals[RUNS], parked[RUNS];
    UNROLL for (int i = 0; i < RUNS; i++) {
        int row = first + i * SIDE_BY_SIDE + lane_id() / ROW_LANES;
        pixels[i] = offset_of_pixel(located, row % AW_WAVE_SIZE) | -(i64)!own->has_column;
        residuals[i] = zero_chunk();
        if (epilogue->residual && pixels[i] >= 0)
            residuals[i] =
                *(const chunk *)((const result *)epilogue->residual + pixels[i] + own->column);
        parked[i] =
            *(const chunk *)(parked_row(args, own->warpgroup, row) + own->column * ELEMENT_BYTES);
    }
    UNROLL for (int i = 0; i < RUNS; i++) {
        float values[CHUNK_ELEMENTS], added[CHUNK_ELEMENTS];
        widen_chunk(parked[i], values);
        widen_chunk(residuals[i], added);
        UNROLL for (int c = 0; c < CHUNK_ELEMENTS; c++) {
            values[c] += own->bias[c] + added[c];
        }
        activate(values, CHUNK_ELEMENTS, epilogue->activation == RELU, 0);
        chunk run = narrow_chunk(values);
        if (pixels[i] >= 0) {
            *(chunk *)((result *)epilogue->output + pixels[i] + own->column) = run;
            measure_run(own, run);
        }
    }
}

DEVICE void drain_tile(const aw_gather_args *args, const tile *t, drainer *own, int first_row) {
    ROLLED for (int first = first_row; first < first_row + WAVE_ROWS; first += AW_WAVE_SIZE) {
        i64 located = locate_pixel(args, t, own->warpgroup * BLOCKS + first / AW_BLOCK_ROWS,
                                   first % AW_BLOCK_ROWS + lane_id());
        ROLLED for (int row = 0; row < AW_WAVE_SIZE; row += RUNS * SIDE_BY_SIDE) {
            drain_rows(args, own, located, first + row);
        }
    }
    settle_moments(own);
}

DEVICE void drain_outputs(const aw_fused_conv_args *fused, int wave) {
    const aw_gather_args *args = &fused->gather;
    drainer own = {wave / 2, lane_id() % ROW_LANES * CHUNK_ELEMENTS};
    u32 part = block_x();
    int channel = (int)take_digit(&part, args->column_tiles) * COLUMNS + own.column;
    own.has_column = channel < args->out_channels;
    join_block();
    UNROLL for (int c = 0; c < CHUNK_ELEMENTS; c++) {
        own.bias[c] = epilogue_bias(&args->epilogue, own.has_column ? channel + c : 0);
    }
    cursor at = cursor_at(own.warpgroup);
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        wait_until_full(&args->memory.parked, at);
        drain_tile(args, &t, &own, wave % 2 * WAVE_ROWS);
        wave_barrier();
        release(empty_barrier(&args->memory.parked, at));
        at.lap ^= 1;
    }
    part = part * AW_QUAD_LANES(COLUMNS) + wave * SIDE_BY_SIDE + lane_id() / ROW_LANES;
    UNROLL for (int i = 0; i < QUADS; i++) {
        if (fused->moments && own.has_column)
            store_moments(fused->moments + part * fused->part_pitch + 3 * (channel / AW_QUAD + i),
                          own.quads[i].earlier);
    }
}

#endif
