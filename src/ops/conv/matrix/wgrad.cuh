/* The weight gradient as a product: a row is a tap and a channel of x, a column is a channel of y,
 * and the depth runs over y's pixels.  */
#ifndef AW_OPS_CONV_MATRIX_WGRAD_CUH
#define AW_OPS_CONV_MATRIX_WGRAD_CUH

#define IS_WEIGHT_GRADIENT true

#include "ops/conv/matrix/loop.cuh"
#include "ops/conv/matrix/store.cuh"
#include "ops/conv/matrix/wgrad_args.h"

#define ROW_CHUNKS (ROWS / CHUNK_ELEMENTS)
#define COLUMN_CHUNKS (COLUMNS / CHUNK_ELEMENTS)

typedef struct weight {
    position channel, tap[3];
    bool exists;
} weight;

DEVICE weight find_row(const aw_wgrad_args *args, position row) {
    weight found;
    found.exists = row < (position)args->product.rows;
    found.channel = take(&row, args->tap_rows);
    found.tap[2] = take(&row, args->axis[2].taps);
    found.tap[1] = take(&row, args->axis[1].taps);
    found.tap[0] = row;
    found.exists &= found.channel < (position)args->channels;
    return found;
}

/* Where a tap reads x, from the position of y's pixel times the stride. */
DEVICE position reach_of(const aw_wgrad_axis_args *axis, position tap) {
    return tap * axis->dilation - axis->pad_low;
}

/* Gives the sample of one of y's pixels, and its place in the sample. */
DEVICE position find_pixel(const aw_wgrad_args *args, position index, position at[3]) {
    UNROLL for (int i = 2; i >= 0; i--) {
        at[i] = take(&index, args->axis[i].outputs);
    }
    return index;
}

DEVICE void note_rows(const aw_wgrad_args *args, const block_place *block) {
    const aw_product_args *product = &args->product;
    ROLLED for (int row = thread_id(); row < ROWS; row += THREADS) {
        weight found = find_row(args, block->row + row);
        i64 at = offset_of(&product->epilogue.output_strides, first_column(product, block),
                           found.channel, found.tap[0], found.tap[1], found.tap[2]);
        notes()->output[row] = found.exists ? at + block->split * product->split_stride : NO_ROW;
    }
}

DEVICE void sum_and_store(const aw_wgrad_args *args, const block_place *block, loader *from) {
    note_rows(args, block);
    wait_for_previous_kernel();
    note_columns(&args->product, block);
    barrier();
    wave_sums sums = {};
    multiply_range(&sums, from, steps_of(&args->product, block, (position)args->pixels, DEPTH));
    store_block(&args->product, &sums);
}

#endif
