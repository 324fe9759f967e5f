/* gather.cuh for any problem: any strides, alignment, pad mode and size.
 *
 * A thread owns a row and loads its elements singly, which coalesces for channels-first input. A
 * step lies within one tap, so the thread looks for its pixel only when the tap changes. A data
 * gradient that folds its padding repeats the product for each image that some row of the block
 * has.
 */
#define WIDE 1
#define ASYNC 0
#define A_TRANSPOSED false
#define B_TRANSPOSED false

#include "ops/conv/matrix/elements.cuh"
#include "ops/conv/matrix/gather.cuh"
#include "ops/conv/matrix/lines.cuh"
#include "ops/conv/matrix/padding.cuh"

#define B_COPIES COPIES_FOR(COLUMNS)

static_assert(ROWS == THREADS, "a thread for each row");

/* What the walk over the taps needs now and then. It would not fit AMD's scalar registers. */
typedef struct walk_axis {
    aw_divisor64 taps, spacing;
    i64 in_size, out_size, in_start, in_stride, tap_step, w_step;
    int in_step, source_mode;
} walk_axis;

typedef struct walk_notes {
    block_notes block;
    walk_axis axis[3];
    int vote;
} walk_notes;

static_assert(STAGES * STAGE_BYTES + sizeof(walk_notes) <= SHARED_BYTES,
              "too little shared memory");

DEVICE walk_notes *walk(void) {
    return (walk_notes *)notes();
}

struct loader {
    const aw_gather_args *args;
    i64 row_offset, row_start[3], column_offset;
    bool row_exists;
    i64 next_tap, channel;
    i64 in_offset, w_offset; /* at the tap */
    bool inside;
    int channels; /* in the step */
    loose_chunk held_a[DEPTH_CHUNKS];
    chunk held_b[B_COPIES];
};

DEVICE void aim_at_next_tap(loader *from) {
    i64 index = from->next_tap++;
    from->in_offset = from->row_offset;
    from->w_offset = from->column_offset;
    from->inside = from->row_exists;
    UNROLL for (int i = 2; i >= 0; i--) {
        const walk_axis *axis = &walk()->axis[i];
        i64 tap = i ? take(&index, axis->taps) : index;
        i64 at = from->row_start[i] + tap * axis->tap_step;
        if (axis->spacing.value > 1)
            from->inside &= at >= 0 && take(&at, axis->spacing) == 0;
        from->inside &= find_source(&at, axis->in_size, axis->source_mode);
        from->in_offset += at * axis->in_stride;
        from->w_offset += tap * axis->w_step;
    }
}

DEVICE void seek(loader *from, position step) {
    from->next_tap = step * DEPTH_CHUNKS;
    from->channel = take(&from->next_tap, from->args->tap_chunks) * CHUNK_ELEMENTS - DEPTH;
    aim_at_next_tap(from);
}

DEVICE void begin_step(loader *from, bool live) {
    from->channel += DEPTH;
    if (from->channel >= from->args->channels) {
        from->channel = 0;
        aim_at_next_tap(from);
    }
    from->channels = live ? (int)MIN(from->args->channels - from->channel, DEPTH) : 0;
}

DEVICE chunk load_weights(const loader *from, int column, int depth) {
    const aw_factor_args *weights = &from->args->weights;
    i64 at = from->w_offset + column * weights->outer + (from->channel + depth) * weights->channel;
    int count = column < notes()->columns ? from->channels - depth : 0;
    if (from->args->weights_chunked)
        return count > 0 ? *(const chunk *)in_device_memory((const element *)weights->base + at)
                         : zero_chunk();
    loose_chunk loose = load_elements(weights->base, at, weights->channel, count);
    return pack_elements(&loose);
}

DEVICE void fetch(loader *from, int, int) {
    const aw_factor_args *input = &from->args->input;
    i64 at = from->in_offset + from->channel * input->channel;
    int count = from->inside ? from->channels : 0;
    UNROLL for (int i = 0; i < DEPTH_CHUNKS; i++, at += CHUNK_ELEMENTS * input->channel) {
        from->held_a[i] =
            load_elements(input->base, at, input->channel, count - i * CHUNK_ELEMENTS);
    }
    UNROLL for (int i = 0; i < B_COPIES; i++) {
        from->held_b[i] = load_weights(from, line_of(i), chunk_in_line() * CHUNK_ELEMENTS);
    }
}

DEVICE void deliver(loader *from, int stage) {
    UNROLL for (int i = 0; i < DEPTH_CHUNKS; i++) {
        *(chunk *)tile_address(a_tile(stage), thread_id(), i * CHUNK_ELEMENTS) =
            pack_elements(&from->held_a[i]);
    }
    UNROLL for (int i = 0; i < B_COPIES; i++) {
        if (has_line(i, COLUMNS))
            *(chunk *)slot_of(b_tile(stage), i) = from->held_b[i];
    }
}

DEVICE void note_walk(const aw_gather_args *args, const phase *own) {
    UNROLL for (int i = 0; i < 3; i++) {
        const aw_gather_axis_args *axis = &args->axis[i];
        walk_axis noted = {taps_of(args, own, i),
                           axis->spacing,
                           axis->in_size,
                           axis->out_size,
                           own->in_start[i],
                           args->input.space[i],
                           (i64)axis->tap_step.value,
                           axis->w_step,
                           axis->in_step,
                           axis->source_mode};
        if (thread_id() == 0)
            walk()->axis[i] = noted;
    }
}

/* Aims the loader at an image of its row. False where no row of the block has that image. */
DEVICE bool aim_at_image(loader *from, const pixel *row, const u32 image[3]) {
    barrier();
    from->row_exists = row->exists;
    UNROLL for (int i = 0; i < 3; i++) {
        const walk_axis *axis = &walk()->axis[i];
        i64 at = row->at[i];
        from->row_exists &= find_image(&at, axis->out_size, &from->args->axis[i].fold, image[i]);
        from->row_start[i] = at * axis->in_step + axis->in_start;
    }
    if (thread_id() == 0)
        walk()->vote = false;
    barrier();
    if (from->row_exists)
        walk()->vote = true;
    barrier();
    return walk()->vote;
}

/* False after the last. */
DEVICE bool next_image(const aw_gather_args *args, u32 image[3]) {
    bool carry = true;
    UNROLL for (int i = 0; i < 3; i++) {
        image[i] += carry;
        carry = image[i] == args->axis[i].fold.images;
        image[i] = carry ? 0 : image[i];
    }
    return !carry;
}

KERNEL(THREADS, BLOCKS) gather_elements(const aw_gather_args given) {
    const aw_gather_args *args = arguments_at(given);
    block_place block;
    let_next_kernel_start();
    if (!find_block(&args->product, &block))
        return;
    phase own = find_phase(args, block.phase);
    pixel row = note_row(args, &block, &own, thread_id());
    note_walk(args, &own);
    loader from = {args, block.group * args->input.group + row.sample * args->input.outer};
    from.column_offset =
        block.group * args->weights.group + block.column * args->weights.outer + own.w_start;
    wait_for_previous_kernel();
    note_columns(&args->product, &block);
    step_range steps = steps_of(&args->product, &block, own.depth_chunks, DEPTH_CHUNKS);
    wave_sums sums = {};
    u32 image[3] = {0, 0, 0};
    do {
        if (aim_at_image(&from, &row, image))
            multiply_range(&sums, &from, steps);
    } while (next_image(args, image));
    store_block(&args->product, &sums);
}
