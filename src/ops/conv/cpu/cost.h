/* The cost model: a solver counts what its tasks do, and each count has a price in time. */
#ifndef AW_OPS_CONV_CPU_COST_H
#define AW_OPS_CONV_CPU_COST_H

#include "ops/conv/cpu/job.h"
#include "plan/solver.h"

typedef enum aw_cost {
    /* Products. Cycles are those of two multiply-adds or two loads of a vector. */
    AW_COST_PRODUCT,   /* cycles */
    AW_COST_PAIRS,     /* cycles, of the instruction for pairs of bf16 */
    AW_COST_RUNS,      /* whole runs of pairs that are loaded and multiplied */
    AW_COST_LANEWISE,  /* cycles, where both factors are vectors */
    AW_COST_UNALIGNED, /* vectors loaded across their natural bounds */
    AW_COST_PANEL,     /* cache lines of b that come into the first-level cache */
    AW_COST_SUMS,      /* vectors stored */

    /* Moving data about. */
    AW_COST_COPY,      /* vectors */
    AW_COST_TRANSPOSE, /* vectors */
    AW_COST_ELEMENT,   /* elements copied singly */
    AW_COST_TRANSFORM, /* vectors that Winograd's transforms load and store */
    AW_COST_POINT,     /* cache lines of points that they reach, each in a stream of its own */

    /* Cache lines from beyond the core's own cache. */
    AW_COST_LINE,   /* of a tensor, which a copy waits for */
    AW_COST_STREAM, /* of a tensor, which a product reaches while it works */
    AW_COST_SPILL,  /* of scratch memory that outgrew the cache, which a copy waits for */
    AW_COST_REREAD, /* the same and packed weights, for a product */
    AW_COST_PACKED, /* of workspace that is written */
    AW_COST_JUMP,   /* stretches of a tensor's lines, each of which the prefetcher must find anew */

    /* Setting up. */
    AW_COST_ENTRY, /* offsets listed */
    AW_COST_CALL,  /* copies and products */
    AW_COSTS
} aw_cost;

/* The work of one step, over all its tasks. */
typedef struct aw_effort {
    const aw_cpu_job *job;
    const aw_device_info *device;
    double count[AW_COSTS];
} aw_effort;

/* The share of `bytes`, used over and over, that is not found in the cache. */
double aw_cache_misses(const aw_cpu_job *job, double bytes);

typedef struct aw_product_shape {
    aw_product_kind kind;
    int64_t rows, terms, columns;
    int64_t row_run, term_run; /* their lengths, for AW_PAIRS_IN_RUNS and aw_slides */
} aw_product_shape;

/* Each counts one operation, done `times` times. */
void aw_count_product(aw_effort *effort, double times, const aw_product_shape *shape);
void aw_count_copy(aw_effort *effort, double times, const aw_block *tensor, const aw_dims *count,
                   int lanes);
void aw_count_window(aw_effort *effort, double times, const aw_dims *count, aw_order order);
void aw_count_lines(aw_effort *effort, aw_cost cost, double times, const aw_block *tensor,
                    const aw_dims *count);

/* From a box's sums to the output, unless they are kept `in_place` there. */
void aw_count_output(aw_effort *effort, double times, const aw_dims *box, int lanes, bool in_place);

/* What the cache loses of a staged window and of the sums, if any, between writing and reading. */
void aw_count_spill(aw_effort *effort, double times, const aw_dims *window, const aw_dims *sums);

static inline void aw_count_bytes(aw_effort *effort, aw_cost cost, double bytes) {
    effort->count[cost] += bytes / AW_LINE_BYTES;
}

/* How many whole pieces would hold as much as the tiling's. */
double aw_whole_pieces(const aw_tiling *tiling);

/* The step's time on the device's threads, where the largest task is a `share` of all the work. */
double aw_step_microseconds(const aw_effort *effort, int64_t tasks, double share);

/* Keeps a solver's best few distinct offers. */
void aw_offer_best(aw_offers *offers, aw_config config, double microseconds);

/* Offers that need no workspace are kept apart, so that they are never crowded out. */
typedef struct aw_shortlist {
    const aw_device_info *device;
    aw_offers lean, other;
} aw_shortlist;

void aw_offer_shortlist(aw_offers *offers, const aw_shortlist *best);

/* A box of pixels: up to `columns` wide, with `rows` rows over height, then depth, then samples.
 * Where it cuts an axis, it cuts at a multiple of `unit`. */
aw_dims aw_box_of(const aw_dims *size, const aw_dims *unit, int64_t rows, int64_t columns);

typedef struct aw_box_choice {
    int32_t rows, columns;
} aw_box_choice;

enum { AW_MAX_BOXES = 32 };

static const aw_dims aw_any_cut = {{1, 1, 1, 1, 1, 1}};

/* Distinct boxes that are worth estimating, of about `least` to `most` pixels. */
int aw_list_boxes(aw_box_choice boxes[AW_MAX_BOXES], const aw_dims *size, const aw_dims *unit,
                  int64_t least, int64_t most);

/* The next size to try for pieces of `size`: about half of `piece`, or 0 after `unit`. */
int64_t aw_halve_piece(int64_t size, int64_t piece, int64_t unit);

#endif
