/* gpu_kmeans: exact search, and then the stages of gpu.cu. */
#include "base/arithmetic.h"
#include "ops/common/walk.h"
#include "ops/kmeans/kmeans.h"

enum { STAGES = 3, MOST_PARTS = 512, MOST_WIDTH = 32 };

static aw_kernel_spec kernel_of(int stage) {
    aw_kernel_spec kernel = {"ops/kmeans/gpu.cu", "kmeans_update"};
    aw_kernel_define(&kernel, "STAGE", stage);
    return kernel;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    double elements = (double)aw_tensor_elements(&problem->operands[AW_KMEANS_POINTS].tensor);
    return aw_kmeans_offer(aw_spec_of(problem), device,
                           aw_gpu_pass_microseconds(device, STAGES, 8 * elements), offers);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)config;
    const aw_spec *spec = aw_spec_of(problem);
    AW_TRY(aw_kmeans_add_assignment(program, spec, device));
    aw_kmeans_args args = {.width = 1};
    aw_step step = {.arguments = &args, .argument_bytes = sizeof args};
    aw_kmeans_bind(&step, &args.update, spec);
    int64_t points = args.update.points.count, dimension = args.update.points.dimension;
    int64_t clusters = args.update.clusters;
    /* A part has about two points of each cluster, or more. */
    int64_t part_points = aw_max(aw_ceil_div(points, MOST_PARTS), 2 * clusters);
    args.part_points = (int)aw_min(aw_round_up(part_points, AW_PASS_THREADS), points);
    args.parts = (int)aw_ceil_div(points, args.part_points);
    while (args.width < aw_min(dimension, MOST_WIDTH))
        args.width *= 2;
    args.stripes = (int)aw_ceil_div(dimension, args.width);
    aw_step_bind(&step, &args.lasts, aw_program_workspace(program, 4 * clusters * args.parts));
    aw_step_bind(&step, &args.previous, aw_program_workspace(program, 4 * points));
    const int64_t blocks[STAGES] = {args.parts, clusters * args.stripes, clusters};
    for (int stage = 0; stage < STAGES - !args.update.spherical; stage++) {
        step.kernel = kernel_of(stage);
        step.shape = aw_pass_shape(blocks[stage], AW_PASS_THREADS * sizeof(double));
        AW_TRY(aw_program_add(program, &step));
    }
    return AW_OK;
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    for (int stage = 0; stage < STAGES; stage++) {
        aw_kernel_spec kernel = kernel_of(stage);
        AW_TRY(visit(context, &kernel));
    }
    AW_TRY(aw_knn_gpu_screen_solver.kernels(device, visit, context));
    return aw_knn_hopper_screen_solver.kernels(device, visit, context);
}

const aw_solver aw_kmeans_gpu_solver = {.name = "gpu_kmeans",
                                        .revision = 1,
                                        .gpu = true,
                                        .offer = offer,
                                        .build = build,
                                        .kernels = kernels};
