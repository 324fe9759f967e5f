/* What the kernels of indexes share. */
#ifndef AW_OPS_INDEX_PAGES_CUH
#define AW_OPS_INDEX_PAGES_CUH

#include "ops/index/scan_args.h"
#include "tile/vote.cuh"

#define THREADS AW_INDEX_THREADS
#define NO_SCORE float_from_bits(0x7fc00000)

typedef struct alignas(CHUNK_BYTES) quad {
    float value[4];
} quad;

DEVICE i64 grid_thread(void) {
    return (i64)block_x() * THREADS + thread_id();
}

DEVICE const u32 *page_at(u32 *const *pages, u32 page) {
    return (const u32 *)in_device_memory(((u32 *const *)in_device_memory(pages))[page]);
}

DEVICE i64 id_at(u32 *const *pages, i64 ids_start, u32 place) {
    return ((const i64 *)(page_at(pages, place / AW_PAGE) + ids_start))[place % AW_PAGE];
}

DEVICE float add_term(float score, float query, float stored, bool inner_product) {
    if (inner_product)
        return fmaf(-query, stored, score);
    float difference = query - stored;
    return fmaf(difference, difference, score);
}

#endif
