/* slide.cuh's product for small groups: each tap is a block-diagonal matrix over a unit's channels.
 *
 * It relies on the fragments of tile/mma.cuh. The rows of a product are a strip's columns. Output
 * channels are renumbered so that each lane has four neighbours.
 */
#include "ops/conv/grouped/rows/sums.cuh"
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

typedef struct operands {
    a_fragment shifted[WAVE_STRIPS][SIDE];
} operands;

DEVICE operands read_row(const char *row) {
    operands input;
    UNROLL for (int i = 0; i < WAVE_STRIPS * SIDE; i++) {
        ptx_ldmatrix_x4(input.shifted[i / SIDE][i % SIDE].words,
                        quarter_line(row, i / SIDE, i % SIDE, lane_id() / 8 % 2, lane_id() / 16));
    }
    return input;
}

DEVICE void add_row(sums *live, const operands *input, const filter *weights, char *finished) {
    UNROLL for (int strip = 0; strip < WAVE_STRIPS; strip++) {
        sum_fragment rows[SIDE];
        UNROLL for (int age = 0; age < SIDE; age++) {
            rows[age] = age < SIDE - 1 ? live->row[strip][age] : zero_sums();
        }
        UNROLL for (int x = 0; x < SIDE; x++) {
            UNROLL for (int age = 0; age < SIDE; age++) {
                multiply(&rows[age], &input->shifted[strip][x], &weights->tap[(SIDE - 1 - age) * SIDE + x]);
            }
        }
        UNROLL for (int age = 1; age < SIDE; age++) {
            live->row[strip][age - 1] = rows[age];
        }
        char *to = finished +
                   sums_at(own_strip(strip) * COLUMNS + sum_row(0), 4 * own_unit() + lane_id() % 4);
        UNROLL for (int half = 0; half < 2; half++) {
            const float *sum = rows[0].elements + 2 * half;
            store_sums(to + 8 * half * SUM_PIXEL_BYTES, sum[0], sum[1], sum[4], sum[5]);
        }
    }
}

#define ENTRY rows_slide_mix
#include "ops/conv/grouped/rows/slide.cuh"
