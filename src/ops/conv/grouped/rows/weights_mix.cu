/* weights.cuh's product for small groups: for each tap, a unit's output channels by its input
 * channels, summed over a strip's columns. It relies on the fragments of tile/mma.cuh. */
#include "ops/conv/grouped/rows/units.cuh"

#define KEPT_CHUNKS (TAPS * 2 * AW_WAVE_SIZE) /* of one wave's sums */

static_assert(THREADS / AW_WAVE_SIZE * KEPT_CHUNKS * CHUNK_BYTES <= STAGES * 2 * ROW_BYTES,
              "the stages have room for the sums");

typedef struct sums {
    sum_fragment tap[TAPS];
} sums;

typedef struct gradients {
    a_fragment strip[WAVE_STRIPS];
} gradients;

typedef struct reader {
    shifts input;
    int output[WAVE_STRIPS];
} reader;

DEVICE reader own_reader(void) {
    reader mine = {own_shifts()};
    UNROLL for (int strip = 0; strip < WAVE_STRIPS; strip++) {
        mine.output[strip] = quarter_at(strip, 0, lane_id() / 16, lane_id() / 8 % 2);
    }
    return mine;
}

DEVICE void read_gradients(gradients *to, const char *row, const reader *mine) {
    UNROLL for (int strip = 0; strip < WAVE_STRIPS; strip++) {
        ptx_ldmatrix_x4_trans(to->strip[strip].words, row + mine->output[strip]);
    }
}

DEVICE void add_row(sums *total, const char *row, const reader *mine, const gradients live[SIDE]) {
    UNROLL for (int i = 0; i < WAVE_STRIPS * SIDE; i++) {
        int strip = i / SIDE, x = i % SIDE;
        b_fragment b;
        ptx_ldmatrix_x4_trans(b.words, row + mine->input.at[strip][x]);
        UNROLL for (int y = 0; y < SIDE; y++) {
            multiply(&total->tap[y * SIDE + x], &live[y].strip[strip], &b);
        }
    }
}

/* A unit's waves meet in shared memory, and each then adds up some halves of their fragments. */
DEVICE void write_sums(const aw_rows_args *args, share ours, const sums *total, float *partials) {
    chunk_view *held = (chunk_view *)shared_memory() + lane_id();
    barrier();
    UNROLL for (int half = 0; half < TAPS * 2; half++) {
        chunk_view four;
        UNROLL for (int e = 0; e < CHUNK_SUMS; e++) {
            four.sums[e] = total->tap[half / 2].elements[half % 2 * CHUNK_SUMS + e];
        }
        held[wave_id() * KEPT_CHUNKS + half * AW_WAVE_SIZE].whole = four.whole;
    }
    barrier();

    held += own_unit() * UNIT_WAVES * KEPT_CHUNKS;
    int height = args->slide.axis[1].filter, width = args->slide.axis[2].filter;
    int size = args->group.value; /* a power of two */
    UNROLL for (int turn = 0; turn < CEIL_DIV(TAPS * 2, UNIT_WAVES); turn++) {
        u32 half = turn * UNIT_WAVES + wave_id() % UNIT_WAVES;
        int y = half / 2 / SIDE, x = half / 2 % SIDE;
        if (y >= height || x >= width)
            continue;
        float sum[CHUNK_SUMS] = {0};
        UNROLL for (int wave = 0; wave < UNIT_WAVES; wave++) {
            chunk_view four = {held[wave * KEPT_CHUNKS + half * AW_WAVE_SIZE].whole};
            UNROLL for (int e = 0; e < CHUNK_SUMS; e++) {
                sum[e] += four.sums[e];
            }
        }
        UNROLL for (int e = 0; e < CHUNK_SUMS; e++) {
            int channel = ours.channel + own_unit() * MMA_SIDE + sum_row(e);
            int input = half % 2 * 8 + sum_column(e);
            if (channel < args->channels && (sum_row(e) ^ input) < size)
                partials[((channel * height + y) * width + x) * size + (input & (size - 1))] =
                    sum[e];
        }
    }
}

#define ENTRY rows_weights_mix
#include "ops/conv/grouped/rows/weights.cuh"
