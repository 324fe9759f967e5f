/* slide.cuh's product for small groups: each tap is a block-diagonal matrix over a unit's channels.
 *
 * It relies on the fragments of tile/mma.cuh. The rows of a product are a strip's columns. Output
 * channels are renumbered so that each lane has four neighbours.
 */
#include "ops/conv/grouped/rows/units.cuh"
#include "ops/conv/grouped/unit_filter.cuh"

typedef struct filter {
    b_fragment tap[TAPS];
} filter;

typedef struct sums {
    sum_fragment row[WAVE_STRIPS][SIDE - 1];
} sums;

DEVICE void load_filter(const aw_rows_args *args, share ours, filter *weights) {
    u32 *staged = (u32 *)shared_memory() + own_unit() * TAPS * UNIT_WORDS;
    stage_unit_filter(&args->slide, args->group, args->channels,
                      ours.channel + own_unit() * MMA_SIDE, SIDE, SIDE, staged);
    barrier();
    UNROLL for (int i = 0; i < TAPS * 4; i++) {
        int output = b_column(0) / 2 * 4 + i / 2 % 2 * 2 + b_column(0) % 2;
        weights->tap[i / 4].words[i % 4] =
            staged[i / 4 * UNIT_WORDS + (output * MMA_SIDE + b_depth(i % 2 * 2)) / 2];
    }
}

DEVICE int result_strip(int pixel) {
    return own_strip(pixel % 2);
}

DEVICE int result_column(int pixel) {
    return sum_row(pixel & 2);
}

DEVICE int result_channel(void) {
    return own_unit() * MMA_SIDE + lane_id() % 4 * RESULTS;
}

typedef shifts reader;
#define own_reader own_shifts

DEVICE void add_row(sums *live, const char *row, const reader *mine, const filter *weights,
                    float values[RESULTS][RESULTS]) {
    UNROLL for (int strip = 0; strip < WAVE_STRIPS; strip++) {
        sum_fragment rows[SIDE];
        UNROLL for (int age = 0; age < SIDE; age++) {
            rows[age] = age < SIDE - 1 ? live->row[strip][age] : zero_sums();
        }
        UNROLL for (int x = 0; x < SIDE; x++) {
            a_fragment a;
            ptx_ldmatrix_x4(a.words, row + mine->at[strip][x]);
            UNROLL for (int age = 0; age < SIDE; age++) {
                multiply(&rows[age], &a, &weights->tap[(SIDE - 1 - age) * SIDE + x]);
            }
        }
        UNROLL for (int age = 1; age < SIDE; age++) {
            live->row[strip][age - 1] = rows[age];
        }
        UNROLL for (int e = 0; e < SUM_ELEMENTS; e++) {
            values[strip + (e & 2)][e / 4 * 2 + e % 2] = rows[0].elements[e];
        }
    }
}

#define ENTRY rows_slide_mix
#include "ops/conv/grouped/rows/slide.cuh"
