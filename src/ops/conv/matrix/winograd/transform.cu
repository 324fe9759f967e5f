/* Winograd's F(4x4, 3x3), between tiles of a tensor and their 6x6 points. A thread has one channel
 * of one tile. SIDE says which tensor, and TO_POINTS which way.
 *
 * Along one axis, y = collect(evaluate(w) * spread(x)). The points are 0, +-NEAR, +-FAR and
 * infinity. The weight gradient is the same product with the roles of w and y exchanged, so it uses
 * the transposes of `evaluate` and `collect`.
 */
#include "ops/conv/gpu/epilogue.cuh"
#include "ops/conv/matrix/padding.cuh"
#include "ops/conv/matrix/winograd/transform_args.h"
#include "tile/divide.cuh"

#define POINTS AW_INPUT_SIDE
#define INFINITE_POINT (POINTS - 1)

/* Rounding errors grow a quarter as much with these as with the usual 1 and 2. */
#define NEAR 0.6875
#define FAR 1.4375

DEVICE double point_at(int point) {
    return (point == 0 ? 0 : point <= 2 ? NEAR : FAR) * (point % 2 ? 1 : -1);
}

/* A coefficient of the monic polynomial whose roots are all the other finite points. */
DEVICE double spread(int point, int power) {
    double own = point_at(point), other = point <= 2 ? FAR * FAR : NEAR * NEAR;
    if (point != 0 && point != INFINITE_POINT)
        return power == 1 ? -own * other : power == 2 ? -other : power == 3 ? own : power == 4;
    power -= point == INFINITE_POINT;
    return power == 0   ? NEAR * NEAR * FAR * FAR
           : power == 2 ? -NEAR * NEAR - FAR * FAR
                        : power == 4;
}

DEVICE double collect(int point, int power) {
    double x = point_at(point);
    if (point == INFINITE_POINT)
        return power == SIDE - 1;
    return (power > 0 ? x : 1) * (power > 1 ? x : 1) * (power > 2 ? x : 1);
}

/* The same powers, divided by spread's polynomial at its own point. */
DEVICE double evaluate(int point, int power) {
    double x = point_at(point), value = 0;
    UNROLL for (int i = POINTS - 1; i >= 0; i--) {
        value = value * x + spread(point, i);
    }
    return collect(point, power) / (point == INFINITE_POINT ? 1 : value);
}

DEVICE float coefficient(int point, int at) {
    return (float)(SIDE == AW_INPUT_SIDE    ? spread(point, at)
                   : SIDE == AW_OUTPUT_SIDE ? collect(point, at)
                                            : evaluate(point, at));
}

#define FROM_SIDE (TO_POINTS ? SIDE : POINTS)
#define TO_SIDE (TO_POINTS ? POINTS : SIDE)

/* Transforms `count` rows into columns, so that twice does both axes. */
DEVICE void transform_rows(float to[POINTS][POINTS], const float from[POINTS][POINTS], int count) {
    UNROLL for (int row = 0; row < count; row++) {
        UNROLL for (int i = 0; i < TO_SIDE; i++) {
            to[i][row] = 0;
            UNROLL for (int j = 0; j < FROM_SIDE; j++) {
                float factor = TO_POINTS ? coefficient(i, j) : coefficient(j, i);
                if (factor != 0)
                    to[i][row] += factor * from[row][j];
            }
        }
    }
}

DEVICE void transform(float values[POINTS][POINTS]) {
    float half[POINTS][POINTS];
    transform_rows(half, values, FROM_SIDE);
    transform_rows(values, half, TO_SIDE);
}

typedef struct tile_place {
    u32 outer, channel;
    int start[2];
} tile_place;

DEVICE void load_tile(const aw_transform_args *args, const tile_place *tile,
                      float values[POINTS][POINTS]) {
    const aw_strides *strides = &args->epilogue.output_strides;
    const float *tensor = (const float *)args->epilogue.output +
                          offset_of(strides, tile->outer, tile->channel, 0, 0, 0);
    i64 offset[2][SIDE];
    bool inside[2][SIDE];
    UNROLL for (int axis = 0; axis < 2; axis++) {
        UNROLL for (int i = 0; i < SIDE; i++) {
            i64 at = tile->start[axis] + i;
            inside[axis][i] = find_source(&at, args->axis[axis].size, args->axis[axis].pad_mode);
            offset[axis][i] = inside[axis][i] ? at * strides->space[1 + axis] : 0;
        }
    }
    UNROLL for (int i = 0; i < SIDE * SIDE; i++) {
        int y = i / SIDE, x = i % SIDE;
        float value = tensor[offset[0][y] + offset[1][x]];
        values[y][x] = inside[0][y] && inside[1][x] ? value : 0;
    }
}

DEVICE void store_tile(const aw_transform_args *args, const tile_place *tile,
                       const float values[POINTS][POINTS]) {
    const aw_epilogue_args *epilogue = &args->epilogue;
    float channel_bias = epilogue_bias(epilogue, tile->channel);
    UNROLL for (int row = 0; row < SIDE; row++) {
        float sums[SIDE], bias[SIDE];
        run_place places[SIDE];
        UNROLL for (int i = 0; i < SIDE; i++) {
            int y = tile->start[0] + row, x = tile->start[1] + i;
            sums[i] = values[row][i];
            bias[i] = channel_bias;
            places[i].output_at =
                offset_of(&epilogue->output_strides, tile->outer, tile->channel, 0, y, x);
            places[i].residual_at =
                offset_of(&epilogue->residual_strides, tile->outer, tile->channel, 0, y, x);
            places[i].exists = y < args->axis[0].size && x < args->axis[1].size;
        }
        if (SIDE == CHUNK_RESULTS && args->chunked)
            epilogue_store_runs(epilogue, 1, CHUNK_RESULTS, sums, bias, places);
        else
            epilogue_store_runs(epilogue, SIDE, 1, sums, bias, places);
    }
}

KERNEL(AW_TRANSFORM_THREADS, 2) winograd_transform(const aw_transform_args given) {
    const aw_transform_args *args = arguments_at(given);
    u32 index = block_x(), block_channels = 1U << args->channel_shift;
    tile_place tile;
    tile.channel = take_digit(&index, args->channel_blocks) * block_channels +
                   (thread_id() & (block_channels - 1));
    index = (index * AW_TRANSFORM_THREADS + thread_id()) >> args->channel_shift;
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (index >= args->tiles || tile.channel >= args->channels)
        return;
    float *points = args->points + index * args->tile_stride + tile.channel;
    tile.outer = args->first_tile + index;
    UNROLL for (int axis = 1; axis >= 0; axis--) {
        tile.start[axis] = (int)take_digit(&tile.outer, args->axis[axis].tiles) * AW_OUTPUT_SIDE +
                           args->axis[axis].start;
    }
    float values[POINTS][POINTS];
#if TO_POINTS
    load_tile(args, &tile, values);
    transform(values);
    UNROLL for (int i = 0; i < POINTS * POINTS; i++, points += args->point_stride) {
        *points = values[i / POINTS][i % POINTS];
    }
#else
    UNROLL for (int i = 0; i < POINTS * POINTS; i++, points += args->point_stride) {
        values[i / POINTS][i % POINTS] = *points;
    }
    transform(values);
    store_tile(args, &tile, values);
#endif
}
