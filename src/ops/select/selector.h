/* Selection on the CPU. entry_args.h defines the order.
 *
 * A selector appends what is below its bound, and when its room is full it keeps the best k and
 * lowers the bound. It allocates nothing.
 */
#ifndef AW_OPS_SELECT_SELECTOR_H
#define AW_OPS_SELECT_SELECTOR_H

#include "base/dtype.h"
#include "ops/select/entry_args.h"

typedef struct aw_selector {
    aw_entry bound; /* only a lower entry can be among the best. The caller may lower it */
    aw_entry *entries;
    int64_t count, k, room;
} aw_selector;

/* The entries of memory that a selector needs. */
static inline int64_t aw_selector_room(int64_t k) {
    return 2 * k + 32;
}

/* k is at least 1. */
static inline aw_selector aw_selector_start(aw_entry *memory, int64_t k) {
    return (aw_selector){AW_NO_ENTRY, memory, 0, k, aw_selector_room(k)};
}

static inline aw_entry aw_make_entry(float value, uint32_t index, bool largest) {
    return aw_entry_of(aw_key_of(aw_float_bits(value), largest), index);
}

/* NaN for AW_NO_ENTRY, so that `!(value > aw_entry_value(bound, false))` lets everything pass. */
static inline float aw_entry_value(aw_entry entry, bool largest) {
    return aw_float_from_bits(aw_key_bits(aw_entry_key(entry), largest));
}

/* Drops all but the best k, in any order, and lowers the bound to the worst of them. */
void aw_selector_trim(aw_selector *selector);

static inline void aw_selector_offer(aw_selector *selector, aw_entry entry) {
    if (entry >= selector->bound)
        return;
    selector->entries[selector->count++] = entry;
    if (selector->count == selector->room)
        aw_selector_trim(selector);
}

/* Offers values[i] with the index first + i. Stretches in which nothing passes cost little. */
void aw_selector_offer_values(aw_selector *selector, const float *values, int64_t count,
                              uint32_t first, bool largest);

/* Leaves k entries, best first and padded with AW_NO_ENTRY. Returns how many are real. */
int64_t aw_selector_finish(aw_selector *selector);

#endif
