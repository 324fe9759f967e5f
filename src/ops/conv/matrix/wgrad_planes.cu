/* wgrad.cuh for a pointwise layer whose x and y are channels first, in aligned chunks of pixels.
 * Neither tile is transposed, and each inner stride is that between channels. */
#define WIDE 0
#define ASYNC HAS_ASYNC_COPY
#define A_TRANSPOSED false
#define B_TRANSPOSED false

#include "ops/conv/matrix/lines.cuh"
#include "ops/conv/matrix/wgrad.cuh"

#define A_COPIES COPIES_FOR(ROWS)
#define B_COPIES COPIES_FOR(COLUMNS)

struct loader {
    const aw_wgrad_args *args;
    u32 rows[A_COPIES], columns[B_COPIES]; /* offsets */
    position next_pixel;
    u32 x_offset, y_offset;
    bool live;
    chunk held_a[A_COPIES], held_b[B_COPIES];
};

DEVICE void seek(loader *from, position step) {
    from->next_pixel = step * DEPTH + chunk_in_line() * CHUNK_ELEMENTS;
}

DEVICE void begin_step(loader *from, bool live) {
    const aw_wgrad_args *args = from->args;
    position sample = from->next_pixel;
    from->next_pixel += DEPTH;
    from->live = live && sample < (position)args->pixels;
    u32 along = (u32)take(&sample, args->axis[2].outputs) / CHUNK_ELEMENTS;
    from->x_offset = (u32)sample * (u32)args->x.outer + along;
    from->y_offset = (u32)sample * (u32)args->y.outer + along;
}

DEVICE void fetch(loader *from, int stage, int part) {
    UNROLL for (int i = 0; i < A_COPIES; i++) {
        const chunk *x = chunk_at(&from->args->x, from->rows[i] + from->x_offset);
        if (in_part(i, A_COPIES + B_COPIES, part))
            from->held_a[i] = copy_start(slot_of(a_tile(stage), i), x, from->live);
    }
    UNROLL for (int i = 0; i < B_COPIES; i++) {
        const chunk *y = chunk_at(&from->args->y, from->columns[i] + from->y_offset);
        if (in_part(A_COPIES + i, A_COPIES + B_COPIES, part) && has_line(i, COLUMNS))
            from->held_b[i] = copy_start(slot_of(b_tile(stage), i), y, from->live);
    }
}

DEVICE void deliver(loader *from, int stage) {
    finish_lines(a_tile(stage), ROWS, from->held_a);
    finish_lines(b_tile(stage), COLUMNS, from->held_b);
}

KERNEL(THREADS, BLOCKS) wgrad_planes(const aw_wgrad_args given) {
    const aw_wgrad_args *args = arguments_at(given);
    block_place block;
    let_next_kernel_start();
    if (!find_block(&args->product, &block))
        return;
    loader from = {args};
    UNROLL for (int i = 0; i < A_COPIES; i++) {
        from.rows[i] = (u32)block.group * (u32)args->x.group +
                       line_offset(block.row, i, args->channels, args->x.space[2]);
    }
    UNROLL for (int i = 0; i < B_COPIES; i++) {
        from.columns[i] = (u32)block.group * (u32)args->y.group +
                          line_offset(block.column, i, args->product.columns, args->y.space[2]);
    }
    sum_and_store(args, &block, &from);
}
