/* Stores a tile of gather.cu through the whole epilogue. */
#ifndef AW_OPS_CONV_HOPPER_FINISH_CUH
#define AW_OPS_CONV_HOPPER_FINISH_CUH

#include "ops/conv/hopper/output.cuh"
#include "ops/conv/hopper/pipeline.cuh"

/* A piece is 16 pixels by 32 columns of f32 sums in the buffer. */
#define PIECE_COLUMNS MIN(COLUMNS, 32)
#define PIECE_PITCH 36
#define BLOCK_PIECES CEIL_DIV(COLUMNS, PIECE_COLUMNS)

/* Registers can only be named by constants, hence the search. */
DEVICE void write_piece(float *piece, const float sums[BLOCKS][SUMS], int number) {
    float *own = piece + lane_id() / 4 * PIECE_PITCH + lane_id() % 4 * 2;
    UNROLL for (int n = 0; n < BLOCKS * BLOCK_PIECES; n++) {
        if (n != number)
            continue;
        int first = n % BLOCK_PIECES * PIECE_COLUMNS / 2;
        UNROLL for (int i = 0; i < MIN(PIECE_COLUMNS / 2, SUMS - first); i += 2) {
            const float *pair = &sums[n / BLOCK_PIECES][first + i];
            store_sum_pair(own + i / 2 % 2 * 8 * PIECE_PITCH + i / 4 * 8, pair);
        }
    }
}

DEVICE void finish_chunks(const aw_gather_args *args, const tile *t, const float *piece,
                          i64 located, int first, int columns) {
    const int per_row = 32 / CHUNK_RESULTS, per_column = 16 / CHUNK_RESULTS;
    i64 stride = args->epilogue.output_strides.channel;
    bool across = stride == 1; /* a chunk runs across columns, not pixels */
    ROLLED for (int done = 0; done < 16 * per_row; done += AW_WAVE_SIZE) {
        int run = done + lane_id();
        int row = across ? run / per_row : run % per_column * CHUNK_RESULTS;
        int column = across ? run % per_row * CHUNK_RESULTS : run / per_column;
        i64 pixel = offset_of_pixel(located, row), at = pixel + (first + column) * stride;
        if (pixel < 0 || first + column >= columns)
            continue;
        const float *from = piece + row * PIECE_PITCH + column;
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
    ROLLED for (int done = 0; done < 16 * PIECE_COLUMNS; done += AW_WAVE_SIZE) {
        int i = done + lane_id();
        int row = stride == 1 ? i / PIECE_COLUMNS : i % 16;
        int column = stride == 1 ? i % PIECE_COLUMNS : i / 16;
        i64 pixel = offset_of_pixel(located, row), at = pixel + column_offset(args, first + column);
        if (pixel >= 0 && first + column < columns)
            epilogue_store(&args->epilogue, piece[row * PIECE_PITCH + column], 0, at, at);
    }
}

/* One copy of the full epilogue serves every piece. Its loops do not depend on the lane: if they
 * did, the compiler would take the main loop for divergent too, and slow it down. */
DEVICE void finish_pieces(const aw_gather_args *args, const tile *t, const float sums[BLOCKS][SUMS],
                          int columns) {
    float *piece = (float *)wave_buffer(args, t);
    ROLLED for (int block = 0; block < BLOCKS; block++) {
        i64 located = locate_pixel(args, t, own_block(t, block), own_pixel(t));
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

#endif
