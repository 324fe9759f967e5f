/* gpu_elementwise: runs along y's innermost loop, where that allows them, or else single elements.
 */
#include "base/arithmetic.h"
#include "ops/common/walk.h"
#include "ops/elementwise/elementwise.h"
#include "ops/elementwise/gpu_args.h"

enum { X = AW_ELEMENTWISE_X, Y = AW_ELEMENTWISE_Y };
enum { WIDTH };

/* Whether the innermost loop gives a tensor adjacent and aligned runs. */
static bool has_runs(const aw_spec *spec, aw_loops loops, int t) {
    aw_loop inner = aw_loops_take(&loops, 0);
    return inner.size % AW_RUN == 0 && inner.stride[t] == 1 &&
           aw_loops_keep_aligned(&loops, t, aw_spec_tensor(spec, t));
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_spec *spec = aw_spec_of(problem);
    double bytes = 0;
    for (int t = 0; t < AW_ELEMENTWISE_OPERANDS; t++) {
        const aw_tensor_desc *tensor = aw_spec_tensor(spec, t);
        bytes += (double)aw_tensor_elements(tensor) * (double)aw_dtype_size(tensor->dtype);
    }
    aw_offers_add(offers,
                  (aw_offer){{{[WIDTH] = 1}}, aw_gpu_pass_microseconds(device, 1, 3 * bytes)});
    if (has_runs(spec, aw_elementwise_loops(spec), Y))
        aw_offers_add(offers,
                      (aw_offer){{{[WIDTH] = AW_RUN}}, aw_gpu_pass_microseconds(device, 1, bytes)});
    return AW_OK;
}

/* In a change of layout, neighbouring threads fill a few sectors of y and then follow x. */
static void follow_x(aw_loops *loops, int width) {
    int adjacent = aw_loops_adjacent(loops, X);
    if (adjacent < 1 || !loops->loop[0].stride[X] || loops->count == AW_MAX_LOOPS)
        return;
    aw_loop along_x = aw_loops_take(loops, adjacent), along_y = aw_loops_take(loops, 0);
    int64_t few = along_y.size <= 16 / width ? along_y.size : aw_gcd(along_y.size, 16 / width);
    aw_loops_insert(loops, 0, aw_loop_in_steps(along_y, few));
    aw_loops_insert(loops, 0, along_x);
    along_y.size = few;
    aw_loops_insert(loops, 0, along_y);
}

/* Cuts the outermost loop that leaves no thread idle, or else the longest. */
static void share_runs(aw_map_args *args, aw_loops *loops) {
    int cut = 0;
    for (int i = 1; i < loops->count; i++) {
        int64_t size = loops->loop[i].size;
        cut = size % AW_MAP_RUNS == 0 || size >= aw_min(loops->loop[cut].size, 64) ? i : cut;
    }
    aw_loop *loop = &loops->loop[cut];
    args->cut_loop = cut;
    args->true_size = loops->count ? loop->size : 1;
    args->cut_size = loop->size = aw_ceil_div(args->true_size, AW_MAP_RUNS);
    for (int t = 0; t < AW_ELEMENTWISE_OPERANDS; t++)
        args->tensor[t].run_stride = loop->size * loop->stride[t];
}

static aw_kernel_spec kernel_of(int width) {
    aw_kernel_spec kernel = {"ops/elementwise/gpu.cu", "elementwise"};
    aw_kernel_define(&kernel, "WIDTH", width);
    return kernel;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)device;
    const aw_spec *spec = aw_spec_of(problem);
    const aw_elementwise_desc *desc = &spec->desc.elementwise;
    int width = config->value[WIDTH];
    aw_loops loops = aw_elementwise_loops(spec);
    aw_map_args args = {.activation = desc->activation,
                        .limit = desc->limit,
                        .alpha = (float)desc->alpha,
                        .beta = (float)desc->beta,
                        .shift = desc->shift != 0 ? (float)desc->shift : -0.0F, /* keeps a -0 */
                        .leaky_slope = (float)desc->leaky_slope,
                        .low = (float)desc->low,
                        .high = (float)desc->high};
    aw_step step = {.kernel = kernel_of(width), .arguments = &args, .argument_bytes = sizeof args};
    for (int t = 0; t < AW_ELEMENTWISE_OPERANDS; t++) {
        args.tensor[t] = (aw_map_tensor){NULL, aw_spec_tensor(spec, t)->dtype,
                                         has_runs(spec, loops, t), loops.loop[0].stride[t]};
        aw_step_bind(&step, &args.tensor[t].base, aw_spec_place(spec, t));
    }
    aw_loop inner = aw_loops_take(&loops, 0);
    aw_loops_insert(&loops, 0, aw_loop_in_steps(inner, width));
    follow_x(&loops, width);
    share_runs(&args, &loops);
    args.walk = aw_walk_of(&loops);
    step.shape = aw_pass_shape(aw_ceil_div(args.walk.turns, AW_PASS_THREADS), 0);
    return aw_program_add(program, &step);
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    aw_kernel_spec single = kernel_of(1), runs = kernel_of(AW_RUN);
    AW_TRY(visit(context, &single));
    return visit(context, &runs);
}

const aw_solver aw_elementwise_gpu_solver = {.name = "gpu_elementwise",
                                             .revision = 1,
                                             .gpu = true,
                                             .parameters = {[WIDTH] = "width"},
                                             .offer = offer,
                                             .build = build,
                                             .kernels = kernels};
