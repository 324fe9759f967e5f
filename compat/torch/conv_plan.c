/* Decides the route of a convolution: its layouts and its plans, or why PyTorch must take it. */
#include "conv_call.h"
#include "queue.h"

typedef struct layer {
    aw_conv_desc conv;
    aw_tensor_desc x, w, y, bias;
} layer;

/* One number serves every axis. */
static bool spread(const int_list *list, int axes, int64_t least, int64_t values[3]) {
    if (list->count != 1 && list->count != (size_t)axes)
        return false;
    for (int axis = 0; axis < axes; axis++) {
        values[axis] = list->values[list->count == 1 ? 0 : axis];
        if (values[axis] < least)
            return false;
    }
    return true;
}

static const char *describe_window(const conv_call *call, aw_conv_desc *conv) {
    int axes = (int)call->w.rank - 2;
    if (axes < 1 || axes > 3)
        return "the weight does not have one to three spatial axes";
    /* cuDNN's flag is on by default, and PyTorch does not apply it to AMD's cards. */
    bool tf32 = call->flags.allow_tf32 && gpu_backend == AW_CUDA;
    *conv = (aw_conv_desc){sizeof *conv, .groups = call->groups, .transposed = call->transposed,
                           .allow_tf32 = tf32};
    int64_t ignored[3];
    bool valid =
        call->groups > 0 && spread(&call->stride, axes, 1, conv->stride) &&
        spread(&call->dilation, axes, 1, conv->dilation) &&
        spread(&call->padding, axes, 0, conv->pad_low) &&
        spread(&call->padding, axes, 0, conv->pad_high) &&
        spread(&call->output_padding, axes, 0, call->transposed ? conv->output_padding : ignored);
    return valid ? NULL : "the stride, padding, dilation or groups are out of range";
}

static const char *describe(const conv_call *call, layer *parts) {
    const char *refusal = tensor_describe(&call->x, &call->x, &parts->x);
    if (!refusal)
        refusal = tensor_describe(&call->w, &call->x, &parts->w);
    if (!refusal && call->backward)
        refusal = tensor_describe(&call->dy, &call->x, &parts->y);
    if (!refusal && call->bias.sizes)
        refusal = tensor_describe(&call->bias, &call->x, &parts->bias);
    if (!refusal)
        refusal = describe_window(call, &parts->conv);
    if (refusal)
        return refusal;
    if (call->flags.prefer_bf16)
        return "torch.backends.mkldnn.conv.fp32_precision asks for bf16";

    aw_tensor_desc y = {sizeof y};
    if (aw_conv_output(&parts->conv, &parts->x, &parts->w, &y) != AW_OK)
        return aw_last_error();
    if (!call->backward)
        parts->y = y;
    for (int axis = 0; axis < y.rank; axis++)
        if (y.shape[axis] < 1 || parts->y.rank != y.rank || parts->y.shape[axis] != y.shape[axis])
            return "the output is empty, or its gradient has another shape";
    if (parts->bias.rank && (parts->bias.rank != 1 || parts->bias.shape[0] != y.shape[1]))
        return "the bias does not have one value for each channel";
    return NULL;
}

/* A view of one spatial axis as two, which is only ever asked for its strides. */
static void add_height(const tensor *line, const aw_tensor_desc *desc, tensor *plane) {
    const int64_t *size = desc->shape, *step = desc->strides;
    torch.view(line->handle, 4, (int64_t[]){size[0], size[1], 1, size[2]},
               (int64_t[]){step[0], step[1], size[2] * step[2], step[2]}, 0, &plane->handle);
}

/* The layout that PyTorch's own results would have: `view` and compiled graphs rely on it. */
static aw_layout result_layout(const conv_call *call, const layer *parts) {
    int64_t groups = call->groups;
    const torch_optional_tensor bias = optional_bias(call);
    int backend =
        torch.conv_backend(call->x.handle, call->w.handle, &bias, ints_of(&call->stride),
                           ints_of(&call->padding), ints_of(&call->dilation), call->transposed,
                           ints_of(&call->output_padding), &groups, (torch_optional_ints){0});
    SCOPED(tensor_release) tensor x = {0};
    SCOPED(tensor_release) tensor w = {0};
    if (parts->x.rank == 3) { /* PyTorch makes x contiguous, and runs a 2-D layer */
        aw_tensor_desc dense = desc_dense(&parts->x, AW_CHANNELS_FIRST);
        add_height(&call->x, desc_is_dense(&parts->x, AW_CHANNELS_FIRST) ? &parts->x : &dense, &x);
        add_height(&call->w, &parts->w, &w);
    }
    int8_t format = torch.conv_memory_format(x.handle ? x.handle : call->x.handle,
                                             w.handle ? w.handle : call->w.handle, backend);
    return format == TORCH_CONTIGUOUS ? AW_CHANNELS_FIRST : AW_CHANNELS_LAST;
}

/* The fast solvers want dense, aligned activations, and the grouped ones want them all in one
 * layout. PyTorch copies the others too. */
static void settle_input(const conv_call *call, aw_layout layout, aw_tensor_desc *input,
                         aw_tensor_desc *staged) {
    aw_layout other = layout == AW_CHANNELS_FIRST ? AW_CHANNELS_LAST : AW_CHANNELS_FIRST;
    bool aligned = input->alignment == FULL_ALIGNMENT, fits = desc_is_dense(input, layout);
    bool fits_other = aligned && !fits && call->groups == 1 && desc_is_dense(input, other);
    *input = desc_dense(input, fits_other ? other : layout);
    if (!fits_other && !(aligned && fits))
        *staged = *input;
}

static aw_status plan_pass(const conv_call *call, aw_conv_pass which, layer parts, aw_layout layout,
                           route *fresh, pass *planned) {
    aw_tensor_desc *output = which == AW_CONV_FORWARD       ? &parts.y
                             : which == AW_CONV_GRAD_INPUT  ? &parts.x
                             : which == AW_CONV_GRAD_WEIGHT ? &parts.w
                                                            : &parts.bias;
    const aw_tensor_desc *tensors[AW_CONV_OPERANDS] = {&parts.x, &parts.w, &parts.y};
    if (which == AW_CONV_GRAD_BIAS) {
        parts.bias = (aw_tensor_desc){.dtype = parts.y.dtype, .rank = 1, {parts.y.shape[1]}};
        parts.conv = (aw_conv_desc){sizeof parts.conv};
        tensors[AW_CONV_X] = tensors[AW_CONV_W] = NULL;
        layout = AW_CHANNELS_FIRST;
    }
    if (parts.bias.rank)
        tensors[AW_CONV_BIAS] = &parts.bias;
    planned->output = *output = desc_dense(output, layout);

    aw_problem *problem = NULL;
    aw_status status = aw_conv_problem(which, &parts.conv, tensors, AW_CONV_OPERANDS, &problem);
    return status == AW_OK
               ? queue_plan(fresh, planned, call->x.place, problem, call->flags.benchmark)
               : status;
}

const char *conv_plan(const void *planned_call, route *fresh) {
    static const aw_conv_pass GRADIENTS[] = {[INPUT_PASS] = AW_CONV_GRAD_INPUT,
                                             [WEIGHT_PASS] = AW_CONV_GRAD_WEIGHT,
                                             [BIAS_PASS] = AW_CONV_GRAD_BIAS};
    const conv_call *call = planned_call;
    layer parts = {0};
    const char *refusal = describe(call, &parts);
    if (refusal)
        return refusal;
    aw_layout layout = result_layout(call, &parts);
    if (!call->backward || call->mask.wanted[WEIGHT_PASS])
        settle_input(call, layout, &parts.x, &fresh->staged[STAGED_X]);
    if (call->backward)
        settle_input(call, layout, &parts.y, &fresh->staged[STAGED_DY]);

    for (int i = 0; i < MOST_PASSES; i++) {
        aw_conv_pass which = call->backward ? GRADIENTS[i] : AW_CONV_FORWARD;
        if (call->mask.wanted[i] &&
            plan_pass(call, which, parts, layout, fresh, &fresh->passes[i]) != AW_OK)
            return aw_last_error();
    }
    return fresh->device ? NULL : "no gradient is wanted";
}
