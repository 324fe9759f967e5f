/* A fused problem as any solver's core, with the other operators' steps around it. */
#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/common/part.h"
#include "ops/conv/check.h"
#include "ops/conv/fusion/fusion.h"
#include "ops/conv/fusion/upsample.h"

#include <anywave/elementwise.h>
#include <anywave/norm.h>

/* Enlarging is either the upsampling itself, or a copy around which the next parts wrap a border,
 * one for each side of each axis. */
enum { PREPARE, ENLARGE, WRAP, MEASURE = WRAP + 6, CORE, PARTS };

/* Some positions of the enlarged x. */
typedef struct slice {
    aw_tensor_desc tensor;
    int64_t offset;
} slice;

/* A part that the problem does not need has no steps. */
typedef struct scheme {
    const aw_conv_spec *conv;
    bool needs[PARTS];
    aw_tensor_desc prepared, enlarged; /* x after each of those parts */
    slice from[PARTS], to[PARTS];      /* of the parts that write the latter */
    aw_conv_spec core;
    aw_part parts[PARTS];
} scheme;

aw_status aw_fusion_core(const aw_conv_spec *conv, const aw_tensor_desc *x, aw_conv_spec *core) {
    aw_conv_desc desc = conv->given;
    aw_tensor_desc filter = *aw_fusion_tensor(conv, AW_CONV_W);
    if (aw_upsample_folds(conv))
        AW_TRY(aw_upsample_describe(conv, &desc, &filter));
    desc.norm_groups = 0;
    desc.input_activation = AW_IDENTITY;
    desc.upsample = false;
    const aw_tensor_desc *tensors[AW_CONV_OPERANDS] = {x, &filter};
    for (aw_conv_operand i = AW_CONV_Y; i < AW_CONV_OPERANDS; i++)
        tensors[i] = aw_fusion_tensor(conv, i);
    return aw_conv_check(core, AW_CONV_FORWARD, &desc, tensors, AW_CONV_OPERANDS);
}

/* A dense tensor in x's layout. */
static aw_status describe_copy(const aw_tensor_desc *x, const int64_t *shape,
                               aw_tensor_desc *copy) {
    return aw_tensor_init(copy, sizeof *copy, x->dtype, x->rank, shape,
                          x->strides[1] == 1 ? AW_CHANNELS_LAST : AW_CHANNELS_FIRST);
}

static slice narrowed(slice whole, int axis, int64_t start, int64_t length) {
    whole.tensor.shape[axis] = length;
    whole.offset += start * whole.tensor.strides[axis];
    int64_t steps = whole.offset * (int64_t)aw_dtype_size(whole.tensor.dtype) | AW_VECTOR_BYTES;
    whole.tensor.alignment = (size_t)(steps & -steps);
    return whole;
}

/* Each axis is wrapped along the whole of the others, so the last one fills the corners. */
static aw_status describe_borders(scheme *plan) {
    const aw_conv_desc *desc = &plan->conv->given;
    const aw_tensor_desc *x = &plan->prepared;
    int64_t shape[AW_MAX_RANK] = {x->shape[0], x->shape[1]};
    for (int i = 2; i < x->rank; i++) {
        shape[i] =
            x->shape[i] + aw_upsample_border(desc, i - 2, 0) + aw_upsample_border(desc, i - 2, 1);
        plan->needs[ENLARGE] |= shape[i] > x->shape[i];
    }
    if (!plan->needs[ENLARGE])
        return AW_OK;
    AW_TRY(describe_copy(x, shape, &plan->enlarged));
    const slice whole = plan->to[ENLARGE] = (slice){plan->enlarged};
    for (int i = 2, part = WRAP; i < x->rank; i++) {
        int64_t low = aw_upsample_border(desc, i - 2, 0), length = x->shape[i];
        plan->to[ENLARGE] = narrowed(plan->to[ENLARGE], i, low, length);
        for (int side = 0; side < 2; side++, part++) {
            int64_t border = aw_upsample_border(desc, i - 2, side);
            plan->needs[part] = border > 0;
            plan->from[part] = narrowed(whole, i, side ? low : length, border);
            plan->to[part] = narrowed(whole, i, side ? low + length : 0, border);
        }
    }
    return AW_OK;
}

static aw_status describe_upsampled(scheme *plan) {
    const aw_tensor_desc *x = &plan->prepared;
    int64_t shape[AW_MAX_RANK] = {x->shape[0], x->shape[1]};
    for (int i = 2; i < x->rank; i++)
        shape[i] = 2 * x->shape[i];
    plan->needs[ENLARGE] = true;
    AW_TRY(describe_copy(x, shape, &plan->enlarged));
    plan->to[ENLARGE] = (slice){plan->enlarged};
    return AW_OK;
}

static aw_status describe(scheme *plan, const aw_conv_spec *conv) {
    const aw_tensor_desc *x = &conv->base.operands[AW_CONV_X].tensor;
    *plan = (scheme){conv, .prepared = *x};
    plan->needs[PREPARE] = conv->given.norm_groups || conv->given.input_activation;
    plan->needs[MEASURE] = aw_fusion_tensor(conv, AW_CONV_Y_STATISTICS) != NULL;
    if (plan->needs[PREPARE])
        AW_TRY(describe_copy(x, x->shape, &plan->prepared));
    plan->enlarged = plan->from[ENLARGE].tensor = plan->prepared;
    if (conv->given.upsample)
        AW_TRY(aw_upsample_folds(conv) ? describe_borders(plan) : describe_upsampled(plan));
    return aw_fusion_core(conv, &plan->enlarged, &plan->core);
}

static aw_status describe_part(const scheme *plan, int part, aw_problem **problem) {
    const aw_conv_spec *conv = plan->conv;
    const aw_conv_desc *given = &conv->given;
    if (part == MEASURE) {
        const aw_tensor_desc *statistics = aw_fusion_tensor(conv, AW_CONV_Y_STATISTICS);
        const aw_tensor_desc *tensors[] = {
            aw_fusion_tensor(conv, AW_CONV_Y), [AW_GROUP_NORM_STATISTICS] = statistics};
        aw_group_norm_desc norm = {sizeof norm, statistics->shape[2]};
        return aw_group_norm_problem(AW_GROUP_NORM_MEASURE, &norm, tensors, AW_COUNT(tensors),
                                     problem);
    }
    aw_elementwise_desc each = {sizeof each};
    if (part != PREPARE)
        return aw_elementwise_problem(
            &each, (const aw_tensor_desc *[]){&plan->from[part].tensor, &plan->to[part].tensor}, 2,
            problem);
    const aw_tensor_desc *tensors[] = {aw_fusion_tensor(conv, AW_CONV_X), &plan->prepared,
                                       aw_fusion_tensor(conv, AW_CONV_NORM_WEIGHT),
                                       aw_fusion_tensor(conv, AW_CONV_NORM_BIAS),
                                       aw_fusion_tensor(conv, AW_CONV_X_STATISTICS)};
    aw_group_norm_desc norm = {sizeof norm, given->norm_groups, given->norm_epsilon,
                               given->input_activation, given->leaky_slope};
    each.activation = given->input_activation;
    each.leaky_slope = given->leaky_slope;
    return given->norm_groups ? aw_group_norm_problem(AW_GROUP_NORM_APPLY, &norm, tensors,
                                                      AW_COUNT(tensors), problem)
                              : aw_elementwise_problem(&each, tensors, 2, problem);
}

/* All but the core. */
static aw_status solve_parts(scheme *plan, const aw_device_info *device) {
    for (int part = 0; part < CORE; part++) {
        aw_problem *problem = NULL;
        if (!plan->needs[part])
            continue;
        AW_TRY(describe_part(plan, part, &problem));
        AW_TRY(aw_part_solve(&plan->parts[part], problem, device));
    }
    return AW_OK;
}

static void free_parts(scheme *plan) {
    for (int part = 0; part < PARTS; part++)
        aw_program_free(&plan->parts[part].program);
}

aw_status aw_fusion_offer(const aw_solver *solver, const aw_problem *problem,
                          const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    if (solver->fuses || !aw_conv_is_fused(conv))
        return solver->offer(problem, device, offers);
    scheme plan;
    AW_TRY(describe(&plan, conv));
    AW_TRY(solver->offer(&plan.core.base, device, offers));
    aw_status status = solve_parts(&plan, device);
    double around = aw_upsample_folds(conv) ? aw_upsample_microseconds(conv, device) : 0;
    for (int part = 0; part < CORE; part++)
        around += plan.parts[part].microseconds;
    for (int i = 0; i < offers->count; i++)
        offers->offer[i].microseconds += around;
    free_parts(&plan);
    return status;
}

static aw_place reserve(aw_program *program, const aw_tensor_desc *tensor) {
    return aw_program_workspace(program,
                                aw_tensor_elements(tensor) * (int64_t)aw_dtype_size(tensor->dtype));
}

static aw_status add_parts(aw_program *program, const scheme *plan, const aw_device_info *device) {
    aw_place at[AW_CONV_FUSED_OPERANDS];
    for (aw_conv_operand i = AW_CONV_X; i < AW_CONV_FUSED_OPERANDS; i++)
        at[i] = aw_fusion_place(plan->conv, i);
    if (aw_upsample_folds(plan->conv))
        AW_TRY(aw_upsample_add(program, plan->conv, device, &at[AW_CONV_W]));
    aw_place prepared = plan->needs[PREPARE] ? reserve(program, &plan->prepared) : at[AW_CONV_X];
    aw_place enlarged = plan->needs[ENLARGE] ? reserve(program, &plan->enlarged) : prepared;
    const aw_place places[PARTS][AW_CONV_OPERANDS] = {
        [PREPARE] = {at[AW_CONV_X], prepared, at[AW_CONV_NORM_WEIGHT], at[AW_CONV_NORM_BIAS],
                     at[AW_CONV_X_STATISTICS]},
        [MEASURE] = {at[AW_CONV_Y], [AW_GROUP_NORM_STATISTICS] = at[AW_CONV_Y_STATISTICS]},
        [CORE] = {enlarged, at[AW_CONV_W], at[AW_CONV_Y], at[AW_CONV_BIAS], at[AW_CONV_RESIDUAL]},
    };
    const aw_program *core = &plan->parts[CORE].program;
    int64_t bytes = (int64_t)core->workspace_bytes;
    for (int part = 0; part < CORE; part++)
        bytes = aw_max(bytes, aw_part_scratch_bytes(&plan->parts[part]));
    aw_place scratch = aw_program_workspace(program, bytes);
    AW_TRY(aw_part_add(program, &plan->parts[PREPARE], places[PREPARE], scratch));
    for (int part = ENLARGE; part < MEASURE; part++) {
        aw_dtype dtype = plan->conv->dtype;
        const aw_place ends[] = {
            aw_place_at(part == ENLARGE ? prepared : enlarged, dtype, plan->from[part].offset),
            aw_place_at(enlarged, dtype, plan->to[part].offset)};
        AW_TRY(aw_part_add(program, &plan->parts[part], ends, scratch));
    }
    AW_TRY(aw_part_add_packed(program, &plan->parts[CORE], places[CORE], scratch,
                              aw_program_packed(program, (int64_t)core->packed_bytes)));
    return aw_part_add(program, &plan->parts[MEASURE], places[MEASURE], scratch);
}

aw_status aw_fusion_build(const aw_solver *solver, const aw_problem *problem,
                          const aw_device_info *device, const aw_config *config,
                          aw_program *program) {
    if (solver->fuses || !aw_conv_is_fused(aw_conv_of(problem)))
        return solver->build(problem, device, config, program);
    scheme plan;
    AW_TRY(describe(&plan, aw_conv_of(problem)));
    aw_status status = solver->build(&plan.core.base, device, config, &plan.parts[CORE].program);
    if (status == AW_OK)
        status = solve_parts(&plan, device);
    if (status == AW_OK)
        status = add_parts(program, &plan, device);
    free_parts(&plan);
    return status;
}
