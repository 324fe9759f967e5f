/* A thread's share of a tile of x, or of entries. TEAM threads take CHUNKS chunks each.
 *
 *     load_tile(args, row, number)       fetches it
 *     tile_entry(tile, i, largest)       its entry i, for a constant i whose bit is in `present`
 *     tile_hopefuls(tile, bound, ...)    a bit for at least each entry that is below the bound
 */
#ifndef AW_OPS_TOPK_TILES_CUH
#define AW_OPS_TOPK_TILES_CUH

#include "ops/topk/row.cuh"

#if ELEMENT == AW_TOPK_ENTRIES
#define TILE_DEPTH AW_TOPK_TILE_ENTRIES
#else
#define TILE_DEPTH (CHUNKS * CHUNK_ELEMENTS)
#endif
#define WHOLE_TILE (~0U >> (32 - TILE_DEPTH))

DEVICE u32 team_member(void) {
    return (u32)thread_id() % TEAM;
}

#if ELEMENT == AW_TOPK_ENTRIES
typedef struct tile {
    aw_entry entries[TILE_DEPTH];
    u32 present;
} tile;

DEVICE const void *row_address(const aw_topk_args *args, i64 row) {
    return args->from + row * args->columns;
}

DEVICE tile load_tile(const aw_topk_args *args, const void *row, i64 number) {
    tile mine;
    mine.present = WHOLE_TILE;
    UNROLL for (int i = 0; i < TILE_DEPTH; i++) {
        u32 at = ((u32)number * TILE_DEPTH + i) * TEAM + team_member();
        mine.entries[i] = at < args->columns ? ((const aw_entry *)row)[at] : AW_NO_ENTRY;
    }
    return mine;
}

DEVICE aw_entry tile_entry(const tile *mine, int i, bool largest) {
    return mine->entries[i];
}
#else
typedef struct tile {
    chunk_view chunks[CHUNKS];
    u32 present;
    u32 first; /* the column of element 0, which wraps below 0 in a row that is not aligned */
} tile;

DEVICE const void *row_address(const aw_topk_args *args, i64 row) {
    i64 offsets[3];
    row_offsets(args, row, offsets);
    return (const element *)args->x + offsets[X];
}

/* From element 0 of the tile. */
DEVICE u32 tile_distance(int i) {
    return (u32)i / CHUNK_ELEMENTS * (TEAM * CHUNK_ELEMENTS) + (u32)i % CHUNK_ELEMENTS;
}

/* Returns a bit for each element that exists. */
DEVICE u32 load_partly(chunk_view *to, const aw_topk_args *args, const element *row, i64 first) {
    i64 stride = args->stride[X];
    u32 present = 0;
    to->whole = zero_chunk();
    if (first >= args->columns)
        return 0;
    if (stride == 1 && first >= 0 && first + CHUNK_ELEMENTS <= args->columns) {
        to->whole = *(const chunk *)(row + first);
        return (1U << CHUNK_ELEMENTS) - 1;
    }
    row += first * stride;
    UNROLL for (int i = 0; i < CHUNK_ELEMENTS; i++, row += stride) {
        if ((u64)(first + i) < args->columns) {
            to->elements[i] = *row;
            present |= 1U << i;
        }
    }
    return present;
}

/* Tiles begin at the aligned address at or before the row's, so that any adjacent row is read in
 * chunks. */
DEVICE tile load_tile(const aw_topk_args *args, const void *row, i64 number) {
    bool adjacent = args->stride[X] == 1;
    i64 begin =
        number * (TEAM * TILE_DEPTH) - (adjacent ? (u32)(u64)row % CHUNK_BYTES / ELEMENT_BYTES : 0);
    i64 first = begin + team_member() * CHUNK_ELEMENTS;
    tile mine;
    mine.first = (u32)first;
    if (adjacent && begin >= 0 && begin + TEAM * TILE_DEPTH <= args->columns) {
        mine.present = WHOLE_TILE;
        UNROLL for (int c = 0; c < CHUNKS; c++) {
            mine.chunks[c].whole = ((const chunk *)((const element *)row + first))[c * TEAM];
        }
        return mine;
    }
    mine.present = 0;
    UNROLL for (int c = 0; c < CHUNKS; c++) {
        mine.present |= load_partly(&mine.chunks[c], args, (const element *)row,
                                    first + tile_distance(c * CHUNK_ELEMENTS))
                        << c * CHUNK_ELEMENTS;
    }
    return mine;
}

DEVICE float tile_value(const tile *mine, int i) {
    float values[CHUNK_ELEMENTS];
    widen_chunk(mine->chunks[i / CHUNK_ELEMENTS].whole, values);
    return values[i % CHUNK_ELEMENTS];
}

DEVICE aw_entry tile_entry(const tile *mine, int i, bool largest) {
    return make_entry(tile_value(mine, i), mine->first + tile_distance(i), largest);
}
#endif

DEVICE u32 tile_below(const tile *mine, aw_entry bound, bool largest) {
    u32 below = 0;
    UNROLL for (int i = 0; i < TILE_DEPTH; i++) {
        below |= (u32)(tile_entry(mine, i, largest) < bound) << i;
    }
    return below & mine->present;
}

/* Compares values, which is cheaper than making their keys. A NaN always passes. A value that ties
 * with the bound passes only where its index may be lower, which keeps equal values fast. */
DEVICE u32 tile_hopefuls(const tile *mine, aw_entry bound, bool largest) {
#if ELEMENT == AW_TOPK_ENTRIES
    return tile_below(mine, bound, largest);
#else
    if (bound == AW_NO_ENTRY)
        return mine->present;
    bool ties_pass = mine->first + CHUNK_ELEMENTS <= (u64)aw_entry_index(bound) + CHUNK_ELEMENTS;
    float sign = largest ? -1 : 1;
    float limit = sign * float_from_bits(aw_key_bits(aw_entry_key(bound) + ties_pass, largest));
    u32 passed = 0;
    UNROLL for (int i = 0; i < TILE_DEPTH; i++) {
        passed |= sign * tile_value(mine, i) >= limit ? 0 : 1U << i;
    }
    return passed == WHOLE_TILE ? tile_below(mine, bound, largest) : passed & mine->present;
#endif
}

/* The tile of a part's step. A bound falls slowly only while the tiles keep getting better, so the
 * ends go first, where a sorted row has its best, and the rest in a scattered order. `cursor`
 * starts at 0. */
DEVICE u32 tile_of_step(const aw_topk_args *args, u32 step, u32 *cursor) {
    if (step < 3)
        return step ? args->steps - step : 0;
    *cursor += args->hop;
    *cursor -= *cursor >= args->steps - 3 ? args->steps - 3 : 0;
    return 1 + *cursor;
}

/* Appends the chosen entries to a list that ends at `room`, in places from `base` on that `added`
 * hands out. The whole wave must call it. Returns the bits of those that did not fit. */
DEVICE u32 append_entries(const tile *mine, u32 chosen, bool largest, aw_entry *list, u32 base,
                          u32 *added, u32 room) {
    if (!ballot(chosen != 0))
        return 0;
    u32 count = count_lanes(chosen), through = wave_running_sum(count), at = 0;
    if (lane_id() == AW_WAVE_SIZE - 1)
        at = atomic_add(added, through);
    at = base + shuffle(at, AW_WAVE_SIZE - 1);
    bool dense = !ballot(chosen != WHOLE_TILE); /* then neighbouring lanes write neighbours */
    u32 step = dense ? AW_WAVE_SIZE : 1;
    at += dense ? lane_id() : through - count;
    UNROLL for (int four = 0; four < TILE_DEPTH; four += 4) {
        if (!(chosen >> four & 15))
            continue;
        UNROLL for (int i = four; i < four + 4; i++) {
            if ((chosen >> i & 1) && at < room) {
                list[at] = tile_entry(mine, i, largest);
                at += step;
                chosen ^= 1U << i;
            }
        }
    }
    return chosen;
}

#endif
