/* gather.cuh for a pointwise layer whose input is channels first, in aligned chunks of pixels. Its
 * tile is transposed, and the input's inner stride is that between channels. */
#define WIDE 0
#define ASYNC HAS_ASYNC_COPY
#define A_TRANSPOSED true
#define B_TRANSPOSED false

#include "ops/conv/matrix/gather.cuh"
#include "ops/conv/matrix/lines.cuh"

#define ROW_CHUNKS (ROWS / CHUNK_ELEMENTS)
#define CHANNELS_AT_ONCE (THREADS / ROW_CHUNKS)
#define A_COPIES (DEPTH / CHANNELS_AT_ONCE)
#define B_COPIES COPIES_FOR(COLUMNS)

struct loader {
    const aw_gather_args *args;
    u32 pixels, columns[B_COPIES]; /* offsets */
    position step, end;            /* the end of the channels */
    chunk held_a[A_COPIES], held_b[B_COPIES];
};

DEVICE int first_row(void) {
    return thread_id() % ROW_CHUNKS * CHUNK_ELEMENTS;
}

DEVICE char *a_slot(int stage, int copy) {
    return tile_address_down(a_tile(stage), thread_id() / ROW_CHUNKS, copy * CHANNELS_AT_ONCE,
                             first_row());
}

DEVICE void seek(loader *from, position step) {
    from->step = step - 1;
}

DEVICE void begin_step(loader *from, bool live) {
    from->step++;
    from->end = live ? (position)from->args->channels : 0;
}

DEVICE void fetch(loader *from, int stage, int part) {
    const aw_factor_args *input = &from->args->input;
    UNROLL for (int i = 0; i < A_COPIES; i++) {
        position channel = from->step * DEPTH + thread_id() / ROW_CHUNKS + i * CHANNELS_AT_ONCE;
        const chunk *pixels = chunk_at(input, from->pixels + (u32)channel * (u32)input->space[2]);
        if (in_part(i, A_COPIES + B_COPIES, part))
            from->held_a[i] = copy_start(a_slot(stage, i), pixels, channel < from->end);
    }
    position depth = from->step * DEPTH_CHUNKS + chunk_in_line();
    UNROLL for (int i = 0; i < B_COPIES; i++) {
        const chunk *weights = chunk_at(&from->args->weights, from->columns[i] + depth);
        if (in_part(A_COPIES + i, A_COPIES + B_COPIES, part) && has_line(i, COLUMNS))
            from->held_b[i] =
                copy_start(slot_of(b_tile(stage), i), weights, depth * CHUNK_ELEMENTS < from->end);
    }
}

DEVICE void deliver(loader *from, int stage) {
    UNROLL for (int i = 0; i < A_COPIES; i++) {
        copy_finish(a_slot(stage, i), from->held_a[i]);
    }
    finish_lines(b_tile(stage), COLUMNS, from->held_b);
}

DEVICE void find_sources(loader *from, const block_place *block) {
    const aw_gather_args *args = from->args;
    position sample = MIN(block->row + first_row(), (position)args->product.rows - 1);
    u32 along = (u32)take(&sample, args->axis[2].outputs) / CHUNK_ELEMENTS;
    from->pixels =
        (u32)block->group * (u32)args->input.group + (u32)sample * (u32)args->input.outer + along;
    UNROLL for (int i = 0; i < B_COPIES; i++) {
        from->columns[i] =
            (u32)block->group * (u32)args->weights.group +
            line_offset(block->column, i, args->product.columns, args->weights.outer);
    }
}

KERNEL(THREADS, BLOCKS) gather_planes(const aw_gather_args given) {
    const aw_gather_args *args = arguments_at(given);
    block_place block;
    let_next_kernel_start();
    if (!find_block(&args->product, &block))
        return;
    phase only = {};
    ROLLED for (int row = thread_id(); row < ROWS; row += THREADS) {
        note_row(args, &block, &only, row);
    }
    loader from = {args};
    find_sources(&from, &block);
    wait_for_previous_kernel();
    note_columns(&args->product, &block);
    wave_sums sums = {};
    multiply_range(&sums, &from, steps_of(&args->product, &block, (position)args->channels, DEPTH));
    store_block(&args->product, &sums);
}
