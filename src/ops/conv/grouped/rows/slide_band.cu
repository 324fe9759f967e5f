/* slide.cuh's product for depthwise filters: a row of the filter is a banded matrix, which takes 16
 * columns of one channel to 8.
 *
 * It relies on the fragments of tile/mma.cuh. Rows g and g + 8 of a product are the two halves of
 * strip g. Depths and outputs are renumbered so that lane t of the four in a row has every fourth
 * column from t on, which spreads its reads over the banks.
 */
#include "ops/conv/grouped/rows/planes.cuh"

typedef struct filter {
    u32 band[PLANES][SIDE][2];
} filter;

typedef struct sums {
    float row[PLANES][SIDE - 1][4];
} sums;

/* Of a lane's four columns, at most two neighbours meet a tap. */
DEVICE void load_filter(const aw_rows_args *args, share ours, filter *weights) {
    const aw_slide_filter *given = &args->slide.filter;
    int output = b_column(0) / 2 + b_column(0) % 2 * 4, lead = lane_id() % 4 - output;
    int tap = lead & 3, skipped = (tap - lead) / 4, channel = ours.channel + wave_id() * PLANES;
    int width = channel < args->channels ? args->slide.axis[2].filter : 0;
    const element *first =
        (const element *)given->weights + channel * given->group + tap * given->tap[2];
    UNROLL for (int i = 0; i < PLANES * SIDE; i++) {
        int plane = i / SIDE, y = i % SIDE, taps = y < args->slide.axis[1].filter ? width : 0;
        const element *from = first + plane * given->group + y * given->tap[1];
        u32 low = load_half_if(from, tap < taps);
        u32 high = SIDE > 4 ? load_half_if(from + 4 * given->tap[2], tap + 4 < taps) : 0;
        u64 band = (u64)(low | high << 16) << 16 * skipped;
        weights->band[plane][y][0] = (u32)band;
        weights->band[plane][y][1] = (u32)(band >> 32);
    }
}

DEVICE int result_strip(int) {
    return lane_id() / 4;
}

DEVICE int result_column(int pixel) {
    return lane_id() % 4 + 4 * pixel;
}

DEVICE int result_channel(void) {
    return wave_id() * PLANES;
}

typedef struct reader {
    int at[2];
    bool reaches_last; /* its last column is still the strip's */
} reader;

DEVICE reader own_reader(void) {
    int first = result_strip(0) * SPAN + result_column(0);
    reader mine = {{planes_at(first), planes_at(first + 4)},
                   result_column(SIDE > 4 ? 5 : 4) < SPAN};
    return mine;
}

DEVICE void add_row(sums *live, const char *row, const reader *mine, const filter *weights,
                    float values[RESULTS][RESULTS]) {
    pixel_pair eighths[3];
    UNROLL for (int i = 0; i < 3; i++) {
        u64 pixels[2] = {0, 0};
        UNROLL for (int j = 0; j < 2; j++) {
            int first = 8 * i + 4 * j;
            if (first + 4 <= SPAN || (first < SPAN && mine->reaches_last))
                pixels[j] = read_pixel(row + mine->at[j], i);
        }
        eighths[i] = pair_up(pixels[0], pixels[1]);
    }
    float oldest[PLANES][4];
    UNROLL for (int age = 0; age < SIDE; age++) {
        UNROLL for (int plane = 0; plane < PLANES; plane++) {
            u32 a[4] = {eighths[0].plane[plane], eighths[1].plane[plane], eighths[1].plane[plane],
                        eighths[2].plane[plane]};
            float *to = age ? live->row[plane][age - 1] : oldest[plane];
            UNROLL for (int e = 0; e < 4; e++) {
                to[e] = age < SIDE - 1 ? live->row[plane][age][e] : 0;
            }
            multiply_half(to, a, weights->band[plane][SIDE - 1 - age]);
        }
    }
    UNROLL for (int i = 0; i < RESULTS * PLANES; i++) {
        values[i / PLANES][i % PLANES] = oldest[i % PLANES][i / PLANES];
    }
}

#define ENTRY rows_slide_band
#include "ops/conv/grouped/rows/slide.cuh"
