/* Group norm in fp64, from the caller's form of the problem alone. */
#include "ops/common/reference.h"
#include "ops/norm/norm.h"

#include <math.h>

/* Of zero-mean data in fp64, so plain sums are exact enough. */
typedef struct sums {
    double count, values, squares;
} sums;

static void sum_space(sums *total, const aw_tensor_desc *x, aw_random_data data, int axis,
                      int64_t offset) {
    if (axis == x->rank) {
        double value = aw_random_value(data, offset);
        *total = (sums){total->count + 1, total->values + value, total->squares + value * value};
    }
    for (int64_t i = 0; axis < x->rank && i < x->shape[axis]; i++)
        sum_space(total, x, data, axis + 1, offset + i * x->strides[axis]);
}

static sums sum_group(const aw_spec *spec, uint64_t seed, int64_t sample, int64_t group) {
    const aw_tensor_desc *x = aw_spec_tensor(spec, AW_GROUP_NORM_X);
    aw_random_data data = aw_random_operand(&spec->base, seed, AW_GROUP_NORM_X);
    int64_t channels = x->shape[1] / spec->desc.norm.groups;
    sums total = {0};
    for (int64_t c = group * channels; c < (group + 1) * channels; c++)
        sum_space(&total, x, data, 2, sample * x->strides[0] + c * x->strides[1]);
    return total;
}

static aw_norm_moments moments_of(sums total) {
    double mean = total.values / total.count;
    return (aw_norm_moments){total.count, mean, fmax(total.squares / total.count - mean * mean, 0)};
}

aw_norm_moments aw_norm_reference_merge(const aw_problem *problem, uint64_t seed, int operand,
                                        int64_t sample, int64_t group) {
    sums total = {0};
    for (int64_t part = 0; part < problem->operands[operand].tensor.shape[0]; part++) {
        double given[3];
        for (int i = 0; i < 3; i++)
            given[i] =
                aw_reference_input(problem, seed, operand, (int64_t[]){part, sample, group, i});
        total.count += given[0];
        total.values += given[0] * given[1];
        total.squares += given[0] * (given[2] + given[1] * given[1]);
    }
    return moments_of(total);
}

aw_expected aw_norm_reference(const aw_problem *problem, uint64_t seed, const int64_t *index) {
    const aw_spec *spec = aw_spec_of(problem);
    const aw_group_norm_desc *desc = &spec->desc.norm;
    bool measures = spec->pass == AW_GROUP_NORM_MEASURE;
    int64_t channels = aw_spec_tensor(spec, AW_GROUP_NORM_X)->shape[1] / desc->groups;
    int64_t sample = index[measures], group = measures ? index[2] : index[1] / channels;
    aw_norm_moments total =
        spec->pass == AW_GROUP_NORM_APPLY
            ? aw_norm_reference_merge(problem, seed, AW_GROUP_NORM_STATISTICS, sample, group)
            : moments_of(sum_group(spec, seed, sample, group));
    double mean = total.mean, variance = total.variance;
    if (measures)
        return (aw_expected){(double[]){total.count, mean, variance}[index[3]], 0, sqrt(variance)};

    double scale = 1 / sqrt(variance + desc->epsilon);
    if (aw_spec_has(spec, AW_GROUP_NORM_WEIGHT))
        scale *= aw_reference_input(problem, seed, AW_GROUP_NORM_WEIGHT, &index[1]);
    double linear = (aw_reference_input(problem, seed, AW_GROUP_NORM_X, index) - mean) * scale +
                    aw_reference_input(problem, seed, AW_GROUP_NORM_BIAS, &index[1]);
    double slack = 0x1p-20 * fabs(mean * scale); /* the mean is kept in f32 */
    return (aw_expected){aw_reference_activate(desc->activation, desc->leaky_slope, linear), linear,
                         slack / 4 / aw_output_epsilon(problem)};
}

double aw_norm_reference_operations(const aw_problem *problem) {
    const aw_spec *spec = aw_spec_of(problem);
    const aw_tensor_desc *x = aw_spec_tensor(spec, AW_GROUP_NORM_X);
    if (spec->pass == AW_GROUP_NORM_APPLY)
        return 32 * (double)aw_spec_tensor(spec, AW_GROUP_NORM_STATISTICS)->shape[0];
    return 4 * (double)aw_tensor_elements(x) / (double)(x->shape[0] * spec->desc.norm.groups);
}
