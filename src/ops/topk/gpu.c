#include "ops/topk/gpu.h"

#include "base/arithmetic.h"
#include "tile/divide.h"

#include <math.h>

enum { X = AW_TOPK_X, VALUES = AW_TOPK_VALUES, INDICES = AW_TOPK_INDICES };

aw_topk_launch aw_topk_launch_of(const aw_spec *spec) {
    aw_topk_shape shape = aw_topk_shape_of(spec);
    aw_topk_args args = {.rows = aw_walk_of(&shape.rows),
                         .first_index = spec->desc.topk.first_index,
                         .row_count = aw_loops_volume(&shape.rows),
                         .dtype = aw_spec_tensor(spec, X)->dtype,
                         .wide_indices = aw_spec_tensor(spec, INDICES)->dtype == AW_I64,
                         .largest = !spec->desc.topk.smallest,
                         .k = (unsigned)shape.k,
                         .columns = (unsigned)shape.columns.size,
                         .parts = aw_divisor64_of(1)};
    for (int t = 0; t < AW_TOPK_OPERANDS; t++)
        args.stride[t] = shape.columns.stride[t];
    return (aw_topk_launch){spec, args};
}

int64_t aw_topk_tiles(const aw_spec *spec, int64_t chunks) {
    const aw_tensor_desc *x = aw_spec_tensor(spec, X);
    aw_topk_shape shape = aw_topk_shape_of(spec);
    int64_t width = AW_VECTOR_BYTES / (int64_t)aw_dtype_size(x->dtype);
    bool skewed = shape.columns.stride[X] == 1 && !aw_loops_keep_aligned(&shape.rows, X, x);
    return aw_max(aw_ceil_div(shape.columns.size + (skewed ? width - 1 : 0), chunks * width), 1);
}

/* Hops of the golden ratio leave the most even gaps at every step. */
void aw_topk_share(aw_topk_args *args, int64_t tiles, int64_t parts) {
    int64_t steps = aw_ceil_div(tiles, parts), middle = aw_max(steps - 3, 1);
    int64_t hop = (int64_t)(0.618 * (double)middle);
    while (aw_gcd(hop, middle) != 1)
        hop++;
    args->parts = aw_divisor64_of(parts);
    args->steps = (unsigned)steps;
    args->hop = (unsigned)hop;
}

aw_status aw_topk_add(aw_program *program, const aw_topk_launch *launch, aw_kernel_spec kernel,
                      int64_t blocks, int shared_bytes) {
    const aw_topk_args *args = &launch->args;
    aw_step step = {.kernel = kernel,
                    .shape = aw_pass_shape(blocks, shared_bytes),
                    .arguments = args,
                    .argument_bytes = sizeof *args};
    aw_step_bind(&step, &args->x, aw_spec_place(launch->spec, X));
    aw_step_bind(&step, &args->values, aw_spec_place(launch->spec, VALUES));
    aw_step_bind(&step, &args->indices, aw_spec_place(launch->spec, INDICES));
    aw_step_bind(&step, &args->from, launch->from);
    aw_step_bind(&step, &args->to, launch->to);
    aw_step_bind(&step, &args->counts, launch->counts);
    aw_step_bind(&step, &args->progress, launch->progress);
    return aw_program_add(program, &step);
}

static double bytes_of(const aw_spec *spec, int operand) {
    const aw_tensor_desc *tensor = aw_spec_tensor(spec, operand);
    return (double)aw_tensor_elements(tensor) * (double)aw_dtype_size(tensor->dtype);
}

double aw_topk_microseconds(const aw_spec *spec, const aw_device_info *device, int launches,
                            double reads, double row_cycles) {
    aw_topk_shape shape = aw_topk_shape_of(spec);
    double bytes = reads * bytes_of(spec, X) + bytes_of(spec, VALUES) + bytes_of(spec, INDICES);
    double cycles = row_cycles * (double)aw_loops_volume(&shape.rows) / device->processors;
    return hypot(aw_gpu_pass_microseconds(device, launches, bytes),
                 cycles / AW_TOPK_CYCLES_PER_MICROSECOND);
}
