/* gpu_activate: runs along the innermost loop where every tensor allows them, and single elements
 * for what is left of it. */
#include "base/arithmetic.h"
#include "ops/activate/activate.h"
#include "ops/activate/gpu_args.h"
#include "ops/common/walk.h"

enum { WIDTH };

static aw_kernel_spec kernel_of(int width) {
    aw_kernel_spec kernel = {"ops/activate/gpu.cu", "activate_curve"};
    aw_kernel_define(&kernel, "WIDTH", width);
    return kernel;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_spec *spec = aw_spec_of(problem);
    aw_activate_shape shape = aw_activate_shape_of(spec);
    aw_loop inner = aw_loops_take(&shape.loops, 0);
    bool runs = inner.size >= AW_RUN;
    for (int role = 0; role < AW_ACTIVATE_ROLES; role++)
        if (aw_spec_has(spec, shape.operand[role]))
            runs = runs && inner.stride[role] == 1 &&
                   aw_loops_keep_aligned(&shape.loops, role,
                                         aw_spec_tensor(spec, shape.operand[role]));
    double bytes = aw_activate_traffic(spec) *
                   (double)aw_dtype_size(aw_spec_tensor(spec, shape.operand[0])->dtype);
    for (int width = runs ? AW_RUN : 1; width; width /= AW_RUN)
        aw_offers_add(
            offers, (aw_offer){{{[WIDTH] = width}},
                               aw_gpu_pass_microseconds(device, 1, width > 1 ? bytes : 3 * bytes)});
    return AW_OK;
}

/* For `count` turns of the innermost loop from `first`, which are adjacent unless that is 0. */
static aw_status add_launch(aw_program *program, const aw_spec *spec, int width, int64_t first,
                            int64_t count) {
    aw_activate_shape shape = aw_activate_shape_of(spec);
    aw_loop inner = aw_loops_take(&shape.loops, 0);
    inner.size = count;
    aw_loops_insert(&shape.loops, 0, aw_loop_in_steps(inner, width));
    aw_activate_args args = {.walk = aw_walk_of(&shape.loops),
                             .curve = shape.curve,
                             .dtype = aw_spec_tensor(spec, shape.operand[0])->dtype};
    int64_t blocks = aw_ceil_div(args.walk.turns, AW_ACTIVATE_RUNS * AW_PASS_THREADS);
    aw_step step = {kernel_of(width), aw_pass_shape(blocks, 0), .arguments = &args,
                    .argument_bytes = sizeof args};
    for (int role = 0; role < AW_ACTIVATE_ROLES; role++) {
        aw_place place = aw_spec_place(spec, shape.operand[role]);
        if (place.slot != AW_SLOT_NONE)
            place.offset = first * (int64_t)aw_dtype_size((aw_dtype)args.dtype);
        aw_step_bind(&step, &args.tensor[role], place);
    }
    return aw_program_add(program, &step);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)device;
    const aw_spec *spec = aw_spec_of(problem);
    aw_loops loops = aw_activate_shape_of(spec).loops;
    int width = config->value[WIDTH];
    int64_t size = aw_loops_take(&loops, 0).size, left = size % width;
    AW_TRY(add_launch(program, spec, width, 0, size - left));
    return left ? add_launch(program, spec, 1, size - left, left) : AW_OK;
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    for (int width = AW_RUN; width; width /= AW_RUN) {
        aw_kernel_spec kernel = kernel_of(width);
        AW_TRY(visit(context, &kernel));
    }
    return AW_OK;
}

const aw_solver aw_activate_gpu_solver = {.name = "gpu_activate",
                                          .revision = 1,
                                          .gpu = true,
                                          .parameters = {[WIDTH] = "width"},
                                          .offer = offer,
                                          .build = build,
                                          .kernels = kernels};
