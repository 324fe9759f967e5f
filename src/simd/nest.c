#include "simd/nest.h"

#include "base/arithmetic.h"

aw_nest aw_nest_of(const aw_extent extents[AW_MAX_EXTENTS], aw_offsets *shift) {
    aw_nest sorted = {0}, joined = {0};
    for (int i = 0; i < AW_MAX_EXTENTS; i++) {
        aw_extent extent = extents[i];
        if (extent.count == 1)
            continue;
        if (extent.from < 0) {
            shift->first += (extent.count - 1) * extent.to;
            shift->second += (extent.count - 1) * extent.from;
            extent = (aw_extent){extent.count, -extent.to, -extent.from};
        }
        int at = sorted.depth++;
        for (; at > 0 && aw_abs(sorted.loop[at - 1].to) > aw_abs(extent.to); at--)
            sorted.loop[at] = sorted.loop[at - 1];
        sorted.loop[at] = extent;
    }
    for (int i = 0; i < sorted.depth; i++) {
        aw_extent *last = &joined.loop[aw_max(joined.depth - 1, 0)], next = sorted.loop[i];
        if (joined.depth && next.to == last->count * last->to &&
            next.from == last->count * last->from)
            last->count *= next.count;
        else
            joined.loop[joined.depth++] = next;
    }
    return joined;
}

aw_extent aw_nest_take(aw_nest *nest, int at) {
    if (at >= nest->depth)
        return (aw_extent){1, 0, 0};
    aw_extent taken = nest->loop[at];
    for (nest->depth--; at < nest->depth; at++)
        nest->loop[at] = nest->loop[at + 1];
    return taken;
}
