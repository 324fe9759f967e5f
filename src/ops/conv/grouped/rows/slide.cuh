/* The forward pass and the data gradient over streaming rows.
 *
 * A lane finishes RESULTS pixels of RESULTS neighbouring channels. They leave through shared
 * memory, so that they are stored as whole chunks. A product's file includes this one last, after
 * it defines a `filter`, the `sums` of the SIDE - 1 rows of output that are under way, a `reader`,
 * and these:
 *
 *     load_filter                   gives a thread its part; it may use the room of the results
 *     own_reader                    where the thread reads any staged row
 *     add_row                       adds a row to those sums and to a new row's, and gives the
 * oldest result_strip, result_column   of each pixel; the last two lie 8 columns past the first two
 *     result_channel                the first, within the block's
 */
#ifndef AW_OPS_CONV_GROUPED_ROWS_SLIDE_CUH
#define AW_OPS_CONV_GROUPED_ROWS_SLIDE_CUH

#include "ops/conv/grouped/rows/rows.cuh"

#define RESULT_PITCH AW_ROWS_RESULT_PITCH
#define RESULT_BYTES AW_ROWS_RESULT_BYTES
#define OUTPUT_TURNS (STRIPS * COLUMNS / TURN_PIXELS)

/* A thread's part in writing the output's rows, one after another. */
typedef struct drain {
    float bias[RESULTS];
    int results_at[2], chunk_at; /* in a row of results: where it writes, and reads */
    element *to[OUTPUT_TURNS];
    bool exists[OUTPUT_TURNS];
} drain;

DEVICE drain drain_of(const aw_rows_args *args, share ours) {
    const aw_epilogue_args *epilogue = &args->slide.epilogue;
    int strip = (u32)own_pixel(0) / COLUMNS, column = (u32)own_pixel(0) % COLUMNS;
    int channel = ours.channel + result_channel();
    drain rows;
    UNROLL for (int turn = 0; turn < OUTPUT_TURNS; turn++) {
        spot at = spot_of(args, ours, strip + turn * TURN_PIXELS / COLUMNS, column,
                          own_chunk() * CHUNK_ELEMENTS, args->slide.axis[2].out);
        rows.to[turn] =
            (element *)epilogue->output + spot_offset(&epilogue->output_strides, at, ours.y);
        rows.exists[turn] = at.exists;
    }
    UNROLL for (int i = 0; i < RESULTS; i++) {
        rows.bias[i] = epilogue_bias(epilogue, channel < args->channels ? channel + i : 0);
    }
    UNROLL for (int i = 0; i < 2; i++) {
        rows.results_at[i] = rework(staged_at(result_strip(i) * RESULT_PITCH + result_column(i),
                                              result_channel() / CHUNK_ELEMENTS) +
                                    result_channel() % CHUNK_ELEMENTS * ELEMENT_BYTES);
    }
    rows.chunk_at = rework(staged_at(strip * RESULT_PITCH + column, own_chunk()));
    return rows;
}

DEVICE void add_tensor(const aw_rows_args *args, share ours, int y, const void *tensor,
                       const aw_strides *strides, float factor, float values[RESULTS][RESULTS]) {
    UNROLL for (int i = 0; i < RESULTS; i++) {
        spot at = spot_of(args, ours, result_strip(i), result_column(i), result_channel(),
                          args->slide.axis[2].out);
        u32 words[2];
        load_words_if(words, 2, (const element *)tensor + spot_offset(strides, at, y), at.exists);
        UNROLL for (int word = 0; word < 2; word++) {
            values[i][2 * word] += factor * pair_low(words[word]);
            values[i][2 * word + 1] += factor * pair_high(words[word]);
        }
    }
}

DEVICE void apply_epilogue(const aw_rows_args *args, share ours, const drain *rows, int y,
                           float values[RESULTS][RESULTS]) {
    const aw_epilogue_args *epilogue = &args->slide.epilogue;
    UNROLL for (int i = 0; i < RESULTS * RESULTS; i++) {
        float *value = &values[i / RESULTS][i % RESULTS];
        *value = epilogue->alpha.single * *value + rows->bias[i % RESULTS];
    }
    ours.strip = rework(ours.strip); /* or every address would wait in a register */
    if (epilogue->residual)
        add_tensor(args, ours, y, epilogue->residual, &epilogue->residual_strides, 1, values);
    if (epilogue->beta.single != 0)
        add_tensor(args, ours, y, epilogue->output, &epilogue->output_strides,
                   epilogue->beta.single, values);
    activate((float *)values, RESULTS * RESULTS, epilogue->activation,
             epilogue->leaky_slope.single);
}

DEVICE void leave_results(const drain *rows, char *results, const float values[RESULTS][RESULTS]) {
    UNROLL for (int i = 0; i < RESULTS; i++) {
        *(u64 *)(results + rows->results_at[i % 2] + i / 2 * 8 * PIXEL_BYTES) =
            pack_pair(values[i][0], values[i][1]) | (u64)pack_pair(values[i][2], values[i][3])
                                                        << 32;
    }
}

/* Unless it is `wanted`, this moves on by a row and stores nothing. */
DEVICE void write_row(const aw_rows_args *args, drain *rows, const char *results, bool wanted) {
    UNROLL for (int turn = 0; turn < OUTPUT_TURNS; turn++) {
        chunk piece = *(const chunk *)(results + rows->chunk_at +
                                       turn * TURN_PIXELS / COLUMNS * RESULT_PITCH * PIXEL_BYTES);
        store_words_if(rows->to[turn], piece.word, 4, wanted && rows->exists[turn]);
        rows->to[turn] += args->slide.epilogue.output_strides.space[1];
    }
}

KERNEL(THREADS, 1) ENTRY(const aw_rows_args given) {
    const aw_rows_args *args = arguments_at(given);
    share ours = block_share(args);
    char *results = shared_memory(), *stages = results + 2 * RESULT_BYTES;

    /* Step s finishes row s of the band, and writes the row before. The walk starts at the first
     * row of the input that is not padding. */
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
    share early = {ours.channel, ours.strip, ours.y + first - 1};
    drain output = drain_of(args, early);
    reader mine = own_reader();

    sums live = {};
    int reading = 0, filling = (STAGES - 1) * ROW_BYTES;
    ROLLED for (int step = first; step < ours.rows; step++) {
        float values[RESULTS][RESULTS];
        copies_wait(STAGES - 2);
        barrier();
        fetch_row(&input, stages + filling, end);
        copies_commit();
        add_row(&live, stages + reading, &mine, &weights, values);
        write_row(args, &output, results + (~step & 1) * RESULT_BYTES, step > 0);
        if (!args->slide.epilogue.plain && step >= 0)
            apply_epilogue(args, ours, &output, ours.y + step, values);
        leave_results(&output, results + (step & 1) * RESULT_BYTES, values);
        filling = reading;
        reading = reading == (STAGES - 1) * ROW_BYTES ? 0 : reading + ROW_BYTES;
    }
    copies_wait(0);
    barrier();
    write_row(args, &output, results + (~ours.rows & 1) * RESULT_BYTES, true);
}

#endif
