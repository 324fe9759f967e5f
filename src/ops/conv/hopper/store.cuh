/* The first and last steps of a tile in gather.cu. Each wave looks after its own 16 pixels of a
 * block, with a buffer of its own, so that waves never wait for each other here. */
#ifndef AW_OPS_CONV_HOPPER_STORE_CUH
#define AW_OPS_CONV_HOPPER_STORE_CUH

#include "ops/conv/gpu/epilogue.cuh"
#include "ops/conv/hopper/pipeline.cuh"
#include "ops/conv/hopper/tile.cuh"

#define SUMS (COLUMNS / 2) /* of one thread for one block */

DEVICE char *wave_buffer(const aw_gather_args *args) {
    return shared_memory() + args->store_offset + wave_id() * AW_STORE_BUFFER_BYTES;
}

/* The sums start as the bias. */
DEVICE void start_sums(const aw_gather_args *args, const tile *t, float sums[BLOCKS][SUMS]) {
    UNROLL for (int i = 0; i < BLOCKS * SUMS; i++) {
        sums[i / SUMS][i % SUMS] = 0;
    }
    if (!args->epilogue.bias)
        return;
    float *bias = (float *)wave_buffer(args);
    UNROLL for (int i = 0; i < CEIL_DIV(COLUMNS, AW_WAVE_SIZE); i++) {
        int column = i * AW_WAVE_SIZE + lane_id();
        bias[column] =
            epilogue_bias(&args->epilogue, t->group * args->out_channels +
                                               MIN(t->column + column, args->out_channels - 1));
    }
    wave_barrier();
    UNROLL for (int i = 0; i < BLOCKS * SUMS; i++) {
        sums[i / SUMS][i % SUMS] = bias[i % SUMS / 4 * 8 + lane_id() % 4 * 2 + i % 2];
    }
    wave_barrier();
}

/* The output's offset for the tile's first column and the wave's pixel lane % 16 of a block, or -1
 * where that slot is no output. */
DEVICE i64 locate_pixel(const aw_gather_args *args, const tile *t, int block) {
    const aw_patch_args *patch = &args->patch;
    const aw_phase *phase = &args->tables.phases[t->phase];
    u32 row = patch->block_start[wave_id() / 4 * BLOCKS + block] +
              (wave_id() % 4 * 2 + lane_id() / 8 % 2) * patch->group_step + lane_id() % 8;
    int x = (int)take_digit(&row, patch->pitch);
    row_place at = place_of_row(patch, t, (int)row);
    if (x >= patch->width || (int)row >= patch->height || at.sample >= args->batch ||
        at.z >= phase->outputs[0] || at.y >= phase->outputs[1] || t->x + x >= phase->outputs[2])
        return -1;
    return offset_of(&args->epilogue.output_strides, at.sample,
                     t->group * args->out_channels + t->column,
                     phase->out_start[0] + at.z * args->out_step[0],
                     phase->out_start[1] + at.y * args->out_step[1],
                     phase->out_start[2] + (t->x + x) * args->out_step[2]);
}

DEVICE i64 offset_of_pixel(i64 located, int pixel) {
    return (i64)((u64)shuffle((u32)(located >> 32), pixel) << 32 | shuffle((u32)located, pixel));
}

#if ELEMENT_BYTES == 2
/* Rounds 16 pixels by 16 columns into four 8x8 matrices. */
DEVICE void round_square(u32 word[4], const float sums[SUMS], int column) {
    UNROLL for (int i = 0; i < 4; i++) {
        int at = column / 2 + 2 * i;
        word[i] = at < SUMS ? pack_pair(sums[at], sums[at + 1]) : 0;
    }
}

/* Through the buffer, as 16 rows of 64 columns. A store then covers 128 bytes of four pixels. */
DEVICE void store_channel_chunks(const aw_gather_args *args, const float sums[SUMS], i64 located,
                                 int columns) {
    const int pitch = 144, lane = lane_id();
    char *buffer = wave_buffer(args);
    i64 pixels[4];
    UNROLL for (int i = 0; i < 4; i++) {
        pixels[i] = offset_of_pixel(located, 4 * i + lane / 8);
    }
    UNROLL for (int first = 0; first < COLUMNS; first += 64) {
        UNROLL for (int c = 0; c < MIN(64, COLUMNS - first); c += 16) {
            u32 word[4];
            round_square(word, sums, first + c);
            store_matrices(buffer + lane % 16 * pitch + 2 * c + lane / 16 * CHUNK_BYTES, word);
        }
        wave_barrier();
        int column = first + lane % 8 * 8;
        UNROLL for (int i = 0; i < 4; i++) {
            chunk run = *(const chunk *)(buffer + (4 * i + lane / 8) * pitch + lane % 8 * 16);
            if (pixels[i] >= 0 && column < columns)
                *(chunk *)((result *)args->epilogue.output + pixels[i] + column) = run;
        }
        wave_barrier();
    }
}

/* Through the buffer, as two halves of 8 pixels by 64 columns. */
DEVICE void store_pixel_chunks(const aw_gather_args *args, const float sums[SUMS], i64 located,
                               int columns) {
    const int half = 64 * CHUNK_BYTES + 64, lane = lane_id();
    char *buffer = wave_buffer(args);
    i64 pixel = offset_of_pixel(located, lane % 2 * 8);
    i64 stride = args->epilogue.output_strides.channel;
    result *output = (result *)args->epilogue.output + pixel + lane / 2 * stride;
    UNROLL for (int first = 0; first < COLUMNS; first += 64) {
        UNROLL for (int c = 0; c < MIN(64, COLUMNS - first); c += 16) {
            u32 word[4];
            round_square(word, sums, first + c);
            store_matrices_transposed(
                buffer + lane / 8 % 2 * half + (c + lane / 16 * 8 + lane % 8) * CHUNK_BYTES, word);
        }
        wave_barrier();
        UNROLL for (int c = 0; c < MIN(64, COLUMNS - first); c += 16) {
            chunk run = *(const chunk *)(buffer + lane % 2 * half + (c + lane / 2) * CHUNK_BYTES);
            if (pixel >= 0 && first + c + lane / 2 < columns)
                *(chunk *)(output + (first + c) * stride) = run;
        }
        wave_barrier();
    }
}
#endif

/* Straight from the registers. */
DEVICE void store_elements(const aw_gather_args *args, const float sums[SUMS], i64 located,
                           int columns) {
    i64 stride = args->epilogue.output_strides.channel;
    int own = lane_id() % 4 * 2;
    UNROLL for (int half = 0; half < 2; half++) {
        i64 pixel = offset_of_pixel(located, half * 8 + lane_id() / 4);
        int left = pixel < 0 ? 0 : columns - own;
        result *output = (result *)args->epilogue.output + pixel + own * stride;
        UNROLL for (int c = 0; c < COLUMNS; c += 8) {
            if (c < left)
                output[0] = narrow(sums[c / 2 + 2 * half]);
            if (c + 1 < left)
                output[stride] = narrow(sums[c / 2 + 2 * half + 1]);
            output += 8 * stride;
        }
    }
}

/* A piece is 16 pixels by 32 columns of f32 sums in the buffer. */
#define PIECE_COLUMNS MIN(COLUMNS, 32)
#define PIECE_PITCH 36
#define BLOCK_PIECES (COLUMNS / PIECE_COLUMNS)

/* Registers can only be named by constants, hence the search. */
DEVICE void write_piece(float *piece, const float sums[BLOCKS][SUMS], int number) {
    float *own = piece + lane_id() / 4 * PIECE_PITCH + lane_id() % 4 * 2;
    UNROLL for (int n = 0; n < BLOCKS * BLOCK_PIECES; n++) {
        if (n != number)
            continue;
        UNROLL for (int i = 0; i < PIECE_COLUMNS / 2; i += 2) {
            const float *pair = &sums[n / BLOCK_PIECES][n % BLOCK_PIECES * PIECE_COLUMNS / 2 + i];
            store_sum_pair(own + i / 2 % 2 * 8 * PIECE_PITCH + i / 4 * 8, pair);
        }
    }
}

DEVICE void finish_chunks(const aw_gather_args *args, const tile *t, const float *piece,
                          i64 located, int first, int columns) {
    const int per_row = 32 / CHUNK_RESULTS, per_column = 16 / CHUNK_RESULTS;
    i64 stride = args->epilogue.output_strides.channel;
    bool across = stride == 1; /* a chunk runs across columns, not pixels */
    ROLLED for (int run = lane_id(); run < 16 * per_row; run += AW_WAVE_SIZE) {
        int row = across ? run / per_row : run % per_column * CHUNK_RESULTS;
        int column = across ? run % per_row * CHUNK_RESULTS : run / per_column;
        i64 pixel = offset_of_pixel(located, row), at = pixel + (first + column) * stride;
        if (pixel < 0 || first + column >= columns)
            continue;
        const float *from = piece + row * PIECE_PITCH + column;
        if (args->partials) {
            UNROLL for (int i = 0; i < CHUNK_RESULTS; i += CHUNK_SUMS) {
                *(chunk *)(args->partials + t->split * args->partials_pitch + at + i) =
                    *(const chunk *)(from + i);
            }
            continue;
        }
        float values[CHUNK_RESULTS], no_bias[CHUNK_RESULTS] = {0};
        UNROLL for (int i = 0; i < CHUNK_RESULTS; i += CHUNK_SUMS) {
            chunk_view part;
            if (across)
                part.whole = *(const chunk *)(from + i);
            UNROLL for (int j = 0; j < CHUNK_SUMS; j++) {
                values[i + j] = across ? part.sums[j] : from[(i + j) * PIECE_PITCH];
            }
        }
        epilogue_store_chunk(&args->epilogue, values, no_bias, at, at);
    }
}

DEVICE void finish_elements(const aw_gather_args *args, const float *piece, i64 located, int first,
                            int columns) {
    i64 stride = args->epilogue.output_strides.channel;
    ROLLED for (int i = lane_id(); i < 16 * PIECE_COLUMNS; i += AW_WAVE_SIZE) {
        int row = stride == 1 ? i / PIECE_COLUMNS : i % 16;
        int column = stride == 1 ? i % PIECE_COLUMNS : i / 16;
        i64 pixel = offset_of_pixel(located, row), at = pixel + (first + column) * stride;
        if (pixel >= 0 && first + column < columns)
            epilogue_store(&args->epilogue, piece[row * PIECE_PITCH + column], 0, at, at);
    }
}

/* One copy of the full epilogue serves every piece. */
DEVICE void finish_pieces(const aw_gather_args *args, const tile *t, const float sums[BLOCKS][SUMS],
                          int columns) {
    float *piece = (float *)wave_buffer(args);
    ROLLED for (int block = 0; block < BLOCKS; block++) {
        i64 located = locate_pixel(args, t, block);
        ROLLED for (int first = 0; first < columns; first += PIECE_COLUMNS) {
            write_piece(piece, sums, block * BLOCK_PIECES + first / PIECE_COLUMNS);
            wave_barrier();
            if (args->store == AW_FINISH_CHUNKS)
                finish_chunks(args, t, piece, located, first, columns);
            else
                finish_elements(args, piece, located, first, columns);
            wave_barrier();
        }
    }
}

DEVICE void store_tile(const aw_gather_args *args, const tile *t, float sums[BLOCKS][SUMS]) {
    int columns = MIN(COLUMNS, args->out_channels - t->column);
    if (args->store >= AW_FINISH_CHUNKS) {
        finish_pieces(args, t, sums, columns);
        return;
    }
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        i64 located = locate_pixel(args, t, block);
        if (args->epilogue.activation == RELU)
            activate(sums[block], SUMS, RELU, 0);
        if (args->store == AW_STORE_ELEMENTS)
            store_elements(args, sums[block], located, columns);
#if ELEMENT_BYTES == 2
        else if (args->store == AW_STORE_CHANNEL_CHUNKS)
            store_channel_chunks(args, sums[block], located, columns);
        else
            store_pixel_chunks(args, sums[block], located, columns);
#endif
    }
}

#endif
