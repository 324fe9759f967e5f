/* slide.cuh's product for wide depthwise filters, on the matrix unit.
 *
 * It relies on the fragments of tile/mma.cuh. With a b that is block diagonal over the four lanes
 * of a row, each lane multiplies its own four values of a by a 4 x 2 matrix of its own, for two
 * rows at once. Here those are four columns of one channel, and two such matrices are the band by
 * which eight columns give two outputs. That does the work of 14 fused multiply-adds in one
 * instruction.
 */
#include "ops/conv/grouped/window/pairs.cuh"
#include "ops/conv/grouped/window/window.cuh"

static_assert(COLUMNS == 4 && WIDTH == 7 && DOWN == 1 && UP == 1,
              "a band is two outputs by a chunk");

/* Shared memory holds chunks [row of the filter][lane][entry]. Entry 2 * team + output is that row,
 * moved along by the output's column. The last entry is zeros, for the lanes off the diagonal. */
#define ENTRIES 9

typedef struct filter {
    const chunk *entry;
} filter;

typedef struct operands {
    u32 part[LANES][2][4];
} operands;

DEVICE void stage_filters(const aw_window_args *args, int first_channel) {
    const aw_slide_filter *weights = &args->slide.filter;
    UNROLL for (int turn = 0; turn < CEIL_DIV(HEIGHT * LANES * ENTRIES, AW_TEAM_THREADS); turn++) {
        int index = turn * AW_TEAM_THREADS + thread_id(), entry = index % ENTRIES;
        int channel = first_channel + entry / 2 * LANES + index / ENTRIES % LANES;
        int y = index / (ENTRIES * LANES);
        bool exists =
            entry < ENTRIES - 1 && channel < args->channels && y < args->slide.axis[1].filter;
        u32 width = exists ? args->slide.axis[2].filter : 0;
        const element *from = (const element *)weights->weights + channel * weights->group +
                              y * weights->tap[1] - entry % 2 * weights->tap[2];
        chunk row = zero_chunk();
        UNROLL for (int x = 0; x < CHUNK_ELEMENTS; x++, from += weights->tap[2]) {
            row.word[x / 2] |= load_half_if(from, (u32)(x - entry % 2) < width) << x % 2 * 16;
        }
        if (y < HEIGHT)
            ((chunk *)shared_memory())[index] = row;
    }
}

/* The bands would fill 112 registers, so they stay in shared memory. */
DEVICE void load_filter(const aw_window_args *, seat mine, int, filter *weights) {
    int entry = b_column(0) / 2 == mine.team ? b_column(0) : ENTRIES - 1;
    weights->entry = (const chunk *)shared_memory() + entry;
}

DEVICE void prepare(const u32 words[DOWN][SPAN * WORDS], operands *input) {
    UNROLL for (int i = 0; i < LANES * 8; i++) {
        int lane = i / 8, part = i / 4 % 2, x = 4 * part + 2 * (i % 2 + i / 2 % 2);
        input->part[lane][part][i % 4] = pair_at(words[0], x, x + 1, lane);
    }
}

DEVICE void add_row(float sums[ROW], const operands *input, const filter *weights, int, int ty) {
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        chunk band = weights->entry[(ty * LANES + lane) * ENTRIES];
        float *sum = sums + lane;
        UNROLL for (int part = 0; part < 2; part++) {
            multiply_pairs(sum, sum + 2 * LANES, LANES, input->part[lane][part],
                           band.word + 2 * part);
        }
    }
}

#define ENTRY window_slide_band
#include "ops/conv/grouped/window/slide.cuh"
