#include "runtime/pool/heap.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "driver/memory.h"
#include "runtime/pool/search.h"

/* A hole is of use to a view or a trim only in whole chunks, so a chunk is small beside the buffer
 * that it was made for; but each one costs several slow calls. */
enum { CHUNKS_IN_A_BUFFER = 32, LARGEST_CHUNK = 64 << 20 };

static const aw_range NOWHERE = {0};

/* Waits for whatever may still touch the range, and makes it one used block. */
static aw_status take(aw_heap *heap, aw_range range, const aw_timeline *taker, aw_block **taken) {
    AW_TRY(aw_arena_prepare(&heap->arena));
    aw_block *first = aw_block_at(range.segment->first, range.address);
    const char *end = range.address + range.bytes;
    for (aw_block *block = first; block && block->address < end; block = block->after)
        AW_TRY(aw_timeline_order(block->timeline, taker));
    *taken = aw_arena_cut(&heap->arena, first, range.address, range.bytes);
    return AW_OK;
}

static void drop_segment(aw_heap *heap, aw_segment *segment) {
    aw_arena_remove(&heap->arena, segment);
    aw_backing_drop_segment(&heap->backing, segment);
}

static bool overlap(aw_range a, aw_range b) {
    return a.segment == b.segment && a.address < b.address + b.bytes &&
           b.address < a.address + a.bytes;
}

static aw_status trim_segment(aw_heap *heap, aw_segment *segment, size_t keep, aw_range spared) {
    aw_block *block = segment->first;
    for (aw_chunk *chunk = segment->chunks, *next; chunk && heap->backing.mapped > keep;
         chunk = next) {
        next = chunk->next;
        block = aw_block_at(block, chunk->range.address);
        if (overlap(chunk->range, spared) || !aw_chunk_is_free(chunk, block, NULL) ||
            !aw_views_drop(&heap->views, &heap->backing, chunk))
            continue;
        AW_TRY(take(heap, chunk->range, NULL, &block));
        aw_backing_drop_chunk(&heap->backing, chunk);
        block = aw_arena_return(&heap->arena, block, AW_BLOCK_UNMAPPED, NULL);
    }
    if (!segment->chunks && segment != spared.segment)
        drop_segment(heap, segment);
    return AW_OK;
}

/* Freeing a plain allocation waits for the whole device, which would ruin a host's capture. */
static aw_status trim(aw_heap *heap, size_t keep, aw_range spared, const aw_timeline *asker) {
    bool capturing = aw_timeline_holder(asker) && heap->backing.device->driver->graphs;
    for (aw_segment *segment = heap->arena.segments, *next; segment; segment = next) {
        next = segment->next;
        if (!(segment->plain && capturing))
            AW_TRY(trim_segment(heap, segment, keep, spared));
    }
    return AW_OK;
}

aw_status aw_heap_trim(aw_heap *heap, size_t keep) {
    return trim(heap, keep, NOWHERE, NULL);
}

/* Before `bytes` more are mapped. */
static aw_status make_room(aw_heap *heap, const aw_request *request, size_t bytes,
                           aw_range spared) {
    size_t ceiling = aw_min(request->allowance, heap->limit);
    if (heap->backing.mapped + bytes > ceiling)
        AW_TRY(trim(heap, ceiling > bytes ? ceiling - bytes : 0, spared, request->timeline));
    if (heap->backing.mapped + bytes > heap->limit)
        return AW_FAIL(AW_OUT_OF_MEMORY, "that would pass its limit");
    return AW_OK;
}

/* Maps whatever of the range is not mapped yet. */
static aw_status back(aw_heap *heap, const aw_request *request, aw_range range) {
    size_t granule = heap->backing.granule;
    size_t chunk_bytes =
        aw_round_up(aw_min(request->bytes / CHUNKS_IN_A_BUFFER + 1, LARGEST_CHUNK), granule);
    const char *end = range.address + range.bytes;
    aw_block *block = aw_block_at(range.segment->first, range.address);
    for (; block && block->address < end; block = block->after) {
        if (block->state != AW_BLOCK_UNMAPPED)
            continue;
        size_t bytes = aw_min(block->bytes, aw_round_up(end - block->address, granule));
        AW_TRY(aw_arena_prepare(&heap->arena));
        AW_TRY(aw_backing_map(&heap->backing, (aw_range){range.segment, block->address, bytes},
                              chunk_bytes));
        block = aw_arena_cut(&heap->arena, block, block->address, bytes);
        block = aw_arena_return(&heap->arena, block, AW_BLOCK_FREE, NULL);
    }
    return AW_OK;
}

static aw_status take_run(aw_heap *heap, const aw_request *request, aw_run run, aw_block **block) {
    if (run.unmapped) {
        AW_TRY(make_room(heap, request, run.unmapped, run.range));
        aw_status status = back(heap, request, run.range);
        if (status == AW_OUT_OF_MEMORY && trim(heap, 0, run.range, request->timeline) == AW_OK)
            status = back(heap, request, run.range);
        AW_TRY(status);
    }
    return take(heap, run.range, request->timeline, block);
}

static aw_status add_segment(aw_heap *heap, size_t wanted, size_t least, aw_segment **segment) {
    AW_TRY(aw_arena_prepare(&heap->arena));
    AW_TRY(aw_backing_reserve(&heap->backing, wanted, least, segment));
    aw_arena_add(&heap->arena, *segment);
    return AW_OK;
}

static aw_status map_anywhere(aw_heap *heap, const aw_request *request, size_t bytes) {
    aw_range range = aw_unmapped_range(&heap->arena, bytes);
    if (!range.segment) {
        AW_TRY(add_segment(heap, heap->reserve, bytes, &range.segment));
        range = (aw_range){range.segment, range.segment->address, bytes};
    }
    return back(heap, request, range);
}

/* The last chunk is taken only as far as the buffer goes. */
static aw_status take_chunks(aw_heap *heap, const aw_request *request, aw_chunk *const *chunks,
                             int count, aw_placement *placement) {
    size_t left = request->bytes;
    for (int i = 0; i < count;) {
        aw_range range = chunks[i++]->range;
        for (; i < count && chunks[i]->range.segment == range.segment &&
               chunks[i]->range.address == range.address + range.bytes;
             i++)
            range.bytes += chunks[i]->range.bytes;
        range.bytes = aw_min(range.bytes, left);
        left -= range.bytes;
        aw_block *block = NULL;
        AW_TRY(take(heap, range, request->timeline, &block));
        block->next = placement->blocks;
        placement->blocks = block;
    }
    AW_TRY(aw_view_open(&heap->views, &heap->backing, chunks, count, &placement->view));
    placement->address = placement->view->address;
    return AW_OK;
}

/* Gathers free chunks, and new ones, behind a view, if that maps less than `otherwise`. */
static bool stitch(aw_heap *heap, const aw_request *request, size_t otherwise,
                   aw_placement *placement) {
    const aw_arena *arena = &heap->arena;
    size_t bytes = request->bytes, granule = heap->backing.granule;
    int count = 0;
    size_t found = aw_free_chunks(arena, bytes, request->timeline, NULL, &count);
    size_t missing = found < bytes ? aw_round_up(bytes - found, granule) : 0;
    if (missing >= otherwise || (missing && (heap->backing.mapped + missing > heap->limit ||
                                             map_anywhere(heap, request, missing) != AW_OK)))
        return false;
    aw_chunk **chunks = aw_host_new(aw_ceil_div(bytes, granule) * sizeof(aw_chunk *));
    bool done = chunks &&
                aw_free_chunks(arena, bytes, request->timeline, chunks, &count) >= bytes &&
                take_chunks(heap, request, chunks, count, placement) == AW_OK;
    aw_host_free(chunks);
    if (!done) {
        aw_heap_return(heap, &(aw_placement){.blocks = placement->blocks}, request->timeline);
        *placement = (aw_placement){0};
    }
    return done;
}

static aw_status place_virtual(aw_heap *heap, const aw_request *request, aw_placement *placement) {
    size_t bytes = request->bytes, granule = heap->backing.granule;
    aw_run run = aw_cheapest_run(&heap->arena, bytes, request->timeline, granule);
    size_t unmapped = run.range.segment ? run.unmapped : (size_t)aw_round_up(bytes, granule);
    size_t ceiling = aw_min(request->allowance, heap->limit);
    if (unmapped && heap->backing.mapped + unmapped > ceiling &&
        heap->backing.device->driver->memory->aliases) {
        if (stitch(heap, request, unmapped, placement))
            return AW_OK;
        run = aw_cheapest_run(&heap->arena, bytes, request->timeline, granule);
    }
    if (!run.range.segment) {
        aw_segment *segment = NULL;
        AW_TRY(add_segment(heap, heap->reserve, bytes, &segment));
        run = aw_run_from(segment->first, bytes, request->timeline, granule);
    }
    return take_run(heap, request, run, &placement->blocks);
}

/* It holds whole granules, so that its segment has no free block for others to find. */
static aw_status place_growable(aw_heap *heap, const aw_request *request, aw_placement *placement) {
    size_t granule = heap->backing.granule, bytes = aw_round_up(request->bytes, granule);
    aw_segment *segment = NULL;
    AW_TRY(add_segment(heap, request->capacity, request->capacity, &segment));
    aw_run run = aw_run_from(segment->first, bytes, request->timeline, granule);
    AW_TRY(take_run(heap, request, run, &placement->blocks));
    segment->exclusive = true;
    return AW_OK;
}

static aw_status add_plain_segment(aw_heap *heap, const aw_request *request, size_t bytes,
                                   aw_segment **segment) {
    AW_TRY(make_room(heap, request, bytes, NOWHERE));
    bytes = aw_min(aw_round_up(bytes, heap->backing.granule), heap->limit - heap->backing.mapped);
    aw_status status = aw_backing_allocate(&heap->backing, bytes, segment);
    if (status == AW_OUT_OF_MEMORY && trim(heap, 0, NOWHERE, request->timeline) == AW_OK)
        status = aw_backing_allocate(&heap->backing, bytes, segment);
    AW_TRY(status);
    status = aw_arena_prepare(&heap->arena);
    if (status == AW_OK)
        aw_arena_add(&heap->arena, *segment);
    else
        aw_backing_drop_segment(&heap->backing, *segment);
    return status;
}

static aw_status place_plain(aw_heap *heap, const aw_request *request, aw_placement *placement) {
    size_t bytes = aw_max(request->bytes, request->capacity);
    aw_run run = aw_cheapest_run(&heap->arena, bytes, request->timeline, heap->backing.granule);
    if (!run.range.segment || run.unmapped) {
        AW_TRY(add_plain_segment(heap, request, bytes, &run.range.segment));
        run.range = (aw_range){run.range.segment, run.range.segment->address, bytes};
    }
    return take(heap, run.range, request->timeline, &placement->blocks);
}

bool aw_heap_reuse(aw_heap *heap, const aw_request *request, aw_placement *placement) {
    aw_block *block = aw_arena_fit(&heap->arena, request->bytes, request->timeline);
    if (!block || request->capacity || aw_arena_prepare(&heap->arena) != AW_OK)
        return false;
    block = aw_arena_cut(&heap->arena, block, block->address, request->bytes);
    *placement = (aw_placement){block->address, block};
    return true;
}

aw_status aw_heap_place(aw_heap *heap, const aw_request *request, aw_placement *placement) {
    *placement = (aw_placement){0};
    if (request->bytes > heap->limit)
        return AW_FAIL(AW_OUT_OF_MEMORY, "that is more than its limit");
    aw_status status = AW_UNSUPPORTED;
    if (heap->virtual_memory)
        status = (request->capacity ? place_growable : place_virtual)(heap, request, placement);
    if (status != AW_OK) {
        AW_TRY(place_plain(heap, request, placement));
        /* Plain memory was there, so unless the last granule was short, virtual memory failed. */
        heap->virtual_memory = status == AW_OUT_OF_MEMORY;
    }
    if (!placement->view)
        placement->address = placement->blocks->address;
    return AW_OK;
}

aw_status aw_heap_grow(aw_heap *heap, const aw_request *request, aw_placement *placement) {
    aw_block *block = placement->blocks, *extra = NULL;
    size_t granule = heap->backing.granule;
    size_t bytes =
        block->segment->exclusive ? (size_t)aw_round_up(request->bytes, granule) : request->bytes;
    if (!placement->view && bytes <= block->bytes)
        return AW_OK;
    aw_run run = {0};
    if (!placement->view)
        run = aw_run_from(block->after, bytes - block->bytes, request->timeline, granule);
    if (!run.range.segment)
        return AW_FAIL(AW_UNSUPPORTED, "the addresses after the buffer are not free; "
                                       "aw_pool_alloc_growable sets them aside");
    AW_TRY(take_run(heap, request, run, &extra));
    aw_arena_cut(&heap->arena, block, block->address, bytes); /* splits nothing */
    return AW_OK;
}

void aw_heap_return(aw_heap *heap, const aw_placement *placement, aw_timeline *timeline) {
    if (placement->view)
        aw_view_close(placement->view, timeline);
    for (aw_block *block = placement->blocks, *next; block; block = next) {
        next = block->next;
        block->segment->exclusive = false;
        aw_arena_return(&heap->arena, block, AW_BLOCK_FREE, timeline);
    }
}

void aw_heap_free(aw_heap *heap) {
    for (aw_segment *segment = heap->arena.segments; segment; segment = segment->next)
        for (aw_block *block = segment->first; block; block = block->after)
            aw_timeline_order(block->timeline, NULL);
    aw_views_free(&heap->views, &heap->backing);
    while (heap->arena.segments)
        drop_segment(heap, heap->arena.segments);
    aw_arena_free(&heap->arena);
}
