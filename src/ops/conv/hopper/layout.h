/* Everything that follows from a problem and one configuration of gather.cu. */
#ifndef AW_OPS_CONV_HOPPER_LAYOUT_H
#define AW_OPS_CONV_HOPPER_LAYOUT_H

#include "ops/conv/hopper/patch.h"
#include "ops/conv/hopper/relayout.h"

/* One compiled kernel. */
typedef struct aw_gather_variant {
    int columns, blocks, slot_bytes, staging;
    bool weights_transposed;
} aw_gather_variant;

/* What the kernel reads: the input itself, a channels-last copy, or a copy folded by the stride. */
typedef enum aw_input_copy { AW_NO_COPY, AW_PLAIN_COPY, AW_FOLDED_COPY } aw_input_copy;

/* The problem as the kernel meets it. */
typedef struct aw_gather_source {
    aw_conv_spec conv;
    aw_gather gather; /* points into conv */
    aw_input_copy copy;
    int unfolded_axes;
    int64_t cells, cell_offsets[8];
    aw_relayout input_copy, weight_copy;
    bool raw_weights[2]; /* bulk copies can read them in place: as they are, and transposed */
} aw_gather_source;

/* False where the problem cannot be read that way. In a data gradient, the phases of the innermost
 * `unfolded_axes` become further output channels, so that one tile writes whole cells of the
 * stride. */
bool aw_gather_source_of(const aw_conv_spec *conv, aw_input_copy copy, int unfolded_axes,
                         aw_gather_source *source);

/* Whether the kernel can read the source. Cheap. */
bool aw_variant_reads(const aw_gather_variant *variant, const aw_gather_source *source);

typedef struct aw_gather_layout {
    aw_taps taps;
    aw_patch_request request;
    aw_patch patch;
} aw_gather_layout;

/* Does not depend on the variant's columns or weights. False where no patch fits. */
bool aw_gather_layout_of(const aw_gather_variant *variant, const aw_gather_source *source,
                         const aw_device_info *device, aw_gather_layout *layout);

/* Divides shared memory: sets the rings, the bundle and the offsets. Gives the bytes in
 * all, or 0 where a ring would be too short. */
int aw_gather_divide_memory(const aw_gather_variant *variant, const aw_gather_source *source,
                            const aw_gather_layout *layout, const aw_device_info *device,
                            int64_t splits, aw_gather_memory *memory);

/* One of AW_STORE_* and AW_FINISH_*. */
int aw_gather_store(const aw_gather_source *source, const aw_gather_layout *layout, int64_t splits);

/* The whole run, with its copies and the sum of its splits. */
double aw_gather_microseconds(const aw_gather_variant *variant, const aw_gather_source *source,
                              const aw_gather_layout *layout, const aw_device_info *device,
                              int64_t splits);

#endif
