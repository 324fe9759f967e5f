/* slide.cuh's product by fused multiply-adds, with the filter in registers. */
#include "ops/conv/grouped/window/window.cuh"

typedef struct alignas(4 * LANES) tap_weights {
    float lane[LANES];
} tap_weights;

typedef struct filter {
    float tap[HEIGHT][WIDTH][LANES];
} filter;

typedef struct operands {
    float value[DOWN][SPAN][LANES];
} operands;

/* Shared memory holds the block's filters as [piece][tap][channel]. */
DEVICE int filter_pitch(const aw_window_args *args) {
    return (args->teams.teams.value | 1) * LANES;
}

DEVICE void stage_filters(const aw_window_args *args, int first_channel) {
    const aw_slide_filter *weights = &args->slide.filter;
    int channels = MIN(args->teams.teams.value * LANES, args->channels - first_channel);
    int readers = TAPS > 16 ? 64 : 16, spacing = AW_TEAM_THREADS / readers; /* of one channel */
    ROLLED for (int tap = thread_id() % readers; tap < args->piece_count * TAPS; tap += readers) {
        taps at = piece_of(args, tap / TAPS);
        at.y += tap % TAPS / WIDTH;
        at.x += tap % WIDTH;
        bool exists = at.y < args->slide.axis[1].filter && at.x < args->slide.axis[2].filter;
        const element *from = (const element *)weights->weights + first_channel * weights->group +
                              at.z * weights->tap[0] + at.y * weights->tap[1] +
                              at.x * weights->tap[2];
        float *to = (float *)shared_memory() + tap * filter_pitch(args);
        ROLLED for (int first = thread_id() / readers; first < channels; first += 8 * spacing) {
            u32 held[8];
            UNROLL for (int i = 0; i < 8; i++) {
                int channel = first + i * spacing;
                held[i] =
                    load_element_if(from + channel * weights->group, exists & (channel < channels));
            }
            UNROLL for (int i = 0; i < 8; i++) {
                if (first + i * spacing < channels)
                    to[first + i * spacing] = value_at(held + i, 0, 0);
            }
        }
    }
}

DEVICE void load_filter(const aw_window_args *args, seat mine, int piece, filter *weights) {
    const float *from = (const float *)shared_memory() + (mine.taken ? mine.team * LANES : 0);
    UNROLL for (int tap = 0; tap < TAPS; tap++) {
        tap_weights loaded =
            *(const tap_weights *)(from + (piece * TAPS + tap) * filter_pitch(args));
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            weights->tap[tap / WIDTH][tap % WIDTH][lane] = loaded.lane[lane];
        }
    }
}

DEVICE void prepare(const u32 words[DOWN][SPAN * WORDS], operands *input) {
    UNROLL for (int y = 0; y < DOWN; y++) {
        UNROLL for (int i = 0; i < SPAN * LANES; i++) {
            input->value[y][i / LANES][i % LANES] = value_at(words[y], i / LANES, i % LANES);
        }
    }
}

DEVICE void add_row(float sums[ROW], const operands *input, const filter *weights, int y, int ty) {
    UNROLL for (int tx = 0; tx < WIDTH; tx++) {
        UNROLL for (int i = 0; i < ROW; i++) {
            int position = i / LANES * DOWN + tx, lane = i % LANES;
            if (position % UP == 0)
                sums[i] += input->value[y][position / UP][lane] * weights->tap[ty][tx][lane];
        }
    }
}

#define ENTRY window_slide_fma
#include "ops/conv/grouped/window/slide.cuh"
