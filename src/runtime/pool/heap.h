/* Where a pool's buffers go. It has no lock.
 *
 * A request takes, in this order: a block that its own stream freed; free blocks side by side,
 * after waiting for their streams; new memory, while the total stays within the request's
 * allowance; scattered free chunks, through a view. Where there are no views, those chunks are
 * given back before new ones are mapped.
 */
#ifndef AW_RUNTIME_POOL_HEAP_H
#define AW_RUNTIME_POOL_HEAP_H

#include "runtime/pool/view.h"

typedef struct aw_heap {
    aw_backing backing;
    aw_arena arena;
    aw_view *views;
    size_t limit;
    size_t reserve;      /* for each segment */
    bool virtual_memory; /* until it fails */
} aw_heap;

typedef struct aw_request {
    size_t bytes;
    size_t capacity; /* of a growable buffer, or 0 */
    aw_timeline *timeline;
    size_t allowance; /* mapped bytes beyond which holes must be used first */
} aw_request;

typedef struct aw_placement {
    char *address;
    aw_block *blocks; /* one, unless there is a view */
    aw_view *view;
} aw_placement;

/* Only the first of the ways above, which calls no driver. */
bool aw_heap_reuse(aw_heap *heap, const aw_request *request, aw_placement *placement);

aw_status aw_heap_place(aw_heap *heap, const aw_request *request, aw_placement *placement);
aw_status aw_heap_grow(aw_heap *heap, const aw_request *request, aw_placement *placement);
void aw_heap_return(aw_heap *heap, const aw_placement *placement, aw_timeline *timeline);

aw_status aw_heap_trim(aw_heap *heap, size_t keep);

/* Gives everything back. Waits for the work on free blocks, but knows of none on used ones. */
void aw_heap_free(aw_heap *heap);

#endif
