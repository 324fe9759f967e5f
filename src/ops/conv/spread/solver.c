/* The data gradient of a 1x1 filter of stride 2, channels first, as in a ResNet's shortcuts.
 *
 * Its values lie too far apart to be stored a sector at a time. So another solver finds the
 * gradient of stride 1 in the workspace, reading whole planes of dy in place, and spread.cu spreads
 * it.
 */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/tensor.h"
#include "ops/common/part.h"
#include "ops/common/walk.h"
#include "ops/conv/problem.h"
#include "ops/conv/spread/spread_args.h"
#include "tile/divide.h"

static int64_t channels_of(const aw_conv_spec *conv) {
    return conv->groups * conv->in_channels;
}

static bool is_dense(const aw_conv_spec *conv) {
    const aw_conv_view *x = &conv->x;
    int64_t stride = 1;
    for (int i = 2; i >= 0; stride *= conv->axis[i--].in)
        if (conv->axis[i].in > 1 && x->space[i] != stride)
            return false;
    return x->alignment >= AW_VECTOR_BYTES && (channels_of(conv) == 1 || x->channel == stride) &&
           (conv->batch == 1 || x->outer == stride * channels_of(conv));
}

/* Of a tensor with x's channels and that many pixels. */
static int64_t bytes_of(const aw_conv_spec *conv, int64_t pixels) {
    return conv->batch * channels_of(conv) * pixels * (int64_t)aw_dtype_size(conv->dtype);
}

static aw_status check(const aw_conv_spec *conv) {
    if (conv->pass != AW_CONV_GRAD_INPUT || aw_conv_taps(conv) > 1 || conv->dtype > AW_BF16)
        return AW_REFUSE("it computes data gradients of 1x1 filters, in f32, f16 and bf16");
    for (int i = 0; i < 3; i++) {
        const aw_conv_axis *axis = &conv->axis[i];
        if (axis->stride > 2 || axis->pad_low || axis->pad_high ||
            axis->out != aw_ceil_div(axis->in, axis->stride))
            return AW_REFUSE("it takes strides of 1 and 2, and no padding");
    }
    if (conv->axis[2].stride != 2 || conv->axis[2].in % 2)
        return AW_REFUSE("it needs an even width, with a stride of 2");
    if (aw_conv_has(&conv->bias) || aw_conv_has(&conv->residual) || conv->beta != 0 ||
        conv->activation != AW_IDENTITY)
        return AW_REFUSE("it takes no epilogue but alpha");
    int64_t bytes = bytes_of(conv, aw_conv_in_pixels(conv));
    if (!is_dense(conv) || bytes % AW_VECTOR_BYTES || bytes > UINT32_MAX)
        return AW_REFUSE(
            "the result must be dense and channels first, in whole chunks below 4 GiB");
    return AW_OK;
}

static int result_operand(const aw_conv_spec *conv) {
    return conv->given.transposed ? AW_CONV_Y : AW_CONV_X;
}

static aw_status solve_compact(const aw_conv_spec *conv, const aw_device_info *device,
                               aw_part *part) {
    *part = (aw_part){0};
    aw_conv_spec *compact = aw_host_copy(conv, sizeof *conv);
    if (!compact)
        return AW_OUT_OF_MEMORY;
    aw_tensor_desc *result = &compact->base.operands[result_operand(conv)].tensor;
    int64_t stride = 1;
    for (int i = result->rank - 1; i >= 0; stride *= result->shape[i--]) {
        if (i >= 2) {
            result->shape[i] = aw_ceil_div(result->shape[i], conv->given.stride[i - 2]);
            compact->given.stride[i - 2] = 1;
            compact->given.output_padding[i - 2] = 0;
        }
        result->strides[i] = result->shape[i] > 1 ? stride : 0;
    }
    aw_conv_normalize(compact);
    return aw_part_solve(part, &compact->base, device);
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    aw_part part;
    AW_TRY(check(conv));
    aw_status status = solve_compact(conv, device, &part);
    aw_program_free(&part.program);
    AW_TRY(status);
    double bytes = (double)bytes_of(conv, aw_conv_in_pixels(conv) + aw_conv_out_pixels(conv));
    double spreading = aw_gpu_pass_microseconds(device, 1, bytes);
    aw_offers_add(offers, (aw_offer){.microseconds = part.microseconds + spreading});
    return AW_OK;
}

static aw_kernel_spec kernel_of(aw_dtype dtype) {
    aw_kernel_spec kernel = {"ops/conv/spread/spread.cu", "spread"};
    aw_kernel_define(&kernel, "ELEMENT", dtype == AW_F32 ? AW_F32 : AW_F16); /* it moves bits */
    return kernel;
}

static aw_status add_spreading(aw_program *program, const aw_conv_spec *conv, aw_place compact) {
    aw_spread_args args = {
        .chunks = (unsigned)(bytes_of(conv, aw_conv_in_pixels(conv)) / AW_VECTOR_BYTES),
        .sides[2] = aw_divisor_of(conv->axis[2].out)};
    for (int i = 0; i < 2; i++) {
        args.sides[i] = aw_divisor_of(conv->axis[i].in);
        args.compact_sides[i] = (unsigned)conv->axis[i].out;
        args.shifts[i] = (int)conv->axis[i].stride - 1;
    }
    aw_step step = {.kernel = kernel_of(conv->dtype),
                    .shape = {.grid = {(uint32_t)aw_ceil_div(args.chunks, AW_SPREAD_THREADS), 1, 1},
                              .threads = AW_SPREAD_THREADS,
                              .early_start = true},
                    .arguments = &args,
                    .argument_bytes = sizeof args};
    aw_step_bind(&step, &args.compact, compact);
    aw_step_bind(&step, &args.output, conv->x.place);
    return aw_program_add(program, &step);
}

static aw_status add_steps(aw_program *program, const aw_conv_spec *conv, const aw_part *part) {
    aw_place operands[AW_CONV_OPERANDS];
    for (int i = 0; i < AW_CONV_OPERANDS; i++)
        operands[i] = (aw_place){AW_SLOT_OPERAND + i};
    aw_place compact = aw_program_workspace(program, bytes_of(conv, aw_conv_out_pixels(conv)));
    operands[result_operand(conv)] = compact;
    aw_place scratch = aw_program_workspace(program, (int64_t)part->program.workspace_bytes);
    aw_place packed = aw_program_packed(program, (int64_t)part->program.packed_bytes);
    AW_TRY(aw_part_add_packed(program, part, operands, scratch, packed));
    return add_spreading(program, conv, compact);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)config;
    aw_part part;
    aw_status status = solve_compact(aw_conv_of(problem), device, &part);
    if (status == AW_OK)
        status = add_steps(program, aw_conv_of(problem), &part);
    aw_program_free(&part.program);
    return status;
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    aw_kernel_spec wide = kernel_of(AW_F32), narrow = kernel_of(AW_F16);
    AW_TRY(visit(context, &wide));
    return visit(context, &narrow);
}

const aw_solver aw_conv_gpu_spread_solver = {
    .name = "gpu_spread",
    .revision = 1,
    .gpu = true,
    .offer = offer,
    .build = build,
    .kernels = kernels,
};
