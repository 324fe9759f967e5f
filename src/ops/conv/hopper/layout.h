/* Everything that follows from a problem and one configuration of gather.cu. */
#ifndef AW_OPS_CONV_HOPPER_LAYOUT_H
#define AW_OPS_CONV_HOPPER_LAYOUT_H

#include "ops/conv/hopper/patch.h"
#include "ops/conv/hopper/source.h"

/* One compiled kernel. */
typedef struct aw_gather_variant {
    int columns, blocks, slot_bytes, staging;
    bool weights_transposed;
} aw_gather_variant;

/* Whether the kernel can read the source. Cheap. */
bool aw_variant_reads(const aw_gather_variant *variant, const aw_gather_source *source);

/* The bytes of one pixel of a group's input, and the slots that they take. */
int64_t aw_channel_bytes(const aw_gather_source *source);
int64_t aw_gather_chunks(const aw_gather_variant *variant, const aw_gather_source *source);

typedef struct aw_gather_layout {
    aw_taps taps;
    aw_patch_request request;
    aw_patch patch;
    bool parks;       /* tiles are stored in the background */
    bool parks_whole; /* that has first call on the room, before resident weights */
} aw_gather_layout;

/* Does not depend on the variant's columns or weights. It does not park. False where no patch fits.
 */
bool aw_gather_layout_of(const aw_gather_variant *variant, const aw_gather_source *source,
                         const aw_device_info *device, aw_gather_layout *layout);

/* The products of one tap over one chunk, in both warpgroups. */
double aw_tap_cycles(const aw_gather_variant *variant);

double aw_gather_tiles(const aw_gather_variant *variant, const aw_gather_source *source,
                       const aw_gather_layout *layout, int64_t splits);

/* Divides shared memory: sets the rings, the bundle and the offsets. Gives the bytes in
 * all, or 0 where a ring would be too short. */
int aw_gather_divide_memory(const aw_gather_variant *variant, const aw_gather_source *source,
                            const aw_gather_layout *layout, const aw_device_info *device,
                            int64_t splits, aw_gather_memory *memory);

/* One of AW_STORE_* and AW_FINISH_*. */
int aw_gather_store(const aw_gather_source *source, const aw_gather_layout *layout, int64_t splits);

/* The whole run, with its copies and the sum of its splits. */
double aw_gather_microseconds(const aw_gather_variant *variant, const aw_gather_source *source,
                              const aw_gather_layout *layout, const aw_gather_memory *memory,
                              const aw_device_info *device, int64_t splits);

#endif
