/* cpu_pooling. A task writes a piece of one row, for a slab of channels. It stages each row that it
 * reads as f32 with the channels adjacent, so that the innermost loops are vectors in any layout.
 */
#include "base/arithmetic.h"
#include "ops/common/strided.h"
#include "ops/pooling/pooling.h"

#include <string.h>

enum { X = AW_POOLING_X, Y = AW_POOLING_Y, INDICES = AW_POOLING_INDICES };
enum { SLAB = 64, PIECE = AW_PATCH_ELEMENTS / SLAB };

typedef struct job {
    const aw_simd *simd;
    aw_pooling_shape shape;
    int to; /* the operand that is written: X or Y */
    char *address[AW_POOLING_OPERANDS];
} job;

/* Positions from at[2] on, in the row at[0], at[1] of one sample's slab. */
typedef struct piece {
    int64_t sample, channel, channels;
    int at[3], count;
} piece;

typedef struct range {
    int begin, end;
} range;

typedef struct buffers {
    float staged[PIECE * SLAB], results[PIECE * SLAB];
    int32_t places[PIECE * SLAB]; /* of y's piece, whether that is read or written */
} buffers;

/* The positions of the operand that is read which those from `first` to `last` depend on. */
static range sources(const job *all, int i, int first, int last) {
    const aw_pooling_axis *axis = &all->shape.axis[i];
    if (all->to == Y)
        return (range){(int)aw_max(first * axis->stride - axis->pad, 0),
                       (int)aw_min(last * axis->stride - axis->pad + axis->window, axis->size[X])};
    return (range){(int)aw_max(aw_floor_div(first + axis->pad - axis->window, axis->stride) + 1, 0),
                   (int)aw_min((last + axis->pad) / axis->stride + 1, axis->size[Y])};
}

static int32_t place_of(const aw_pooling_shape *shape, const int x[3], const int y[3]) {
    int32_t place = 0;
    for (int i = 0; i < 3; i++)
        place = place * shape->axis[i].window + x[i] + shape->axis[i].pad -
                y[i] * shape->axis[i].stride;
    return place;
}

/* Of each element in the mean at a position of y. */
static float share_of(const aw_pooling_shape *shape, const int y[3]) {
    int64_t count = shape->mode == AW_POOLING_MEAN ? 1 : shape->volume;
    for (int i = 0; i < 3 && shape->mode == AW_POOLING_MEAN; i++) {
        int first = y[i] * shape->axis[i].stride - shape->axis[i].pad;
        count *= aw_min(first + shape->axis[i].window, shape->axis[i].size[X]) - aw_max(first, 0);
    }
    return 1 / (float)count;
}

static aw_strided patch_of(const job *all, const piece *part, int t) {
    const aw_pooling_shape *shape = &all->shape;
    int64_t offset = part->sample * shape->sample_step[t] + part->channel * shape->channel_step[t];
    for (int i = 0; i < 3; i++)
        offset += part->at[i] * shape->axis[i].step[t];
    return (aw_strided){all->address[t],       shape->dtype,   offset,
                        part->count,           part->channels, shape->axis[2].step[t],
                        shape->channel_step[t]};
}

static void move_places(const job *all, const piece *part, int32_t *places) {
    aw_strided patch = patch_of(all, part, INDICES);
    for (int64_t r = 0; r < patch.rows; r++)
        for (int64_t c = 0; c < patch.columns; c++) {
            int64_t at = patch.offset + r * patch.row_stride + c * patch.column_stride;
            int32_t *place = &places[r * SLAB + c];
            if (all->to == X)
                *place = all->shape.index_bytes == 1 ? ((uint8_t *)patch.base)[at]
                                                     : ((int32_t *)patch.base)[at];
            else if (all->shape.index_bytes == 1)
                ((int8_t *)patch.base)[at] = (int8_t)*place;
            else
                ((int32_t *)patch.base)[at] = *place;
        }
}

/* A place below 0 marks a maximum that has seen nothing yet. */
static void take_maximum(float *restrict best, int32_t *restrict places, const float *restrict x,
                         int64_t channels, int32_t place) {
    for (int64_t c = 0; c < channels; c++) {
        bool wins = (places[c] < 0) | (!(x[c] <= best[c]) & (best[c] == best[c]));
        best[c] = wins ? x[c] : best[c];
        places[c] = wins ? place : places[c];
    }
}

static void add_share(float *restrict sums, const float *restrict values, int64_t channels,
                      float share) {
    for (int64_t c = 0; c < channels; c++)
        sums[c] += values[c] * share;
}

static void add_chosen(float *restrict sums, const float *restrict dy,
                       const int32_t *restrict places, int64_t channels, int32_t place) {
    for (int64_t c = 0; c < channels; c++) {
        float value = dy[c];
        sums[c] += places[c] == place ? value : 0;
    }
}

static void take_piece(const job *all, const piece *to, const piece *from, buffers *memory) {
    const aw_pooling_shape *shape = &all->shape;
    aw_strided patch = patch_of(all, from, X + Y - all->to);
    aw_rows rows = aw_strided_read(all->simd, &patch, memory->staged);
    if (all->to == X && shape->index_bytes)
        move_places(all, from, memory->places);
    for (int i = 0; i < to->count; i++) {
        int own[3] = {to->at[0], to->at[1], to->at[2] + i}, other[3] = {from->at[0], from->at[1]};
        const int *x = all->to == X ? own : other, *y = all->to == X ? other : own;
        range along = sources(all, 2, own[2], own[2]);
        float *results = memory->results + i * SLAB;
        for (other[2] = (int)aw_max(along.begin, from->at[2]);
             other[2] < aw_min(along.end, from->at[2] + from->count); other[2]++) {
            int j = other[2] - from->at[2];
            const float *values = rows.at + j * rows.pitch;
            if (shape->mode != AW_POOLING_MAX)
                add_share(results, values, to->channels, share_of(shape, y));
            else if (all->to == Y)
                take_maximum(results, memory->places + i * SLAB, values, to->channels,
                             place_of(shape, x, y));
            else
                add_chosen(results, values, memory->places + j * SLAB, to->channels,
                           place_of(shape, x, y));
        }
    }
}

static piece piece_of(const job *all, int64_t task) {
    const aw_pooling_shape *shape = &all->shape;
    piece mine = {0};
    for (int i = 2; i >= 0; i--) {
        int length = i == 2 ? PIECE : 1;
        int64_t pieces = aw_ceil_div(shape->axis[i].size[all->to], length);
        mine.at[i] = (int)(task % pieces) * length;
        task /= pieces;
    }
    mine.count = (int)aw_min(PIECE, shape->axis[2].size[all->to] - mine.at[2]);
    mine.sample = task / aw_ceil_div(shape->channels, SLAB);
    mine.channel = task % aw_ceil_div(shape->channels, SLAB) * SLAB;
    mine.channels = aw_min(SLAB, shape->channels - mine.channel);
    return mine;
}

static void run_task(const void *arguments, int64_t task, void *scratch) {
    const job *all = arguments;
    buffers *memory = scratch;
    piece to = piece_of(all, task), from = to;
    for (int i = 0; i < to.count * SLAB; i++) {
        memory->results[i] = 0;
        memory->places[i] = -1;
    }
    range planes = sources(all, 0, to.at[0], to.at[0]), rows = sources(all, 1, to.at[1], to.at[1]);
    range along = sources(all, 2, to.at[2], to.at[2] + to.count - 1);
    for (from.at[0] = planes.begin; from.at[0] < planes.end; from.at[0]++)
        for (from.at[1] = rows.begin; from.at[1] < rows.end; from.at[1]++)
            for (from.at[2] = along.begin; from.at[2] < along.end; from.at[2] += PIECE) {
                from.count = (int)aw_min(PIECE, along.end - from.at[2]);
                take_piece(all, &to, &from, memory);
            }
    aw_strided patch = patch_of(all, &to, all->to);
    aw_rows staged = aw_strided_stage(&patch, memory->staged);
    for (int i = 0; i < to.count; i++)
        memcpy(staged.at + i * staged.pitch, memory->results + i * SLAB,
               (size_t)to.channels * sizeof(float));
    aw_strided_write(all->simd, &patch, staged);
    if (all->to == Y && all->shape.index_bytes)
        move_places(all, &to, memory->places);
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    double visits = ((const aw_op *)problem->op)->operations(aw_spec_of(problem));
    aw_offers_add(offers,
                  (aw_offer){.microseconds = aw_cpu_pass_microseconds(visits, device->processors)});
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)config;
    const aw_spec *spec = aw_spec_of(problem);
    job all = {aw_simd_for(device->target), aw_pooling_shape_of(spec), aw_problem_output(problem)};
    const aw_pooling_axis *axis = all.shape.axis;
    aw_step step = {.task = run_task,
                    .tasks = all.shape.samples * aw_ceil_div(all.shape.channels, SLAB) *
                             axis[0].size[all.to] * axis[1].size[all.to] *
                             aw_ceil_div(axis[2].size[all.to], PIECE),
                    .arguments = &all,
                    .argument_bytes = sizeof all};
    for (int t = 0; t < AW_POOLING_OPERANDS; t++)
        aw_step_bind(&step, &all.address[t], aw_spec_place(spec, t));
    return aw_program_add(program, &step);
}

const aw_solver aw_pooling_cpu_solver = {
    .name = "cpu_pooling", .revision = 1, .offer = offer, .build = build};
