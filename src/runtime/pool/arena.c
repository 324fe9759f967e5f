#include "runtime/pool/arena.h"

#include "base/memory.h"

/* Bounds the search where a bin holds thousands of blocks. */
enum { MOST_FITS_COMPARED = 8 };

static int bin_of(size_t bytes) {
    return 63 - __builtin_clzll(bytes);
}

static void add_to_bin(aw_arena *arena, aw_block *block) {
    if (block->state != AW_BLOCK_FREE)
        return;
    int bin = bin_of(block->bytes);
    block->previous = NULL;
    block->next = arena->bins[bin];
    if (block->next)
        block->next->previous = block;
    arena->bins[bin] = block;
    arena->filled_bins |= UINT64_C(1) << bin;
}

static void remove_from_bin(aw_arena *arena, aw_block *block) {
    if (block->state != AW_BLOCK_FREE)
        return;
    int bin = bin_of(block->bytes);
    *(block->previous ? &block->previous->next : &arena->bins[bin]) = block->next;
    if (block->next)
        block->next->previous = block->previous;
    if (!arena->bins[bin])
        arena->filled_bins &= ~(UINT64_C(1) << bin);
    block->next = NULL;
}

static void add_spare(aw_arena *arena, aw_block *block) {
    block->next = arena->spares;
    arena->spares = block;
}

static aw_block *take_spare(aw_arena *arena) {
    aw_block *block = arena->spares;
    arena->spares = block->next;
    return block;
}

aw_status aw_arena_prepare(aw_arena *arena) {
    while (!arena->spares || !arena->spares->next) {
        aw_block *block = aw_host_new(sizeof *block);
        if (!block)
            return AW_OUT_OF_MEMORY;
        add_spare(arena, block);
    }
    return AW_OK;
}

void aw_arena_add(aw_arena *arena, aw_segment *segment) {
    segment->first = take_spare(arena);
    *segment->first =
        (aw_block){segment->address, segment->bytes,
                   segment->plain ? AW_BLOCK_FREE : AW_BLOCK_UNMAPPED, .segment = segment};
    add_to_bin(arena, segment->first);
    aw_segment **place = &arena->segments;
    while (*place)
        place = &(*place)->next;
    *place = segment;
}

static void discard(aw_arena *arena, aw_block *block) {
    remove_from_bin(arena, block);
    aw_timeline_release(block->timeline);
    add_spare(arena, block);
}

void aw_arena_remove(aw_arena *arena, aw_segment *segment) {
    for (aw_block *block = segment->first; block; block = block->after)
        discard(arena, block);
    aw_segment **place = &arena->segments;
    while (*place != segment)
        place = &(*place)->next;
    *place = segment->next;
}

void aw_arena_free(aw_arena *arena) {
    while (arena->spares)
        aw_host_free(take_spare(arena));
}

static aw_block *fit_in_bin(aw_block *block, size_t bytes, const aw_timeline *timeline) {
    aw_block *best = NULL;
    for (int fits = 0; block && fits < MOST_FITS_COMPARED; block = block->next) {
        if (block->bytes < bytes || (block->timeline && block->timeline != timeline))
            continue;
        fits++;
        if (!best || block->bytes < best->bytes ||
            (block->bytes == best->bytes && block->address < best->address))
            best = block;
    }
    return best;
}

aw_block *aw_arena_fit(const aw_arena *arena, size_t bytes, const aw_timeline *timeline) {
    aw_block *block = NULL;
    uint64_t bins = arena->filled_bins & ~UINT64_C(0) << bin_of(bytes);
    for (; bins && !block; bins &= bins - 1)
        block = fit_in_bin(arena->bins[__builtin_ctzll(bins)], bytes, timeline);
    return block;
}

aw_block *aw_block_at(aw_block *from, const char *address) {
    while (aw_block_end(from) <= address)
        from = from->after;
    return from;
}

/* Returns the part from `address` on. */
static aw_block *split(aw_arena *arena, aw_block *block, char *address) {
    remove_from_bin(arena, block);
    aw_block *rest = take_spare(arena);
    *rest = *block;
    rest->address = address;
    rest->bytes = (size_t)(aw_block_end(block) - address);
    rest->before = block;
    aw_timeline_retain(rest->timeline);
    if (rest->after)
        rest->after->before = rest;
    block->after = rest;
    block->bytes -= rest->bytes;
    add_to_bin(arena, rest);
    add_to_bin(arena, block);
    return rest;
}

/* `block` is in no bin. */
static void absorb_next(aw_arena *arena, aw_block *block) {
    aw_block *gone = block->after;
    block->bytes += gone->bytes;
    block->after = gone->after;
    if (block->after)
        block->after->before = block;
    discard(arena, gone);
}

aw_block *aw_arena_cut(aw_arena *arena, aw_block *first, char *address, size_t bytes) {
    aw_block *block = address == first->address ? first : split(arena, first, address);
    aw_block *last = aw_block_at(block, address + bytes - 1);
    if (aw_block_end(last) > address + bytes)
        split(arena, last, address + bytes);
    remove_from_bin(arena, block);
    aw_timeline_release(block->timeline);
    block->timeline = NULL;
    block->state = AW_BLOCK_USED;
    block->next = NULL;
    while (block->bytes < bytes)
        absorb_next(arena, block);
    return block;
}

/* Idle memory may take on a stream's timeline, which costs others one wait at most. It must not
 * take on a capture's, which would keep it from them. */
static bool can_merge(const aw_block *a, const aw_block *b) {
    if (!a || !b || a->state != b->state)
        return false;
    return a->timeline == b->timeline ||
           ((!a->timeline || !b->timeline) && !aw_timeline_holder(a->timeline) &&
            !aw_timeline_holder(b->timeline));
}

static void merge_with_next(aw_arena *arena, aw_block *block) {
    remove_from_bin(arena, block);
    if (!block->timeline)
        block->timeline = aw_timeline_retain(block->after->timeline);
    absorb_next(arena, block);
    add_to_bin(arena, block);
}

aw_block *aw_arena_return(aw_arena *arena, aw_block *block, aw_block_state state,
                          aw_timeline *timeline) {
    block->state = state;
    block->timeline = aw_timeline_retain(timeline);
    add_to_bin(arena, block);
    if (can_merge(block, block->after))
        merge_with_next(arena, block);
    if (can_merge(block->before, block)) {
        block = block->before;
        merge_with_next(arena, block);
    }
    return block;
}
