/* wgrad.cuh where the channels of x and y are aligned chunks, padding is zeros, and y's pixels are
 * evenly spaced. A thread keeps its taps and channels throughout, and finds a few pixels each step.
 */
#define WIDE 0
#define ASYNC HAS_ASYNC_COPY
#define A_TRANSPOSED true
#define B_TRANSPOSED true

#include "ops/conv/matrix/wgrad.cuh"

/* Eight chunks make a cache line. */
#define LINE_THREADS MAX(8, THREADS / DEPTH)
#define A_LINES_AT_ONCE (THREADS / LINE_THREADS)
#define B_LINES_AT_ONCE (THREADS / COLUMN_CHUNKS)
#define A_LINES (DEPTH / A_LINES_AT_ONCE)
#define A_TAPS (ROW_CHUNKS / LINE_THREADS)
#define B_COPIES CEIL_DIV(DEPTH, B_LINES_AT_ONCE)

typedef struct tap_source {
    u32 offset;
    position reach[3];
} tap_source;

struct loader {
    const aw_wgrad_args *args;
    tap_source taps[A_TAPS];
    u32 y_offset;
    position next_pixel, pixel, end;
    chunk held_a[A_LINES][A_TAPS], held_b[B_COPIES];
};

DEVICE int a_line(int i) {
    return thread_id() / LINE_THREADS + i * A_LINES_AT_ONCE;
}

DEVICE int a_first_row(int tap) {
    return (thread_id() % LINE_THREADS + tap * LINE_THREADS) * CHUNK_ELEMENTS;
}

DEVICE char *a_slot(int stage, int line, int tap) {
    return tile_address_down(a_tile(stage), a_line(0), line * A_LINES_AT_ONCE, a_first_row(0)) +
           tap * LINE_THREADS * CHUNK_BYTES;
}

DEVICE int b_line(int copy) {
    return thread_id() / COLUMN_CHUNKS + copy * B_LINES_AT_ONCE;
}

DEVICE bool has_b_line(int copy) {
    return DEPTH % B_LINES_AT_ONCE == 0 || b_line(copy) < DEPTH;
}

DEVICE char *b_slot(int stage, int copy) {
    return tile_address_down(b_tile(stage), b_line(0), copy * B_LINES_AT_ONCE,
                             thread_id() % COLUMN_CHUNKS * CHUNK_ELEMENTS);
}

DEVICE void seek(loader *from, position step) {
    from->next_pixel = step * DEPTH;
}

DEVICE void begin_step(loader *from, bool live) {
    from->pixel = from->next_pixel;
    from->next_pixel += DEPTH;
    from->end = live ? (position)from->args->pixels : 0;
}

DEVICE void fetch_x(loader *from, int stage, int line) {
    const aw_wgrad_args *args = from->args;
    position index = from->pixel + a_line(line), at[3];
    u32 offset = (u32)find_pixel(args, index, at) * (u32)args->x.outer;
    UNROLL for (int i = 0; i < 3; i++) {
        at[i] *= args->axis[i].stride;
        offset += (u32)at[i] * (u32)args->x.space[i];
    }
    UNROLL for (int t = 0; t < A_TAPS; t++) {
        bool inside = index < from->end;
        UNROLL for (int i = 0; i < 3; i++) {
            inside &= (u32)(at[i] + from->taps[t].reach[i]) < (u32)args->axis[i].in_size;
        }
        const chunk *x = chunk_at(&args->x, offset + from->taps[t].offset);
        char *slot = a_slot(stage, line, t);
        from->held_a[line][t] =
            CACHED ? copy_start_cached(slot, x, inside) : copy_start(slot, x, inside);
    }
}

DEVICE void fetch(loader *from, int stage, int part) {
    const aw_factor_args *y = &from->args->y;
    UNROLL for (int line = 0; line < A_LINES; line++) {
        if (in_part(line, A_LINES, part))
            fetch_x(from, stage, line);
    }
    UNROLL for (int i = 0; i < B_COPIES; i++) {
        position index = from->pixel + b_line(i);
        const chunk *gradient = chunk_at(y, from->y_offset + (u32)index * (u32)y->space[2]);
        if (in_part(i, B_COPIES, part) && has_b_line(i))
            from->held_b[i] = copy_start(b_slot(stage, i), gradient, index < from->end);
    }
}

DEVICE void deliver(loader *from, int stage) {
    UNROLL for (int line = 0; line < A_LINES; line++) {
        UNROLL for (int t = 0; t < A_TAPS; t++) {
            copy_finish(a_slot(stage, line, t), from->held_a[line][t]);
        }
    }
    UNROLL for (int i = 0; i < B_COPIES; i++) {
        if (has_b_line(i))
            copy_finish(b_slot(stage, i), from->held_b[i]);
    }
}

DEVICE tap_source find_tap(const aw_wgrad_args *args, const block_place *block, int row) {
    weight found = find_row(args, block->row + row);
    tap_source source = {(u32)block->group * (u32)args->x.group +
                         (u32)found.channel / CHUNK_ELEMENTS};
    UNROLL for (int i = 0; i < 3; i++) {
        source.reach[i] = reach_of(&args->axis[i], found.tap[i]);
        source.offset += (u32)source.reach[i] * (u32)args->x.space[i];
    }
    /* A row past the end always falls outside the image. */
    source.reach[0] = found.exists ? source.reach[0] : (position)args->axis[0].in_size;
    return source;
}

KERNEL(THREADS, BLOCKS) wgrad_chunks(const aw_wgrad_args given) {
    const aw_wgrad_args *args = arguments_at(given);
    block_place block;
    let_next_kernel_start();
    if (!find_block(&args->product, &block))
        return;
    loader from = {args};
    UNROLL for (int t = 0; t < A_TAPS; t++) {
        from.taps[t] = find_tap(args, &block, a_first_row(t));
    }
    /* Columns past the end repeat the last chunk, and are never stored. */
    position column = block.column + thread_id() % COLUMN_CHUNKS * CHUNK_ELEMENTS;
    from.y_offset = (u32)block.group * (u32)args->y.group +
                    (u32)MIN(column, (position)args->product.columns - 1) / CHUNK_ELEMENTS;
    sum_and_store(args, &block, &from);
}
