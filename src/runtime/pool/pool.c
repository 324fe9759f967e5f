/* The life of pools, and the pins that reach across all of them. */
#include "runtime/pool/pool.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/os_file.h"
#include "base/settings.h"
#include "driver/memory.h"

#include <stdatomic.h>

static const size_t USUAL_RESERVE = (size_t)32 << 30, LARGEST_RESERVE = (size_t)1 << 46;

/* Taken before a pool's own lock. */
static aw_mutex lock = AW_MUTEX_INIT;
static aw_pool *pools;

/* The child of a fork may go on using the CPU's pools, so it must find them whole. */
static void lock_all(void) {
    aw_lock(&lock);
    for (aw_pool *pool = pools; pool; pool = pool->next)
        aw_lock(&pool->lock);
}

static void unlock_all(void) {
    for (aw_pool *pool = pools; pool; pool = pool->next)
        aw_unlock(&pool->lock);
    aw_unlock(&lock);
}

static void watch_forks(void) {
    aw_os_at_fork(lock_all, unlock_all, unlock_all);
}

/* The system would promise a CPU pool any amount, and kill the process that used it. */
static size_t within_memory(const aw_device *device, size_t limit) {
    size_t memory = device->info.memory_bytes ? (size_t)device->info.memory_bytes : LARGEST_RESERVE;
    return limit < memory ? limit : memory;
}

aw_status aw_pool_create(aw_device *device, const aw_pool_options *options, aw_pool **pool) {
    static aw_once once = AW_ONCE_INIT;
    AW_REQUIRE(pool);
    *pool = NULL;
    AW_REQUIRE(device);
    aw_pool_options ours = {0};
    size_t granule = 0;
    if (options)
        AW_TRY(aw_desc_read(&ours, sizeof ours, options, "options"));
    AW_TRY(aw_device_start(device));
    AW_TRY(aw_backing_granule(device, &granule));
    aw_heap heap = {.backing = {device, granule ? granule : AW_SMALLEST_GRANULE},
                    .limit = within_memory(device, ours.limit ? ours.limit : SIZE_MAX),
                    .reserve = ours.reserve < LARGEST_RESERVE ? ours.reserve : LARGEST_RESERVE,
                    .virtual_memory = granule != 0};
    if (!heap.reserve)
        heap.reserve = aw_min(2 * heap.limit, USUAL_RESERVE);
    *pool = aw_host_copy(&(aw_pool){1, device, .lock = AW_MUTEX_INIT, .heap = heap}, sizeof **pool);
    if (!*pool)
        return AW_OUT_OF_MEMORY;
    aw_call_once(&once, watch_forks);
    aw_lock(&lock);
    (*pool)->next = pools;
    pools = *pool;
    aw_unlock(&lock);
    return AW_OK;
}

aw_status aw_device_pool(aw_device *device, aw_pool **pool) {
    AW_REQUIRE(pool);
    *pool = NULL;
    AW_REQUIRE(device);
    if (!device->pool) {
        aw_pool *fresh = NULL, *none = NULL;
        AW_TRY(aw_pool_create(device, NULL, &fresh));
        if (!atomic_compare_exchange_strong(&device->pool, &none, fresh))
            aw_pool_release(fresh);
    }
    *pool = device->pool;
    return AW_OK;
}

aw_status aw_pool_follow_settings(aw_pool *pool) {
    if (pool != pool->device->pool)
        return AW_OK;
    aw_settings settings;
    AW_TRY(aw_settings_read(&settings));
    aw_lock(&pool->lock);
    pool->heap.limit = within_memory(pool->device, settings.pool_limit);
    aw_unlock(&pool->lock);
    return AW_OK;
}

static void free_buffers(aw_pool *pool) {
    for (aw_buffer *buffer = aw_table_next(&pool->buffers, NULL), *next; buffer; buffer = next) {
        next = aw_table_next(&pool->buffers, buffer);
        aw_timeline_release(buffer->home);
        aw_timeline_release(buffer->freed_on);
        aw_host_free(buffer);
    }
    aw_table_free(&pool->buffers);
    for (aw_buffer *buffer = pool->spares, *next; buffer; buffer = next) {
        next = buffer->next;
        aw_host_free(buffer);
    }
}

void aw_pool_retain(void *pool) {
    ((aw_pool *)pool)->references++;
}

void aw_pool_release(void *object) {
    aw_pool *pool = object;
    aw_lock(&lock);
    bool last = --pool->references == 0;
    aw_pool **place = &pools;
    while (last && *place != pool)
        place = &(*place)->next;
    if (last)
        *place = pool->next;
    aw_unlock(&lock);
    if (!last)
        return;
    /* Any stream may be using a buffer that was never freed. */
    aw_pool_sweep(pool);
    if (pool->buffers.count && pool->device->driver->memory->wait_idle)
        pool->device->driver->memory->wait_idle(pool->device->context);
    aw_heap_free(&pool->heap);
    free_buffers(pool);
    aw_host_free(pool);
}

aw_status aw_pool_destroy(aw_pool *pool) {
    if (pool && pool == pool->device->pool)
        return AW_FAIL(AW_INVALID, "the pool of %s itself cannot be destroyed; trim it instead",
                       pool->device->info.id);
    if (pool)
        aw_pool_release(pool);
    return AW_OK;
}

aw_status aw_pool_trim(aw_pool *pool, size_t keep) {
    AW_REQUIRE(pool);
    aw_lock(&pool->lock);
    aw_pool_sweep(pool);
    aw_status status = aw_heap_trim(&pool->heap, keep);
    aw_unlock(&pool->lock);
    return status;
}

aw_status aw_pool_describe(aw_pool *pool, aw_pool_info *info) {
    AW_REQUIRE(pool);
    AW_TRY(aw_pool_follow_settings(pool));
    aw_lock(&pool->lock);
    aw_pool_sweep(pool);
    const aw_pool_info ours = {.live_bytes = pool->live,
                               .mapped_bytes = pool->heap.backing.mapped,
                               .peak_live_bytes = pool->peak_live,
                               .peak_mapped_bytes = pool->heap.backing.peak_mapped,
                               .reserved_bytes = pool->heap.backing.reserved,
                               .limit = pool->heap.limit,
                               .virtual_memory = pool->heap.virtual_memory};
    aw_unlock(&pool->lock);
    return aw_desc_write(info, &ours, sizeof ours, "info");
}

static bool holds(const char *start, size_t bytes, const void *address) {
    return (uintptr_t)address - (uintptr_t)start < bytes;
}

/* Most addresses are either a buffer's own or far from the pool, and both are quick to tell. */
static aw_buffer *buffer_around(const aw_pool *pool, const void *address) {
    bool inside = false;
    for (const aw_segment *segment = pool->heap.arena.segments; segment; segment = segment->next)
        inside = inside || holds(segment->address, segment->bytes, address);
    for (const aw_view *view = pool->heap.views; view; view = view->next)
        inside = inside || holds(view->address, view->bytes, address);
    aw_buffer *buffer = inside ? aw_table_find(&pool->buffers, (uintptr_t)address, NULL) : NULL;
    if (buffer || !inside)
        return buffer;
    do
        buffer = aw_table_next(&pool->buffers, buffer);
    while (buffer && !holds(buffer->placement.address, buffer->bytes, address));
    return buffer;
}

aw_buffer *aw_buffer_pin(const aw_device *device, const void *address, uint64_t capture) {
    aw_buffer *buffer = NULL;
    aw_lock(&lock);
    for (aw_pool *pool = pools; pool && address && !buffer; pool = pool->next) {
        if (pool->device != device)
            continue;
        aw_lock(&pool->lock);
        buffer = buffer_around(pool, address);
        if (buffer && capture && aw_timeline_holder(buffer->home) == capture)
            buffer = NULL;
        if (buffer) {
            buffer->pins++;
            aw_pool_retain(pool);
        }
        aw_unlock(&pool->lock);
    }
    aw_unlock(&lock);
    return buffer;
}

void aw_buffer_unpin(aw_buffer *buffer, aw_timeline *user) {
    if (!buffer)
        return;
    aw_pool *pool = buffer->pool;
    aw_lock(&pool->lock);
    /* Whoever frees it later answers for this work; whoever has already could not. */
    if (buffer->freed)
        aw_timeline_order(user, NULL);
    buffer->pins--;
    aw_pool_sweep(pool);
    aw_unlock(&pool->lock);
    aw_pool_release(pool);
}
