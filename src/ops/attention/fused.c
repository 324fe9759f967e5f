/* gpu_fused_attention: every head in one launch, and no workspace. */
#include "base/arithmetic.h"
#include "ops/attention/attention.h"
#include "ops/attention/fused_args.h"
#include "ops/common/walk.h"
#include "tile/divide.h"
#include "tile/family.h"

#include <math.h>

enum { COLUMNS };
enum { FEWEST_COLUMNS = 64, MOST_COLUMNS = 512, MOST_STAGES = 4, LONGEST_AXIS = 1 << 30 };

typedef struct variant {
    int columns, keys, stages, blocks, shared_bytes;
} variant;

static bool has_matrix_unit(const aw_device_info *device, aw_dtype dtype) {
    aw_family family = aw_matrix_unit_of(device, dtype, false).family;
    return family != AW_FAMILY_FMA && family != AW_FAMILY_DOT;
}

/* False where the device has no such variant. Copies that wait in registers, and the large
 * fragments of plain FMA, each leave room for fewer sums. */
static bool find_variant(const aw_device_info *device, aw_dtype dtype, int columns,
                         variant *found) {
    bool async = aw_has_async_copy(device), narrow = columns <= 128;
    int keys = async && !narrow ? 128 : 64, stages = async ? MOST_STAGES : 2;
    int blocks = async && narrow ? 2 : 1;
    while (stages > 2 &&
           blocks * AW_FUSED_SHARED_BYTES(keys, columns, stages) > device->shared_bytes - 1024)
        stages--;
    *found = (variant){columns, keys, stages, blocks, AW_FUSED_SHARED_BYTES(keys, columns, stages)};
    int most_columns = async                            ? MOST_COLUMNS
                       : has_matrix_unit(device, dtype) ? MOST_COLUMNS / 2
                                                        : MOST_COLUMNS / 4;
    return columns <= most_columns && found->shared_bytes <= device->shared_bytes;
}

static aw_kernel_spec kernel_of(const variant *tile, aw_dtype dtype) {
    aw_kernel_spec kernel = {"ops/attention/fused.cu", "attention"};
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    aw_kernel_define(&kernel, "COLUMNS", tile->columns);
    aw_kernel_define(&kernel, "KEYS", tile->keys);
    aw_kernel_define(&kernel, "STAGES", tile->stages);
    aw_kernel_define(&kernel, "BLOCKS", tile->blocks);
    aw_kernel_define(&kernel, "SHARED_BYTES", tile->shared_bytes);
    return kernel;
}

static int64_t blocks_of(const aw_attention_shape *shape, const variant *tile) {
    return aw_loops_volume(&shape->heads) * aw_ceil_div(shape->queries, AW_FUSED_QUERIES) *
           aw_ceil_div(shape->value_width, tile->columns);
}

/* A tile of keys waits for its products or for the L2 cache, and then for its softmax. */
static double microseconds_of(const aw_attention_shape *shape, const aw_device_info *device,
                              const variant *tile) {
    const double efficiency = 0.7, bytes_per_cycle = 26, scores_per_cycle = 8;
    double mhz = aw_cycles_per_microsecond(device), scores = AW_FUSED_QUERIES * tile->keys;
    double depth = (double)(aw_round_up(shape->width, AW_FUSED_DEPTH) + tile->columns);
    double rate =
        efficiency * aw_matrix_unit_of(device, shape->dtype, false).products_per_microsecond;
    double each = fmax(scores * depth / rate, 2 * tile->keys * depth / bytes_per_cycle / mhz) +
                  scores / scores_per_cycle / mhz;
    return 6 + each * (double)aw_ceil_div(shape->keys, tile->keys) *
                   (double)aw_ceil_div(blocks_of(shape, tile), device->processors);
}

static bool has_row_chunks(const aw_tensor_desc *tensor) {
    int last = tensor->rank - 1;
    int64_t steps = tensor->shape[last];
    for (int i = 0; i < last; i++)
        steps |= tensor->strides[i];
    return tensor->strides[last] == 1 && tensor->alignment >= AW_VECTOR_BYTES &&
           steps % AW_RUN == 0;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    aw_attention_shape shape = aw_attention_shape_of(aw_spec_of(problem));
    if (shape.dtype == AW_F32)
        return AW_REFUSE("it takes f16 or bf16, got f32");
    for (int i = AW_ATTENTION_Q; i <= AW_ATTENTION_V; i++)
        if (!has_row_chunks(&problem->operands[i].tensor))
            return AW_REFUSE("the rows of %s are not whole, aligned runs of 16 bytes",
                             problem->op->operand_names[i]);
    if ((shape.queries | shape.keys | shape.width | shape.value_width) >= LONGEST_AXIS)
        return AW_REFUSE("it takes sizes below %d", LONGEST_AXIS);
    variant tile;
    for (int columns = FEWEST_COLUMNS; columns <= MOST_COLUMNS; columns *= 2)
        if (columns < 2 * aw_max(shape.value_width, FEWEST_COLUMNS) &&
            find_variant(device, shape.dtype, columns, &tile))
            aw_offers_add(offers, (aw_offer){{{[COLUMNS] = columns}},
                                             microseconds_of(&shape, device, &tile)});
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_spec *spec = aw_spec_of(problem);
    const aw_tensor_desc *y = aw_spec_tensor(spec, AW_ATTENTION_Y);
    aw_attention_shape shape = aw_attention_shape_of(spec);
    variant tile;
    find_variant(device, shape.dtype, config->value[COLUMNS], &tile);
    aw_fused_args args = {
        .y_column_stride = y->strides[y->rank - 1],
        .heads = aw_walk_of(&shape.heads),
        .slabs = aw_divisor64_of(aw_ceil_div(shape.value_width, tile.columns)),
        .query_tiles = aw_divisor64_of(aw_ceil_div(shape.queries, AW_FUSED_QUERIES)),
        .queries = (int)shape.queries,
        .keys = (int)shape.keys,
        .width = (int)shape.width,
        .value_width = (int)shape.value_width,
        .rate = (float)(spec->desc.attention.scale * M_LOG2E),
    };
    aw_step step = {.kernel = kernel_of(&tile, shape.dtype),
                    .shape = aw_pass_shape(blocks_of(&shape, &tile), tile.shared_bytes),
                    .arguments = &args,
                    .argument_bytes = sizeof args};
    step.shape.threads = (uint32_t)(AW_FUSED_WAVES * device->wave_size);
    for (int i = 0; i < AW_ATTENTION_OPERANDS; i++) {
        args.row_stride[i] = aw_spec_tensor(spec, i)->strides[y->rank - 2];
        aw_step_bind(&step, &args.base[i], aw_spec_place(spec, i));
    }
    return aw_program_add(program, &step);
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    variant tile;
    for (aw_dtype dtype = AW_F16; dtype <= AW_BF16; dtype++)
        for (int columns = FEWEST_COLUMNS; columns <= MOST_COLUMNS; columns *= 2)
            if (find_variant(device, dtype, columns, &tile)) {
                aw_kernel_spec kernel = kernel_of(&tile, dtype);
                AW_TRY(visit(context, &kernel));
            }
    return AW_OK;
}

const aw_solver aw_attention_fused_solver = {.name = "gpu_fused_attention",
                                             .revision = 1,
                                             .gpu = true,
                                             .parameters = {[COLUMNS] = "columns"},
                                             .offer = offer,
                                             .build = build,
                                             .kernels = kernels};
