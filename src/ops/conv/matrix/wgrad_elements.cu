/* wgrad.cuh for any problem: any strides, alignment, pad mode and size.
 *
 * A thread has one pixel in each step and loads its elements singly, which coalesces for
 * channels-first tensors.
 */
#define WIDE 1
#define ASYNC 0
#define A_TRANSPOSED true
#define B_TRANSPOSED true

#include "ops/conv/matrix/elements.cuh"
#include "ops/conv/matrix/padding.cuh"
#include "ops/conv/matrix/wgrad.cuh"

#define CHUNKS_AT_ONCE (THREADS / DEPTH)
#define A_COPIES (ROW_CHUNKS / CHUNKS_AT_ONCE)
#define B_COPIES CEIL_DIV(COLUMN_CHUNKS, CHUNKS_AT_ONCE)

/* A chunk of rows: channels of x at one tap. */
typedef struct tap_source {
    i64 offset, reach[3];
    int channels;
} tap_source;

typedef struct tap_notes {
    block_notes block;
    tap_source taps[ROW_CHUNKS];
} tap_notes;

static_assert(STAGES * STAGE_BYTES + sizeof(tap_notes) <= SHARED_BYTES, "too little shared memory");

DEVICE tap_source *tap_sources(void) {
    return ((tap_notes *)notes())->taps;
}

struct loader {
    const aw_wgrad_args *args;
    i64 y_offset, pixel;
    bool live;
    loose_chunk held_a[A_COPIES], held_b[B_COPIES];
};

DEVICE int chunk_of(int copy) {
    return thread_id() / DEPTH + copy * CHUNKS_AT_ONCE;
}

DEVICE void seek(loader *from, position step) {
    from->pixel = (step - 1) * DEPTH + thread_id() % DEPTH;
}

DEVICE void begin_step(loader *from, bool live) {
    from->pixel += DEPTH;
    from->live = live && from->pixel < from->args->pixels;
}

DEVICE loose_chunk load_x(const loader *from, i64 sample, const i64 at[3], const tap_source *tap) {
    const aw_wgrad_args *args = from->args;
    i64 offset = tap->offset + sample * args->x.outer;
    bool inside = from->live;
    UNROLL for (int i = 0; i < 3; i++) {
        i64 source = at[i] * args->axis[i].stride + tap->reach[i];
        inside &= find_source(&source, args->axis[i].in_size, args->axis[i].pad_mode);
        offset += source * args->x.space[i];
    }
    return load_elements(args->x.base, offset, args->x.channel, inside ? tap->channels : 0);
}

DEVICE void fetch(loader *from, int, int) {
    const aw_factor_args *y = &from->args->y;
    i64 at[3], sample = find_pixel(from->args, from->pixel, at);
    UNROLL for (int i = 0; i < A_COPIES; i++) {
        from->held_a[i] = load_x(from, sample, at, &tap_sources()[chunk_of(i)]);
    }
    i64 offset = from->y_offset + sample * y->outer + at[0] * y->space[0] + at[1] * y->space[1] +
                 at[2] * y->space[2];
    UNROLL for (int i = 0; i < B_COPIES; i++) {
        int column = chunk_of(i) * CHUNK_ELEMENTS;
        from->held_b[i] = load_elements(y->base, offset + column * y->channel, y->channel,
                                        from->live ? notes()->columns - column : 0);
    }
}

DEVICE chunk *slot_of(shared_tile tile, int copy) {
    return (chunk *)tile_address(tile, thread_id() % DEPTH, chunk_of(copy) * CHUNK_ELEMENTS);
}

DEVICE void deliver(loader *from, int stage) {
    UNROLL for (int i = 0; i < A_COPIES; i++) {
        *slot_of(a_tile(stage), i) = pack_elements(&from->held_a[i]);
    }
    UNROLL for (int i = 0; i < B_COPIES; i++) {
        if (chunk_of(i) < COLUMN_CHUNKS)
            *slot_of(b_tile(stage), i) = pack_elements(&from->held_b[i]);
    }
}

KERNEL(THREADS, BLOCKS) wgrad_elements(const aw_wgrad_args given) {
    const aw_wgrad_args *args = arguments_at(given);
    block_place block;
    let_next_kernel_start();
    if (!find_block(&args->product, &block))
        return;
    if (thread_id() < ROW_CHUNKS) {
        weight found = find_row(args, block.row + thread_id() * CHUNK_ELEMENTS);
        tap_source *tap = &tap_sources()[thread_id()];
        tap->offset = block.group * args->x.group + found.channel * args->x.channel;
        tap->channels = found.exists ? (int)MIN(args->channels - found.channel, CHUNK_ELEMENTS) : 0;
        UNROLL for (int i = 0; i < 3; i++) {
            tap->reach[i] = reach_of(&args->axis[i], found.tap[i]);
        }
    }
    loader from = {args, block.group * args->y.group + block.column * args->y.channel};
    sum_and_store(args, &block, &from);
}
