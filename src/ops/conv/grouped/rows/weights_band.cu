/* weights.cuh's product for depthwise filters. For each channel and row of the filter, it
 * multiplies 16 columns of the input by 8 of the gradient, and sums over the halves of all the
 * strips. Tap x is then the sum of the diagonal that lies x below the main one.
 *
 * It relies on the fragments of tile/mma.cuh. Lane t of the four in a row has strips t and t + 4.
 */
#include "ops/conv/grouped/rows/planes.cuh"

typedef struct sums {
    float row[PLANES][SIDE][4];
} sums;

typedef struct gradients {
    u32 plane[PLANES][2];
} gradients;

typedef int reader;

DEVICE reader own_reader(void) {
    return planes_at(lane_id() % 4 * SPAN + lane_id() / 4);
}

/* What lies past a strip's end reaches only diagonals that are no tap's. */
DEVICE pixel_pair read_columns(const char *at, int eighths) {
    return pair_up(read_pixel(at, eighths), read_pixel(at + ROW_BYTES / 2, eighths));
}

DEVICE void read_gradients(gradients *to, const char *row, const reader *mine) {
    UNROLL for (int half = 0; half < 2; half++) {
        pixel_pair pair = read_columns(row + *mine, half);
        UNROLL for (int plane = 0; plane < PLANES; plane++) {
            to->plane[plane][half] = pair.plane[plane];
        }
    }
}

DEVICE void add_row(sums *total, const char *row, const reader *mine, const gradients live[SIDE]) {
    row += *mine;
    pixel_pair eighths[3] = {read_columns(row, 0), read_columns(row, 1), read_columns(row, 2)};
    UNROLL for (int plane = 0; plane < PLANES; plane++) {
        u32 a[4] = {eighths[0].plane[plane], eighths[1].plane[plane], eighths[1].plane[plane],
                    eighths[2].plane[plane]};
        UNROLL for (int y = 0; y < SIDE; y++) {
            multiply_half(total->row[plane][y], a, live[y].plane[plane]);
        }
    }
}

/* The lane's two columns' part of diagonal lane / 4. */
DEVICE float diagonal_part(const float product[4]) {
    float sum = 0;
    UNROLL for (int e = 0; e < 2; e++) {
        float own = sum_row(0) >= sum_column(e) ? product[e] : product[e + 2];
        sum += shuffle_float(own, (lane_id() + 4 * sum_column(e)) % AW_WAVE_SIZE);
    }
    return sum;
}

/* Gives the lane that differs in `bit` one value of two, and adds what it gives to the other. */
DEVICE float trade(float first, float second, int bit) {
    bool keeps_second = lane_id() & bit;
    return (keeps_second ? second : first) +
           shuffle_float(keeps_second ? first : second, lane_id() ^ bit);
}

DEVICE void write_sums(const aw_rows_args *args, share ours, const sums *total, float *partials) {
    int height = args->slide.axis[1].filter, width = args->slide.axis[2].filter;
    int channel = ours.channel + wave_id() * PLANES + lane_id() % 4, x = lane_id() / 4;
    UNROLL for (int y = 0; y < SIDE; y++) {
        float part[PLANES];
        UNROLL for (int plane = 0; plane < PLANES; plane++) {
            part[plane] = diagonal_part(total->row[plane][y]);
        }
        float sum = trade(trade(part[0], part[1], 1), trade(part[2], part[3], 1), 2);
        if (channel < args->channels && y < height && x < width)
            partials[(channel * height + y) * width + x] = sum;
    }
}

#define ENTRY rows_weights_band
#include "ops/conv/grouped/rows/weights.cuh"
