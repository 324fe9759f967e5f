#include "runtime/pool/backing.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "driver/memory.h"

/* AW_OUT_OF_MEMORY from this file means physical memory, which a trim may cure. ROCm gives the same
 * error for mappings that will never work, and a lack of addresses needs another cure too. */
static aw_status as_refusal(aw_status status) {
    return status == AW_OUT_OF_MEMORY ? AW_DRIVER_ERROR : status;
}

aw_status aw_backing_reserve(aw_backing *backing, size_t wanted, size_t least,
                             aw_segment **segment) {
    *segment = aw_host_new(sizeof **segment);
    if (!*segment)
        return AW_OUT_OF_MEMORY;
    for (size_t tried = wanted;; tried /= 2) {
        void *address = NULL;
        size_t bytes = aw_round_up(aw_max(tried, least), backing->granule);
        aw_status status =
            AW_DRIVER(backing->device, memory->reserve, bytes, backing->granule, &address);
        if (status == AW_OK) {
            **segment = (aw_segment){address, bytes};
            backing->reserved += bytes;
            return AW_OK;
        }
        if (tried <= least || bytes == backing->granule) {
            aw_host_free(*segment);
            return as_refusal(status);
        }
    }
}

static void add_chunk(aw_backing *backing, aw_chunk *chunk) {
    aw_chunk **place = &chunk->range.segment->chunks;
    while (*place && (*place)->range.address < chunk->range.address)
        place = &(*place)->next;
    chunk->next = *place;
    *place = chunk;
    backing->mapped += chunk->range.bytes;
}

aw_status aw_backing_allocate(aw_backing *backing, size_t bytes, aw_segment **segment) {
    aw_segment *fresh = aw_host_new(sizeof *fresh);
    aw_chunk *chunk = aw_host_new(sizeof *chunk);
    void *address = NULL;
    aw_status status =
        fresh && chunk ? AW_DRIVER(backing->device, allocate, bytes, &address) : AW_OUT_OF_MEMORY;
    if (status != AW_OK) {
        aw_host_free(fresh);
        aw_host_free(chunk);
        return status;
    }
    *fresh = (aw_segment){address, bytes, .plain = true};
    chunk->range = (aw_range){fresh, address, bytes};
    add_chunk(backing, chunk);
    backing->peak_mapped = aw_max(backing->peak_mapped, backing->mapped);
    *segment = fresh;
    return AW_OK;
}

/* Pages are released only once unmapped: on ROCm the other order leaves the addresses stuck. */
void aw_backing_drop_chunk(aw_backing *backing, aw_chunk *chunk) {
    const aw_range *range = &chunk->range;
    if (range->segment->plain) {
        AW_DRIVER(backing->device, release, range->address);
    } else {
        AW_DRIVER(backing->device, memory->unmap, range->address, range->bytes);
        AW_DRIVER(backing->device, memory->pages_destroy, chunk->pages);
    }
    aw_chunk **place = &range->segment->chunks;
    while (*place != chunk)
        place = &(*place)->next;
    *place = chunk->next;
    backing->mapped -= range->bytes;
    aw_host_free(chunk);
}

void aw_backing_drop_segment(aw_backing *backing, aw_segment *segment) {
    while (segment->chunks)
        aw_backing_drop_chunk(backing, segment->chunks);
    if (!segment->plain) {
        AW_DRIVER(backing->device, memory->unreserve, segment->address, segment->bytes);
        backing->reserved -= segment->bytes;
    }
    aw_host_free(segment);
}

static aw_status map_new_pages(aw_device *device, aw_range range, void **pages) {
    AW_TRY(AW_DRIVER(device, memory->pages_create, range.bytes, pages));
    aw_status status = AW_DRIVER(device, memory->map, range.address, range.bytes, *pages);
    if (status != AW_OK)
        AW_DRIVER(device, memory->pages_destroy, *pages);
    return *pages ? as_refusal(status) : status; /* with no handle, mapping is what allocates */
}

static aw_status map_chunk(aw_backing *backing, aw_range range) {
    aw_chunk *chunk = aw_host_copy(&(aw_chunk){range}, sizeof *chunk);
    aw_status status =
        chunk ? map_new_pages(backing->device, range, &chunk->pages) : AW_OUT_OF_MEMORY;
    if (status == AW_OK)
        add_chunk(backing, chunk);
    else
        aw_host_free(chunk);
    return status;
}

static void unmap_range(aw_backing *backing, aw_range range) {
    for (aw_chunk *chunk = range.segment->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        if ((size_t)(chunk->range.address - range.address) < range.bytes)
            aw_backing_drop_chunk(backing, chunk);
    }
}

aw_status aw_backing_map(aw_backing *backing, aw_range range, size_t chunk_bytes) {
    for (size_t done = 0; done < range.bytes; done += chunk_bytes) {
        size_t bytes = aw_min(chunk_bytes, range.bytes - done);
        aw_status status =
            map_chunk(backing, (aw_range){range.segment, range.address + done, bytes});
        if (status != AW_OK) {
            unmap_range(backing, range);
            return status;
        }
    }
    backing->peak_mapped = aw_max(backing->peak_mapped, backing->mapped);
    return AW_OK;
}
