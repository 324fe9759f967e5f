/* The arguments of exact search's kernels. */
#ifndef AW_OPS_KNN_GPU_GPU_ARGS_H
#define AW_OPS_KNN_GPU_GPU_ARGS_H

#include "ops/common/walk_args.h"
#include "ops/knn/bounds_args.h"

/* Up to this k, a task is one wave, which selects in its registers. Beyond it a task is a block,
 * which gathers entries in a pool in shared memory. */
#define AW_KNN_WAVE_K 128
#define AW_KNN_POOL_DEPTH 9
#define AW_KNN_POOL (AW_KNN_POOL_DEPTH * AW_PASS_THREADS)

/* The rows that screening takes at a time, and the multiple that their elements are padded to. */
#define AW_KNN_TILE_ROWS 128
#define AW_KNN_TILE_DEPTH 32

/* A block that samples keeps the best merit in so many groups of its rows, for each query. */
#define AW_KNN_GROUPS 32

/* The most segments that one task measures. */
#define AW_KNN_TASK_SEGMENTS 32

/* Rows of the base, in the order in which they are screened: position p holds the row
 * first + p * leap % count. Any stretch of positions is then a fair sample, however the base is
 * sorted. */
typedef struct aw_knn_slab {
    long long first, leap;
    aw_divisor64 count;
} aw_knn_slab;

/* What screening lets through. Positions are cut into segments, and each query has a list for each
 * of them. A count over the capacity stands for the whole segment. */
typedef struct aw_knn_candidates {
    unsigned *positions; /* [queries, segments, capacity] */
    unsigned *counts;    /* [queries, segments] */
    int segments, segment_rows, capacity;
} aw_knn_candidates;

/* A task finds the best k of one part of one query's rows, segments or entries. */
typedef struct aw_knn_select_args {
    aw_knn_search search;
    long long first_query, queries;
    long long parts, part_size, size;
    aw_knn_slab slab;
    aw_knn_candidates candidates; /* with no segments, the rows are the slab's, in their order */
    const aw_entry *from;         /* for merging: [queries, size] */
    aw_entry *to;                 /* [queries, parts, k]; NULL for the search's own outputs */
    long long to_pitch;           /* between queries */
    aw_entry *spare;              /* where tasks are blocks: [tasks, 2, k] */
} aw_knn_select_args;

/* Vectors in the frame: rows of the base, or queries. */
typedef struct aw_knn_pack_args {
    aw_knn_search search;
    aw_knn_precision precision;
    aw_knn_vectors vectors; /* the base or the queries */
    int of_queries;
    aw_knn_slab slab;
    long long positions, depth; /* both padded */
    aw_knn_frame *frame;
    float *centre;        /* [depth] */
    unsigned short *to;   /* f16 [positions, depth] */
    float *lower, *upper; /* [positions]. Queries put their slack in the first */
} aw_knn_pack_args;

/* A block takes a tile of queries along one segment. One that samples writes the groups' entries;
 * one that collects takes its thresholds from the best k of those, and writes candidates. */
typedef struct aw_knn_screen_args {
    const unsigned short *rows, *queries;
    const float *bounds; /* of the rows: the lower to sample, and the upper to collect */
    const float *slack;
    aw_entry *entries; /* [queries, segments, AW_KNN_GROUPS], or [queries, k] */
    aw_knn_candidates candidates;
    int query_count, query_tiles, tiles, depth, k;
} aw_knn_screen_args;

#endif
