/* The forward pass and the data gradient by a window in registers.
 *
 * A product's file includes this one last, after it defines a `filter`, `operands`, and these:
 *
 *     stage_filters   brings the block's filters into shared memory
 *     load_filter     gives a thread its own
 *     prepare         makes operands of the words that a step read
 *     add_row         adds row y of them, by row ty of the filter, to a row of sums
 *
 * With PIECES the filter may be deep, or larger than HEIGHT x WIDTH: each step takes every piece.
 */
#ifndef AW_OPS_CONV_GROUPED_WINDOW_SLIDE_CUH
#define AW_OPS_CONV_GROUPED_WINDOW_SLIDE_CUH

#include "ops/conv/grouped/window/window.cuh"

/* Adds a step's input to the live rows, and moves them up by `shift` on the way, which is free.
 * Rows outside the band are skipped: nothing will read them. */
DEVICE void accumulate(const aw_window_args *args, float sums[LIVE][ROW], const operands *input,
                       const filter *weights, int shift, int step) {
    UNROLL for (int live = 0; live < LIVE; live++) {
        if (!is_in_band(args, step * UP + live))
            continue;
        UNROLL for (int i = 0; i < ROW; i++) {
            sums[live][i] = live + shift < LIVE ? sums[live + shift][i] : 0;
        }
        /* Given a computed index, AMD's compiler may leave the filter in scratch memory. */
        UNROLL for (int i = 0; i < DOWN * HEIGHT; i++) {
            if (i % HEIGHT == ROW_TAP(i / HEIGHT, live))
                add_row(sums[live], input, weights, i / HEIGHT, i % HEIGHT);
        }
    }
}

DEVICE void add_tensor(const aw_window_args *args, const strip *from, int row, float factor,
                       float values[ROW]) {
    u32 words[COLUMNS * WORDS];
    read_row(args, from, row, true, words, COLUMNS);
    UNROLL for (int i = 0; i < ROW; i++) {
        values[i] += factor * value_at(words, i / LANES, i % LANES);
    }
}

DEVICE void apply_epilogue(const aw_window_args *args, const strip *output, patch at, int row,
                           float values[ROW]) {
    const aw_epilogue_args *epilogue = &args->slide.epilogue;
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        float bias = epilogue_bias(epilogue, at.real ? at.channel + lane : 0);
        UNROLL for (int i = lane; i < ROW; i += LANES) {
            values[i] = epilogue->alpha.single * values[i] + bias;
        }
    }
    if (epilogue->residual) {
        strip from = strip_of(args, epilogue->residual, &epilogue->residual_strides, at,
                              args->slide.axis[2].out);
        add_tensor(args, &from, row, 1, values);
    }
    if (epilogue->beta.single != 0)
        add_tensor(args, output, row, epilogue->beta.single, values);
    activate(values, ROW, epilogue->activation, epilogue->leaky_slope.single);
}

DEVICE void write_row(const aw_window_args *args, const strip *output, patch at, int row,
                      const float sums[ROW]) {
    float values[ROW];
    UNROLL for (int i = 0; i < ROW; i++) {
        values[i] = sums[i];
    }
    if (!args->slide.epilogue.plain)
        apply_epilogue(args, output, at, row, values);
    u32 columns = columns_of_row(args, output, row, true), words[COLUMNS * WORDS];
    UNROLL for (int i = 0; i < COLUMNS * WORDS; i++) {
#if ELEMENT_BYTES == 2
        words[i] = pack_pair(values[2 * i], values[2 * i + 1]);
#else
        words[i] = float_bits(values[i]);
#endif
    }
    if (LANES == 1 && COLUMNS % 4 == 0 && args->row_chunks) {
        UNROLL for (int x = 0; x + 4 <= COLUMNS; x += 4) {
            store_words_if(place_in(output, row, x), words + x, 4, columns & 1U << x);
        }
        return;
    }
    UNROLL for (int x = 0; x < COLUMNS; x++) {
        store_words_if(place_in(output, row, x), words + x * WORDS, WORDS, columns & 1U << x);
    }
}

/* A later piece's strip from the first one's, with less arithmetic than input_strip. */
DEVICE strip moved_strip(const aw_window_args *args, strip input, patch at, taps by) {
    const aw_slide_axis *axis = args->slide.axis;
    int planes = by.z * axis[0].dilation;
    input.start =
        place_in(&input, by.y, by.x) + planes * args->slide.input_strides.space[0] * ELEMENT_BYTES;
    input.y += by.y * axis[1].dilation;
    input.height = (u32)(input.z + planes) < (u32)axis[0].in ? axis[1].in : 0;
    if (HEIGHT == 1)
        input.columns =
            inside(input.x + by.x * axis[2].dilation, axis[2].dilation, at.real ? axis[2].in : 0);
    return input;
}

DEVICE void walk(const aw_window_args *args, seat mine, patch at, const strip *input,
                 u32 ahead[DOWN][SPAN * WORDS]) {
    strip output = output_strip(args, at);
    int pieces = PIECES ? args->piece_count : 1;
    float sums[LIVE][ROW] = {{0}};
    filter weights;
    operands values;
    load_filter(args, mine, 0, &weights);
    ROLLED for (int step = FIRST_STEP; is_a_step(args, step); step++) {
        ROLLED for (int piece = 0; piece < pieces; piece++) {
            bool last = piece + 1 == pieces;
            strip next = PIECES
                             ? moved_strip(args, *input, at, piece_of(args, last ? 0 : piece + 1))
                             : *input;
            prepare(ahead, &values);
            read_step(args, &next, step + last, ahead, SPAN);
            if (PIECES)
                load_filter(args, mine, piece, &weights);
            else if (args->foresight)
                prefetch_step(args, input, mine.team, step + 1 + args->foresight);
            accumulate(args, sums, &values, &weights, PIECES ? 0 : UP, step);
        }
        UNROLL for (int live = 0; live < UP; live++) {
            if (step >= 0)
                write_row(args, &output, at, step * UP + live, sums[live]);
        }
        UNROLL for (int i = 0; PIECES && i < LIVE * ROW; i++) {
            sums[i / ROW][i % ROW] = i / ROW + UP < LIVE ? sums[i / ROW + UP][i % ROW] : 0;
        }
    }
}

KERNEL(AW_TEAM_THREADS, RESIDENT) ENTRY(const aw_window_args given) {
    const aw_window_args *args = arguments_at(given);
    seat mine = seat_of(&args->teams);
    u32 block = block_x();
    int first_channel = take_digit(&block, args->channel_blocks) * args->teams.teams.value * LANES;
    patch at = patch_of(args, mine, first_channel, block * args->teams.members.value);
    taps first = {0, 0, 0};
    strip input = input_strip(args, at, first);
    u32 ahead[DOWN][SPAN * WORDS];
    let_next_kernel_start();
    wait_for_previous_kernel();
    read_step(args, &input, FIRST_STEP, ahead, SPAN);
    ROLLED for (int step = 1; !PIECES && step <= args->foresight; step++) {
        prefetch_step(args, &input, mine.team, FIRST_STEP + step);
    }
    stage_filters(args, first_channel);
    barrier();
    walk(args, mine, at, &input, ahead);
}

#endif
