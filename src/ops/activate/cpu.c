/* cpu_activate: a task stages a patch of f32, follows the curve, and stores the patch. */
#include "base/arithmetic.h"
#include "base/dtype.h"
#include "ops/activate/activate.h"
#include "ops/common/strided.h"

#include <math.h>

#define DEVICE static inline
#define UNROLL
#define float_bits aw_float_bits
#define float_from_bits aw_float_from_bits
#define fast_exp2 exp2f

static float fast_reciprocal(float x) {
    return 1 / x;
}

static float sigmoid(float x) {
    return 1 / (1 + expf(-x));
}

static float normal_cdf(float x) {
    return erfcf(x * (float)-M_SQRT1_2) / 2;
}

#include "ops/activate/curves.cuh"

_Static_assert((int)CURVE_GELU == AW_CURVE_GELU, "the curves are aw_curve's");

enum { IN = AW_ACTIVATE_IN, OUT = AW_ACTIVATE_OUT, GRADIENT = AW_ACTIVATE_GRADIENT };

typedef struct job {
    const aw_simd *simd;
    aw_activate_shape shape; /* its loops lack these two */
    aw_loop columns, rows;
    int64_t patch_columns, patch_rows, across, down;
    aw_dtype dtype;
    char *address[AW_ACTIVATE_ROLES];
} job;

static aw_strided patch_of(const job *all, int64_t task, int role) {
    int64_t column = task % all->across * all->patch_columns, offsets[AW_LOOP_TENSORS];
    int64_t row = task / all->across % all->down * all->patch_rows;
    aw_loops_offsets(&all->shape.loops, task / all->across / all->down, offsets);
    aw_strided patch = {.base = all->address[role],
                        .dtype = all->dtype,
                        .rows = aw_min(all->patch_rows, all->rows.size - row),
                        .columns = aw_min(all->patch_columns, all->columns.size - column),
                        .row_stride = all->rows.stride[role],
                        .column_stride = all->columns.stride[role]};
    patch.offset = offsets[role] + row * patch.row_stride + column * patch.column_stride;
    return patch;
}

/* The values are worked on in a buffer of their own, since the output may be dy. */
static void run_task(const void *arguments, int64_t task, void *scratch) {
    const job *all = arguments;
    float *buffer = scratch, *values = buffer + 2 * AW_PATCH_ELEMENTS;
    aw_strided in = patch_of(all, task, IN), out = patch_of(all, task, OUT);
    aw_strided gradient = patch_of(all, task, GRADIENT);
    aw_rows x = aw_strided_read(all->simd, &in, buffer), y = aw_strided_stage(&out, buffer);
    aw_rows dy = gradient.base ? aw_strided_read(all->simd, &gradient, buffer + AW_PATCH_ELEMENTS)
                               : (aw_rows){0};
    for (int64_t r = 0; r < x.count; r++) {
        memcpy(values, x.at + r * x.pitch, (size_t)x.columns * sizeof *values);
        follow_curve(values, (int)x.columns, all->shape.curve);
        for (int64_t i = 0; i < x.columns && dy.at; i++)
            values[i] *= dy.at[r * dy.pitch + i];
        memcpy(y.at + r * y.pitch, values, (size_t)x.columns * sizeof *values);
    }
    aw_strided_write(all->simd, &out, y);
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    double elements = aw_activate_traffic(aw_spec_of(problem));
    aw_offers_add(
        offers, (aw_offer){.microseconds = aw_cpu_pass_microseconds(elements, device->processors)});
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)config;
    const aw_spec *spec = aw_spec_of(problem);
    job all = {aw_simd_for(device->target), aw_activate_shape_of(spec)};
    all.dtype = aw_spec_tensor(spec, all.shape.operand[IN])->dtype;
    all.columns = aw_loops_take(&all.shape.loops, 0);
    all.rows = aw_loops_take(&all.shape.loops, 0);
    all.patch_columns = aw_min(all.columns.size, AW_PATCH_ELEMENTS);
    all.patch_rows = AW_PATCH_ELEMENTS / all.patch_columns;
    all.across = aw_ceil_div(all.columns.size, all.patch_columns);
    all.down = aw_ceil_div(all.rows.size, all.patch_rows);
    aw_step step = {.task = run_task,
                    .tasks = all.across * all.down * aw_loops_volume(&all.shape.loops),
                    .arguments = &all,
                    .argument_bytes = sizeof all};
    for (int role = 0; role < AW_ACTIVATE_ROLES; role++)
        aw_step_bind(&step, &all.address[role], aw_spec_place(spec, all.shape.operand[role]));
    return aw_program_add(program, &step);
}

const aw_solver aw_activate_cpu_solver = {
    .name = "cpu_activate", .revision = 1, .offer = offer, .build = build};
