/* This reads only the caller's form of a problem, and shares nothing with the solvers' form, so it
 * checks the normalisation too.
 *
 * The filter slides over the image and gives the response: x and y, or y and x when transposed.
 * Every pass sums products over the same triples (image position, tap, response position). It holds
 * one of the three fixed, and multiplies the tensors of the other two.
 */
#include "ops/conv/reference.h"

#include "base/tensor.h"
#include "ops/common/reference.h"
#include "ops/norm/norm.h"

#include <math.h>

enum { IMAGE, FILTER, RESPONSE, ROLES };

typedef struct summation {
    const aw_conv_desc *desc;
    const aw_tensor_desc *tensor[ROLES];
    aw_random_data data[ROLES];
    int fixed;            /* the output's role */
    const int64_t *index; /* in the output */

    /* The innermost loop, over channels, or over samples in a weight gradient. */
    int64_t length, step[ROLES];
    int64_t terms; /* so far */

    /* Where x is normalised or activated first: the problem, the channel at which the innermost
     * loop starts, and the sum of the squares of the values so far. */
    const aw_conv_spec *prepared;
    uint64_t seed;
    int64_t first_channel;
    double squares;
} summation;

/* The image position that stands at a place in the padded image, or -1 for a zero. */
static int64_t unpad(aw_pad_mode mode, int64_t size, int64_t place) {
    if (place >= 0 && place < size)
        return place;
    switch (mode) {
    case AW_PAD_REFLECT:
        return place < 0 ? -place : size - 2 - (place - size);
    case AW_PAD_REPLICATE:
        return place < 0 ? 0 : size - 1;
    case AW_PAD_CIRCULAR:
        return (place + size) % size;
    default:
        return -1;
    }
}

static double prepared_value(const summation *sum, int64_t channel, double value) {
    const aw_problem *problem = &sum->prepared->base;
    const aw_conv_desc *desc = sum->desc;
    if (desc->norm_groups) {
        int64_t channels = problem->operands[AW_CONV_X].tensor.shape[1] / desc->norm_groups;
        aw_norm_moments group = aw_norm_reference_merge(problem, sum->seed, AW_CONV_X_STATISTICS,
                                                        sum->index[0], channel / channels);
        value = (value - group.mean) / sqrt(group.variance + desc->norm_epsilon);
        if (problem->operands[AW_CONV_NORM_WEIGHT].read)
            value *= aw_reference_input(problem, sum->seed, AW_CONV_NORM_WEIGHT, &channel);
        value += aw_reference_input(problem, sum->seed, AW_CONV_NORM_BIAS, &channel);
    }
    return aw_reference_activate(desc->input_activation, desc->leaky_slope, value);
}

static double sum_prepared(summation *sum, const int64_t *offset) {
    int x = sum->fixed == IMAGE ? RESPONSE : IMAGE;
    double total = 0;
    for (int64_t i = 0; i < sum->length; i++) {
        double value = prepared_value(sum, sum->first_channel + i,
                                      aw_random_value(sum->data[x], offset[x] + i * sum->step[x]));
        total += value * aw_random_value(sum->data[FILTER], offset[FILTER] + i * sum->step[FILTER]);
        sum->squares += value * value;
    }
    return total;
}

static double sum_innermost(summation *sum, const int64_t *offset) {
    if (sum->prepared)
        return sum_prepared(sum, offset);
    int a = (sum->fixed + 1) % ROLES, b = (sum->fixed + 2) % ROLES;
    double total = 0;
    for (int64_t i = 0; i < sum->length; i++)
        total += aw_random_value(sum->data[a], offset[a] + i * sum->step[a]) *
                 aw_random_value(sum->data[b], offset[b] + i * sum->step[b]);
    sum->terms += sum->length;
    return total;
}

static double sum_axes(summation *sum, int axis, const int64_t *offset);

/* The terms in which one tap of this axis meets one position of the response. */
static double sum_pair(summation *sum, int axis, const int64_t *offset, int64_t tap,
                       int64_t response) {
    const aw_conv_desc *desc = sum->desc;
    int i = axis - 2;
    int64_t place = response * desc->stride[i] + tap * desc->dilation[i] - desc->pad_low[i];
    place = unpad(desc->pad_mode[i], sum->tensor[IMAGE]->shape[axis] << desc->upsample, place);
    if (place < 0)
        return 0;
    int64_t at[ROLES] = {
        [IMAGE] = place >> desc->upsample,
        [FILTER] = desc->flip_filter ? sum->tensor[FILTER]->shape[axis] - 1 - tap : tap,
        [RESPONSE] = response,
    };
    int64_t inner[ROLES];
    for (int role = 0; role < ROLES; role++)
        inner[role] = offset[role] + at[role] * sum->tensor[role]->strides[axis];
    return sum_axes(sum, axis + 1, inner);
}

/* The terms that read one place of the padded image, if the output stands there. */
static double sum_place(summation *sum, int axis, const int64_t *offset, int64_t place) {
    const aw_conv_desc *desc = sum->desc;
    int i = axis - 2;
    if (unpad(desc->pad_mode[i], sum->tensor[IMAGE]->shape[axis], place) != sum->index[axis])
        return 0;
    double total = 0;
    for (int64_t tap = 0; tap < sum->tensor[FILTER]->shape[axis]; tap++) {
        int64_t start = place + desc->pad_low[i] - tap * desc->dilation[i];
        int64_t response = start / desc->stride[i];
        if (start >= 0 && start % desc->stride[i] == 0 &&
            response < sum->tensor[RESPONSE]->shape[axis])
            total += sum_pair(sum, axis, offset, tap, response);
    }
    return total;
}

/* The sum over this spatial axis and those after it. */
static double sum_axes(summation *sum, int axis, const int64_t *offset) {
    if (axis == sum->tensor[IMAGE]->rank)
        return sum_innermost(sum, offset);
    const aw_conv_desc *desc = sum->desc;
    int64_t at = sum->index[axis], taps = sum->tensor[FILTER]->shape[axis];
    double total = 0;
    if (sum->fixed == RESPONSE) {
        for (int64_t tap = 0; tap < taps; tap++)
            total += sum_pair(sum, axis, offset, tap, at);
    } else if (sum->fixed == FILTER) {
        for (int64_t response = 0; response < sum->tensor[RESPONSE]->shape[axis]; response++)
            total += sum_pair(sum, axis, offset, desc->flip_filter ? taps - 1 - at : at, response);
    } else {
        bool copies = desc->pad_mode[axis - 2] != AW_PAD_ZERO;
        total = sum_place(sum, axis, offset, at);
        for (int64_t i = 0; copies && i < desc->pad_low[axis - 2]; i++)
            total += sum_place(sum, axis, offset, -1 - i);
        for (int64_t i = 0; copies && i < desc->pad_high[axis - 2]; i++)
            total += sum_place(sum, axis, offset, sum->tensor[IMAGE]->shape[axis] + i);
    }
    return total;
}

/* Sets up the batch and channel axes. Transposed or not, the filter is [response channels, image
 * channels of one group, taps...]. */
static void start_sum(summation *sum, int64_t *offset) {
    const int64_t *image = sum->tensor[IMAGE]->strides, *filter = sum->tensor[FILTER]->strides;
    const int64_t *response = sum->tensor[RESPONSE]->strides, *index = sum->index;
    int64_t group_responses = sum->tensor[FILTER]->shape[0] / sum->desc->groups;
    int64_t group_images = sum->tensor[FILTER]->shape[1];
    if (sum->fixed == RESPONSE) {
        sum->length = group_images;
        sum->first_channel = index[1] / group_responses * group_images;
        offset[IMAGE] = index[0] * image[0] + sum->first_channel * image[1];
        offset[FILTER] = index[1] * filter[0];
        sum->step[IMAGE] = image[1];
        sum->step[FILTER] = filter[1];
    } else if (sum->fixed == IMAGE) {
        int64_t first = index[1] / group_images * group_responses;
        sum->first_channel = first;
        sum->length = group_responses;
        offset[RESPONSE] = index[0] * response[0] + first * response[1];
        offset[FILTER] = first * filter[0] + index[1] % group_images * filter[1];
        sum->step[RESPONSE] = response[1];
        sum->step[FILTER] = filter[0];
    } else {
        sum->length = sum->tensor[IMAGE]->shape[0];
        offset[IMAGE] = (index[0] / group_responses * group_images + index[1]) * image[1];
        offset[RESPONSE] = index[0] * response[1];
        sum->step[IMAGE] = image[0];
        sum->step[RESPONSE] = response[0];
    }
}

static double sum_products(const aw_conv_spec *conv, uint64_t seed, const int64_t *index,
                           double *spread) {
    bool transposed = conv->given.transposed;
    const int operand[ROLES] = {transposed ? AW_CONV_Y : AW_CONV_X, AW_CONV_W,
                                transposed ? AW_CONV_X : AW_CONV_Y};
    summation sum = {.desc = &conv->given, .index = index, .seed = seed};
    sum.prepared = conv->given.norm_groups || conv->given.input_activation ? conv : NULL;
    *spread = 1;
    for (int role = 0; role < ROLES; role++) {
        sum.tensor[role] = &conv->base.operands[operand[role]].tensor;
        sum.data[role] = aw_random_operand(&conv->base, seed, operand[role]);
        if (conv->base.operands[operand[role]].written)
            sum.fixed = role;
        else
            *spread *= aw_random_rms(sum.data[role]);
    }
    int64_t offset[ROLES] = {0};
    start_sum(&sum, offset);
    double total = sum_axes(&sum, 2, offset);
    *spread = sum.prepared ? sqrt(sum.squares) * aw_random_rms(sum.data[FILTER])
                           : *spread * sqrt((double)sum.terms);
    return total;
}

/* Sums y over this axis and those after it, but for the channels. */
static double sum_channel(const aw_tensor_desc *y, aw_random_data data, int axis, int64_t offset) {
    if (axis == y->rank)
        return aw_random_value(data, offset);
    double total = 0;
    for (int64_t i = 0; i < y->shape[axis]; i++)
        total += sum_channel(y, data, axis ? axis + 1 : 2, offset + i * y->strides[axis]);
    return total;
}

static double sum_gradients(const aw_conv_spec *conv, uint64_t seed, int64_t channel,
                            double *spread) {
    const aw_tensor_desc *y = &conv->base.operands[AW_CONV_Y].tensor;
    aw_random_data data = aw_random_operand(&conv->base, seed, AW_CONV_Y);
    *spread = sqrt((double)aw_tensor_elements(y) / (double)y->shape[1]) * aw_random_rms(data);
    return sum_channel(y, data, 0, channel * y->strides[1]);
}

aw_expected aw_conv_reference(const aw_problem *problem, uint64_t seed, const int64_t *index) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    const aw_conv_desc *desc = &conv->given;
    int output = aw_problem_output(problem);
    double spread = 0, added = aw_reference_input(problem, seed, AW_CONV_RESIDUAL, index);
    double sum = output == AW_CONV_BIAS ? sum_gradients(conv, seed, index[0], &spread)
                                        : sum_products(conv, seed, index, &spread);
    if (output != AW_CONV_BIAS)
        added += aw_reference_input(problem, seed, AW_CONV_BIAS, &index[1]);
    double before = aw_reference_input(problem, seed, output, index);
    double linear = desc->alpha * sum + added + desc->beta * before;
    if (problem->operands[output].tensor.dtype == AW_I32)
        linear = aw_wrapped_product(aw_wrapped_product(desc->alpha, sum) + added +
                                        aw_wrapped_product(desc->beta, before),
                                    1);
    return (aw_expected){aw_reference_activate(desc->activation, desc->leaky_slope, linear), linear,
                         fabs(desc->alpha) * spread};
}

double aw_conv_reference_operations(const aw_problem *problem) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    if (!conv->given.norm_groups && !conv->given.input_activation)
        return 0;
    double terms = (double)aw_tensor_elements(&problem->operands[AW_CONV_W].tensor) /
                   (double)problem->operands[AW_CONV_Y].tensor.shape[1];
    return terms * (double)(16 + 16 * problem->operands[AW_CONV_X_STATISTICS].tensor.shape[0]);
}

double aw_conv_epsilon(const aw_problem *problem) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    bool tf32 = conv->tf32 && conv->given_pass != AW_CONV_GRAD_BIAS;
    return tf32 ? aw_epsilon_of(AW_F16) : aw_output_epsilon(problem);
}
