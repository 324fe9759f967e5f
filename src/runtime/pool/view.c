#include "runtime/pool/view.h"

#include "base/memory.h"
#include "driver/memory.h"

#include <string.h>

enum { MOST_VIEWS_KEPT = 64 };

static void destroy(aw_view *view, aw_backing *backing) {
    char *address = view->address;
    for (int i = 0; i < view->chunk_count; address += view->chunks[i++]->range.bytes)
        AW_DRIVER(backing->device, memory->unmap, address, view->chunks[i]->range.bytes);
    if (view->address) {
        AW_DRIVER(backing->device, memory->unreserve, view->address, view->bytes);
        backing->reserved -= view->bytes;
    }
    aw_timeline_release(view->timeline);
    aw_host_free(view);
}

static aw_status map_chunks(aw_view *view, aw_backing *backing, aw_chunk *const *chunks,
                            int count) {
    void *start = NULL;
    for (int i = 0; i < count; i++)
        view->bytes += chunks[i]->range.bytes;
    AW_TRY(AW_DRIVER(backing->device, memory->reserve, view->bytes, backing->granule, &start));
    view->address = start;
    backing->reserved += view->bytes;
    char *address = start;
    for (int i = 0; i < count; address += chunks[i++]->range.bytes) {
        AW_TRY(AW_DRIVER(backing->device, memory->map, address, chunks[i]->range.bytes,
                         chunks[i]->pages));
        view->chunks[view->chunk_count++] = chunks[i];
    }
    return AW_OK;
}

static aw_status create(aw_backing *backing, aw_chunk *const *chunks, int count, aw_view **view) {
    *view = aw_host_new(sizeof **view + count * sizeof(aw_chunk *));
    if (!*view)
        return AW_OUT_OF_MEMORY;
    aw_status status = map_chunks(*view, backing, chunks, count);
    if (status != AW_OK)
        destroy(*view, backing);
    return status;
}

/* Unlinks and destroys the view at `place`, unless something may still use it. */
static bool drop(aw_view **place, aw_backing *backing) {
    aw_view *view = *place;
    if (view->open || !aw_timeline_settle(view->timeline) ||
        aw_timeline_order(view->timeline, NULL) != AW_OK)
        return false;
    *place = view->next;
    destroy(view, backing);
    return true;
}

static void drop_oldest(aw_view **place, aw_backing *backing) {
    for (int rank = 0; *place; rank++)
        if (rank < MOST_VIEWS_KEPT || !drop(place, backing))
            place = &(*place)->next;
}

aw_status aw_view_open(aw_view **views, aw_backing *backing, aw_chunk *const *chunks, int count,
                       aw_view **view) {
    aw_view **place = views;
    while (*place && ((*place)->chunk_count != count ||
                      memcmp((*place)->chunks, chunks, count * sizeof(aw_chunk *)) != 0))
        place = &(*place)->next;
    *view = *place;
    if (*view)
        *place = (*view)->next;
    else
        AW_TRY(create(backing, chunks, count, view));
    (*view)->open = true;
    (*view)->next = *views;
    *views = *view;
    drop_oldest(views, backing);
    return AW_OK;
}

void aw_view_close(aw_view *view, aw_timeline *timeline) {
    aw_timeline_retain(timeline);
    aw_timeline_release(view->timeline);
    view->timeline = timeline;
    view->open = false;
}

static bool shows(const aw_view *view, const aw_chunk *chunk) {
    for (int i = 0; i < view->chunk_count; i++)
        if (view->chunks[i] == chunk)
            return true;
    return false;
}

bool aw_views_drop(aw_view **views, aw_backing *backing, const aw_chunk *chunk) {
    bool all = true;
    while (*views) {
        bool wanted = !chunk || shows(*views, chunk);
        if (wanted && drop(views, backing))
            continue;
        all = all && !wanted;
        views = &(*views)->next;
    }
    return all;
}

void aw_views_free(aw_view **views, aw_backing *backing) {
    while (*views) {
        aw_view *view = *views;
        *views = view->next;
        destroy(view, backing);
    }
}
