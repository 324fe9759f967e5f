/* hopper_attention: heads of up to 512 with wgmma, in one launch and with no workspace. */
#include "base/arithmetic.h"
#include "ops/attention/attention.h"
#include "ops/attention/hopper_args.h"
#include "ops/conv/hopper/cost.h"
#include "ops/conv/hopper/pipeline.h"
#include "tile/divide.h"
#include "tile/family.h"

#include <math.h>

enum { Q = AW_ATTENTION_Q, K = AW_ATTENTION_K, V = AW_ATTENTION_V, Y = AW_ATTENTION_Y };
enum { ROW_BYTES = 2 * AW_WIDE_PANEL, WIDEST = AW_WIDE_PANEL * AW_WIDE_PANELS, STAGES = 9 };
enum { STAGE_BYTES = AW_WIDE_KEYS * ROW_BYTES, BARRIER_BYTES = 16, MOST_ROWS = 1 << 30 };

/* The size and the stride of the rows (0), or of the inner (1) or the outer (2) axis of heads. */
static aw_loop axis_of(const aw_tensor_desc *tensor, int from_rows) {
    int axis = tensor->rank - 2 - from_rows;
    return axis < 0 ? (aw_loop){1} : (aw_loop){tensor->shape[axis], {tensor->strides[axis]}};
}

static bool has_boxes(const aw_tensor_desc *tensor) {
    bool suits = tensor->strides[tensor->rank - 1] == 1 && tensor->alignment >= AW_VECTOR_BYTES;
    for (int i = 0; i < 3; i++) {
        aw_loop axis = axis_of(tensor, i);
        int64_t bytes = 2 * axis.stride[0];
        suits = suits && (axis.size == 1 ||
                          (bytes > 0 && bytes % AW_VECTOR_BYTES == 0 && bytes < INT64_C(1) << 40));
    }
    return suits;
}

static int64_t blocks_of(const aw_attention_shape *shape) {
    return aw_loops_volume(&shape->heads) * aw_ceil_div(shape->queries, AW_WIDE_QUERIES);
}

/* A tile of keys waits for the L2 cache, or for its products and its softmax. */
static double microseconds_of(const aw_attention_shape *shape, const aw_device_info *device) {
    const double stage_cycles = 300, softmax_cycles = 1000, ends_microseconds = 8;
    double stages = (double)(shape->width + WIDEST) / AW_WIDE_PANEL;
    double bytes = 2.0 * AW_WIDE_KEYS * (double)(shape->width + shape->value_width);
    double tile = aw_overlapped(stages * stage_cycles + softmax_cycles,
                                aw_fetch_cycles(bytes, (double)blocks_of(shape), device));
    return (double)aw_ceil_div(blocks_of(shape), device->processors) *
           (ends_microseconds + tile * (double)aw_ceil_div(shape->keys, AW_WIDE_KEYS) /
                                    aw_cycles_per_microsecond(device));
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    aw_attention_shape shape = aw_attention_shape_of(aw_spec_of(problem));
    if (!aw_is_hopper(device) || shape.dtype == AW_F32)
        return AW_REFUSE("it takes f16 or bf16 on sm_90");
    if ((shape.width | shape.value_width) % AW_WIDE_PANEL ||
        aw_max(shape.width, shape.value_width) > WIDEST)
        return AW_REFUSE("it takes widths that are multiples of %d, up to %d", AW_WIDE_PANEL,
                         WIDEST);
    for (int i = 0; i < AW_ATTENTION_OPERANDS; i++)
        if (!has_boxes(&problem->operands[i].tensor))
            return AW_REFUSE("the rows of %s are not aligned runs at positive strides",
                             problem->op->operand_names[i]);
    if (shape.keys / AW_WIDE_VALUE_KEYS > AW_LONGEST_SUM)
        return AW_REFUSE("a sum over %lld keys would drift", (long long)shape.keys);
    if (aw_max(shape.queries, blocks_of(&shape)) >= MOST_ROWS)
        return AW_REFUSE("it takes fewer than %d queries", MOST_ROWS);
    aw_offers_add(offers, (aw_offer){.microseconds = microseconds_of(&shape, device)});
    return AW_OK;
}

static aw_tensor_map_desc map_of(const aw_tensor_desc *tensor, uint32_t rows, uint32_t panels) {
    static const int places[] = {1, 3, 4};
    aw_tensor_map_desc map = {
        .element_bytes = 2,
        .rank = 5,
        .swizzle_bytes = ROW_BYTES,
        .box = {AW_WIDE_PANEL, rows, panels, 1, 1},
        .shape = {AW_WIDE_PANEL, [2] = (uint64_t)tensor->shape[tensor->rank - 1] / AW_WIDE_PANEL},
        .strides = {[2] = ROW_BYTES}};
    for (int i = 0; i < AW_COUNT(places); i++) {
        aw_loop axis = axis_of(tensor, i);
        map.shape[places[i]] = (uint64_t)axis.size;
        map.strides[places[i]] = axis.size > 1 ? 2 * (uint64_t)axis.stride[0] : AW_VECTOR_BYTES;
    }
    return map;
}

static aw_kernel_spec kernel_of(aw_dtype dtype) {
    aw_kernel_spec kernel = {"ops/attention/hopper.cu", "hopper_attention"};
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    return kernel;
}

/* Gives the bytes in all. */
static int divide_memory(aw_wide_attention_args *args) {
    int query_bytes = args->panels * AW_WIDE_QUERIES * ROW_BYTES;
    args->weights_offset = query_bytes + STAGES * STAGE_BYTES;
    args->exchange_offset = args->weights_offset + 2 * AW_WIDE_QUERIES * AW_WIDE_KEYS;
    int barriers = args->exchange_offset + 2 * AW_WIDE_QUERIES * (int)sizeof(float);
    args->queries = (aw_ring_args){0, query_bytes, 1, barriers};
    args->stages = (aw_ring_args){query_bytes, STAGE_BYTES, STAGES, barriers + BARRIER_BYTES};
    return barriers + (1 + STAGES) * BARRIER_BYTES;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)device;
    (void)config;
    const aw_spec *spec = aw_spec_of(problem);
    const aw_tensor_desc *y = aw_spec_tensor(spec, Y);
    aw_attention_shape shape = aw_attention_shape_of(spec);
    aw_wide_attention_args args = {
        .plain_form = aw_wgmma_form(ROW_BYTES, (int64_t)8 * ROW_BYTES, 0),
        .value_form = aw_wgmma_form(ROW_BYTES, (int64_t)8 * ROW_BYTES,
                                    (int64_t)AW_WIDE_VALUE_KEYS * ROW_BYTES),
        .y_strides = {axis_of(y, 0).stride[0], axis_of(y, 1).stride[0], axis_of(y, 2).stride[0]},
        .query_tiles = aw_divisor_of(aw_ceil_div(shape.queries, AW_WIDE_QUERIES)),
        .inner_heads = aw_divisor_of(axis_of(y, 1).size),
        .query_count = (int)shape.queries,
        .keys = (int)shape.keys,
        .panels = (int)(shape.width / AW_WIDE_PANEL),
        .value_width = (int)shape.value_width,
        .rate = (float)(spec->desc.attention.scale * M_LOG2E),
    };
    aw_step step = {.kernel = kernel_of(shape.dtype),
                    .shape = {.grid = {(uint32_t)blocks_of(&shape), 1, 1},
                              .threads = AW_WIDE_THREADS,
                              .shared_bytes = (uint32_t)divide_memory(&args),
                              .early_start = true},
                    .arguments = &args,
                    .argument_bytes = sizeof args};
    const aw_tensor_map *fields[] = {&args.q_map, &args.k_map, &args.v_map};
    const aw_tensor_map_desc maps[] = {
        map_of(aw_spec_tensor(spec, Q), AW_WIDE_QUERIES, (uint32_t)args.panels),
        map_of(aw_spec_tensor(spec, K), AW_WIDE_KEYS, 1),
        map_of(aw_spec_tensor(spec, V), AW_WIDE_VALUE_KEYS, AW_WIDE_PANELS)};
    for (int i = Q; i <= V; i++)
        aw_step_bind_map(&step, fields[i], aw_spec_place(spec, i), &maps[i]);
    aw_step_bind(&step, &args.y, aw_spec_place(spec, Y));
    return aw_program_add(program, &step);
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    for (aw_dtype dtype = AW_F16; dtype <= AW_BF16 && aw_is_hopper(device); dtype++) {
        aw_kernel_spec kernel = kernel_of(dtype);
        AW_TRY(visit(context, &kernel));
    }
    return AW_OK;
}

const aw_solver aw_attention_hopper_solver = {.name = "hopper_attention",
                                              .revision = 1,
                                              .gpu = true,
                                              .offer = offer,
                                              .build = build,
                                              .kernels = kernels};
