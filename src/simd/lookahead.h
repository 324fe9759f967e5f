/* Brings memory that is wanted next into the cache, a few lines between one tile of a product and
 * the next, so that a core does not take turns at computing and at waiting.
 */
#ifndef AW_SIMD_LOOKAHEAD_H
#define AW_SIMD_LOOKAHEAD_H

#include "simd/nest.h"

/* A walk over one strided array. All zeros is a walk that has ended. */
typedef struct aw_sweep {
    const char *start, *at, *end; /* of the stretch that is under way */
    int64_t stretch;              /* bytes */
    aw_nest nest;
    int64_t index[AW_MAX_EXTENTS];
    float pace, due; /* lines for each multiply-add; lines that it is behind */
} aw_sweep;

struct aw_lookahead {
    aw_sweep input, output;
};

/* A walk over the `to` side of the extents, which ends within so many multiply-adds. */
aw_sweep aw_sweep_of(const char *data, aw_dtype type, const aw_extent extents[AW_MAX_EXTENTS],
                     double products);

void aw_sweep_catch_up(aw_sweep *sweep);

static inline void aw_sweep_advance(aw_sweep *sweep, int64_t products) {
    sweep->due += sweep->pace * (float)products;
    if (sweep->due >= 4)
        aw_sweep_catch_up(sweep);
}

static inline void aw_look_ahead(aw_lookahead *lookahead, int64_t products) {
    if (!lookahead)
        return;
    aw_sweep_advance(&lookahead->input, products);
    aw_sweep_advance(&lookahead->output, products);
}

#endif
