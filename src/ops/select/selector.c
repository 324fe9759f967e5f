#include "ops/select/selector.h"

#include "base/arithmetic.h"

enum {
    SHORT_RUN = 16,     /* entries that are sorted by insertion */
    RADIX_SORTED = 512, /* and the fewest that are sorted by radix */
    STRETCH = 32,       /* values that are compared with the bound at once */
};

static void insertion_sort(aw_entry *entries, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        aw_entry entry = entries[i];
        int64_t at = i;
        for (; at && entries[at - 1] > entry; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

static void swap(aw_entry *a, aw_entry *b) {
    aw_entry kept = *a;
    *a = *b;
    *b = kept;
}

/* Puts the median of three entries, drawn by a hash, in its sorted place, and returns the place.
 * The loop has no branch to mispredict. */
static int64_t partition(aw_entry *entries, int64_t count) {
    uint64_t dice = (entries[0] + (uint64_t)count) * 0x9e3779b97f4a7c15ULL;
    aw_entry *drawn[3];
    for (int i = 0; i < 3; i++, dice *= 0xbf58476d1ce4e5b9ULL)
        drawn[i] = entries + ((dice >> 32) * (uint64_t)count >> 32);
    bool rising = *drawn[0] < *drawn[1];
    int median = rising == (*drawn[1] < *drawn[2]) ? 1 : rising == (*drawn[0] < *drawn[2]) ? 2 : 0;
    swap(drawn[median], &entries[count - 1]);
    aw_entry pivot = entries[count - 1];
    int64_t below = 0;
    for (int64_t i = 0; i < count - 1; i++) {
        aw_entry entry = entries[i];
        entries[i] = entries[below];
        entries[below] = entry;
        below += entry < pivot;
    }
    swap(&entries[below], &entries[count - 1]);
    return below;
}

/* Puts the entry of a rank, from 0, in its sorted place, with the better ones before it. */
static void place_rank(aw_entry *entries, int64_t count, int64_t rank) {
    while (count > SHORT_RUN / 2) {
        int64_t place = partition(entries, count);
        if (place == rank)
            return;
        int64_t skipped = place < rank ? place + 1 : 0;
        count = place < rank ? count - skipped : place;
        entries += skipped;
        rank -= skipped;
    }
    insertion_sort(entries, count);
}

static void quicksort(aw_entry *entries, int64_t count) {
    while (count > SHORT_RUN) {
        int64_t place = partition(entries, count), after = count - place - 1;
        if (place < after) {
            quicksort(entries, place);
            entries += place + 1;
        } else {
            quicksort(entries + place + 1, after);
        }
        count = aw_max(place, after);
    }
    insertion_sort(entries, count);
}

/* By each byte of the key in turn, through `spare`; then each run of one key by its indices. */
static void radix_sort(aw_entry *entries, aw_entry *spare, int64_t count) {
    uint32_t places[4][256] = {{0}};
    for (int64_t i = 0; i < count; i++)
        for (int byte = 0; byte < 4; byte++)
            places[byte][entries[i] >> (32 + 8 * byte) & 255]++;
    aw_entry *from = entries, *to = spare;
    for (int byte = 0; byte < 4; byte++) {
        uint32_t *place = places[byte];
        if (place[from[0] >> (32 + 8 * byte) & 255] == count)
            continue;
        for (uint32_t digit = 0, before = 0; digit < 256; digit++) {
            before += place[digit];
            place[digit] = before - place[digit];
        }
        for (int64_t i = 0; i < count; i++)
            to[place[from[i] >> (32 + 8 * byte) & 255]++] = from[i];
        to = from;
        from = from == entries ? spare : entries;
    }
    memmove(entries, from, (size_t)count * sizeof *entries);
    for (int64_t begin = 0, end = 1; end <= count; end++)
        if (end == count || aw_entry_key(entries[end]) != aw_entry_key(entries[begin])) {
            if (end - begin > 1)
                quicksort(entries + begin, end - begin);
            begin = end;
        }
}

void aw_selector_trim(aw_selector *selector) {
    if (selector->count < selector->k)
        return;
    place_rank(selector->entries, selector->count, selector->k - 1);
    selector->count = selector->k;
    if (selector->entries[selector->k - 1] < selector->bound)
        selector->bound = selector->entries[selector->k - 1];
}

/* Whether a value may be below the bound; a NaN always may. Compilers make vectors of the loop. */
static bool any_may_pass(const float *values, float sign, float limit, bool ties_pass) {
    int lost = -1;
    if (ties_pass)
        for (int i = 0; i < STRETCH; i++)
            lost &= -(sign * values[i] > limit);
    else
        for (int i = 0; i < STRETCH; i++)
            lost &= -(sign * values[i] >= limit);
    return !lost;
}

/* There is always room for a stretch after a trim, so that this needs no branch. */
static void offer_stretch(aw_selector *selector, const float *values, int64_t count, uint32_t first,
                          bool largest) {
    if (selector->count + count >= selector->room)
        aw_selector_trim(selector);
    uint32_t keys[STRETCH];
    for (int64_t i = 0; i < count; i++)
        keys[i] = aw_key_of(aw_float_bits(values[i]), largest);
    aw_entry bound = selector->bound, *next = selector->entries + selector->count;
    for (int64_t i = 0; i < count; i++) {
        aw_entry entry = aw_entry_of(keys[i], first + (uint32_t)i);
        *next = entry;
        next += entry < bound;
    }
    selector->count = next - selector->entries;
}

void aw_selector_offer_values(aw_selector *selector, const float *values, int64_t count,
                              uint32_t first, bool largest) {
    float sign = largest ? -1 : 1, limit = sign * aw_entry_value(selector->bound, largest);
    int64_t at = 0;
    for (; at + STRETCH <= count; at += STRETCH) {
        if (!any_may_pass(values + at, sign, limit, first + at < aw_entry_index(selector->bound)))
            continue;
        offer_stretch(selector, values + at, STRETCH, first + (uint32_t)at, largest);
        limit = sign * aw_entry_value(selector->bound, largest);
    }
    if (at < count)
        offer_stretch(selector, values + at, count - at, first + (uint32_t)at, largest);
}

int64_t aw_selector_finish(aw_selector *selector) {
    if (selector->count > selector->k)
        aw_selector_trim(selector);
    if (selector->count >= RADIX_SORTED)
        radix_sort(selector->entries, selector->entries + selector->k, selector->count);
    else
        quicksort(selector->entries, selector->count);
    for (int64_t i = selector->count; i < selector->k; i++)
        selector->entries[i] = AW_NO_ENTRY;
    return selector->count;
}
