/* Pooling: its checks and its public functions. */
#include "ops/pooling/pooling.h"

#include "base/arithmetic.h"
#include "ops/common/check.h"
#include "ops/common/reference.h"
#include "ops/operators.h"

#include <inttypes.h>
#include <string.h>

enum { X = AW_POOLING_X, Y = AW_POOLING_Y, INDICES = AW_POOLING_INDICES };

static const char *const operand_names[AW_POOLING_OPERANDS] = {"x", "y", "indices"};
static const char *const passes[] = {"fwd", "bwd", NULL};
static const char *const modes[] = {"max", "mean", "padded_mean", NULL};

#define AXIS_FIELD(member, axis, usual)                                                            \
    {                                                                                              \
#member #axis, offsetof(aw_pooling_desc, member) + (axis) * sizeof(int64_t),               \
            AW_FIELD_COUNT, usual                                                                  \
    }
#define AXIS_FIELDS(axis)                                                                          \
    AXIS_FIELD(window, axis, 1), AXIS_FIELD(stride, axis, 1), AXIS_FIELD(pad_low, axis, 0),        \
        AXIS_FIELD(pad_high, axis, 0)

static const aw_field fields[] = {
    AW_FIELD(aw_pooling_desc, mode, AW_FIELD_NAMED, 0, modes),
    AXIS_FIELDS(0),
    AXIS_FIELDS(1),
    AXIS_FIELDS(2),
    {NULL},
};

/* Fills in one axis's defaults, and turns x's size along it into y's. */
static aw_status settle_axis(aw_pooling_desc *desc, int axis, int64_t *size) {
    int64_t window = desc->window[axis] = aw_max(desc->window[axis], 1);
    int64_t stride = desc->stride[axis] = desc->stride[axis] ? desc->stride[axis] : window;
    int64_t low = desc->pad_low[axis], high = desc->pad_high[axis];
    if (aw_max(*size, aw_max(window, stride)) > AW_POOLING_LONGEST)
        return AW_FAIL(AW_UNSUPPORTED, "axis %d of space has a size, window or stride above %d",
                       axis, AW_POOLING_LONGEST);
    if (low >= window || high >= window || !*size || *size + low + high < window)
        return AW_FAIL(AW_INVALID,
                       "axis %d of space has size %" PRId64 ", padding %" PRId64 " and %" PRId64
                       ", and window %" PRId64 "; padding must be less than the window, and the "
                       "window must fit an x that is not empty",
                       axis, *size, low, high, window);
    *size = (*size + low + high - window) / stride + 1;
    return AW_OK;
}

static double volume_of(const aw_pooling_desc *desc) {
    return (double)desc->window[0] * (double)desc->window[1] * (double)desc->window[2];
}

static aw_status check_indices(aw_spec *spec) {
    const aw_tensor_desc *y = aw_spec_tensor(spec, Y);
    aw_operand *indices = &spec->base.operands[INDICES];
    double volume = volume_of(&spec->desc.pooling);
    AW_TRY(aw_check_shape(spec, INDICES, y->rank, y->shape));
    if (indices->tensor.dtype != AW_I32 && (indices->tensor.dtype != AW_I8 || volume > 128))
        return AW_FAIL(AW_INVALID,
                       "indices is %s for a window of %.0f; it must be int32, or int8 up to 128",
                       aw_dtype_name(indices->tensor.dtype), volume);
    indices->choices = (int32_t)volume;
    return spec->pass == AW_POOLING_FORWARD ? aw_mark_output(spec, INDICES) : AW_OK;
}

static aw_status check(aw_spec *spec) {
    aw_pooling_desc *desc = &spec->desc.pooling;
    AW_TRY(aw_check_float(spec, X));
    AW_TRY(aw_check_rank(spec, X, 3, 5));
    aw_tensor_desc y = *aw_spec_tensor(spec, X);
    for (int axis = 0; axis < 3; axis++) {
        if (axis + 2 < y.rank) {
            AW_TRY(settle_axis(desc, axis, &y.shape[axis + 2]));
        } else {
            desc->window[axis] = desc->stride[axis] = 1;
            desc->pad_low[axis] = desc->pad_high[axis] = 0;
        }
    }
    if (volume_of(desc) > AW_POOLING_LONGEST)
        return AW_FAIL(AW_UNSUPPORTED, "the window has %.0f elements; the most is %d",
                       volume_of(desc), AW_POOLING_LONGEST);
    AW_TRY(aw_check_shape(spec, Y, y.rank, y.shape));
    AW_TRY(aw_check_type(spec, Y, X, false));
    if (desc->mode != AW_POOLING_MAX)
        memset(&spec->base.operands[INDICES], 0, sizeof spec->base.operands[INDICES]);
    else if (spec->pass == AW_POOLING_BACKWARD || aw_spec_has(spec, INDICES))
        AW_TRY(check_indices(spec));
    return aw_mark_output(spec, spec->pass == AW_POOLING_FORWARD ? Y : X);
}

static const aw_pooling_axis single = {{1, 1}, 1, 1};

static bool is_one_window(const aw_pooling_axis *axis) {
    return axis->size[Y] == 1 && axis->window == axis->size[X] && !axis->pad;
}

static void join_rows(aw_pooling_axis axis[3]) {
    int64_t length = (int64_t)axis[1].size[X] * axis[2].size[X];
    if (!is_one_window(&axis[1]) || !is_one_window(&axis[2]) ||
        axis[1].step[X] != axis[2].size[X] * axis[2].step[X])
        return;
    axis[2].size[X] = axis[2].window = axis[2].stride = (int)length;
    axis[1] = axis[0];
    axis[0] = single;
}

aw_pooling_shape aw_pooling_shape_of(const aw_spec *spec) {
    const aw_pooling_desc *desc = &spec->desc.pooling;
    const aw_tensor_desc *x = aw_spec_tensor(spec, X), *y = aw_spec_tensor(spec, Y);
    aw_pooling_shape shape = {
        {single, single, single}, x->shape[0],       x->shape[1],
        .mode = desc->mode,       .dtype = x->dtype, .volume = (int)volume_of(desc)};
    if (aw_spec_has(spec, INDICES))
        shape.index_bytes = (int)aw_dtype_size(aw_spec_tensor(spec, INDICES)->dtype);
    aw_pooling_axis *axis = &shape.axis[5 - x->rank];
    for (int i = 0; i + 2 < x->rank; i++)
        axis[i] = (aw_pooling_axis){{(int)x->shape[i + 2], (int)y->shape[i + 2]},
                                    (int)desc->window[i],
                                    (int)desc->stride[i],
                                    (int)desc->pad_low[i]};
    for (int t = 0; t < AW_POOLING_OPERANDS; t++) {
        const int64_t *strides = aw_spec_tensor(spec, t)->strides;
        shape.sample_step[t] = strides[0];
        shape.channel_step[t] = strides[1];
        for (int i = 0; i + 2 < x->rank; i++)
            axis[i].step[t] = strides[i + 2];
    }
    join_rows(shape.axis);
    join_rows(shape.axis);
    return shape;
}

static double operations(const aw_spec *spec) {
    return (double)aw_tensor_elements(aw_spec_tensor(spec, X)) +
           (double)aw_tensor_elements(aw_spec_tensor(spec, Y)) * volume_of(&spec->desc.pooling);
}

static double reference_operations(const aw_problem *problem) {
    return 16 * volume_of(&aw_spec_of(problem)->desc.pooling);
}

/* A maximum is exact. */
static double epsilon_of(const aw_problem *problem, int output) {
    bool selects = aw_spec_of(problem)->desc.pooling.mode == AW_POOLING_MAX && output != X;
    return selects ? 0 : aw_output_epsilon(problem);
}

static const aw_solver *const solvers[] = {&aw_pooling_cpu_solver, &aw_pooling_gpu_solver, NULL};

const aw_op aw_pooling_op = {
    .base = {AW_OP_BASE, .name = "pooling", .operand_count = AW_POOLING_OPERANDS,
             .operand_names = operand_names, .solvers = solvers,
             .reference_of = aw_pooling_reference, .reference_operations = reference_operations,
             .epsilon_of = epsilon_of},
    .desc_bytes = sizeof(aw_pooling_desc),
    .fields = fields,
    .passes = passes,
    .check = check,
    .operations = operations,
};

aw_status aw_pooling_problem(aw_pooling_pass pass, const aw_pooling_desc *pooling,
                             const aw_tensor_desc *const *tensors, int32_t tensor_count,
                             aw_problem **problem) {
    return aw_op_problem(&aw_pooling_op, pass, pooling, tensors, tensor_count, problem);
}

aw_status aw_pooling(aw_stream *stream, aw_pooling_pass pass, const aw_pooling_desc *pooling,
                     const aw_tensor_desc *const *tensors, const void *const *operands,
                     int32_t operand_count) {
    return aw_op_call(&aw_pooling_op, stream, pass, pooling, tensors, operands, operand_count);
}
