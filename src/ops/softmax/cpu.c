/* cpu_softmax: three passes over each row, which is in the cache after the first. */
#include "base/arithmetic.h"
#include "ops/common/strided.h"
#include "ops/softmax/softmax.h"

#include <math.h>

enum { X = AW_SOFTMAX_X, Y = AW_SOFTMAX_Y };

/* Also the most terms that are summed in f32. */
enum { PIECE = 4096 };

typedef struct job {
    const aw_simd *simd;
    aw_softmax_desc desc;
    aw_softmax_shape shape;
    int64_t task_rows;
    char *address[AW_SOFTMAX_OPERANDS];
    aw_dtype dtype[AW_SOFTMAX_OPERANDS];
} job;

static aw_strided piece_of(const job *all, const int64_t *offsets, int64_t first, int t) {
    const aw_loop *columns = &all->shape.columns;
    return (aw_strided){all->address[t],
                        all->dtype[t],
                        offsets[t] + first * columns->stride[t],
                        1,
                        aw_min(PIECE, columns->size - first),
                        0,
                        columns->stride[t]};
}

static double exponentiate(const job *all, const int64_t *offsets, int64_t first, float largest,
                           float *powers) {
    aw_strided x = piece_of(all, offsets, first, X);
    return all->simd->rows->exponentials(powers, aw_strided_read(all->simd, &x, powers).at,
                                         x.columns, largest, (float)all->desc.scale);
}

static void soften_row(const job *all, const int64_t *offsets, float *scratch) {
    const int64_t kept =
        AW_CPU_SCRATCH_BYTES / sizeof *scratch - PIECE; /* the rest are made twice */
    const aw_row_kernels *kernels = all->simd->rows;
    int64_t columns = all->shape.columns.size;
    float largest = -INFINITY;
    for (int64_t first = 0; first < columns; first += PIECE) {
        aw_strided x = piece_of(all, offsets, first, X);
        largest =
            fmaxf(largest, kernels->largest(aw_strided_read(all->simd, &x, scratch).at, x.columns));
    }
    double sum = 0;
    for (int64_t first = 0; first < columns; first += PIECE)
        sum += exponentiate(all, offsets, first, largest, scratch + aw_min(first, kept));
    aw_elementwise_desc scaling = {.alpha = all->desc.total / sum};
    for (int64_t first = 0; first < columns; first += PIECE) {
        aw_strided y = piece_of(all, offsets, first, Y);
        aw_rows powers = {scratch + aw_min(first, kept), 1, y.columns};
        if (first >= kept)
            exponentiate(all, offsets, first, largest, powers.at);
        aw_rows staged = aw_strided_stage(&y, powers.at);
        kernels->map(&scaling, staged, powers, (aw_rows){0}, (aw_rows){0});
        aw_strided_write(all->simd, &y, staged);
    }
}

static void run_task(const void *arguments, int64_t task, void *scratch) {
    const job *all = arguments;
    int64_t end = aw_min((task + 1) * all->task_rows, aw_loops_volume(&all->shape.rows));
    for (int64_t row = task * all->task_rows; row < end; row++) {
        int64_t offsets[AW_LOOP_TENSORS];
        aw_loops_offsets(&all->shape.rows, row, offsets);
        soften_row(all, offsets, scratch);
    }
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    double elements = (double)aw_tensor_elements(&problem->operands[Y].tensor);
    aw_offers_add(offers, (aw_offer){.microseconds = aw_cpu_pass_microseconds(3 * elements,
                                                                              device->processors)});
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)config;
    const aw_spec *spec = aw_spec_of(problem);
    job all = {aw_simd_for(device->target), spec->desc.softmax, aw_softmax_shape_of(spec)};
    all.task_rows = aw_ceil_div(AW_PATCH_ELEMENTS, all.shape.columns.size);
    aw_step step = {.task = run_task,
                    .tasks = aw_ceil_div(aw_loops_volume(&all.shape.rows), all.task_rows),
                    .arguments = &all,
                    .argument_bytes = sizeof all};
    for (int t = 0; t < AW_SOFTMAX_OPERANDS; t++) {
        all.dtype[t] = aw_spec_tensor(spec, t)->dtype;
        aw_step_bind(&step, &all.address[t], aw_spec_place(spec, t));
    }
    return aw_program_add(program, &step);
}

const aw_solver aw_softmax_cpu_solver = {
    .name = "cpu_softmax", .revision = 1, .offer = offer, .build = build};
