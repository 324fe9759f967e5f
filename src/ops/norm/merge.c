#include "ops/norm/merge.h"

#include "ops/common/walk.h"
#include "ops/norm/gpu_args.h"
#include "tile/divide.h"

const aw_kernel_spec aw_norm_merge_kernel = {"ops/norm/merge.cu", "norm_merge"};

aw_status aw_norm_merge_add(aw_program *program, const aw_norm_merge *merge) {
    aw_norm_merge_args args = {.parts = merge->parts,
                               .blocks = merge->samples * merge->groups,
                               .group_channels = merge->group_channels,
                               .triples = aw_divisor64_of(merge->triples),
                               .groups = aw_divisor64_of(merge->groups),
                               .epsilon = (float)merge->epsilon};
    aw_step step = {.kernel = aw_norm_merge_kernel,
                    .shape = aw_pass_shape(args.blocks, AW_PASS_THREADS * 3 * (int)sizeof(float)),
                    .arguments = &args,
                    .argument_bytes = sizeof args};
    aw_norm_affine *affine[] = {&args.weight, &args.bias};
    for (int i = 0; i < AW_COUNT(affine); i++) {
        if (!merge->affine_places[i].slot)
            continue;
        *affine[i] = (aw_norm_affine){NULL, merge->affine[i]->strides[0], merge->affine[i]->dtype};
        aw_step_bind(&step, &affine[i]->base, merge->affine_places[i]);
    }
    aw_step_bind(&step, &args.moments, merge->moments);
    aw_step_bind(&step, &args.statistics, merge->statistics);
    aw_step_bind(&step, &args.coefficients, merge->coefficients);
    return aw_program_add(program, &step);
}
