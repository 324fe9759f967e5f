/* Convolution by a window in registers: what its kernels share.
 *
 * A thread owns WORDS 32-bit words of channels and a strip of COLUMNS outputs, and walks down the
 * image. At each step it reads DOWN rows of the input straight from memory, a step ahead of their
 * use. They meet a HEIGHT x WIDTH filter in the LIVE rows of output from step * UP on.
 *
 * All threads take the same steps, so a wave can multiply matrices; masks do the rest.
 */
#ifndef AW_OPS_CONV_GROUPED_WINDOW_CUH
#define AW_OPS_CONV_GROUPED_WINDOW_CUH

#include "ops/conv/gpu/epilogue.cuh"
#include "ops/conv/grouped/team.cuh"
#include "ops/conv/grouped/window/window_args.h"
#include "tile/masked.cuh"
#include "tile/reread.cuh"

#define LANES (WORDS * 4 / ELEMENT_BYTES) /* a thread's channels */
#define ROW (COLUMNS * LANES)
#define TAPS (HEIGHT * WIDTH)
#define SPAN (((COLUMNS - 1) * DOWN + WIDTH - 1) / UP + 1) /* columns of input */
#define LEAD ((UP + HEIGHT - 2) / UP - DOWN + 1)           /* step 0's first row of input */
#define LIVE ((LEAD + DOWN - 1) * UP / DOWN + 1)
#define FIRST_STEP (-((LIVE - 1) / UP))

/* The tap by which a step's input row meets a live row, and an input column an output column. */
#define ROW_TAP(input, live) ((LEAD + (input)) * UP - (live)*DOWN)
#define COLUMN_TAP(input, output) ((input)*UP - (output)*DOWN)

typedef struct patch {
    int sample, channel, z, y, x; /* of the first output */
    bool real;
} patch;

/* With UP, patches start a place early where that puts their first tap on an input. */
DEVICE int first_output(const aw_window_args *args, int axis, u32 index, int length) {
    const aw_slide_axis *along = &args->slide.axis[axis];
    int phase = take_digit(&index, args->dilation[axis]);
    return index * length * along->dilation + phase - (along->pad & (UP - 1));
}

DEVICE patch patch_of(const aw_window_args *args, seat mine, int first_channel, u32 first_patch) {
    u32 index = first_patch + mine.member;
    patch at;
    at.channel = first_channel + mine.team * LANES;
    at.real = mine.taken && at.channel < args->channels && index < args->patches;
    at.x = first_output(args, 2, take_digit(&index, args->strips), COLUMNS);
    at.y = first_output(args, 1, take_digit(&index, args->bands), args->band_rows);
    at.z = take_digit(&index, args->planes);
    at.sample = index;
    return at;
}

DEVICE bool is_in_band(const aw_window_args *args, int row) {
    return (u32)row < (u32)args->band_rows;
}

/* A bit for each column of a strip that lies inside a row. */
DEVICE u32 inside(int first, int spacing, int size) {
    u32 mask = 0;
    UNROLL for (int i = 0; i < MAX(SPAN, COLUMNS); i++) {
        mask |= (u32)((u32)(first + i * spacing) < (u32)size) << i;
    }
    return mask;
}

/* A place in the filter. */
typedef struct taps {
    int z, y, x;
} taps;

DEVICE taps piece_of(const aw_window_args *args, u32 index) {
    taps first;
    first.x = take_digit(&index, args->pieces[2]) * WIDTH;
    first.y = take_digit(&index, args->pieces[1]) * HEIGHT;
    first.z = index;
    return first;
}

/* The columns of one tensor that a patch meets, from row `y` on. */
typedef struct strip {
    char *start;
    int row_step, column_step; /* bytes */
    int z, y, x, height;
    u32 columns; /* which of them exist */
} strip;

DEVICE strip strip_of(const aw_window_args *args, const void *tensor, const aw_strides *strides,
                      patch at, int width) {
    const aw_slide_axis *axis = args->slide.axis;
    i64 offset = offset_of(strides, at.sample, at.channel, at.z, at.y, at.x);
    strip result = {(char *)tensor + offset * ELEMENT_BYTES,
                    (int)strides->space[1] * ELEMENT_BYTES * axis[1].dilation,
                    (int)strides->space[2] * ELEMENT_BYTES * axis[2].dilation,
                    at.z,
                    at.y,
                    at.x,
                    axis[1].out,
                    inside(at.x, axis[2].dilation, at.real ? width : 0)};
    return result;
}

DEVICE strip output_strip(const aw_window_args *args, patch at) {
    const aw_epilogue_args *epilogue = &args->slide.epilogue;
    return strip_of(args, epilogue->output, &epilogue->output_strides, at, args->slide.axis[2].out);
}

DEVICE int input_position(const aw_slide_axis *axis, int output, int tap) {
    return output * axis->down + tap * axis->dilation - axis->pad;
}

DEVICE strip input_strip(const aw_window_args *args, patch at, taps first) {
    const aw_slide_axis *axis = args->slide.axis;
    at.z = input_position(&axis[0], at.z, first.z);
    at.y = input_position(&axis[1], at.y, first.y) / UP;
    at.x = input_position(&axis[2], at.x, first.x) / UP;
    strip input = strip_of(args, args->slide.input, &args->slide.input_strides, at, axis[2].in);
    input.height = (u32)at.z < (u32)axis[0].in ? axis[1].in : 0;
    return input;
}

DEVICE u32 columns_of_row(const aw_window_args *args, const strip *of, int row, bool wanted) {
    bool exists = (u32)(of->y + row * args->slide.axis[1].dilation) < (u32)of->height;
    return wanted && exists ? of->columns : 0;
}

DEVICE char *place_in(const strip *of, int row, int column) {
    return of->start + (i64)row * of->row_step + (i64)column * of->column_step;
}

/* Reads `count` columns, a constant. What does not exist, or is not wanted, is zero. */
DEVICE void read_row(const aw_window_args *args, const strip *from, int row, bool wanted,
                     u32 *words, int count) {
    u32 columns = columns_of_row(args, from, row, wanted);
    UNROLL for (int x = 0; x < MAX(SPAN, COLUMNS); x++) {
        if (x < count)
            load_words_if(words + x * WORDS, WORDS, place_in(from, row, x), columns & 1U << x);
    }
}

DEVICE bool is_a_step(const aw_window_args *args, int step) {
    return step * UP < args->band_rows;
}

DEVICE void read_step(const aw_window_args *args, const strip *input, int step,
                      u32 words[DOWN][SPAN * WORDS], int count) {
    UNROLL for (int y = 0; y < DOWN; y++) {
        int row = step * DOWN + LEAD + y;
        read_row(args, input, row, is_a_step(args, step) && row >= 0, words[y], count);
    }
}

/* Prefetches `count` columns from `first`. The teams that share a 32-byte sector split them. */
DEVICE void prefetch_row(const aw_window_args *args, const strip *from, int team, int row,
                         bool wanted, int first, int count) {
    u32 columns = columns_of_row(args, from, row, wanted);
    UNROLL for (int i = 0; i < COLUMNS * DOWN; i += 8 / WORDS) {
        int x = i + team % (8 / WORDS);
        if (i < count)
            prefetch_if(place_in(from, row, first + x),
                        x < count ? columns & 1U << (first + x) : 0);
    }
}

/* The columns at the strip's edges are its neighbours' to fetch. */
DEVICE void prefetch_step(const aw_window_args *args, const strip *input, int team, int step) {
    UNROLL for (int y = 0; y < DOWN; y++) {
        prefetch_row(args, input, team, step * DOWN + LEAD + y, is_a_step(args, step),
                     (SPAN - COLUMNS * DOWN / UP + 1) / 2, COLUMNS * DOWN / UP);
    }
}

/* Channel `lane` of a row of words. */
DEVICE float value_at(const u32 *words, int column, int lane) {
#if ELEMENT_BYTES == 2
    u32 pair = words[column * WORDS + lane / 2];
    return lane % 2 ? pair_high(pair) : pair_low(pair);
#else
    return float_from_bits(words[column * WORDS + lane]);
#endif
}

/* That channel in two columns, as a word of a matrix fragment. */
DEVICE u32 pair_at(const u32 *words, int first, int second, int lane) {
    return pick_halves(words[first * WORDS + lane / 2], words[second * WORDS + lane / 2], lane % 2);
}

#endif
