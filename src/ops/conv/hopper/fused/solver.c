/* The solver over fused.cu: a launch for each sample, between the merges of x's statistics into
 * coefficients and of the kernel's moments into y's statistics. */
#include "ops/common/part.h"
#include "ops/conv/fusion/fusion.h"
#include "ops/conv/fusion/upsample.h"
#include "ops/conv/gpu/epilogue.h"
#include "ops/conv/hopper/arguments.h"
#include "ops/conv/hopper/fused/fused_args.h"
#include "ops/conv/hopper/fused/scheme.h"
#include "ops/conv/hopper/pipeline.h"
#include "ops/norm/merge.h"

enum { COLUMNS, BLOCKS, WEIGHTS_TRANSPOSED };
enum { SLOT_BYTES = 128, TRIPLE = 3 };

static const aw_config variants[] = {{{128, 2, false}}, {{128, 2, true}}};

static aw_gather_variant variant_of(const aw_config *config) {
    return (aw_gather_variant){config->value[COLUMNS], config->value[BLOCKS], SLOT_BYTES,
                               AW_STAGE_CHANNEL_BOXES, config->value[WEIGHTS_TRANSPOSED]};
}

static aw_kernel_spec kernel_of(const aw_gather_variant *variant, aw_dtype dtype) {
    aw_kernel_spec kernel = {"ops/conv/hopper/fused/fused.cu", "hopper_fused"};
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    aw_kernel_define(&kernel, "COLUMNS", variant->columns);
    aw_kernel_define(&kernel, "BLOCKS", variant->blocks);
    aw_kernel_define(&kernel, "WEIGHTS_TRANSPOSED", variant->weights_transposed);
    return kernel;
}

/* The other kernels of its programs are in other solvers' lists. */
static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    for (aw_dtype dtype = AW_F16; dtype <= AW_BF16 && aw_is_hopper(device); dtype++)
        for (int i = 0; i < AW_COUNT(variants); i++) {
            aw_gather_variant variant = variant_of(&variants[i]);
            aw_kernel_spec kernel = kernel_of(&variant, dtype);
            AW_TRY(visit(context, &kernel));
        }
    return AW_OK;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    aw_fused_scheme plan;
    AW_TRY(aw_fused_scheme_begin(&plan, aw_conv_of(problem), device));
    for (int i = 0; i < AW_COUNT(variants); i++) {
        aw_gather_variant variant = variant_of(&variants[i]);
        if (aw_fused_scheme_fit(&plan, &variant, device))
            aw_offers_add(offers,
                          (aw_offer){variants[i], aw_fused_scheme_microseconds(&plan, device)});
    }
    return AW_OK;
}

/* Leaves in `weights` the filter as the kernel reads it. */
static aw_status add_packing(aw_program *program, const aw_fused_scheme *plan,
                             const aw_device_info *device, aw_conv_view *weights) {
    aw_relayout copy = plan->source.weight_copy;
    *weights = plan->core.w;
    if (plan->whole->given.upsample) {
        AW_TRY(aw_upsample_add(program, plan->whole, device, &weights->place));
        weights->place.offset += plan->core.w.place.offset; /* of a flipped filter */
        copy.from.place = weights->place;
    }
    if (plan->source.raw_weights[plan->variant.weights_transposed])
        return AW_OK;
    /* In a program of its own, or it would start beside the folding that it reads. */
    aw_part alone = {0};
    *weights = aw_relayout_view(&copy);
    aw_place from = copy.from.place;
    copy.from.place = (aw_place){AW_SLOT_OPERAND};
    aw_status status = aw_relayout_add(&alone.program, &copy, &weights->place);
    weights->place = aw_program_packed(program, (int64_t)alone.program.packed_bytes);
    if (status == AW_OK)
        status = aw_part_add_packed(program, &alone, &from, (aw_place){0}, weights->place);
    aw_program_free(&alone.program);
    return status;
}

static aw_status add_coefficients(aw_program *program, const aw_conv_spec *conv, aw_place *to) {
    int64_t channels = aw_fusion_tensor(conv, AW_CONV_X)->shape[1];
    *to = aw_program_workspace(program, TRIPLE * conv->batch * channels * (int64_t)sizeof(float));
    aw_norm_merge merge = {.samples = conv->batch,
                           .groups = conv->given.norm_groups,
                           .group_channels = channels / conv->given.norm_groups,
                           .moments = aw_fusion_place(conv, AW_CONV_X_STATISTICS),
                           .parts = aw_fusion_tensor(conv, AW_CONV_X_STATISTICS)->shape[0],
                           .triples = 1,
                           .coefficients = *to,
                           .epsilon = conv->given.norm_epsilon};
    for (int i = 0; i < AW_COUNT(merge.affine); i++) {
        merge.affine[i] = &conv->base.operands[AW_CONV_NORM_WEIGHT + i].tensor;
        merge.affine_places[i] = aw_fusion_place(conv, AW_CONV_NORM_WEIGHT + i);
    }
    return aw_norm_merge_add(program, &merge);
}

/* What every sample's launch shares. */
typedef struct shared {
    aw_conv_view weights;
    aw_place coefficients, moments;
} shared;

static aw_status add_sample(aw_program *program, const aw_fused_scheme *plan, const shared *all,
                            const aw_device_info *device, int64_t sample) {
    const aw_gather *gather = &plan->source.gather;
    aw_conv_spec conv = plan->source.conv;
    aw_conv_view *views[] = {&conv.x, &conv.y, &conv.residual};
    for (int i = 0; i < AW_COUNT(views); i++)
        views[i]->place = aw_place_at(views[i]->place, conv.dtype, sample * views[i]->outer);
    conv.leaky_slope = plan->whole->given.leaky_slope;
    int64_t moments = gather->out_channels / AW_QUAD * TRIPLE;
    aw_fused_conv_args args = {.gather =
                                   aw_gather_arguments(&plan->variant, &plan->source, &plan->layout,
                                                       &plan->memory, device, 1),
                               .prepares = plan->prepares,
                               .in_height = (int)gather->in_size[1],
                               .in_width = (int)gather->in_size[2],
                               .input_activation = plan->whole->given.input_activation,
                               .coefficient_plane = plan->core.batch * gather->in_channels,
                               .part_pitch = plan->core.batch * moments};
    args.gather.blocks = (unsigned)plan->blocks;
    aw_step step = {.kernel = kernel_of(&plan->variant, conv.dtype),
                    .shape = {.grid = {args.gather.blocks, 1, 1},
                              .threads = AW_FUSED_THREADS,
                              .shared_bytes = (uint32_t)plan->shared_bytes,
                              .early_start = true},
                    .arguments = &args,
                    .argument_bytes = sizeof args};
    aw_gather_bind_input(&step, &args.gather, &plan->variant, &conv);
    aw_gather_bind_weights(&step, &args.gather, &plan->variant, &conv, &all->weights);
    aw_epilogue_bind(&step, &args.gather.epilogue, &conv);
    if (all->coefficients.slot)
        aw_step_bind(&step, &args.coefficients,
                     aw_place_at(all->coefficients, AW_F32, sample * gather->in_channels));
    if (all->moments.slot)
        aw_step_bind(&step, &args.moments, aw_place_at(all->moments, AW_F32, sample * moments));
    return aw_program_add(program, &step);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    aw_gather_variant variant = variant_of(config);
    aw_fused_scheme plan;
    AW_TRY(aw_fused_scheme_begin(&plan, conv, device));
    if (!aw_fused_scheme_fit(&plan, &variant, device))
        return AW_REFUSE("the configuration does not fit this problem");
    shared all = {0};
    AW_TRY(add_packing(program, &plan, device, &all.weights));
    if (conv->given.norm_groups)
        AW_TRY(add_coefficients(program, conv, &all.coefficients));
    int64_t quads = plan.source.gather.out_channels / AW_QUAD;
    int64_t parts = plan.blocks / plan.column_tiles * AW_QUAD_LANES(variant.columns);
    if (plan.groups)
        all.moments = aw_program_workspace(program, parts * conv->batch * quads * TRIPLE *
                                                        (int64_t)sizeof(float));
    for (int64_t sample = 0; sample < conv->batch; sample++)
        AW_TRY(add_sample(program, &plan, &all, device, sample));
    if (!plan.groups)
        return AW_OK;
    aw_norm_merge merge = {.samples = conv->batch,
                           .groups = plan.groups,
                           .moments = all.moments,
                           .parts = parts,
                           .triples = quads / plan.groups,
                           .statistics = aw_fusion_place(conv, AW_CONV_Y_STATISTICS)};
    return aw_norm_merge_add(program, &merge);
}

const aw_solver aw_conv_hopper_fused_solver = {
    .name = "hopper_fused",
    .revision = 1,
    .gpu = true,
    .fuses = true,
    .parameters = {"columns", "blocks", "transposed"},
    .offer = offer,
    .build = build,
    .kernels = kernels,
};
