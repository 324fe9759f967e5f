/* The cost model: a solver counts what its tasks do, and each count has a price in time. */
#ifndef AW_OPS_CONV_CPU_COST_H
#define AW_OPS_CONV_CPU_COST_H

#include "ops/conv/cpu/job.h"
#include "plan/solver.h"

typedef enum aw_cost {
    AW_COST_PRODUCT,   /* cycles of tiles, at two multiply-adds or loads of a vector in each */
    AW_COST_PAIRS,     /* the same, for the instruction that takes pairs of bf16 */
    AW_COST_LANEWISE,  /* the same, where both factors are vectors */
    AW_COST_UNALIGNED, /* vectors that tiles load across their natural bounds */
    AW_COST_SUMS,      /* vectors that tiles store */
    AW_COST_COPY,      /* vectors copied */
    AW_COST_TRANSPOSE, /* vectors transposed */
    AW_COST_ELEMENT,   /* elements copied singly */
    AW_COST_TRANSFORM, /* vectors that Winograd's transforms load and store */
    AW_COST_POINT,     /* cache lines of points that they reach, each in a stream of its own */
    AW_COST_LINE,      /* cache lines that a copy waits for, from beyond the core's own cache */
    AW_COST_STREAM,    /* the same for a product, which works meanwhile */
    AW_COST_SPILL,     /* the same for a transform, in scratch memory that outgrew the cache */
    AW_COST_PACKED,    /* lines of workspace that are written */
    AW_COST_JUMP,      /* stretches of such lines, each of which the prefetcher must find anew */
    AW_COST_ENTRY,     /* offsets listed */
    AW_COST_CALL,      /* copies and products set up */
    AW_COSTS
} aw_cost;

/* The work of one step, over all its tasks. */
typedef struct aw_effort {
    const aw_cpu_job *job;
    const aw_device_info *device;
    double count[AW_COSTS];
} aw_effort;

/* What a task may keep in one core's cache without its being evicted. */
int64_t aw_cache_room(const aw_device_info *device);

/* The share of `bytes`, used over and over, that is not found in the cache. */
double aw_cache_misses(const aw_device_info *device, double bytes);

/* Each counts one operation, done `times` times. */
void aw_count_product(aw_effort *effort, double times, aw_product_kind kind, int64_t rows,
                      int64_t terms, int64_t columns);
void aw_count_copy(aw_effort *effort, double times, const aw_block *tensor, const aw_dims *count,
                   int lanes);
void aw_count_window(aw_effort *effort, double times, const aw_dims *count, aw_order order);
void aw_count_lines(aw_effort *effort, aw_cost cost, double times, const aw_block *tensor,
                    const aw_dims *count);

/* How many whole pieces would hold as much as the tiling's. */
double aw_whole_pieces(const aw_tiling *tiling);

/* The step's time on the device's threads, where the largest task is a `share` of all the work. */
double aw_step_microseconds(const aw_effort *effort, int64_t tasks, double share);

/* Keeps a solver's best few distinct offers. */
void aw_offer_best(aw_offers *offers, aw_config config, double microseconds);

static inline void aw_offers_append(aw_offers *offers, const aw_offers *more) {
    for (int i = 0; i < more->count; i++)
        aw_offers_add(offers, more->offer[i]);
}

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
