/* The GPU's step that merges moments, for group norm and for kernels that do its other steps. */
#ifndef AW_OPS_NORM_MERGE_H
#define AW_OPS_NORM_MERGE_H

#include "plan/program.h"

typedef struct aw_norm_merge {
    int64_t samples, groups;
    aw_place moments; /* [parts, samples, groups, triples, 3] */
    int64_t parts, triples;
    aw_place statistics, coefficients; /* one of the two is written, as norm.h has them */

    /* For coefficients. The weight and the bias may each be in AW_SLOT_NONE. */
    int64_t group_channels;
    double epsilon;
    const aw_tensor_desc *affine[2];
    aw_place affine_places[2];
} aw_norm_merge;

aw_status aw_norm_merge_add(aw_program *program, const aw_norm_merge *merge);

extern const aw_kernel_spec aw_norm_merge_kernel;

#endif
