/* From a block's accumulators to the output.
 *
 * The sums pass through the stages' memory, a slab of rows at a time, laid out in lines that run
 * the way the output does. So stores coalesce in any layout, and the epilogue exists once, in a
 * loop.
 */
#ifndef AW_OPS_CONV_MATRIX_STORE_CUH
#define AW_OPS_CONV_MATRIX_STORE_CUH

#include "ops/conv/gpu/epilogue.cuh"
#include "ops/conv/matrix/block.cuh"

/* The padding keeps a fragment's lanes in different banks. */
#define ROW_PITCH (COLUMNS + 8)
#define COLUMN_PITCH(rows) ((rows) + 4)
#define SLAB_FITS(rows)                                                                            \
    (MAX((rows)*ROW_PITCH, COLUMNS * COLUMN_PITCH(rows)) * sizeof(accumulator) <=                  \
     STAGES * STAGE_BYTES)
#define SLAB_ROWS                                                                                  \
    (SLAB_FITS(ROWS)       ? ROWS                                                                  \
     : SLAB_FITS(ROWS / 2) ? ROWS / 2                                                              \
     : SLAB_FITS(ROWS / 4) ? ROWS / 4                                                              \
                           : MMA_SIDE)

static_assert(SLAB_FITS(SLAB_ROWS), "the stages cannot hold one fragment's rows");

DEVICE accumulator *slab_at(bool along_rows, int row, int column) {
    return (accumulator *)shared_memory() +
           (along_rows ? column * COLUMN_PITCH(SLAB_ROWS) + row : row * ROW_PITCH + column);
}

DEVICE void fill_slab(const wave_sums *sums, int top, bool along_rows) {
    UNROLL for (int i = 0; i < FRAGMENTS_DOWN; i++) {
        int row = wave_row() + i * MMA_SIDE - top;
        if (SLAB_ROWS < ROWS && (row < 0 || row >= SLAB_ROWS))
            continue;
        UNROLL for (int j = 0; j < FRAGMENTS_ACROSS; j++) {
            UNROLL for (int e = 0; e < SUM_ELEMENTS; e++) {
                *slab_at(along_rows, row + sum_row(e),
                         wave_column() + j * MMA_SIDE + sum_column(e)) =
                    sums->fragment[i][j].elements[e];
            }
        }
    }
}

/* A run of sums along a line of the slab. */
typedef struct slab_run {
    const accumulator *sums;
    int row, column; /* in the block */
    i64 output_at;
    bool exists;
} slab_run;

DEVICE slab_run run_of(const aw_product_args *product, int top, u32 first) {
    bool along_rows = product->along_rows;
    int row = along_rows ? first % SLAB_ROWS : first / COLUMNS;
    int column = along_rows ? first / SLAB_ROWS : first % COLUMNS;
    i64 row_at = notes()->output[top + row];
    slab_run run = {slab_at(along_rows, row, column), top + row, column,
                    row_at + column * product->column_stride,
                    row_at != NO_ROW && column < notes()->columns};
    return run;
}

DEVICE i64 residual_offset(const aw_product_args *product, const slab_run *run) {
    return notes()->residual[run->row] + run->column * product->residual_column_stride;
}

DEVICE void store_chunk(const aw_product_args *product, const slab_run *run) {
    accumulator sums[CHUNK_RESULTS], bias[CHUNK_RESULTS];
    UNROLL for (int i = 0; i < CHUNK_RESULTS; i += CHUNK_SUMS) {
        chunk_view part = {*(const chunk *)(run->sums + i)};
        if (product->partial)
            *(chunk *)((accumulator *)product->epilogue.output + run->output_at + i) = part.whole;
        UNROLL for (int j = 0; j < CHUNK_SUMS; j++) {
            sums[i + j] = part.sums[j];
        }
    }
    if (product->partial)
        return;
    if (product->epilogue.plain) {
        *(chunk *)((result *)product->epilogue.output + run->output_at) = narrow_chunk(sums);
        return;
    }
    UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
        bias[i] = notes()->bias[run->column + (product->along_rows ? 0 : i)];
    }
    epilogue_store_chunk(&product->epilogue, sums, bias, run->output_at,
                         residual_offset(product, run));
}

DEVICE void store_element(const aw_product_args *product, const slab_run *run) {
    if (product->partial)
        ((accumulator *)product->epilogue.output)[run->output_at] = *run->sums;
    else
        epilogue_store(&product->epilogue, *run->sums, notes()->bias[run->column], run->output_at,
                       residual_offset(product, run));
}

DEVICE void drain_slab(const aw_product_args *product, int top) {
    u32 count = SLAB_ROWS * (product->along_rows ? notes()->columns : COLUMNS);
    if (product->chunked) {
        ROLLED for (u32 at = thread_id() * CHUNK_RESULTS; at < count;
                    at += THREADS * CHUNK_RESULTS) {
            slab_run run = run_of(product, top, at);
            if (run.exists)
                store_chunk(product, &run);
        }
    } else {
        ROLLED for (u32 at = thread_id(); at < count; at += THREADS) {
            slab_run run = run_of(product, top, at);
            if (run.exists)
                store_element(product, &run);
        }
    }
}

/* The index over all groups. */
DEVICE i64 first_column(const aw_product_args *product, const block_place *block) {
    return block->group * product->columns + block->column;
}

DEVICE void note_columns(const aw_product_args *product, const block_place *block) {
    int columns = (int)MIN((position)product->columns - block->column, COLUMNS);
    if (thread_id() == 0)
        notes()->columns = columns;
    ROLLED for (int column = thread_id(); column < columns; column += THREADS) {
        notes()->bias[column] =
            epilogue_bias(&product->epilogue, first_column(product, block) + column);
    }
}

DEVICE void store_block(const aw_product_args *product, const wave_sums *sums) {
    ROLLED for (int top = 0; top < ROWS; top += SLAB_ROWS) {
        if (top)
            barrier();
        if (product->along_rows)
            fill_slab(sums, top, true);
        else
            fill_slab(sums, top, false);
        barrier();
        drain_slab(product, top);
    }
}

#endif
