/* The arguments of top-k's kernels.
 *
 * A team of threads, which is a wave or a block, reads a row a tile at a time. Where a row has
 * several parts, part p takes the tiles p, p + parts and so on.
 */
#ifndef AW_OPS_TOPK_GPU_ARGS_H
#define AW_OPS_TOPK_GPU_ARGS_H

#include "ops/common/walk_args.h"

/* The ELEMENT of a kernel that reads the entries that an earlier one kept. */
#define AW_TOPK_ENTRIES 6

/* For each thread: the chunks of x in a tile, the entries in a tile of those, the entries that a
 * block's pool has room for, and the most that it sorts. */
#define AW_TOPK_CHUNKS 4
#define AW_TOPK_TILE_ENTRIES 16
#define AW_TOPK_POOL_DEPTH 16
#define AW_TOPK_SORT_DEPTH 9

#define AW_TOPK_POOL (AW_TOPK_POOL_DEPTH * AW_PASS_THREADS)
#define AW_TOPK_RUN (AW_TOPK_SORT_DEPTH * AW_PASS_THREADS)
#define AW_TOPK_SCRATCH_BYTES 4608 /* a radix_scratch and a few counters */
#define AW_TOPK_BINS 1024

/* What is known of a row's k-th entry after some passes of the grid. */
typedef struct aw_topk_progress {
    unsigned long long low, last; /* it lies in this range */
    unsigned before;              /* entries below the range */
    unsigned settled;             /* the entries up to `last` fit the row's list */
} aw_topk_progress;

typedef struct aw_topk_args {
    const void *x;
    void *values, *indices;
    aw_walk rows;        /* strides are indexed by aw_topk_operand */
    long long stride[3]; /* along a row */
    long long first_index;
    long long first_row, row_count; /* of this launch */
    int dtype, wide_indices, largest;
    unsigned k;

    unsigned columns; /* of x, or of `from` */
    aw_divisor64 parts;
    unsigned steps, hop; /* a part's tiles, and the stride between those that it visits */

    unsigned room;                  /* the entries that a part or a row keeps: k and some slack */
    const unsigned long long *from; /* [rows, columns] */
    unsigned long long *to;         /* [rows, parts, room]; the grid's lists are [rows, room] */

    /* The grid's passes. Each finds the digit that the one before counted, and counts the next. */
    int pass, passes, shift, last_shift;
    unsigned *counts;           /* [rows] of the lists, and then [passes, rows, AW_TOPK_BINS] */
    aw_topk_progress *progress; /* [passes, rows] */
} aw_topk_args;

#endif
