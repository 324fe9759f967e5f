/* Spells a problem as MIOpen's log would, and adds our own flags only where they are needed.
 * Databases store these lines as keys, so the spelling of a problem must never change. */
#include "base/os_number.h"
#include "base/tensor.h"
#include "base/text.h"
#include "ops/conv/line.h"

#include <inttypes.h>

#define PUT(...) aw_append(line, AW_LINE_TEXT, __VA_ARGS__)

/* One flag for each axis; `names` are those of depth, height and width. */
static void put_axes(char *line, const char *const names[3], int axes, const int64_t *values) {
    for (int i = 0; i < axes; i++)
        PUT(" %s %" PRId64, names[i + 3 - axes], values[i]);
}

static void put_list(char *line, int count, const int64_t *values) {
    for (int i = 0; i < count; i++)
        PUT("%c%" PRId64, i ? ',' : ' ', values[i]);
}

static void put_geometry(char *line, const aw_conv_spec *conv) {
    static const int64_t ones[3] = {1, 1, 1};
    const aw_conv_desc *desc = &conv->given;
    const aw_operand *operands = conv->base.operands;
    const aw_tensor_desc *y = &operands[AW_CONV_Y].tensor;
    /* A bias gradient has only y. It is spelled as that of a pointwise layer with one input
     * channel, whose other tensors are no larger. */
    bool only_y = conv->given_pass == AW_CONV_GRAD_BIAS;
    const aw_tensor_desc *x = only_y ? y : &operands[AW_CONV_X].tensor;
    const int64_t *filter = only_y ? ones : operands[AW_CONV_W].tensor.shape + 2;
    int axes = y->rank - 2;
    int64_t channels = only_y ? y->shape[1] > 0 : x->shape[1];
    PUT("%s -n %" PRId64 " -c %" PRId64, aw_line_commands[x->dtype], x->shape[0], channels);
    put_axes(line, (const char *[]){"--in_d", "-H", "-W"}, axes, x->shape + 2);
    PUT(" -k %" PRId64, y->shape[1]);
    put_axes(line, (const char *[]){"--fil_d", "-y", "-x"}, axes, filter);
    put_axes(line, (const char *[]){"--pad_d", "-p", "-q"}, axes, desc->pad_low);
    put_axes(line, (const char *[]){"--conv_stride_d", "-u", "-v"}, axes, desc->stride);
    put_axes(line, (const char *[]){"--dilation_d", "-l", "-j"}, axes, desc->dilation);
    if (desc->output_padding[0] || desc->output_padding[1] || desc->output_padding[2])
        put_axes(line, (const char *[]){"--trans_output_pad_d", "-Y", "-X"}, axes,
                 desc->output_padding);
    if (axes != 2)
        PUT(" --spatial_dim %d", axes);
}

/* The layout that a tensor's --*_layout flag will say, or that its absence means. */
static aw_layout named_layout(const aw_tensor_desc *tensor) {
    bool last = !aw_tensor_has_layout(tensor, AW_CHANNELS_FIRST) &&
                aw_tensor_has_layout(tensor, AW_CHANNELS_LAST);
    return last ? AW_CHANNELS_LAST : AW_CHANNELS_FIRST;
}

static void put_placement(char *line, const aw_conv_spec *conv, aw_conv_operand index) {
    const aw_operand *operands = conv->base.operands;
    const aw_tensor_desc *tensor = &operands[index].tensor;
    const char *name = aw_line_operands[index];
    if (!operands[index].read && !operands[index].written)
        return;
    /* A residual follows the output's layout. */
    aw_conv_operand output = conv->given_pass == AW_CONV_FORWARD ? AW_CONV_Y : AW_CONV_X;
    aw_layout layout = named_layout(index == AW_CONV_RESIDUAL ? &operands[output].tensor : tensor);
    if (layout == AW_CHANNELS_LAST && index != AW_CONV_RESIDUAL)
        PUT(" --%s_layout N%sC", name, &"DHW"[5 - tensor->rank]);
    if (!aw_tensor_has_layout(tensor, layout)) {
        PUT(" --%s_strides", name);
        put_list(line, tensor->rank, tensor->strides);
    }
    if (tensor->alignment != AW_VECTOR_BYTES)
        PUT(" --%s_align %zu", name, tensor->alignment);
}

static void put_padding(char *line, const aw_conv_desc *desc, int axes) {
    bool uneven = false, filled = false;
    for (int i = 0; i < axes; i++) {
        uneven = uneven || desc->pad_high[i] != desc->pad_low[i];
        filled = filled || desc->pad_mode[i] != AW_PAD_ZERO;
    }
    if (uneven) {
        PUT(" --pad_high");
        put_list(line, axes, desc->pad_high);
    }
    for (int i = 0; i < axes && filled; i++)
        PUT("%s%s", i ? "," : " --pad_fill ", aw_line_pad_modes[desc->pad_mode[i]]);
}

static void put_epilogue(char *line, const aw_conv_spec *conv) {
    const aw_conv_desc *desc = &conv->given;
    const aw_operand *operands = conv->base.operands, *bias = &operands[AW_CONV_BIAS];
    if (bias->read && !bias->written)
        PUT(conv->given_pass == AW_CONV_FORWARD ? " -b 1" : " --dgrad_bias 1");
    if ((bias->read || bias->written) && bias->tensor.dtype != operands[AW_CONV_Y].tensor.dtype)
        PUT(" --bias_dtype %s", aw_dtype_name(bias->tensor.dtype));
    if (operands[AW_CONV_RESIDUAL].read)
        PUT(" --residual 1");
    if (desc->alpha != 1)
        PUT(" --alpha %s", aw_os_spell_real(desc->alpha).text);
    if (desc->beta != 0)
        PUT(" --beta %s", aw_os_spell_real(desc->beta).text);
    if (desc->activation != AW_IDENTITY)
        PUT(" --activation %s", aw_line_activations[desc->activation]);
    if (desc->activation == AW_LEAKY_RELU || desc->input_activation == AW_LEAKY_RELU)
        PUT(" --slope %s", aw_os_spell_real(desc->leaky_slope).text);
}

static void put_fusions(char *line, const aw_conv_spec *conv) {
    const aw_conv_desc *desc = &conv->given;
    const aw_operand *operands = conv->base.operands;
    if (desc->norm_groups)
        PUT(" --norm_groups %" PRId64 " --norm_epsilon %s", desc->norm_groups,
            aw_os_spell_real(desc->norm_epsilon).text);
    if (operands[AW_CONV_X_STATISTICS].tensor.shape[0] > 1)
        PUT(" --norm_parts %" PRId64, operands[AW_CONV_X_STATISTICS].tensor.shape[0]);
    for (aw_conv_operand i = AW_CONV_NORM_WEIGHT; i <= AW_CONV_NORM_BIAS; i++) {
        if (operands[i].read)
            PUT(" --%s %s", aw_line_operands[i], aw_dtype_name(operands[i].tensor.dtype));
        if (operands[i].read && !aw_tensor_has_layout(&operands[i].tensor, AW_CHANNELS_FIRST))
            PUT(" --%s_strides %" PRId64, aw_line_operands[i], operands[i].tensor.strides[0]);
    }
    if (desc->input_activation != AW_IDENTITY)
        PUT(" --in_activation %s", aw_line_activations[desc->input_activation]);
    if (desc->upsample)
        PUT(" --upsample 1");
    if (operands[AW_CONV_Y_STATISTICS].written)
        PUT(" --out_groups %" PRId64, operands[AW_CONV_Y_STATISTICS].tensor.shape[2]);
}

void aw_conv_spell(const aw_problem *problem, char line[AW_LINE_TEXT]) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    const aw_conv_desc *desc = &conv->given;
    line[0] = '\0';
    put_geometry(line, conv);
    for (aw_conv_operand i = AW_CONV_X; i < AW_CONV_OPERANDS; i++)
        put_placement(line, conv, i);
    PUT(" -m %s -g %" PRId64 " -F %d", desc->transposed ? "trans" : "conv", desc->groups,
        AW_LINE_PASS(conv->given_pass));
    if (desc->allow_tf32)
        PUT(" -M 0");
    put_padding(line, desc, problem->operands[AW_CONV_Y].tensor.rank - 2);
    if (desc->flip_filter)
        PUT(" --flip 1");
    put_epilogue(line, conv);
    put_fusions(line, conv);
}
