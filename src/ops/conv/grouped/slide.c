#include "ops/conv/grouped/slide.h"

#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "tile/family.h"

#include <math.h>

/* Fitted to an H100: the time over the peak bandwidth's, and the share of the cache written back.
 */
static const double slowness = 1.1, written_back = 0.46;

enum { LONGEST_AXIS = 1 << 28, LONGEST_STEP = 1 << 10, MOST_TAPS = 1 << 16 };
enum { OFFERS_OF_A_KERNEL = 8 };

static aw_status check(const aw_conv_spec *conv) {
    if (conv->pass == AW_CONV_GRAD_BIAS)
        return AW_REFUSE("it does not compute the bias gradient");
    if (conv->dtype != AW_F16 && conv->dtype != AW_BF16 && conv->dtype != AW_F32)
        return AW_REFUSE("it needs f16, bf16 or f32, got %s", aw_dtype_name(conv->dtype));
    if (!aw_conv_pads_with_zeros(conv))
        return AW_REFUSE("it pads only with zeros");
    if (conv->batch == 0)
        return AW_REFUSE("the batch is empty");
    if (aw_conv_taps(conv) > MOST_TAPS)
        return AW_REFUSE("the filter has more than %d taps", MOST_TAPS);
    if (conv->groups * conv->in_channels * conv->out_channels >
        AW_PARTIALS_MAX_ELEMENTS / aw_conv_taps(conv))
        return AW_REFUSE("there are too many weights");
    int64_t longest =
        aw_max(conv->batch, conv->groups * aw_max(conv->in_channels, conv->out_channels));
    for (int i = 0; i < 3; i++) {
        const aw_conv_axis *axis = &conv->axis[i];
        if (aw_max(axis->stride, axis->dilation) > LONGEST_STEP)
            return AW_REFUSE("a stride or dilation is above %d", LONGEST_STEP);
        longest = aw_max(longest, axis->in + axis->pad_low + axis->pad_high);
    }
    if (longest > LONGEST_AXIS)
        return AW_REFUSE("an axis is longer than %d", LONGEST_AXIS);
    return AW_OK;
}

static void reverse_axis(aw_slide *slide, int index) {
    aw_slide_axis *axis = &slide->axis[index];
    int64_t tap = slide->filter.tap[index];
    slide->weights.offset += (axis->filter - 1) * tap * (int64_t)aw_dtype_size(slide->conv->dtype);
    slide->filter.tap[index] = -tap;
    *axis = (aw_slide_axis){.in = axis->out,
                            .out = axis->in,
                            .filter = axis->filter,
                            .down = 1,
                            .up = axis->down,
                            .dilation = axis->dilation,
                            .pad = (axis->filter - 1) * axis->dilation - axis->pad};
}

aw_status aw_slide_of(const aw_problem *problem, aw_slide *slide) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    AW_TRY(check(conv));
    bool backward = conv->pass == AW_CONV_GRAD_INPUT;
    *slide = (aw_slide){.conv = conv,
                        .weight_gradient = conv->pass == AW_CONV_GRAD_WEIGHT,
                        .batch = conv->batch,
                        .groups = conv->groups,
                        .in_channels = backward ? conv->out_channels : conv->in_channels,
                        .out_channels = backward ? conv->in_channels : conv->out_channels,
                        .input = backward ? conv->y : conv->x,
                        .output = backward ? conv->x : conv->y,
                        .residual = conv->residual,
                        .filter = {.group = conv->out_channels * conv->w.outer,
                                   .in = backward ? conv->w.outer : conv->w.channel,
                                   .out = backward ? conv->w.channel : conv->w.outer},
                        .weights = conv->w.place};
    for (int i = 0; i < 3; i++) {
        const aw_conv_axis *axis = &conv->axis[i];
        slide->axis[i] = (aw_slide_axis){.in = (int)axis->in,
                                         .out = (int)axis->out,
                                         .filter = (int)axis->filter,
                                         .down = (int)axis->stride,
                                         .up = 1,
                                         .dilation = (int)axis->dilation,
                                         .pad = (int)axis->pad_low};
        slide->filter.tap[i] = conv->w.space[i];
        if (backward)
            reverse_axis(slide, i);
    }
    return AW_OK;
}

int aw_vector_length(const aw_conv_view *view, bool channels, int64_t length) {
    if ((channels ? view->channel : view->space[2]) != 1)
        return 1;
    int64_t steps = view->alignment / (int64_t)aw_dtype_size(view->dtype) | length | view->outer |
                    view->space[0] | view->space[1] | (channels ? view->space[2] : view->channel);
    return (int)(steps & -steps);
}

aw_status aw_slide_add_steps(aw_program *program, const aw_slide *slide,
                             const aw_device_info *device, aw_step *step, aw_slide_args *args,
                             int64_t splits) {
    *args = (aw_slide_args){.axis = {slide->axis[0], slide->axis[1], slide->axis[2]},
                            .input_strides = aw_strides_of(&slide->input),
                            .filter = slide->filter,
                            .splits = (int)splits};
    aw_step_bind(step, &args->input, slide->input.place);
    if (!slide->weight_gradient) {
        aw_epilogue_bind(step, &args->epilogue, slide->conv);
        aw_step_bind(step, &args->filter.weights, slide->weights);
    }
    /* A solver may have rearranged the axes. */
    args->epilogue.output_strides = aw_strides_of(&slide->output);
    args->epilogue.residual_strides = aw_strides_of(&slide->residual);
    if (!slide->weight_gradient)
        return aw_program_add(program, step);

    aw_step_bind(step, &args->epilogue.output, slide->output.place);
    return aw_partials_add_split(program, slide->conv, device, splits, step, &args->partials,
                                 &args->partial_pitch);
}

void aw_offers_keep_best(aw_offers *offers, aw_offer offer) {
    aw_offer *slowest = NULL;
    int rivals = 0;
    for (aw_offer *other = offers->offer; other < offers->offer + offers->count; other++) {
        if (other->config.value[0] != offer.config.value[0])
            continue;
        rivals++;
        if (!slowest || other->microseconds > slowest->microseconds)
            slowest = other;
    }
    if (rivals < OFFERS_OF_A_KERNEL)
        aw_offers_add(offers, offer);
    else if (offer.microseconds < slowest->microseconds)
        *slowest = offer;
}

double aw_slide_memory_microseconds(const aw_slide *slide, const aw_device_info *device) {
    const aw_conv_spec *conv = slide->conv;
    double x = (double)aw_conv_in_pixels(conv) * (double)conv->in_channels;
    double y = (double)aw_conv_out_pixels(conv) * (double)conv->out_channels;
    int rereads = slide->weight_gradient ? 0 : aw_conv_has(&conv->residual) + (conv->beta != 0);
    double elements = x + y + rereads * (conv->pass == AW_CONV_FORWARD ? y : x);
    double bytes =
        elements * (double)(slide->batch * slide->groups) * (double)aw_dtype_size(conv->dtype);
    /* What is read first must push the previous kernel's results out of the cache. */
    double evicted = written_back * fmin(bytes, (double)device->cache_bytes);
    return slowness * (bytes + evicted) / aw_bytes_per_microsecond(device);
}

double aw_slower_of(double a, double b) {
    return sqrt(hypot(a * a, b * b));
}
