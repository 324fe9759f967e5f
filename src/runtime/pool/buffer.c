/* Allocating, growing and freeing a pool's buffers. */
#include "base/arithmetic.h"
#include "base/log.h"
#include "base/memory.h"
#include "runtime/graph/capture.h"
#include "runtime/pool/pool.h"

enum { ALIGNMENT = 256 };

/* Holes may add this fraction of the live peak before anything is done about them. */
enum { SLACK = 16 };

static const size_t LARGEST_REQUEST = (size_t)1 << 60;

static aw_status timeline_for(aw_pool *pool, aw_stream *stream, aw_timeline **timeline) {
    if (stream->device != pool->device)
        return AW_FAIL(AW_INVALID, "the pool is on %s but the stream is on %s",
                       pool->device->info.id, stream->device->info.id);
    /* A free block of the parent's would otherwise be handed out with no call to refuse it. */
    AW_TRY(aw_device_check_process(pool->device));
    if (stream->capture)
        AW_TRY(aw_capture_keep(stream, pool, aw_pool_retain, aw_pool_release));
    return aw_stream_timeline(stream, timeline);
}

static aw_status make_request(aw_pool *pool, aw_stream *stream, size_t bytes, size_t capacity,
                              aw_request *request) {
    if (bytes > LARGEST_REQUEST || capacity > LARGEST_REQUEST)
        return AW_FAIL(AW_OUT_OF_MEMORY, "no device has %zu bytes",
                       bytes > capacity ? bytes : capacity);
    *request = (aw_request){aw_round_up(bytes, ALIGNMENT), aw_round_up(capacity, ALIGNMENT)};
    return timeline_for(pool, stream, &request->timeline);
}

/* Under the lock, as the rest of these are. */
static size_t allowance(const aw_pool *pool, size_t more) {
    size_t peak = aw_max(pool->peak_live, pool->live + more);
    return peak + peak / SLACK;
}

static void count_live(aw_pool *pool, size_t more) {
    pool->live += more;
    pool->peak_live = aw_max(pool->peak_live, pool->live);
}

static aw_status explain(const aw_pool *pool, aw_status status, size_t bytes) {
    return AW_FAIL(status,
                   "a pool on %s cannot give %zu bytes: %s (%zu are live and %zu mapped; the limit "
                   "is %zu)",
                   pool->device->info.id, bytes, aw_last_error(), pool->live,
                   pool->heap.backing.mapped, pool->heap.limit);
}

/* So that a placement can always be noted. */
static aw_status prepare_buffer(aw_pool *pool) {
    if (!pool->spares)
        pool->spares = aw_host_new(sizeof(aw_buffer));
    return pool->spares ? aw_table_reserve(&pool->buffers, 1) : AW_OUT_OF_MEMORY;
}

static void *add_buffer(aw_pool *pool, const aw_request *request, const aw_placement *placement) {
    aw_buffer *buffer = pool->spares;
    pool->spares = buffer->next;
    *buffer = (aw_buffer){.pool = pool, .placement = *placement, .bytes = request->bytes};
    if (aw_timeline_holder(request->timeline))
        buffer->home = aw_timeline_retain(request->timeline);
    aw_table_add(&pool->buffers, &buffer->link, (uintptr_t)placement->address);
    count_live(pool, request->bytes);
    return placement->address;
}

static void remove_buffer(aw_pool *pool, aw_buffer *buffer, aw_timeline *timeline) {
    aw_heap_return(&pool->heap, &buffer->placement, timeline);
    aw_table_remove(&pool->buffers, &buffer->link);
    aw_timeline_release(buffer->home);
    aw_timeline_release(buffer->freed_on);
    pool->live -= buffer->bytes;
    buffer->next = pool->spares;
    pool->spares = buffer;
}

void aw_pool_sweep(aw_pool *pool) {
    for (aw_buffer **place = &pool->lingering, *buffer; (buffer = *place);) {
        uint64_t home = aw_timeline_holder(buffer->home);
        if (buffer->pins || (home && home != aw_timeline_holder(buffer->freed_on))) {
            place = &buffer->next;
        } else {
            *place = buffer->next;
            remove_buffer(pool, buffer, buffer->freed_on);
        }
    }
}

static aw_status place(aw_pool *pool, aw_request *request, void **memory) {
    aw_placement placement;
    AW_TRY(prepare_buffer(pool));
    aw_pool_sweep(pool);
    request->allowance = allowance(pool, request->bytes);
    aw_status status = aw_heap_place(&pool->heap, request, &placement);
    if (status != AW_OK)
        return explain(pool, status, request->bytes);
    *memory = add_buffer(pool, request, &placement);
    return AW_OK;
}

static aw_status allocate(aw_pool *pool, aw_request *request, void **memory) {
    aw_placement placement;
    aw_lock(&pool->lock);
    if (prepare_buffer(pool) == AW_OK && aw_heap_reuse(&pool->heap, request, &placement))
        *memory = add_buffer(pool, request, &placement);
    aw_unlock(&pool->lock);
    if (*memory)
        return AW_OK;

    AW_TRY(aw_pool_follow_settings(pool));
    aw_lock(&pool->lock);
    bool was_virtual = pool->heap.virtual_memory;
    aw_status status = place(pool, request, memory);
    bool gave_up = was_virtual && !pool->heap.virtual_memory;
    aw_unlock(&pool->lock);
    if (gave_up)
        aw_warn_once("virtual memory failed",
                     "virtual memory failed on %s (%s), so the pool goes on with plain allocations",
                     pool->device->info.id, aw_last_error());
    return status;
}

aw_status aw_pool_alloc(aw_pool *pool, aw_stream *stream, size_t bytes, void **memory) {
    AW_REQUIRE(memory);
    *memory = NULL;
    AW_REQUIRE(pool);
    AW_REQUIRE(stream);
    aw_request request;
    AW_TRY(make_request(pool, stream, bytes, 0, &request));
    return bytes ? allocate(pool, &request, memory) : AW_OK;
}

aw_status aw_pool_alloc_growable(aw_pool *pool, aw_stream *stream, size_t bytes, size_t capacity,
                                 void **memory) {
    AW_REQUIRE(memory);
    *memory = NULL;
    AW_REQUIRE(pool);
    AW_REQUIRE(stream);
    if (capacity < bytes)
        return AW_FAIL(AW_INVALID, "capacity is %zu, which is less than bytes, %zu", capacity,
                       bytes);
    aw_request request;
    AW_TRY(make_request(pool, stream, bytes ? bytes : 1, capacity, &request));
    return capacity ? allocate(pool, &request, memory) : AW_OK;
}

/* A graph runs many times, so it may change only the buffers that it made itself. */
static aw_status find_buffer(const aw_pool *pool, const void *memory, const aw_timeline *timeline,
                             aw_buffer **buffer) {
    *buffer = aw_table_find(&pool->buffers, (uintptr_t)memory, NULL);
    if (!*buffer || (*buffer)->freed)
        return AW_FAIL(AW_INVALID, "%p is not a live buffer of this pool", memory);
    uint64_t capture = aw_timeline_holder(timeline);
    if (capture && capture != aw_timeline_holder((*buffer)->home))
        return AW_FAIL(AW_INVALID,
                       "%p was allocated outside this capture, and cannot be freed or grown in it",
                       memory);
    return AW_OK;
}

static aw_status free_buffer(aw_pool *pool, void *memory, aw_timeline *timeline) {
    aw_buffer *buffer = NULL;
    AW_TRY(find_buffer(pool, memory, timeline, &buffer));
    AW_TRY(aw_timeline_mark(timeline));
    if (!buffer->pins && !buffer->home) {
        remove_buffer(pool, buffer, timeline);
        return AW_OK;
    }
    buffer->freed = true;
    buffer->freed_on = aw_timeline_retain(timeline);
    buffer->next = pool->lingering;
    pool->lingering = buffer;
    aw_pool_sweep(pool);
    return AW_OK;
}

aw_status aw_pool_free(aw_pool *pool, aw_stream *stream, void *memory) {
    AW_REQUIRE(pool);
    AW_REQUIRE(stream);
    aw_timeline *timeline = NULL;
    if (!memory)
        return AW_OK;
    AW_TRY(timeline_for(pool, stream, &timeline));
    aw_lock(&pool->lock);
    aw_status status = free_buffer(pool, memory, timeline);
    aw_unlock(&pool->lock);
    return status;
}

static aw_status grow(aw_pool *pool, void *memory, aw_request *request) {
    aw_buffer *buffer = NULL;
    AW_TRY(find_buffer(pool, memory, request->timeline, &buffer));
    if (request->bytes <= buffer->bytes)
        return AW_OK;
    aw_pool_sweep(pool);
    request->allowance = allowance(pool, request->bytes - buffer->bytes);
    aw_status status = aw_heap_grow(&pool->heap, request, &buffer->placement);
    if (status != AW_OK)
        return explain(pool, status, request->bytes);
    count_live(pool, request->bytes - buffer->bytes);
    buffer->bytes = request->bytes;
    return AW_OK;
}

aw_status aw_pool_grow(aw_pool *pool, aw_stream *stream, void *memory, size_t bytes) {
    AW_REQUIRE(pool);
    AW_REQUIRE(stream);
    AW_REQUIRE(memory);
    aw_request request;
    AW_TRY(make_request(pool, stream, bytes, 0, &request));
    AW_TRY(aw_pool_follow_settings(pool));
    aw_lock(&pool->lock);
    aw_status status = grow(pool, memory, &request);
    aw_unlock(&pool->lock);
    return status;
}
