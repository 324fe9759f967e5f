/* How a network runs at one size within a budget of memory.
 *
 * Its layers fall into stretches, between which one tensor alone is alive. A stretch runs whole if
 * that fits. Otherwise only its two ends are kept, and it runs on overlapping crops of rows: once
 * for each norm, as far as that norm's input and only to measure it, and then once to its end.
 * Attention always runs whole.
 */
#ifndef AW_MODELS_SCHEDULE_H
#define AW_MODELS_SCHEDULE_H

#include "models/network.h"

/* Rows are those of the source, which is the tensor of the layer before `first`. */
typedef struct aw_stretch {
    int first, last;
    int64_t bands;             /* 1 where it runs whole */
    int64_t rows;              /* of each crop */
    int64_t band_rows, border; /* a band is right if its crop goes this much further each way */
} aw_stretch;

typedef struct aw_schedule {
    const aw_network *net;
    int64_t element_bytes;
    bool wraps; /* the top and the bottom meet */
    int64_t height[AW_MOST_LAYERS], width[AW_MOST_LAYERS];
    int count;
    aw_stretch stretches[AW_MOST_LAYERS];
} aw_schedule;

/* `size` is the input's height and width. It has no stretches yet. */
void aw_schedule_begin(aw_schedule *schedule, const aw_network *net, aw_dtype dtype, bool wraps,
                       const int64_t *size);

/* Chooses the stretches of least work whose tensors fit. False if none do. */
bool aw_schedule_fit(aw_schedule *schedule, int64_t bytes);

/* The fewest bytes that any stretches fit. */
int64_t aw_schedule_least(const aw_schedule *schedule);

/* The rows that so many of the source's have become at a layer of the stretch. */
int64_t aw_stretch_rows(const aw_schedule *schedule, const aw_stretch *stretch, int layer,
                        int64_t rows);

int64_t aw_schedule_row_bytes(const aw_schedule *schedule, int layer);

/* The work of one row of a layer's result, in operations or their worth in time. */
double aw_schedule_row_work(const aw_schedule *schedule, int layer);

/* Whether a stretch in bands makes a round of them that ends at this layer. */
static inline bool aw_stretch_stops(const aw_network *net, const aw_stretch *stretch, int layer) {
    return layer == stretch->last || net->layers[layer].measured_groups;
}

#endif
