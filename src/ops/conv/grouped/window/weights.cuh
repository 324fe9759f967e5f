/* The weight gradient by a window in registers.
 *
 * A thread sums one piece of the filter over its share of the patches, with the live rows of the
 * output's gradient at hand. The block's total is one split's partial sum. A product's file
 * includes this one last, after it defines `operands` for a step's input, `gradients` for a live
 * row, and these:
 *
 *     take_seat, stagger             a thread's channels and patch, and whether it reads off centre
 *     prepare, prepare_gradients     make them of the words that were read
 *     add_row                        adds their product to the ROW_SUMS of a row of the filter
 *     keep_sums                      leaves [COPIES][output channel][tap][input channel] to be
 * added SKIPS_ROWS                     whether a branch around a row of zeros is cheaper than
 * adding it
 */
#ifndef AW_OPS_CONV_GROUPED_WINDOW_WEIGHTS_CUH
#define AW_OPS_CONV_GROUPED_WINDOW_WEIGHTS_CUH

#include "ops/conv/grouped/window/window.cuh"

DEVICE void prefetch(const aw_window_args *args, const strip *input, const strip *output, int team,
                     int step) {
    int row = step + LIVE - 1;
    prefetch_step(args, input, team, step);
    prefetch_row(args, output, team, row, is_in_band(args, row), 0, COLUMNS);
}

DEVICE void accumulate(const aw_window_args *args, float sums[HEIGHT * ROW_SUMS],
                       const operands *input, const gradients live_rows[LIVE], int step) {
    UNROLL for (int i = 0; i < LIVE * DOWN; i++) {
        int live = i / DOWN, y = i % DOWN, ty = ROW_TAP(y, live);
        if (ty >= 0 && (!SKIPS_ROWS || is_in_band(args, step + live)))
            add_row(sums + ty * ROW_SUMS, input, y, &live_rows[live]);
    }
}

DEVICE void walk(const aw_window_args *args, int team, patch at, taps piece,
                 float sums[HEIGHT * ROW_SUMS]) {
    piece.x += stagger();
    strip input = input_strip(args, at, piece);
    at.x -= stagger() * COLUMNS * args->slide.axis[2].dilation;
    strip output = output_strip(args, at);
    u32 input_ahead[DOWN][SPAN * WORDS], output_ahead[COLUMNS * WORDS];
    read_step(args, &input, FIRST_STEP, input_ahead, INPUT_COLUMNS);
    read_row(args, &output, 0, true, output_ahead, COLUMNS);
    ROLLED for (int step = 1; step <= args->foresight; step++) {
        prefetch(args, &input, &output, team, FIRST_STEP + step);
    }
    gradients live_rows[LIVE] = {};
    operands values;
    ROLLED for (int step = FIRST_STEP; is_a_step(args, step); step++) {
        UNROLL for (int live = 1; live < LIVE; live++) {
            live_rows[live - 1] = live_rows[live];
        }
        prepare_gradients(output_ahead, &live_rows[LIVE - 1]);
        prepare(input_ahead, &values);
        read_step(args, &input, step + 1, input_ahead, INPUT_COLUMNS);
        read_row(args, &output, step + LIVE, is_in_band(args, step + LIVE), output_ahead, COLUMNS);
        if (args->foresight)
            prefetch(args, &input, &output, team, step + 1 + args->foresight);
        accumulate(args, sums, &values, live_rows, step);
    }
}

DEVICE void write_partials(const aw_window_args *args, int first_channel, taps piece) {
    const aw_slide_axis *axis = args->slide.axis;
    const float *kept = (const float *)shared_memory();
    int width = args->group.value, copy_size = AW_WINDOW_UNIT * TAPS * width;
    int channels = MIN(args->teams.teams.value * LANES, args->channels - first_channel);
    int plane_size = axis[1].filter * axis[2].filter * width;
    float *partials = args->slide.partials + block_y() * args->slide.partial_pitch +
                      ((i64)first_channel * axis[0].filter + piece.z) * plane_size;
#pragma unroll 2
    for (int i = thread_id(); i < channels * TAPS * width; i += AW_TEAM_THREADS) {
        float sum = kept[i];
        UNROLL for (int copy = 1; copy < COPIES; copy++) {
            sum += kept[copy * copy_size + i];
        }
        u32 tap = i;
        int input = take_digit(&tap, args->group);
        int y = piece.y + tap % TAPS / WIDTH, x = piece.x + tap % WIDTH;
        if (y < axis[1].filter && x < axis[2].filter)
            partials[tap / TAPS * axis[0].filter * plane_size + (y * axis[2].filter + x) * width +
                     input] = sum;
    }
}

KERNEL(AW_TEAM_THREADS, RESIDENT) ENTRY(const aw_window_args given) {
    const aw_window_args *args = arguments_at(given);
    seat mine = take_seat(args);
    u32 block = block_x(), members = args->teams.members.value;
    int first_channel = take_digit(&block, args->channel_blocks) * args->teams.teams.value * LANES;
    taps piece = piece_of(args, block);
    float sums[HEIGHT * ROW_SUMS] = {0};
    let_next_kernel_start();
    wait_for_previous_kernel();
    ROLLED for (u32 first = block_y() * members; first < args->patches;
                first += args->slide.splits * members) {
        walk(reread(args), mine.team, patch_of(reread(args), mine, first_channel, first), piece,
             sums);
    }
    keep_sums(reread(args), mine, sums);
    barrier();
    write_partials(reread(args), first_channel, piece);
}

#endif
