/* gather.cuh where the channels of both operands are aligned chunks, and padding is zeros.
 *
 * A thread copies the same chunk of the depth for several rows, so it finds a tap once a step. The
 * taps that keep a row inside the image are a range on each axis. One word holds a row's six bounds
 * and another a tap's, in fields such that their sum has each field's top bit set just when the tap
 * is in range.
 */
#define WIDE 0
#define ASYNC HAS_ASYNC_COPY
#define A_TRANSPOSED false
#define B_TRANSPOSED false

#include "ops/conv/matrix/gather.cuh"
#include "ops/conv/matrix/lines.cuh"

#define A_COPIES COPIES_FOR(ROWS)
#define B_COPIES COPIES_FOR(COLUMNS)

typedef struct source {
    u32 offset, range;
} source;

struct loader {
    const aw_gather_args *args;
    phase own;
    source rows[A_COPIES];
    u32 columns[B_COPIES];
    position next_chunk;
    source tap;
    u32 w_offset;
    bool live;
    chunk held_a[A_COPIES], held_b[B_COPIES];
};

DEVICE u32 top_bit(const aw_gather_axis_args *axis) {
    return 1U << (axis->range_bits - 1);
}

DEVICE u32 range_fields(const aw_gather_axis_args *axis, u32 from_below, u32 from_above) {
    return (from_below + (from_above << axis->range_bits)) << axis->range_shift;
}

/* How many taps lie less than `distance` from the first. */
DEVICE u32 taps_within(const aw_gather_axis_args *axis, position distance) {
    position taps = quotient(MAX(distance, 0) + (position)axis->tap_step.value - 1, axis->tap_step);
    return MIN((u32)taps, top_bit(axis));
}

DEVICE source row_source(const aw_gather_args *args, const block_place *block, const phase *own,
                         const pixel *row) {
    source found = {
        (u32)block->group * (u32)args->input.group + (u32)row->sample * (u32)args->input.outer, 0};
    UNROLL for (int i = 0; i < 3; i++) {
        const aw_gather_axis_args *axis = &args->axis[i];
        position at = row->at[i] * axis->in_step + own->in_start[i];
        found.offset += (u32)at * (u32)args->input.space[i];
        found.range += range_fields(axis, top_bit(axis) - taps_within(axis, -at),
                                    taps_within(axis, (position)axis->in_size - at));
    }
    found.range = row->exists ? found.range : 0;
    return found;
}

DEVICE void seek(loader *from, position step) {
    from->next_chunk = step * DEPTH_CHUNKS + chunk_in_line();
}

DEVICE void begin_step(loader *from, bool live) {
    const aw_gather_args *args = from->args;
    position index = from->next_chunk;
    from->next_chunk += DEPTH_CHUNKS;
    from->live = live && index < from->own.depth_chunks;
    index = from->live ? index : 0; /* a tap past the last would overflow its fields */
    from->tap.offset = from->w_offset = take(&index, args->tap_chunks);
    from->tap.range = 0;
    UNROLL for (int i = 2; i >= 0; i--) {
        const aw_gather_axis_args *axis = &args->axis[i];
        u32 tap = i ? take(&index, taps_of(args, &from->own, i)) : index;
        from->tap.offset += tap * ((u32)axis->tap_step.value * (u32)args->input.space[i]);
        from->tap.range +=
            range_fields(axis, 0, top_bit(axis) - 1) + tap * range_fields(axis, 1, ~0U);
        from->w_offset += tap * (u32)axis->w_step;
    }
}

DEVICE void fetch(loader *from, int stage, int part) {
    const aw_gather_args *args = from->args;
    u32 top_bits = from->live ? 0 : 1U << 31; /* which no sum has */
    UNROLL for (int i = 0; i < 3; i++) {
        top_bits += range_fields(&args->axis[i], top_bit(&args->axis[i]), top_bit(&args->axis[i]));
    }
    UNROLL for (int i = 0; i < A_COPIES; i++) {
        if (!in_part(i, A_COPIES + B_COPIES, part))
            continue;
        const chunk *input = chunk_at(&args->input, from->rows[i].offset + from->tap.offset);
        bool inside = (~(from->rows[i].range + from->tap.range) & top_bits) == 0;
        from->held_a[i] = CACHED ? copy_start_cached(slot_of(a_tile(stage), i), input, inside)
                                 : copy_start(slot_of(a_tile(stage), i), input, inside);
    }
    UNROLL for (int i = 0; i < B_COPIES; i++) {
        const chunk *weights = chunk_at(&args->weights, from->columns[i] + from->w_offset);
        if (in_part(A_COPIES + i, A_COPIES + B_COPIES, part) && has_line(i, COLUMNS))
            from->held_b[i] = copy_start(slot_of(b_tile(stage), i), weights, from->live);
    }
}

DEVICE void deliver(loader *from, int stage) {
    finish_lines(a_tile(stage), ROWS, from->held_a);
    finish_lines(b_tile(stage), COLUMNS, from->held_b);
}

/* Each row is worked out by one thread, and passed on through the stage that is filled last. */
DEVICE void find_sources(loader *from, const block_place *block) {
    const aw_gather_args *args = from->args;
    source *sources = (source *)(shared_memory() + (STAGES - 1) * STAGE_BYTES);
    ROLLED for (int row = thread_id(); row < ROWS; row += THREADS) {
        pixel found = note_row(args, block, &from->own, row);
        sources[row] = row_source(args, block, &from->own, &found);
    }
    barrier();
    UNROLL for (int i = 0; i < A_COPIES; i++) {
        from->rows[i] = sources[line_of(i)];
    }
    u32 w_start = (u32)block->group * (u32)args->weights.group + (u32)from->own.w_start;
    UNROLL for (int i = 0; i < B_COPIES; i++) {
        from->columns[i] =
            w_start + line_offset(block->column, i, args->product.columns, args->weights.outer);
    }
}

KERNEL(THREADS, BLOCKS) gather_chunks(const aw_gather_args given) {
    const aw_gather_args *args = arguments_at(given);
    block_place block;
    let_next_kernel_start();
    if (!find_block(&args->product, &block))
        return;
    loader from = {args, find_phase(args, block.phase)};
    find_sources(&from, &block);
    wait_for_previous_kernel();
    note_columns(&args->product, &block);
    wave_sums sums = {};
    multiply_range(&sums, &from,
                   steps_of(&args->product, &block, from.own.depth_chunks, DEPTH_CHUNKS));
    store_block(&args->product, &sums);
}
