/* gpu_softmax: a team of threads for each row. */
#include "base/arithmetic.h"
#include "ops/common/walk.h"
#include "ops/softmax/gpu_args.h"
#include "ops/softmax/softmax.h"

#include <math.h>

static const aw_kernel_spec kernel = {"ops/softmax/gpu.cu", "softmax"};

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_tensor_desc *x = &problem->operands[AW_SOFTMAX_X].tensor,
                         *y = &problem->operands[AW_SOFTMAX_Y].tensor;
    double bytes =
        (double)aw_tensor_elements(x) * (double)(aw_dtype_size(x->dtype) + aw_dtype_size(y->dtype));
    aw_offers_add(offers, (aw_offer){.microseconds = aw_gpu_pass_microseconds(device, 1, bytes)});
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)device;
    (void)config;
    const aw_spec *spec = aw_spec_of(problem);
    aw_softmax_shape shape = aw_softmax_shape_of(spec);
    aw_softmax_args args = {.rows = aw_walk_of(&shape.rows),
                            .columns = shape.columns.size,
                            .run_columns = shape.columns.size / AW_RUN * AW_RUN,
                            .rate = (float)(spec->desc.softmax.scale * M_LOG2E),
                            .total = (float)spec->desc.softmax.total};
    aw_step step = {.kernel = kernel, .arguments = &args, .argument_bytes = sizeof args};
    for (int t = 0; t < AW_SOFTMAX_OPERANDS; t++) {
        args.dtype[t] = aw_spec_tensor(spec, t)->dtype;
        args.stride[t] = shape.columns.stride[t];
        if (args.stride[t] != 1 || !aw_loops_keep_aligned(&shape.rows, t, aw_spec_tensor(spec, t)))
            args.run_columns = 0;
        aw_step_bind(&step, &args.base[t], aw_spec_place(spec, t));
    }
    int64_t loads = args.columns - args.run_columns + args.run_columns / AW_RUN;
    while (1 << args.team_shift < aw_min(loads / AW_SOFTMAX_LOADS, AW_PASS_THREADS))
        args.team_shift++;
    step.shape = aw_pass_shape(aw_ceil_div(args.rows.turns, AW_PASS_THREADS >> args.team_shift),
                               2 * sizeof(float) * AW_PASS_THREADS);
    return aw_program_add(program, &step);
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    return visit(context, &kernel);
}

const aw_solver aw_softmax_gpu_solver = {.name = "gpu_softmax",
                                         .revision = 1,
                                         .gpu = true,
                                         .offer = offer,
                                         .build = build,
                                         .kernels = kernels};
