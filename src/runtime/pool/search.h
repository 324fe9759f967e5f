/* Searches of an arena for what a timeline may take, when no single block will do. */
#ifndef AW_RUNTIME_POOL_SEARCH_H
#define AW_RUNTIME_POOL_SEARCH_H

#include "runtime/pool/backing.h"

/* Neighbouring blocks that could hold a buffer, and what that would cost. */
typedef struct aw_run {
    aw_range range;  /* with no segment where there is no such run */
    size_t unmapped; /* bytes to map */
    size_t foreign;  /* bytes that other timelines freed */
} aw_run;

/* The run of `bytes` that begins with `first`, which may be NULL. */
aw_run aw_run_from(aw_block *first, size_t bytes, const aw_timeline *taker, size_t granule);

/* The run with the least to map, and then the least to take from others. */
aw_run aw_cheapest_run(const aw_arena *arena, size_t bytes, const aw_timeline *taker,
                       size_t granule);

/* The first `bytes` of a block that is unmapped; no segment if there is none so large. */
aw_range aw_unmapped_range(const aw_arena *arena, size_t bytes);

/* Whether all of a chunk, which starts in the block `first`, is free to take. */
bool aw_chunk_is_free(const aw_chunk *chunk, const aw_block *first, const aw_timeline *taker);

/* Counts free chunks of virtual memory until they hold `bytes`, and gives how much they do hold.
 * `chunks` may be NULL. */
size_t aw_free_chunks(const aw_arena *arena, size_t bytes, const aw_timeline *taker,
                      aw_chunk **chunks, int *count);

#endif
