#include "ops/conv/fusion/upsample.h"

#include "base/arithmetic.h"
#include "base/dtype.h"
#include "base/tensor.h"
#include "ops/common/strided.h"
#include "ops/common/walk.h"
#include "ops/conv/fusion/upsample_args.h"
#include "tile/divide.h"

enum { CORNERS = 8, PASSES = 8 }; /* scattered reads cost about as much as so many in order */

const aw_kernel_spec aw_upsample_kernel = {"ops/conv/fusion/upsample.cu", "upsample_fold"};

static const aw_tensor_desc *filter_of(const aw_conv_spec *conv) {
    return &conv->base.operands[AW_CONV_W].tensor;
}

bool aw_upsample_folds(const aw_conv_spec *conv) {
    const aw_conv_desc *desc = &conv->given;
    const aw_tensor_desc *w = filter_of(conv);
    bool folds = desc->upsample;
    for (int i = 0; i < w->rank - 2; i++) {
        int64_t reach = w->shape[2 + i] - 1, low = desc->pad_low[i], high = desc->pad_high[i];
        bool wraps = desc->pad_mode[i] == AW_PAD_CIRCULAR;
        folds = folds && desc->stride[i] == 1 && desc->dilation[i] == 1 && reach <= INT32_MAX &&
                (wraps || (desc->pad_mode[i] == AW_PAD_ZERO && aw_max(low, high) <= reach));
    }
    return folds;
}

aw_status aw_upsample_describe(const aw_conv_spec *conv, aw_conv_desc *desc,
                               aw_tensor_desc *filter) {
    const aw_tensor_desc *w = filter_of(conv);
    int64_t shape[AW_MAX_RANK] = {w->shape[1] * desc->groups, w->shape[0] / desc->groups};
    desc->transposed = true;
    for (int i = 0; i < w->rank - 2; i++) {
        shape[2 + i] = w->shape[2 + i] + 1;
        desc->stride[i] = 2;
        desc->pad_low[i] = w->shape[2 + i] - 1 - conv->given.pad_low[i] +
                           2 * aw_upsample_border(&conv->given, i, 0);
        desc->pad_high[i] = w->shape[2 + i] - 1 - conv->given.pad_high[i] +
                            2 * aw_upsample_border(&conv->given, i, 1);
        desc->pad_mode[i] = AW_PAD_ZERO;
    }
    return aw_tensor_init(filter, sizeof *filter, w->dtype, w->rank, shape, AW_CHANNELS_LAST);
}

static aw_upsample_fold_args arguments_of(const aw_conv_spec *conv) {
    const aw_tensor_desc *w = filter_of(conv);
    aw_upsample_fold_args args = {.elements = w->shape[0] * w->shape[1],
                                  .outputs = aw_divisor64_of(w->shape[0] / conv->given.groups),
                                  .inputs = aw_divisor64_of(w->shape[1]),
                                  .output_stride = w->strides[0],
                                  .input_stride = w->strides[1],
                                  .dtype = w->dtype};
    for (int i = 0; i < 3; i++) {
        bool present = 2 + i < w->rank;
        args.filter[i] = present ? w->shape[2 + i] : 1;
        args.tap_stride[i] = present ? w->strides[2 + i] : 0;
        args.taps[i] = aw_divisor64_of(args.filter[i] + present);
        args.elements *= args.filter[i] + present;
    }
    return args;
}

/* The offsets in w of the taps that add up to one of the result's. Gives their number. */
static int sources_of(const aw_upsample_fold_args *args, int64_t folded_tap,
                      int64_t offsets[CORNERS]) {
    int count = 0;
    for (int corner = 0; corner < CORNERS; corner++) {
        bool exists = true;
        offsets[count] = 0;
        for (int64_t axis = 2, rest = folded_tap; axis >= 0; axis--) {
            int64_t taps = (int64_t)args->taps[axis].value;
            int64_t tap = args->filter[axis] - rest % taps - (corner >> axis & 1);
            exists = exists && tap >= 0 && tap < args->filter[axis];
            offsets[count] += tap * args->tap_stride[axis];
            rest /= taps;
        }
        count += exists;
    }
    return count;
}

/* A task takes one input channel. */
static void fold_task(const void *arguments, int64_t task, void *scratch) {
    (void)scratch;
    const aw_upsample_fold_args *args = arguments;
    aw_dtype dtype = (aw_dtype)args->dtype;
    int64_t inputs = (int64_t)args->inputs.value, outputs = (int64_t)args->outputs.value;
    int64_t taps = (int64_t)(args->taps[0].value * args->taps[1].value * args->taps[2].value);
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t offsets[CORNERS];
        int count = sources_of(args, tap, offsets);
        for (int64_t k = 0; k < outputs; k++) {
            int64_t start = task % inputs * args->input_stride +
                            (task / inputs * outputs + k) * args->output_stride;
            double sum = 0;
            for (int i = 0; i < count; i++)
                sum += aw_element(dtype, args->w, start + offsets[i]);
            aw_set_element(dtype, args->folded, (task * taps + tap) * outputs + k, sum);
        }
    }
}

aw_status aw_upsample_add(aw_program *program, const aw_conv_spec *conv,
                          const aw_device_info *device, aw_place *filter) {
    aw_upsample_fold_args args = arguments_of(conv);
    aw_step step = {.packs = true, .arguments = &args, .argument_bytes = sizeof args};
    if (device->backend == AW_CPU) {
        step.task = fold_task;
        step.tasks = filter_of(conv)->shape[1] * conv->given.groups;
    } else {
        step.kernel = aw_upsample_kernel;
        step.shape = aw_pass_shape(aw_ceil_div(args.elements, AW_PASS_THREADS), 0);
    }
    *filter = aw_program_packed(program, args.elements * (int64_t)aw_dtype_size(conv->dtype));
    aw_step_bind(&step, &args.w, (aw_place){AW_SLOT_OPERAND + AW_CONV_W});
    aw_step_bind(&step, &args.folded, *filter);
    return aw_program_add(program, &step);
}

double aw_upsample_microseconds(const aw_conv_spec *conv, const aw_device_info *device) {
    double elements = PASSES * (double)arguments_of(conv).elements;
    return device->backend == AW_CPU
               ? aw_cpu_pass_microseconds(elements, device->processors)
               : aw_gpu_pass_microseconds(device, 1, elements * (double)aw_dtype_size(conv->dtype));
}
