/* Views: chunks from all over a pool, mapped once more side by side.
 *
 * A view serves a request that no single hole can, so holes cost no new memory. The chunks keep
 * their first mappings, so nothing waits for the device. Views are kept after use, because a
 * program that repeats its allocations asks for the same ones again.
 */
#ifndef AW_RUNTIME_POOL_VIEW_H
#define AW_RUNTIME_POOL_VIEW_H

#include "runtime/pool/backing.h"

typedef struct aw_view {
    char *address;
    size_t bytes;
    bool open;
    aw_timeline *timeline; /* once closed: the work that may still use these addresses */
    struct aw_view *next;  /* less recently opened */
    int chunk_count;
    aw_chunk *chunks[];
} aw_view;

/* Finds or makes the view of these chunks, in this order. */
aw_status aw_view_open(aw_view **views, aw_backing *backing, aw_chunk *const *chunks, int count,
                       aw_view **view);
void aw_view_close(aw_view *view, aw_timeline *timeline);

/* Waits for and drops each closed view of a chunk, or of any chunk for NULL. False if some stay. */
bool aw_views_drop(aw_view **views, aw_backing *backing, const aw_chunk *chunk);

/* Drops all of them, when the device has finished with the pool. */
void aw_views_free(aw_view **views, aw_backing *backing);

#endif
