/* The map of a pool's addresses: segments, each cut into blocks. It calls no driver. */
#ifndef AW_RUNTIME_POOL_ARENA_H
#define AW_RUNTIME_POOL_ARENA_H

#include "runtime/timeline.h"

typedef struct aw_segment aw_segment;
typedef struct aw_chunk aw_chunk;

typedef enum aw_block_state { AW_BLOCK_UNMAPPED, AW_BLOCK_FREE, AW_BLOCK_USED } aw_block_state;

typedef struct aw_block {
    char *address;
    size_t bytes;
    aw_block_state state;
    aw_timeline *timeline; /* of a free block: the work that may still touch it */
    aw_segment *segment;
    struct aw_block *before, *after; /* by address */
    struct aw_block *previous;       /* in a free block's bin */
    struct aw_block *next;           /* there too; or among one buffer's blocks, or the spares */
} aw_block;

/* One reservation, or one plain allocation. */
struct aw_segment {
    char *address;
    size_t bytes;
    bool plain;
    bool exclusive; /* set aside for one growable buffer */
    aw_block *first;
    aw_chunk *chunks; /* what is mapped, by address */
    aw_segment *next;
};

/* Addresses within one segment. */
typedef struct aw_range {
    aw_segment *segment;
    char *address;
    size_t bytes;
} aw_range;

enum { AW_BINS = 64 };

/* Start from {0}. */
typedef struct aw_arena {
    aw_segment *segments;
    aw_block *bins[AW_BINS]; /* free blocks, by the logarithm of their size */
    uint64_t filled_bins;
    aw_block *spares;
} aw_arena;

static inline char *aw_block_end(const aw_block *block) {
    return block->address + block->bytes;
}

/* Gets ready for one aw_arena_add or aw_arena_cut, which then cannot fail. */
aw_status aw_arena_prepare(aw_arena *arena);

/* The segment starts as one block: free if it is plain, and unmapped otherwise. */
void aw_arena_add(aw_arena *arena, aw_segment *segment);
void aw_arena_remove(aw_arena *arena, aw_segment *segment);

/* With no segments left. */
void aw_arena_free(aw_arena *arena);

/* A small free block that is large enough and needs no wait on this timeline, or NULL. */
aw_block *aw_arena_fit(const aw_arena *arena, size_t bytes, const aw_timeline *timeline);

/* The block that holds an address, at or after `from` in its segment. */
aw_block *aw_block_at(aw_block *from, const char *address);

/* Makes one used block of the `bytes` from `address`, which lies in `first`. */
aw_block *aw_arena_cut(aw_arena *arena, aw_block *first, char *address, size_t bytes);

/* Gives up a used block. Returns it, or the neighbour that it has merged into. */
aw_block *aw_arena_return(aw_arena *arena, aw_block *block, aw_block_state state,
                          aw_timeline *timeline);

#endif
