/* A block's share of the product: ROWS x COLUMNS sums, WAVE_ROWS x WAVE_COLUMNS to a wave.
 *
 * Shared memory holds STAGES pairs of operand tiles, each DEPTH_BYTES deep, and then the block's
 * notes. The kernel's file defines A_TRANSPOSED and B_TRANSPOSED, the tiles' orientations, and
 * WIDE, for 64-bit indices.
 */
#ifndef AW_OPS_CONV_MATRIX_BLOCK_CUH
#define AW_OPS_CONV_MATRIX_BLOCK_CUH

#include "ops/conv/matrix/product_args.h"
#include "tile/divide.cuh"
#include "tile/matrix.cuh"

#define WAVES_ACROSS (COLUMNS / WAVE_COLUMNS)
#define THREADS (ROWS / WAVE_ROWS * WAVES_ACROSS * AW_WAVE_SIZE)
#define FRAGMENTS_DOWN (WAVE_ROWS / MMA_SIDE)
#define FRAGMENTS_ACROSS (WAVE_COLUMNS / MMA_SIDE)
#define DEPTH (DEPTH_BYTES / ELEMENT_BYTES)
#define DEPTH_CHUNKS (DEPTH_BYTES / CHUNK_BYTES)
#define STAGE_BYTES ((ROWS + COLUMNS) * DEPTH_BYTES)

#if WIDE
typedef i64 position;

DEVICE position quotient(position n, aw_divisor64 by) {
    return (position)divide64(n, by);
}
#else
typedef i32 position;

DEVICE position quotient(position n, aw_divisor64 by) {
    return (position)divide(n, narrow_divisor(by));
}
#endif

/* Takes the lowest digit off a mixed-radix number. */
DEVICE position take(position *n, aw_divisor64 radix) {
    position whole = *n;
    *n = quotient(whole, radix);
    return whole - *n * (position)radix.value;
}

/* For the kernels that load chunks. Their offsets wrap; those that are used fit 32 bits. */
DEVICE const chunk *chunk_at(const aw_factor_args *factor, u32 offset) {
    return (const chunk *)factor->base + (i32)offset;
}

typedef struct block_place {
    position row, column; /* its first, within the group */
    position phase, group, split;
} block_place;

/* False for the blocks that only round the grid up. */
DEVICE bool find_block(const aw_product_args *product, block_place *block) {
    position index = (position)block_y() * (position)product->grid_width + block_x();
    if (index >= (position)product->blocks)
        return false;
    block->column = take(&index, product->column_tiles) * COLUMNS;
    block->phase = take(&index, product->phases);
    block->group = take(&index, product->groups);
    block->row = take(&index, product->row_tiles) * ROWS;
    block->split = index;
    return true;
}

typedef struct step_range {
    position first, end;
} step_range;

/* The block's part of a sum of `terms`, in steps of `step_terms`. */
DEVICE step_range steps_of(const aw_product_args *product, const block_place *block, position terms,
                           int step_terms) {
    position steps = CEIL_DIV(terms, step_terms);
    position share = quotient(steps + (position)product->splits.value - 1, product->splits);
    step_range range = {block->split * share, MIN((block->split + 1) * share, steps)};
    return range;
}

#define NO_ROW (-0x7fffffffffffffffLL)

/* What the store needs, noted before the main loop so that no register carries it through. */
typedef struct block_notes {
    i64 output[ROWS]; /* the offset of each row's first column, or NO_ROW */
    i64 residual[ROWS];
    accumulator bias[COLUMNS];
    int columns; /* that exist */
} block_notes;

static_assert(STAGES * STAGE_BYTES + sizeof(block_notes) <= SHARED_BYTES,
              "too little shared memory");

DEVICE block_notes *notes(void) {
    return (block_notes *)(shared_memory() + STAGES * STAGE_BYTES);
}

DEVICE int wave_row(void) {
    return wave_id() / WAVES_ACROSS * WAVE_ROWS;
}

DEVICE int wave_column(void) {
    return wave_id() % WAVES_ACROSS * WAVE_COLUMNS;
}

DEVICE shared_tile operand_tile(char *base, int side, bool transposed, int origin) {
    shared_tile tile = {base, transposed ? side * ELEMENT_BYTES : DEPTH_BYTES, transposed, true,
                        origin};
    return tile;
}

/* A stage is named by its offset in bytes. */
DEVICE shared_tile a_tile(int stage) {
    return operand_tile(shared_memory() + stage, ROWS, A_TRANSPOSED, wave_row());
}

DEVICE shared_tile b_tile(int stage) {
    return operand_tile(shared_memory() + stage + ROWS * DEPTH_BYTES, COLUMNS, B_TRANSPOSED,
                        wave_column());
}

typedef struct wave_sums {
    sum_fragment fragment[FRAGMENTS_DOWN][FRAGMENTS_ACROSS];
} wave_sums;

#endif
