/* Everything that follows from a fused problem and one variant of fused.cu. */
#ifndef AW_OPS_CONV_HOPPER_FUSED_SCHEME_H
#define AW_OPS_CONV_HOPPER_FUSED_SCHEME_H

#include "ops/conv/hopper/layout.h"

/* It points into itself, so it is never copied. */
typedef struct aw_fused_scheme {
    const aw_conv_spec *whole;
    aw_conv_spec core; /* for the strides between samples */
    bool prepares;
    int64_t groups;          /* of y's statistics, or 0 */
    aw_gather_source source; /* one sample of the core */

    aw_gather_variant variant;
    aw_gather_layout layout;
    aw_gather_memory memory;
    int shared_bytes;
    int64_t tiles, column_tiles, blocks;
} aw_fused_scheme;

/* Fills the first part, or refuses the problem. */
aw_status aw_fused_scheme_begin(aw_fused_scheme *plan, const aw_conv_spec *conv,
                                const aw_device_info *device);

/* Fills the rest. False where the variant does not fit. */
bool aw_fused_scheme_fit(aw_fused_scheme *plan, const aw_gather_variant *variant,
                         const aw_device_info *device);

double aw_fused_scheme_microseconds(const aw_fused_scheme *plan, const aw_device_info *device);

#endif
