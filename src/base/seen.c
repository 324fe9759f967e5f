#include "base/seen.h"

#include <string.h>

/* The slot that holds the hash, or the empty one where it belongs. */
static uint64_t *slot_of(aw_seen *seen, uint64_t mark) {
    uint64_t at = (mark ^ mark >> 32) % AW_SEEN_SLOTS;
    while (seen->slots[at] && seen->slots[at] != mark)
        at = (at + 1) % AW_SEEN_SLOTS;
    return &seen->slots[at];
}

static uint64_t nonzero(uint64_t hash) {
    return hash ? hash : 1;
}

bool aw_seen_has(aw_seen *seen, uint64_t hash) {
    aw_lock(&seen->lock);
    bool has = *slot_of(seen, nonzero(hash));
    aw_unlock(&seen->lock);
    return has;
}

bool aw_seen_add(aw_seen *seen, uint64_t hash) {
    aw_lock(&seen->lock);
    bool first = !*slot_of(seen, nonzero(hash));
    if (first && ++seen->count > AW_SEEN_SLOTS / 4 * 3) {
        memset(seen->slots, 0, sizeof seen->slots);
        seen->count = 1;
    }
    *slot_of(seen, nonzero(hash)) = nonzero(hash);
    aw_unlock(&seen->lock);
    return first;
}
