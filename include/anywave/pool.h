/* Pools: device memory that is allocated and freed in stream order, without waiting.
 *
 * A pool reserves addresses and maps physical memory behind them as it is needed. Where the device
 * has no virtual memory it holds plain allocations instead. Either way a pointer never moves.
 */
#ifndef ANYWAVE_POOL_H
#define ANYWAVE_POOL_H

#include <anywave/device.h>

typedef struct aw_pool aw_pool;

typedef struct aw_pool_options {
    size_t size;
    size_t limit;   /* the most bytes that may be mapped; 0 means the device's memory */
    size_t reserve; /* addresses to reserve at a time; 0 means twice the limit, up to 32 GiB */
} aw_pool_options;

/* The pool that the one-call helpers use. Its limit is the pool_limit setting. It lasts as long as
 * the process. */
AW_API aw_status aw_device_pool(aw_device *device, aw_pool **pool);

/* `options` may be NULL. Nothing is reserved until the first allocation. */
AW_API aw_status aw_pool_create(aw_device *device, const aw_pool_options *options, aw_pool **pool);

/* Gives everything back, live buffers too, once queued work and graphs have finished with it. */
AW_API aw_status aw_pool_destroy(aw_pool *pool);

/* A buffer for work that is queued on `stream` from now on, aligned to 256 bytes. Zero bytes give
 * NULL, which may be freed. After AW_OUT_OF_MEMORY the pool is as usable as before. */
AW_API aw_status aw_pool_alloc(aw_pool *pool, aw_stream *stream, size_t bytes, void **memory);

/* Work that is already queued on `stream` may still use the buffer. Make `stream` wait for any
 * other stream that does. In a capture, only what that capture allocated may be freed. */
AW_API aw_status aw_pool_free(aw_pool *pool, aw_stream *stream, void *memory);

/* As aw_pool_alloc, but sets addresses aside so that the buffer can grow to `capacity` bytes.
 * Without virtual memory, the whole capacity is allocated at once. */
AW_API aw_status aw_pool_alloc_growable(aw_pool *pool, aw_stream *stream, size_t bytes,
                                        size_t capacity, void **memory);

/* Makes a buffer at least `bytes` long, with its address and contents unchanged. AW_UNSUPPORTED
 * means that the addresses after it are taken. */
AW_API aw_status aw_pool_grow(aw_pool *pool, aw_stream *stream, void *memory, size_t bytes);

/* Gives free memory back to the system until at most `keep` bytes are mapped, or none is left to
 * give. Waits for the work that may still use it. */
AW_API aw_status aw_pool_trim(aw_pool *pool, size_t keep);

typedef struct aw_pool_info {
    size_t size;
    size_t live_bytes;   /* in buffers, each rounded up to 256 */
    size_t mapped_bytes; /* physical memory that the pool holds */
    size_t peak_live_bytes;
    size_t peak_mapped_bytes;
    size_t reserved_bytes; /* addresses */
    size_t limit;
    bool virtual_memory; /* false once the pool makes plain allocations */
} aw_pool_info;

/* The caller sets info->size. */
AW_API aw_status aw_pool_describe(aw_pool *pool, aw_pool_info *info);

#endif
