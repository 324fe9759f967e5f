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

/* A weight gradient's rows always lie together, and its epilogue only scales. */
DEVICE bool along_rows(const aw_product_args *product) {
    return IS_WEIGHT_GRADIENT || product->along_rows;
}

DEVICE accumulator *slab_at(bool by_rows, int row, int column) {
    return (accumulator *)shared_memory() +
           (by_rows ? column * COLUMN_PITCH(SLAB_ROWS) + row : row * ROW_PITCH + column);
}

DEVICE void fill_slab(const wave_sums *sums, int top, bool by_rows) {
    UNROLL for (int i = 0; i < FRAGMENTS_DOWN; i++) {
        int row = wave_row() + i * MMA_SIDE - top;
        if (SLAB_ROWS < ROWS && (row < 0 || row >= SLAB_ROWS))
            continue;
        UNROLL for (int j = 0; j < FRAGMENTS_ACROSS; j++) {
            UNROLL for (int e = 0; e < SUM_ELEMENTS; e++) {
                *slab_at(by_rows, row + sum_row(e), wave_column() + j * MMA_SIDE + sum_column(e)) =
                    sums->fragment[i][j].elements[e];
            }
        }
    }
}

/* Fewer where registers are short: spent on staging, on sums that wait for the next slab, or shared
 * by many threads. */
#define RUNS_AT_ONCE (ASYNC && SLAB_ROWS == ROWS && THREADS * BLOCKS <= 256 ? 4 : 2)

/* A place in the block. */
typedef struct cell {
    int row, column;
} cell;

/* Counts along the slab's lines. */
DEVICE cell cell_of(bool by_rows, u32 index) {
    cell found = {(int)(by_rows ? index % SLAB_ROWS : index / COLUMNS),
                  (int)(by_rows ? index / SLAB_ROWS : index % COLUMNS)};
    return found;
}

/* Both move a run of accumulators; a longer one is aligned. */
DEVICE void read_sums(accumulator *sums, const accumulator *from, int width) {
    UNROLL for (int i = 0; i < width; i += CHUNK_SUMS) {
        chunk_view part;
        if (width == 1)
            part.sums[0] = *from;
        else
            part.whole = *(const chunk *)(from + i);
        UNROLL for (int j = 0; j < MIN(width, CHUNK_SUMS); j++) {
            sums[i + j] = part.sums[j];
        }
    }
}

DEVICE void write_sums(accumulator *to, const accumulator *sums, int width) {
    UNROLL for (int i = 0; i < width; i += CHUNK_SUMS) {
        chunk_view part;
        UNROLL for (int j = 0; j < MIN(width, CHUNK_SUMS); j++) {
            part.sums[j] = sums[i + j];
        }
        if (width == 1)
            *to = *sums;
        else
            *(chunk *)(to + i) = part.whole;
    }
}

DEVICE void read_bias(accumulator *bias, int column, int width, bool by_rows) {
    if (!by_rows) {
        read_sums(bias, &notes()->bias[column], width);
        return;
    }
    UNROLL for (int i = 0; i < width; i++) {
        bias[i] = notes()->bias[column];
    }
}

/* Stores this thread's next runs, of `width` sums each, from `first` on and below `end`. */
DEVICE void store_runs(const aw_product_args *product, int top, u32 first, u32 end, int width) {
    accumulator sums[RUNS_AT_ONCE * CHUNK_RESULTS], bias[RUNS_AT_ONCE * CHUNK_RESULTS];
    run_place places[RUNS_AT_ONCE];
    cell cells[RUNS_AT_ONCE];
    UNROLL for (int r = 0; r < RUNS_AT_ONCE; r++) {
        u32 index = first + r * THREADS * width;
        cells[r] = cell_of(along_rows(product), index < end ? index : first);
        i64 row_at = notes()->output[top + cells[r].row];
        places[r].output_at = row_at + cells[r].column * product->column_stride;
        places[r].exists = index < end && row_at != NO_ROW && cells[r].column < notes()->columns;
        read_sums(sums + r * width, slab_at(along_rows(product), cells[r].row, cells[r].column),
                  width);
    }
    if (product->partial) {
        UNROLL for (int r = 0; r < RUNS_AT_ONCE; r++) {
            if (places[r].exists)
                write_sums((accumulator *)product->epilogue.output + places[r].output_at,
                           sums + r * width, width);
        }
        return;
    }
    if (!product->epilogue.plain) {
        UNROLL for (int r = 0; r < RUNS_AT_ONCE; r++) {
            read_bias(bias + r * width, cells[r].column, width, along_rows(product));
            places[r].residual_at = notes()->residual[top + cells[r].row] +
                                    cells[r].column * product->residual_column_stride;
        }
    }
    aw_epilogue_args epilogue = product->epilogue;
    if (IS_WEIGHT_GRADIENT) {
        epilogue.residual = 0;
        epilogue.activation = IDENTITY;
    }
    epilogue_store_runs(&epilogue, RUNS_AT_ONCE, width, sums, bias, places);
}

DEVICE void drain_slab(const aw_product_args *product, int top, int width) {
    u32 end = SLAB_ROWS * (along_rows(product) ? notes()->columns : COLUMNS);
    ROLLED for (u32 at = thread_id() * width; at < end; at += RUNS_AT_ONCE * THREADS * width) {
        store_runs(product, top, at, end, width);
    }
}

/* The usual case, with the layout known to the compiler: short products spend most time here. */
DEVICE void drain_plain_slab(const aw_product_args *product, int top) {
    const int runs = SLAB_ROWS * COLUMNS / CHUNK_RESULTS, columns = notes()->columns;
    _Pragma("unroll 4") for (int i = 0; i < CEIL_DIV(runs, THREADS); i++) {
        cell at = cell_of(false, MIN(thread_id() + i * THREADS, runs - 1) * CHUNK_RESULTS);
        accumulator sums[CHUNK_RESULTS];
        read_sums(sums, slab_at(false, at.row, at.column), CHUNK_RESULTS);
        i64 row_at = notes()->output[top + at.row];
        if (row_at != NO_ROW && at.column < columns)
            *(chunk *)((result *)product->epilogue.output + row_at + at.column) =
                narrow_chunk(sums);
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
        if (along_rows(product))
            fill_slab(sums, top, true);
        else
            fill_slab(sums, top, false);
        barrier();
        if (product->chunked && product->epilogue.plain && !along_rows(product))
            drain_plain_slab(product, top);
        else if (product->chunked)
            drain_slab(product, top, CHUNK_RESULTS);
        else
            drain_slab(product, top, 1);
    }
}

#endif
