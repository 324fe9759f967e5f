/* cpu_elementwise: a task takes one patch, whose columns are y's innermost loop. */
#include "base/arithmetic.h"
#include "ops/common/strided.h"
#include "ops/elementwise/elementwise.h"

enum { X = AW_ELEMENTWISE_X, Y = AW_ELEMENTWISE_Y, SHORTEST_ROW = 8, TRANSPOSED_COLUMNS = 128 };

typedef struct job {
    const aw_simd *simd;
    aw_elementwise_desc formula;
    char *address[AW_ELEMENTWISE_OPERANDS];
    aw_dtype dtype[AW_ELEMENTWISE_OPERANDS];
    aw_loop columns, rows;
    int64_t patch_columns, patch_rows;
    aw_loops outer;
} job;

static void run_task(const void *arguments, int64_t task, void *scratch) {
    const job *all = arguments;
    int64_t across = aw_ceil_div(all->columns.size, all->patch_columns);
    int64_t down = aw_ceil_div(all->rows.size, all->patch_rows);
    int64_t column = task % across * all->patch_columns,
            row = task / across % down * all->patch_rows;
    int64_t offsets[AW_LOOP_TENSORS];
    aw_loops_offsets(&all->outer, task / across / down, offsets);
    aw_strided patches[AW_ELEMENTWISE_OPERANDS];
    aw_rows rows[AW_ELEMENTWISE_OPERANDS] = {0};
    for (int t = 0; t < AW_ELEMENTWISE_OPERANDS; t++) {
        float *buffer = (float *)scratch + t * AW_PATCH_ELEMENTS;
        int64_t row_stride = all->rows.stride[t], column_stride = all->columns.stride[t];
        patches[t] = (aw_strided){all->address[t],
                                  all->dtype[t],
                                  offsets[t] + row * row_stride + column * column_stride,
                                  aw_min(all->patch_rows, all->rows.size - row),
                                  aw_min(all->patch_columns, all->columns.size - column),
                                  row_stride,
                                  column_stride};
        if (all->address[t])
            rows[t] = t == Y ? aw_strided_stage(&patches[t], buffer)
                             : aw_strided_read(all->simd, &patches[t], buffer);
    }
    all->simd->rows->map(&all->formula, rows[Y], rows[X], rows[AW_ELEMENTWISE_FACTOR],
                         rows[AW_ELEMENTWISE_ADDEND]);
    aw_strided_write(all->simd, &patches[Y], rows[Y]);
}

static int longest_loop(const aw_loops *loops) {
    int longest = 0;
    for (int i = 1; i < loops->count; i++)
        longest = loops->loop[i].size > loops->loop[longest].size ? i : longest;
    return longest;
}

/* The rows follow x where its layout differs from y's, and else a loop that fills the patch. */
static void shape_patches(job *all) {
    aw_loops *loops = &all->outer;
    all->columns = aw_loops_take(loops, 0);
    int adjacent = aw_loops_adjacent(loops, X);
    bool transposes = adjacent >= 0 && all->columns.stride[X] != 1;
    bool fills = loops->count && all->columns.size * loops->loop[0].size >= AW_PATCH_ELEMENTS / 4;
    all->rows = aw_loops_take(loops, transposes ? adjacent : fills ? 0 : longest_loop(loops));
    if (all->columns.size < SHORTEST_ROW && all->rows.size > all->columns.size) {
        aw_loop longer = all->rows;
        all->rows = all->columns;
        all->columns = longer;
    }
    int64_t most =
        AW_PATCH_ELEMENTS / (transposes ? aw_min(all->rows.size, TRANSPOSED_COLUMNS) : 1);
    all->patch_columns = aw_min(all->columns.size, most);
    all->patch_rows = aw_min(all->rows.size, AW_PATCH_ELEMENTS / all->patch_columns);
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    double elements = (double)aw_tensor_elements(&problem->operands[Y].tensor);
    aw_offers_add(offers, (aw_offer){.microseconds = aw_cpu_pass_microseconds(2 * elements,
                                                                              device->processors)});
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)config;
    const aw_spec *spec = aw_spec_of(problem);
    job all = {.simd = aw_simd_for(device->target),
               .formula = spec->desc.elementwise,
               .outer = aw_elementwise_loops(spec)};
    shape_patches(&all);
    aw_step step = {.task = run_task,
                    .tasks = aw_ceil_div(all.columns.size, all.patch_columns) *
                             aw_ceil_div(all.rows.size, all.patch_rows) *
                             aw_loops_volume(&all.outer),
                    .arguments = &all,
                    .argument_bytes = sizeof all};
    for (int t = 0; t < AW_ELEMENTWISE_OPERANDS; t++) {
        all.dtype[t] = aw_spec_tensor(spec, t)->dtype;
        aw_step_bind(&step, &all.address[t], aw_spec_place(spec, t));
    }
    return aw_program_add(program, &step);
}

const aw_solver aw_elementwise_cpu_solver = {
    .name = "cpu_elementwise", .revision = 1, .offer = offer, .build = build};
