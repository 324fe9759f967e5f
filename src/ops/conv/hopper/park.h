/* How gather.cu parks a finished tile in shared memory, for bulk copies to store it. */
#ifndef AW_OPS_CONV_HOPPER_PARK_H
#define AW_OPS_CONV_HOPPER_PARK_H

#include "ops/conv/hopper/layout.h"

/* Makes a layout park, with other tiles if need be. False where the output or the epilogue does not
 * allow it. */
bool aw_park_layout(const aw_gather_variant *variant, const aw_gather_source *source,
                    aw_gather_layout *layout);

aw_park_args aw_park_of(const aw_gather_variant *variant, const aw_gather_source *source,
                        const aw_gather_layout *layout);

aw_tensor_map_desc aw_park_map(const aw_gather_variant *variant, const aw_gather_source *source,
                               const aw_gather_args *args);

#endif
