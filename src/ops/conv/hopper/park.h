/* How gather.cu parks a finished tile in shared memory, for bulk copies to store it. */
#ifndef AW_OPS_CONV_HOPPER_PARK_H
#define AW_OPS_CONV_HOPPER_PARK_H

#include "ops/conv/hopper/layout.h"

/* Rows that no map can write are parked only in tiles of whole planes. Gives the factor by which
 * those may outnumber other tiles and still be faster, or 0 where they are of no use. */
double aw_planes_worth(const aw_gather_variant *variant, const aw_gather_source *source);

/* False where bulk copies cannot write the output, or the epilogue is more than they can do. */
bool aw_park_of(const aw_gather_variant *variant, const aw_gather_source *source,
                const aw_gather_layout *layout, aw_park_args *park);

aw_tensor_map_desc aw_park_map(const aw_gather_variant *variant, const aw_gather_source *source,
                               const aw_gather_args *args);

#endif
