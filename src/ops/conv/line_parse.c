/* From a line's flags to its problems. */
#include "base/arithmetic.h"
#include "base/text.h"
#include "ops/conv/line.h"

#include <inttypes.h>
#include <string.h>

/* A list has one value for all axes, or one for each. */
static aw_status per_axis(const aw_line_flags *flags, const aw_line_list *list, const char *name,
                          int axis, int64_t *value) {
    if (list->count > 1 && list->count != flags->axes)
        return AW_FAIL(AW_INVALID, "--%s has %d values, but there are %d spatial axes", name,
                       list->count, (int)flags->axes);
    if (list->count)
        *value = list->value[list->count > 1 ? axis : 0];
    return AW_OK;
}

/* MIOpenDriver ignores -z where the filter is dilated or the convolution is transposed. */
static bool padding_is_derived(const aw_line_flags *flags) {
    bool undilated = true, pointwise = true;
    for (int64_t i = 3 - flags->axes; i < 3; i++) {
        undilated = undilated && flags->dilation[i] == 1;
        pointwise = pointwise && flags->filter[i] == 1;
    }
    return flags->padding != AW_AS_GIVEN && !flags->transposed && (undilated || pointwise);
}

/* "same" is half of TensorFlow's total, rounded down, on both sides. */
static int64_t low_padding(const aw_line_flags *flags, int64_t i) {
    if (!padding_is_derived(flags))
        return flags->pad[i];
    int64_t rest = flags->in[i] % flags->stride[i];
    int64_t total = flags->filter[i] - (rest ? rest : flags->stride[i]);
    return flags->padding == AW_SAME ? aw_max(total, 0) / 2 : 0;
}

static aw_status describe_conv(const aw_line_flags *flags, aw_conv_desc *conv) {
    *conv = (aw_conv_desc){.size = sizeof *conv,
                           .groups = aw_max(flags->groups, 1),
                           .transposed = flags->transposed,
                           .flip_filter = flags->flip,
                           .allow_tf32 = !flags->strict,
                           .scaled = true,
                           .alpha = flags->alpha,
                           .beta = flags->beta,
                           .leaky_slope = flags->slope,
                           .norm_groups = flags->norm_groups,
                           .norm_epsilon = flags->norm_epsilon,
                           .input_activation = (aw_activation)flags->in_activation,
                           .upsample = flags->upsample};
    if (flags->in_channels % conv->groups || flags->out_channels % conv->groups)
        return AW_FAIL(AW_INVALID,
                       "-g is %" PRId64 "; it must divide -c (%" PRId64 ") and -k (%" PRId64 ")",
                       conv->groups, flags->in_channels, flags->out_channels);
    if (flags->axes == 3 && !(flags->stride[0] && flags->dilation[0]))
        return AW_FAIL(AW_INVALID, "--conv_stride_d and --dilation_d must be at least 1");
    for (int axis = 0; axis < flags->axes; axis++) {
        int64_t i = axis + 3 - flags->axes, mode = AW_PAD_ZERO;
        conv->stride[axis] = flags->stride[i];
        conv->dilation[axis] = flags->dilation[i];
        conv->output_padding[axis] = flags->transposed ? flags->output_padding[i] : 0;
        conv->pad_low[axis] = conv->pad_high[axis] = low_padding(flags, i);
        AW_TRY(per_axis(flags, &flags->pad_high, "pad_high", axis, &conv->pad_high[axis]));
        AW_TRY(per_axis(flags, &flags->pad_fill, "pad_fill", axis, &mode));
        conv->pad_mode[axis] = (aw_pad_mode)mode;
    }
    return AW_OK;
}

/* The axes of a layout such as NHWC or CHWN, outermost first. */
static bool read_order(aw_word layout, int rank, int *order) {
    static const char *const letters[][6] = {
        {"N", "C", "W"}, {"N", "C", "H", "W"}, {"N", "C", "D", "H", "W"}};
    int seen = 0;
    for (int i = 0; i < rank && layout.length == rank; i++) {
        order[i] = aw_word_among((aw_word){layout.start + i, 1}, letters[rank - 3]);
        seen |= order[i] < 0 ? 0 : 1 << order[i];
    }
    return seen == (1 << rank) - 1;
}

static aw_status lay_out(aw_tensor_desc *tensor, aw_word layout, const char *name) {
    static const char *const first[] = {"", "first", "NCW", "NCHW", "NCDHW", NULL};
    static const char *const last[] = {"last", "NWC", "NHWC", "NDHWC", NULL};
    bool is_first = aw_word_among(layout, first) >= 0, is_last = aw_word_among(layout, last) >= 0;
    AW_TRY(aw_tensor_init(tensor, sizeof *tensor, tensor->dtype, tensor->rank, tensor->shape,
                          is_last ? AW_CHANNELS_LAST : AW_CHANNELS_FIRST));
    if (is_first || is_last)
        return AW_OK;
    int order[5];
    if (!read_order(layout, tensor->rank, order))
        return AW_FAIL(AW_INVALID,
                       "--%s_layout is \"%.*s\"; it takes first, last, or an order of the letters "
                       "NC%s",
                       name, layout.length, layout.start, &"DHW"[5 - tensor->rank]);
    int64_t stride = 1;
    for (int i = tensor->rank - 1; i >= 0; i--) {
        tensor->strides[order[i]] = stride;
        stride *= aw_max(tensor->shape[order[i]], 1);
    }
    return AW_OK;
}

/* Gives a tensor that has a type and a shape its strides and its alignment. */
static aw_status place(const aw_line_flags *flags, aw_conv_operand operand, aw_word layout,
                       aw_tensor_desc *tensor) {
    const aw_line_list *strides = &flags->strides[operand];
    AW_TRY(lay_out(tensor, layout, aw_line_operands[operand]));
    if (strides->count && strides->count != tensor->rank)
        return AW_FAIL(AW_INVALID, "--%s_strides has %d values, but the tensor has %d axes",
                       aw_line_operands[operand], strides->count, tensor->rank);
    memcpy(tensor->strides, strides->value, (size_t)strides->count * sizeof *strides->value);
    tensor->alignment = (size_t)flags->alignment[operand];
    return AW_OK;
}

/* Fills x, w and y. */
static aw_status describe_tensors(const aw_line_flags *flags, const aw_conv_desc *conv,
                                  aw_tensor_desc *tensors) {
    aw_tensor_desc *x = &tensors[AW_CONV_X], *w = &tensors[AW_CONV_W], *y = &tensors[AW_CONV_Y];
    *x = *w = *y = (aw_tensor_desc){sizeof *x, (aw_dtype)flags->dtype, (int32_t)flags->axes + 2};
    x->shape[0] = flags->batch;
    x->shape[1] = flags->in_channels;
    w->shape[0] = flags->transposed ? flags->in_channels : flags->out_channels;
    w->shape[1] = (flags->transposed ? flags->out_channels : flags->in_channels) / conv->groups;
    for (int i = 2; i < x->rank; i++) {
        x->shape[i] = flags->in[i + 3 - x->rank];
        w->shape[i] = flags->filter[i + 3 - x->rank];
    }
    AW_TRY(place(flags, AW_CONV_X, flags->layout[AW_CONV_X], x));
    AW_TRY(place(flags, AW_CONV_W, flags->layout[AW_CONV_W], w));
    AW_TRY(aw_conv_output(conv, x, w, y));
    return place(flags, AW_CONV_Y, flags->layout[AW_CONV_Y], y);
}

static aw_status describe_statistics(const aw_line_flags *flags, int64_t parts, int64_t groups,
                                     aw_tensor_desc *statistics) {
    const int64_t shape[] = {parts, flags->batch, groups, 3};
    return aw_tensor_init(statistics, sizeof *statistics, AW_F32, 4, shape, AW_CHANNELS_FIRST);
}

/* Fills the operands after the residual. */
static aw_status describe_fusions(const aw_line_flags *flags, aw_tensor_desc *tensors,
                                  const aw_tensor_desc **present) {
    for (aw_conv_operand i = AW_CONV_X_STATISTICS; i < AW_CONV_FUSED_OPERANDS; i++) {
        if (i == AW_CONV_X_STATISTICS || i == AW_CONV_Y_STATISTICS) {
            bool given = i == AW_CONV_X_STATISTICS;
            int64_t groups = given ? flags->norm_groups : flags->out_groups;
            if (!groups)
                continue;
            AW_TRY(describe_statistics(flags, given ? flags->norm_parts : 1, groups, &tensors[i]));
        } else {
            int64_t dtype = i == AW_CONV_NORM_WEIGHT ? flags->norm_weight : flags->norm_bias;
            if (dtype < 0)
                continue;
            tensors[i] =
                (aw_tensor_desc){sizeof *tensors, (aw_dtype)dtype, 1, {flags->in_channels}};
            AW_TRY(place(flags, i, flags->layout[i], &tensors[i]));
        }
        present[i] = &tensors[i];
    }
    return AW_OK;
}

static aw_status make_problem(const aw_line_flags *flags, aw_conv_pass pass, aw_problem **problem) {
    aw_conv_desc conv;
    aw_tensor_desc tensors[AW_CONV_FUSED_OPERANDS];
    const aw_tensor_desc *present[AW_CONV_FUSED_OPERANDS] = {&tensors[0], &tensors[1], &tensors[2]};
    AW_TRY(describe_conv(flags, &conv));
    AW_TRY(describe_tensors(flags, &conv, tensors));
    AW_TRY(describe_fusions(flags, tensors, present));

    aw_conv_operand side = pass == AW_CONV_GRAD_INPUT ? AW_CONV_X : AW_CONV_Y;
    bool has_epilogue = pass == AW_CONV_FORWARD || pass == AW_CONV_GRAD_INPUT;
    if (has_epilogue)
        conv.activation = (aw_activation)flags->activation;
    if (has_epilogue && flags->residual) {
        aw_tensor_desc *residual = &tensors[AW_CONV_RESIDUAL];
        *residual = tensors[side];
        AW_TRY(place(flags, AW_CONV_RESIDUAL, flags->layout[side], residual));
        present[AW_CONV_RESIDUAL] = residual;
    }
    if (pass == AW_CONV_GRAD_BIAS || (pass == AW_CONV_FORWARD && flags->bias) ||
        (pass == AW_CONV_GRAD_INPUT && flags->dgrad_bias)) {
        aw_tensor_desc *bias = &tensors[AW_CONV_BIAS];
        aw_dtype dtype = flags->bias_dtype < 0 ? tensors[side].dtype : (aw_dtype)flags->bias_dtype;
        *bias = (aw_tensor_desc){sizeof *bias, dtype, 1, {tensors[side].shape[1]}};
        AW_TRY(place(flags, AW_CONV_BIAS, flags->layout[AW_CONV_BIAS], bias));
        present[AW_CONV_BIAS] = bias;
    }
    return aw_conv_problem(pass, &conv, present, AW_CONV_FUSED_OPERANDS, problem);
}

static int64_t passes_of(const aw_line_flags *flags) {
    int64_t gradients = AW_LINE_PASS(AW_CONV_GRAD_INPUT) | AW_LINE_PASS(AW_CONV_GRAD_WEIGHT);
    int64_t passes = flags->passes;
    bool fused = flags->norm_groups || flags->in_activation || flags->upsample || flags->out_groups;
    if (!passes)
        passes = AW_LINE_PASS(AW_CONV_FORWARD) | (flags->dtype == AW_I8 || fused ? 0 : gradients);
    return flags->bias && (passes & gradients) ? passes | AW_LINE_PASS(AW_CONV_GRAD_BIAS) : passes;
}

aw_status aw_conv_parse(const char *text, aw_line *line) {
    aw_line_flags flags;
    AW_TRY(aw_line_flags_read(text, &flags));
    line->verify = flags.verify;
    line->search = flags.search;
    line->iterations = (int32_t)flags.iterations;
    /* A number after -S is one of MIOpen's own solvers or modes, and leaves the choice to us. */
    if (flags.solver.length && (int)strspn(flags.solver.start, "-0123456789") < flags.solver.length)
        memcpy(line->solver, flags.solver.start, (size_t)flags.solver.length);
    if (flags.config.length && !*line->solver)
        return AW_FAIL(AW_INVALID, "--config needs -S and the name of a solver");
    if (flags.config.length)
        memcpy(line->config, flags.config.start, (size_t)flags.config.length);
    for (aw_conv_pass pass = AW_CONV_FORWARD; pass <= AW_CONV_GRAD_BIAS; pass++)
        if (passes_of(&flags) & AW_LINE_PASS(pass))
            AW_TRY(make_problem(&flags, pass, &line->problems[line->problem_count++]));
    return AW_OK;
}
