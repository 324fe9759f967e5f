/* The largest buffer goes first, and each takes the lowest gap that stays free while it lives. */
#include "models/arena.h"

#include "base/arithmetic.h"

#include <stdlib.h>

enum { ALIGNMENT = 256 };

static int larger_first(const void *a, const void *b) {
    const aw_tenant *one = *(aw_tenant *const *)a, *other = *(aw_tenant *const *)b;
    if (one->bytes != other->bytes)
        return one->bytes > other->bytes ? -1 : 1;
    return one->from - other->from;
}

/* Those that have been placed are kept in the order of their offsets. */
int64_t aw_tenants_place(aw_tenant **tenants, int count) {
    int64_t size = 0;
    qsort(tenants, (size_t)count, sizeof(aw_tenant *), larger_first);
    for (int placed = 0; placed < count; placed++) {
        aw_tenant *next = tenants[placed];
        next->offset = 0;
        for (int i = 0; i < placed && tenants[i]->offset < next->offset + next->bytes; i++)
            if (tenants[i]->from <= next->until && next->from <= tenants[i]->until)
                next->offset = aw_max(
                    next->offset, aw_round_up(tenants[i]->offset + tenants[i]->bytes, ALIGNMENT));
        size = aw_max(size, next->offset + next->bytes);
        int at = placed;
        for (; at > 0 && tenants[at - 1]->offset > next->offset; at--)
            tenants[at] = tenants[at - 1];
        tenants[at] = next;
    }
    return size;
}
