#include "simd/lookahead.h"

enum { MOST_AT_ONCE = 64 };

aw_sweep aw_sweep_of(const char *data, aw_dtype type, const aw_extent extents[AW_MAX_EXTENTS],
                     double products) {
    aw_extent own[AW_MAX_EXTENTS];
    for (int i = 0; i < AW_MAX_EXTENTS; i++) {
        if (!extents[i].count)
            return (aw_sweep){0};
        own[i] = (aw_extent){extents[i].count, extents[i].to, extents[i].to};
    }
    aw_offsets shift = {0};
    aw_sweep sweep = {.nest = aw_nest_of(own, &shift), .stretch = (int64_t)aw_dtype_size(type)};
    while (sweep.nest.depth && sweep.nest.loop[0].to <= sweep.stretch + AW_LINE_BYTES) {
        aw_extent close = aw_nest_take(&sweep.nest, 0);
        sweep.stretch += (close.count - 1) * close.to;
    }
    double lines = (double)sweep.stretch / AW_LINE_BYTES + 1;
    for (int i = 0; i < sweep.nest.depth; i++)
        lines *= (double)sweep.nest.loop[i].count;
    sweep.pace = (float)(lines / products);
    sweep.start = sweep.at = data + shift.first;
    sweep.end = sweep.start + sweep.stretch;
    return sweep;
}

static bool next_stretch(aw_sweep *sweep) {
    for (int i = 0; i < sweep->nest.depth; i++) {
        const aw_extent *loop = &sweep->nest.loop[i];
        if (++sweep->index[i] < loop->count) {
            sweep->start += loop->to;
            sweep->at = sweep->start - (uintptr_t)sweep->start % AW_LINE_BYTES;
            sweep->end = sweep->start + sweep->stretch;
            return true;
        }
        sweep->index[i] = 0;
        sweep->start -= (loop->count - 1) * loop->to;
    }
    return false;
}

void aw_sweep_catch_up(aw_sweep *sweep) {
    int lines = sweep->due < MOST_AT_ONCE ? (int)sweep->due : MOST_AT_ONCE;
    sweep->due -= (float)lines;
    while (lines) {
        const char *at = sweep->at;
        for (; lines && at < sweep->end; lines--, at += AW_LINE_BYTES)
            __builtin_prefetch(at, 0, 2);
        sweep->at = at;
        if (lines && !next_stretch(sweep)) {
            sweep->pace = sweep->due = 0;
            return;
        }
    }
}
