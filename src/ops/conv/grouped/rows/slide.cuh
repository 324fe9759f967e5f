/* The forward pass and the data gradient over streaming rows.
 *
 * A product's file includes this one last, after it defines a `filter`, the `sums` of the SIDE - 1
 * rows of output that are under way, and these:
 *
 *     load_filter    gives a thread its part; it may use the room of the sums
 *     read_row       makes `operands` of a staged row, a step ahead of their use
 *     add_row        adds them to those sums and to a new row's, and stores the oldest
 */
#ifndef AW_OPS_CONV_GROUPED_ROWS_SLIDE_CUH
#define AW_OPS_CONV_GROUPED_ROWS_SLIDE_CUH

#include "ops/conv/grouped/rows/sums.cuh"

#define OUTPUT_TURNS (STRIPS * COLUMNS / TURN_PIXELS)

/* A thread's part in writing the output's rows, one after another. */
typedef struct drain {
    run_place place[OUTPUT_TURNS];
    float bias[CHUNK_RESULTS];
} drain;

DEVICE drain drain_of(const aw_rows_args *args, share ours) {
    const aw_epilogue_args *epilogue = &args->slide.epilogue;
    drain rows;
    UNROLL for (int turn = 0; turn < OUTPUT_TURNS; turn++) {
        spot at = spot_of(args, ours, (u32)own_pixel(turn) / COLUMNS,
                          (u32)own_pixel(turn) % COLUMNS, args->slide.axis[2].out);
        run_place place = {spot_offset(&epilogue->output_strides, at, ours.y),
                           spot_offset(&epilogue->residual_strides, at, ours.y), at.exists};
        rows.place[turn] = place;
    }
    int channel = ours.channel + own_chunk() * CHUNK_ELEMENTS;
    UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
        rows.bias[i] = epilogue_bias(epilogue, channel < args->channels ? channel + i : 0);
    }
    return rows;
}

DEVICE void read_sums(float values[OUTPUT_TURNS * CHUNK_RESULTS], const char *finished) {
    UNROLL for (int i = 0; i < OUTPUT_TURNS * 2; i++) {
        chunk_view four = {*(const chunk *)(finished + i / 2 * TURN_PIXELS * SUM_PIXEL_BYTES +
                                            sums_at(own_pixel(0), 2 * own_chunk() + i % 2))};
        UNROLL for (int e = 0; e < CHUNK_SUMS; e++) {
            values[i * CHUNK_SUMS + e] = four.sums[e];
        }
    }
}

DEVICE void write_row(const aw_epilogue_args *epilogue, drain *rows,
                      float values[OUTPUT_TURNS * CHUNK_RESULTS]) {
    float bias[OUTPUT_TURNS * CHUNK_RESULTS];
    UNROLL for (int i = 0; i < OUTPUT_TURNS * CHUNK_RESULTS; i++) {
        bias[i] = rows->bias[i % CHUNK_RESULTS];
    }
    epilogue_store_runs(epilogue, OUTPUT_TURNS, CHUNK_RESULTS, values, bias, rows->place);
    UNROLL for (int turn = 0; turn < OUTPUT_TURNS; turn++) {
        rows->place[turn].output_at += epilogue->output_strides.space[1];
        rows->place[turn].residual_at += epilogue->residual_strides.space[1];
    }
}

KERNEL(THREADS, RESIDENT) ENTRY(const aw_rows_args given) {
    const aw_rows_args *args = arguments_at(given);
    share ours = block_share(args);
    char *finished = shared_memory(), *stages = finished + 2 * AW_ROWS_SUM_BYTES;

    /* Step s finishes row s of the band. It starts at the first row that is not padding. */
    int top = ours.y - args->slide.axis[1].pad, end = input_end(args, ours);
    int first = MIN(MAX(-top, 0), SIDE - 1) - (SIDE - 1);
    feed input = input_feed(args, ours, top + first + SIDE - 1);
    let_next_kernel_start();
    wait_for_previous_kernel();
    ROLLED for (int stage = 0; stage < STAGES - 1; stage++) {
        fetch_row(&input, stages + stage * ROW_BYTES, end);
        copies_commit();
    }
    filter weights;
    load_filter(args, ours, &weights);
    drain output = drain_of(args, ours);

    /* What a step reads from shared memory arrives while it multiplies. */
    sums live = {};
    float values[OUTPUT_TURNS * CHUNK_RESULTS];
    int reading = 0, filling = (STAGES - 1) * ROW_BYTES;
    copies_wait(STAGES - 2);
    barrier();
    operands next = read_row(stages);
    ROLLED for (int step = first; step < ours.rows; step++) {
        operands current = next;
        int freed = filling;
        filling = reading;
        reading = reading == (STAGES - 1) * ROW_BYTES ? 0 : reading + ROW_BYTES;
        copies_wait(STAGES - 3);
        barrier();
#if VARIANT == 0
        next = read_row(stages + reading);
        read_sums(values, finished + (~step & 1) * AW_ROWS_SUM_BYTES);
        fetch_row(&input, stages + freed, end);
        copies_commit();
        add_row(&live, &current, &weights, finished + (step & 1) * AW_ROWS_SUM_BYTES);
#elif VARIANT == 1
        fetch_row(&input, stages + freed, end);
        copies_commit();
        add_row(&live, &current, &weights, finished + (step & 1) * AW_ROWS_SUM_BYTES);
        read_sums(values, finished + (~step & 1) * AW_ROWS_SUM_BYTES);
        next = read_row(stages + reading);
#else
        read_sums(values, finished + (~step & 1) * AW_ROWS_SUM_BYTES);
        next = read_row(stages + reading);
        add_row(&live, &current, &weights, finished + (step & 1) * AW_ROWS_SUM_BYTES);
        fetch_row(&input, stages + freed, end);
        copies_commit();
#endif
        if (step > 0)
            write_row(&args->slide.epilogue, &output, values);
    }
    copies_wait(0);
    barrier();
    read_sums(values, finished + (~ours.rows & 1) * AW_ROWS_SUM_BYTES);
    write_row(&args->slide.epilogue, &output, values);
}

#endif
