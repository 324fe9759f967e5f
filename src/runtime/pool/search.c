#include "runtime/pool/search.h"

#include "base/arithmetic.h"

static bool may_take(const aw_block *block, const aw_timeline *taker) {
    return block->state != AW_BLOCK_USED &&
           (block->timeline == taker || aw_timeline_settle(block->timeline));
}

aw_run aw_run_from(aw_block *first, size_t bytes, const aw_timeline *taker, size_t granule) {
    aw_run run = {0};
    size_t left = bytes;
    for (const aw_block *block = first; left; block = block->after) {
        if (!block || !may_take(block, taker))
            return (aw_run){0};
        size_t part = aw_min(left, block->bytes);
        if (block->state == AW_BLOCK_UNMAPPED)
            run.unmapped += aw_round_up(part, granule);
        else if (block->timeline != taker)
            run.foreign += part;
        left -= part;
    }
    run.range = (aw_range){first->segment, first->address, bytes};
    return run;
}

static bool is_cheaper(const aw_run *a, const aw_run *b) {
    if (!a->range.segment || !b->range.segment)
        return a->range.segment;
    return a->unmapped != b->unmapped ? a->unmapped < b->unmapped : a->foreign < b->foreign;
}

aw_run aw_cheapest_run(const aw_arena *arena, size_t bytes, const aw_timeline *taker,
                       size_t granule) {
    aw_run best = {0};
    for (aw_segment *segment = arena->segments; segment; segment = segment->next)
        for (aw_block *block = segment->first; block && !segment->exclusive; block = block->after) {
            aw_run run = aw_run_from(block, bytes, taker, granule);
            if (is_cheaper(&run, &best))
                best = run;
        }
    return best;
}

aw_range aw_unmapped_range(const aw_arena *arena, size_t bytes) {
    for (aw_segment *segment = arena->segments; segment; segment = segment->next)
        for (aw_block *block = segment->first; block && !segment->exclusive; block = block->after)
            if (block->state == AW_BLOCK_UNMAPPED && block->bytes >= bytes)
                return (aw_range){segment, block->address, bytes};
    return (aw_range){0};
}

bool aw_chunk_is_free(const aw_chunk *chunk, const aw_block *first, const aw_timeline *taker) {
    const char *end = chunk->range.address + chunk->range.bytes;
    for (const aw_block *block = first; block && block->address < end; block = block->after)
        if (!may_take(block, taker))
            return false;
    return true;
}

size_t aw_free_chunks(const aw_arena *arena, size_t bytes, const aw_timeline *taker,
                      aw_chunk **chunks, int *count) {
    size_t found = 0;
    *count = 0;
    for (aw_segment *segment = arena->segments; segment; segment = segment->next) {
        aw_block *block = segment->first;
        aw_chunk *chunk = segment->plain ? NULL : segment->chunks;
        for (; chunk && found < bytes; chunk = chunk->next) {
            block = aw_block_at(block, chunk->range.address);
            if (!aw_chunk_is_free(chunk, block, taker))
                continue;
            if (chunks)
                chunks[*count] = chunk;
            ++*count;
            found += chunk->range.bytes;
        }
    }
    return found;
}
