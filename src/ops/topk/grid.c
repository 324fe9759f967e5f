/* gpu_topk_grid: radix selection by the whole device, for any k. Passes over x narrow down the k-th
 * entry and gather what lies below it, runs of that are sorted, and the runs are merged. */
#include "base/arithmetic.h"
#include "ops/topk/gpu.h"
#include "tile/divide.h"

enum { ROWS }; /* in a batch, which bounds the workspace */
enum {
    DIGIT_BITS = 10,
    MOST_PASSES = 8,
    TILE_CHUNKS = AW_PASS_THREADS * AW_TOPK_CHUNKS,
    BLOCKS = 6, /* for each processor */
    BATCH_BYTES = 256 << 20,
};

_Static_assert(AW_TOPK_BINS == 1 << DIGIT_BITS, "a bin for each digit");

static const aw_kernel_spec clear_kernel = {"ops/topk/grid_clear.cu", "topk_grid_clear"},
                            sort_kernel = {"ops/topk/grid_sort.cu", "topk_grid_sort"},
                            place_kernel = {"ops/topk/grid_place.cu", "topk_grid_place"};

static aw_kernel_spec pass_kernel(int dtype) {
    aw_kernel_spec kernel = {"ops/topk/grid_pass.cu", "topk_grid_pass"};
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    return kernel;
}

typedef struct scheme {
    int64_t room; /* of a row's list */
    int passes, shift[MOST_PASSES + 1];
    int64_t row_bytes; /* of workspace */
} scheme;

/* The digits of an entry that can differ: the key of a 16-bit float ends in 13 zeros. */
static scheme scheme_of(const aw_spec *spec) {
    aw_topk_shape shape = aw_topk_shape_of(spec);
    scheme plan = {aw_round_up(shape.k + shape.k / 8 + 1, AW_TOPK_RUN)};
    if (shape.columns.size > plan.room) {
        int lowest = aw_spec_tensor(spec, AW_TOPK_X)->dtype == AW_F32 ? 32 : 44;
        for (int shift = 64; shift > lowest; shift -= DIGIT_BITS)
            plan.shift[plan.passes++] = (int)aw_max(shift - DIGIT_BITS, lowest);
        int index_bits = 64 - __builtin_clzll((uint64_t)shape.columns.size);
        for (int shift = index_bits; shift > 0; shift -= DIGIT_BITS)
            plan.shift[plan.passes++] = (int)aw_max(shift - DIGIT_BITS, 0);
    }
    plan.row_bytes =
        8 * plan.room + 4 + plan.passes * (4 * AW_TOPK_BINS + (int64_t)sizeof(aw_topk_progress));
    return plan;
}

/* Random values take two passes and the gathering. Smaller batches suit a limit on the workspace.
 */
static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_spec *spec = aw_spec_of(problem);
    aw_topk_shape shape = aw_topk_shape_of(spec);
    scheme plan = scheme_of(spec);
    int64_t rows = aw_max(aw_loops_volume(&shape.rows), 1);
    int64_t batch = aw_max(aw_min(BATCH_BYTES / plan.row_bytes, rows), aw_ceil_div(rows, 1024));
    double room = (double)plan.room, cycles = 4000 + room * (4 + room / AW_TOPK_RUN);
    for (int i = 0; i < 3 && batch && rows / batch <= 1024; i++, batch /= 8) {
        int launches = (int)aw_ceil_div(rows, batch) * (plan.passes + 4);
        aw_offers_add(offers, (aw_offer){{{[ROWS] = (int32_t)aw_min(batch, INT32_MAX)}},
                                         25 + aw_topk_microseconds(spec, device, launches,
                                                                   plan.passes ? 3.5 : 1, cycles)});
    }
    return AW_OK;
}

static aw_status add_batch(aw_program *program, const aw_device_info *device, aw_topk_launch launch,
                           const scheme *plan) {
    aw_topk_args *args = &launch.args;
    int64_t rows = args->row_count, tiles = aw_topk_tiles(launch.spec, TILE_CHUNKS);
    int64_t parts = aw_min(aw_ceil_div((int64_t)BLOCKS * device->processors, rows), tiles);
    int64_t counts = rows * (1 + plan->passes * AW_TOPK_BINS);
    AW_TRY(aw_topk_add(program, &launch, clear_kernel, aw_ceil_div(counts, AW_PASS_THREADS), 0));
    aw_topk_share(args, tiles, parts);
    for (; args->pass <= plan->passes; args->pass++) {
        args->last_shift = args->shift;
        args->shift = plan->shift[args->pass];
        AW_TRY(aw_topk_add(program, &launch, pass_kernel(args->dtype), rows * parts,
                           AW_TOPK_SCRATCH_BYTES));
    }
    args->parts = aw_divisor64_of(plan->room / AW_TOPK_RUN);
    AW_TRY(aw_topk_add(program, &launch, sort_kernel, rows * (int64_t)args->parts.value,
                       AW_TOPK_RUN * sizeof(uint64_t)));
    args->parts = aw_divisor64_of(plan->room / AW_PASS_THREADS);
    return aw_topk_add(program, &launch, place_kernel, rows * (int64_t)args->parts.value, 0);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    aw_topk_launch launch = aw_topk_launch_of(aw_spec_of(problem));
    aw_topk_args *args = &launch.args;
    scheme plan = scheme_of(launch.spec);
    int64_t rows = args->row_count, batch = config->value[ROWS];
    args->room = (unsigned)plan.room;
    args->passes = plan.passes;
    launch.to = aw_program_workspace(program, batch * plan.room * 8);
    launch.counts = aw_program_workspace(program, batch * (1 + plan.passes * AW_TOPK_BINS) * 4);
    launch.progress =
        aw_program_workspace(program, batch * plan.passes * (int64_t)sizeof(aw_topk_progress));
    for (; args->first_row < rows; args->first_row += batch) {
        args->row_count = aw_min(batch, rows - args->first_row);
        AW_TRY(add_batch(program, device, launch, &plan));
    }
    return AW_OK;
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    const aw_kernel_spec all[] = {pass_kernel(AW_F32), pass_kernel(AW_F16), pass_kernel(AW_BF16),
                                  clear_kernel,        sort_kernel,         place_kernel};
    for (int i = 0; i < AW_COUNT(all); i++)
        AW_TRY(visit(context, &all[i]));
    return AW_OK;
}

const aw_solver aw_topk_grid_solver = {.name = "gpu_topk_grid",
                                       .revision = 1,
                                       .gpu = true,
                                       .parameters = {[ROWS] = "rows"},
                                       .offer = offer,
                                       .build = build,
                                       .kernels = kernels};
