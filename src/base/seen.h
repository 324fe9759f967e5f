/* A set of hashes in fixed memory, for things that are done once. When it fills it starts afresh,
 * so something may be done again, but only after thousands of others. Start from AW_SEEN_INIT. */
#ifndef AW_BASE_SEEN_H
#define AW_BASE_SEEN_H

#include "base/os.h"

enum { AW_SEEN_SLOTS = 1 << 14 };

typedef struct aw_seen {
    aw_mutex lock;
    int count;
    uint64_t slots[AW_SEEN_SLOTS];
} aw_seen;

#define AW_SEEN_INIT                                                                               \
    { AW_MUTEX_INIT }

bool aw_seen_has(aw_seen *seen, uint64_t hash);

/* True the first time. */
bool aw_seen_add(aw_seen *seen, uint64_t hash);

#endif
