/* Pooling in fp64, from the caller's form of the problem alone: a visit to each place in the
 * window. */
#include "ops/common/reference.h"
#include "ops/pooling/pooling.h"

#include <math.h>
#include <string.h>

enum { X = AW_POOLING_X, Y = AW_POOLING_Y, INDICES = AW_POOLING_INDICES };

/* Moves an index of y to that of x at a place in its window, or back. False if there is none. */
static bool across(const aw_spec *spec, int to, int64_t place, int64_t *index) {
    const aw_pooling_desc *desc = &spec->desc.pooling;
    const aw_tensor_desc *tensor = aw_spec_tensor(spec, to);
    for (int i = tensor->rank - 3; i >= 0; place /= desc->window[i--]) {
        int64_t shift = place % desc->window[i] - desc->pad_low[i], *at = &index[i + 2];
        if (to == Y && (*at - shift) % desc->stride[i])
            return false;
        *at = to == X ? *at * desc->stride[i] + shift : (*at - shift) / desc->stride[i];
        if (*at < 0 || *at >= tensor->shape[i + 2])
            return false;
    }
    return true;
}

/* What a mean divides by, at an index of y. */
static double divisor(const aw_spec *spec, const int64_t *index) {
    const aw_pooling_desc *desc = &spec->desc.pooling;
    const aw_tensor_desc *x = aw_spec_tensor(spec, X);
    double count = 1;
    for (int i = 0; i + 2 < x->rank; i++) {
        double window = (double)desc->window[i];
        double first = (double)(index[i + 2] * desc->stride[i] - desc->pad_low[i]);
        count *= desc->mode == AW_POOLING_PADDED_MEAN
                     ? window
                     : fmin(first + window, (double)x->shape[i + 2]) - fmax(first, 0);
    }
    return count;
}

aw_expected aw_pooling_reference(const aw_problem *problem, uint64_t seed, int output,
                                 const int64_t *index) {
    const aw_spec *spec = aw_spec_of(problem);
    const aw_pooling_desc *desc = &spec->desc.pooling;
    int input = output == X ? Y : X;
    double sum = 0, squares = 0, best = -INFINITY, best_place = 0;
    for (int64_t place = 0; place < desc->window[0] * desc->window[1] * desc->window[2]; place++) {
        int64_t other[AW_MAX_RANK];
        memcpy(other, index, sizeof other);
        if (!across(spec, input, place, other))
            continue;
        double value = aw_reference_input(problem, seed, input, other);
        best_place = value > best ? (double)place : best_place;
        best = fmax(best, value);
        if (desc->mode != AW_POOLING_MAX)
            value /= divisor(spec, output == X ? other : index);
        else if (output == X)
            value *= aw_reference_input(problem, seed, INDICES, other) == (double)place;
        sum += value;
        squares += value * value;
    }
    if (desc->mode == AW_POOLING_MAX && output != X)
        return (aw_expected){output == Y ? best : best_place};
    double slack = aw_spec_tensor(spec, X)->dtype == AW_F16 ? 0x1p-24 : 0;
    return (aw_expected){sum, 0, sqrt(squares) + slack / 4 / aw_output_epsilon(problem)};
}
