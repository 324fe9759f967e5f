/* Copies of a chunk from device memory to shared memory, which overlap other work.
 *
 *     held = copy_start(to, from, valid);    zeros where not valid, and `from` is then not read
 *     ... other work ...
 *     copy_finish(to, held);
 *     copies_commit();                       closes a group
 *     copies_wait(n);                        for all but this thread's latest n groups; a constant
 *     barrier();
 *
 * With asynchronous copies, `held` and copy_finish cost nothing. Without, the chunk waits in
 * registers, and the groups cost nothing. Either way, `to` may be written from the start.
 */
#ifndef AW_TILE_COPY_CUH
#define AW_TILE_COPY_CUH

#include "tile/base.cuh"
#include "tile/target.cuh"

#if HAS_ASYNC_COPY
DEVICE chunk copy_start(void *to, const void *from, bool valid) {
    ptx_cp_async_cg(to, from, valid ? CHUNK_BYTES : 0);
    return zero_chunk();
}

/* For data that the block will soon read again. */
DEVICE chunk copy_start_cached(void *to, const void *from, bool valid) {
    ptx_cp_async_ca(to, from, valid ? CHUNK_BYTES : 0);
    return zero_chunk();
}

DEVICE void copy_finish(void *, chunk) {}

#define copies_commit() ptx_cp_async_commit()
#define copies_wait(pending) ptx_cp_async_wait(pending)
#else
DEVICE chunk copy_start(void *, const void *from, bool valid) {
    chunk held = zero_chunk();
    if (valid)
        held = *(const chunk *)in_device_memory(from);
    return held;
}

DEVICE void copy_finish(void *to, chunk held) {
    *(chunk *)to = held;
}

#define copy_start_cached copy_start
#define copies_commit() ((void)0)
#define copies_wait(pending) ((void)0)
#endif

/* Both halves at once, where there is no work to put between them. */
DEVICE void copy_chunk(void *to, const void *from, bool valid) {
    copy_finish(to, copy_start(to, from, valid));
}

/* The same for 4, 8 or 16 aligned bytes; `size` is a constant. */
DEVICE void copy_bytes(void *to, const void *from, int size, bool valid) {
    if (size == CHUNK_BYTES)
        copy_chunk(to, from, valid);
#if HAS_ASYNC_COPY
    else if (size == 8)
        ptx_cp_async_ca_8(to, from, valid ? 8 : 0);
    else
        ptx_cp_async_ca_4(to, from, valid ? 4 : 0);
#else
    else if (size == 8)
        *(u64 *)to = valid ? *(const u64 *)in_device_memory(from) : 0;
    else
        *(u32 *)to = valid ? *(const u32 *)in_device_memory(from) : 0;
#endif
}

#endif
