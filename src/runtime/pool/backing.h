/* The memory behind a pool's segments, as the driver gives it.
 *
 * Undoing cannot fail here: where the driver will not take something back there is nothing better
 * to do than to forget it.
 */
#ifndef AW_RUNTIME_POOL_BACKING_H
#define AW_RUNTIME_POOL_BACKING_H

#include "runtime/pool/arena.h"

/* One physical allocation, mapped in a segment: the unit that is given back, or mapped again in a
 * view. A plain segment is a single chunk. */
struct aw_chunk {
    aw_range range;
    void *pages;
    aw_chunk *next;
};

typedef struct aw_backing {
    aw_device *device;
    size_t granule; /* what is reserved and mapped comes in multiples of this */
    size_t reserved, mapped, peak_mapped;
} aw_backing;

/* No pool maps less at a time, whatever the driver allows: each mapping is a slow call. */
enum { AW_SMALLEST_GRANULE = 2 << 20 };

/* The granule where the settings and the device allow virtual memory, or else 0. May log. */
aw_status aw_backing_granule(aw_device *device, size_t *granule);

/* Reserves `wanted` bytes; or, when that is refused, less and less, down to `least`. */
aw_status aw_backing_reserve(aw_backing *backing, size_t wanted, size_t least,
                             aw_segment **segment);

aw_status aw_backing_allocate(aw_backing *backing, size_t bytes, aw_segment **segment);

/* Of either kind, with all of its chunks. */
void aw_backing_drop_segment(aw_backing *backing, aw_segment *segment);

/* Maps the whole range in chunks of at most `chunk_bytes`, or none of it. */
aw_status aw_backing_map(aw_backing *backing, aw_range range, size_t chunk_bytes);

void aw_backing_drop_chunk(aw_backing *backing, aw_chunk *chunk);

#endif
