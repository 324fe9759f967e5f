/* Batch norm in fp64, from the caller's form of the problem alone. */
#include "ops/common/reference.h"
#include "ops/batch_norm/batch_norm.h"

#include <math.h>

enum { X = AW_BATCH_NORM_X, DY = AW_BATCH_NORM_DY };

/* Of zero-mean data in fp64, so plain sums are exact enough. */
typedef struct sums {
    double count, x, xx, dy, dy_x;
} sums;

typedef struct inputs {
    const aw_tensor_desc *x, *dy; /* dy's strides are zeros where it is absent */
    aw_random_data x_data, dy_data;
} inputs;

static void sum_channel(sums *total, const inputs *in, int axis, int64_t x_at, int64_t dy_at) {
    if (axis == in->x->rank) {
        double x = aw_random_value(in->x_data, x_at), dy = aw_random_value(in->dy_data, dy_at);
        *total = (sums){total->count + 1, total->x + x, total->xx + x * x, total->dy + dy,
                        total->dy_x + dy * x};
        return;
    }
    for (int64_t i = 0; i < in->x->shape[axis]; i++)
        sum_channel(total, in, axis ? axis + 1 : 2, x_at + i * in->x->strides[axis],
                    dy_at + i * in->dy->strides[axis]);
}

aw_expected aw_batch_norm_reference(const aw_problem *problem, uint64_t seed, int output,
                                    const int64_t *index) {
    const aw_spec *spec = aw_spec_of(problem);
    const aw_batch_norm_desc *desc = &spec->desc.batch_norm;
    int64_t channel = index[output < AW_BATCH_NORM_WEIGHT];
    double given[AW_BATCH_NORM_OPERANDS] = {0};
    for (int t = 0; t < AW_BATCH_NORM_OPERANDS; t++)
        if (t >= AW_BATCH_NORM_WEIGHT || output < AW_BATCH_NORM_WEIGHT)
            given[t] =
                aw_reference_input(problem, seed, t, t < AW_BATCH_NORM_WEIGHT ? index : &channel);
    inputs in = {aw_spec_tensor(spec, X), aw_spec_tensor(spec, DY),
                 aw_random_operand(problem, seed, X), aw_random_operand(problem, seed, DY)};
    sums total = {0};
    double mean = given[AW_BATCH_NORM_RUNNING_MEAN];
    double variance = given[AW_BATCH_NORM_RUNNING_VARIANCE];
    if (spec->pass != AW_BATCH_NORM_INFERENCE) {
        sum_channel(&total, &in, 0, channel * in.x->strides[1], channel * in.dy->strides[1]);
        mean = total.x / total.count;
        variance = fmax(total.xx / total.count - mean * mean, 0);
    }
    double count = total.count, scale = 1 / sqrt(variance + desc->epsilon);
    if (problem->operands[AW_BATCH_NORM_SAVED_MEAN].read) {
        mean = given[AW_BATCH_NORM_SAVED_MEAN];
        scale = given[AW_BATCH_NORM_SAVED_SCALE];
    }
    double gain =
        scale * (aw_spec_has(spec, AW_BATCH_NORM_WEIGHT) ? given[AW_BATCH_NORM_WEIGHT] : 1);
    double dweight = scale * (total.dy_x - mean * total.dy), normal = (given[X] - mean) * scale;
    /* The mean is kept in f32. This is how far that may move a normalised x, over 4 * epsilon. */
    double slack =
        0x1p-22 * (fabs(mean) + sqrt(variance)) * scale / aw_problem_epsilon(problem, output);
    double y = (given[X] - mean) * gain + given[AW_BATCH_NORM_BIAS];
    double kept = (1 - desc->momentum) * given[output];
    switch (output) {
    case AW_BATCH_NORM_Y:
        return (aw_expected){y, y, slack * fabs(gain) / scale};
    case AW_BATCH_NORM_DX:
        return (aw_expected){gain * (given[DY] - (total.dy + normal * dweight) / count), 0,
                             fabs(gain) * fmax(aw_random_rms(in.dy_data), slack)};
    case AW_BATCH_NORM_RUNNING_MEAN:
        return (aw_expected){kept + desc->momentum * mean, 0, fmax(fabs(kept), sqrt(variance))};
    case AW_BATCH_NORM_RUNNING_VARIANCE:
        return (aw_expected){kept + desc->momentum * variance * count / fmax(count - 1, 1), 0,
                             0x1p-14};
    case AW_BATCH_NORM_SAVED_MEAN:
        return (aw_expected){mean, 0, sqrt(variance)};
    case AW_BATCH_NORM_SAVED_SCALE:
        return (aw_expected){scale};
    case AW_BATCH_NORM_DWEIGHT:
        return (aw_expected){dweight, 0, sqrt(count) * aw_random_rms(in.dy_data) * fmax(1, slack)};
    default:
        return (aw_expected){total.dy, 0, sqrt(count) * aw_random_rms(in.dy_data)};
    }
}
