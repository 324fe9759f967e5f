/* Selection in one wave's registers. The whole wave must call each function.
 *
 * A list has `depth` entries in each lane, a constant power of two. Its entry i is element
 * i / AW_WAVE_SIZE of lane i % AW_WAVE_SIZE.
 */
#ifndef AW_OPS_SELECT_WAVE_CUH
#define AW_OPS_SELECT_WAVE_CUH

#include "ops/select/entry.cuh"

/* Of two lanes, the one without the bit `upper` takes the better entry. */
DEVICE aw_entry exchange_entry(aw_entry mine, int partner_bits, int upper) {
    aw_entry other = shuffle64(mine, lane_id() ^ partner_bits);
    return (other < mine) == !(lane_id() & upper) ? other : mine;
}

/* Sorts one entry of each lane, best in lane 0. */
DEVICE aw_entry wave_sort(aw_entry entry) {
    UNROLL for (int half = 1; half < AW_WAVE_SIZE; half *= 2) {
        entry = exchange_entry(entry, 2 * half - 1, half);
        UNROLL for (int distance = half / 2; distance; distance /= 2) {
            entry = exchange_entry(entry, distance, distance);
        }
    }
    return entry;
}

/* Takes one entry from each lane, in any order, into a sorted list, which drops its worst. */
DEVICE void wave_merge(aw_entry *list, int depth, aw_entry entry) {
    entry = shuffle64(wave_sort(entry), AW_WAVE_SIZE - 1 - lane_id());
    list[depth - 1] = MIN(list[depth - 1], entry); /* the list now rises and then falls */
    UNROLL for (int distance = depth / 2; distance; distance /= 2) {
        UNROLL for (int i = 0; i < depth; i++) {
            if (!(i & distance))
                order_pair(&list[i], &list[i + distance]);
        }
    }
    UNROLL for (int distance = AW_WAVE_SIZE / 2; distance; distance /= 2) {
        UNROLL for (int i = 0; i < depth; i++) {
            list[i] = exchange_entry(list[i], distance, distance);
        }
    }
}

/* Entry `place` of a list, in every lane. */
DEVICE aw_entry wave_entry(const aw_entry *list, int depth, int place) {
    aw_entry entry = list[0];
    UNROLL for (int i = 1; i < depth; i++) {
        entry = place >= i * AW_WAVE_SIZE ? list[i] : entry;
    }
    return shuffle64(entry, place % AW_WAVE_SIZE);
}

/* Keeps the best k of what it is offered in a list that the caller holds, with
 * k <= depth * AW_WAVE_SIZE. Entries wait in shared memory until there is one for each lane. */
typedef struct wave_queue {
    aw_entry bound;    /* only a lower entry can be among the best. The caller may lower it */
    aw_entry *waiting; /* WAVE_QUEUE_ROOM entries of shared memory, the wave's own */
    int count, k;
} wave_queue;

#define WAVE_QUEUE_ROOM (2 * AW_WAVE_SIZE)

DEVICE wave_queue wave_queue_start(aw_entry *list, int depth, int k, aw_entry *waiting) {
    UNROLL for (int i = 0; i < depth; i++) {
        list[i] = AW_NO_ENTRY;
    }
    wave_queue queue = {AW_NO_ENTRY, waiting, 0, k};
    return queue;
}

/* After this, called between offers, the list begins with the best k, padded with AW_NO_ENTRY. */
DEVICE void wave_queue_flush(wave_queue *queue, aw_entry *list, int depth) {
    if (!queue->count)
        return;
    wave_barrier();
    int at = queue->count - 1 - lane_id();
    aw_entry entry = at >= 0 ? queue->waiting[at] : AW_NO_ENTRY;
    wave_barrier();
    queue->count = MAX(queue->count - AW_WAVE_SIZE, 0);
    wave_merge(list, depth, entry);
    aw_entry last = wave_entry(list, depth, queue->k - 1);
    queue->bound = MIN(queue->bound, last);
}

/* One entry from each lane; AW_NO_ENTRY from a lane that has none. */
DEVICE void wave_queue_offer(wave_queue *queue, aw_entry *list, int depth, aw_entry entry) {
    lane_mask passed = ballot(entry < queue->bound);
    if (entry < queue->bound)
        queue->waiting[queue->count + count_lanes_below(passed)] = entry;
    queue->count += count_lanes(passed);
    if (queue->count >= AW_WAVE_SIZE)
        wave_queue_flush(queue, list, depth);
}

#endif
