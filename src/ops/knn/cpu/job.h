/* What the CPU's solvers share. Work is cut into items: a block of queries against a part of the
 * base. An item keeps a selector for each query, and takes its part a panel of rows at a time. */
#ifndef AW_OPS_KNN_CPU_JOB_H
#define AW_OPS_KNN_CPU_JOB_H

#include "ops/knn/bounds_args.h"
#include "ops/knn/knn.h"
#include "ops/select/selector.h"
#include "simd/search.h"
#include "simd/simd.h"

/* For estimates: the cycles of a typical core in a microsecond. */
enum { AW_KNN_CYCLES = 3000 };

typedef struct aw_knn_job aw_knn_job;

/* Hands out a task's memory, in whole cache lines. */
typedef struct aw_knn_room {
    char *start; /* NULL, to learn the size alone */
    int64_t used;
} aw_knn_room;

void *aw_knn_take(aw_knn_room *room, int64_t count, size_t bytes);

typedef struct aw_knn_item {
    aw_rows queries;
    int64_t first_row, end_row;
    aw_selector *selectors;
    float *panel;     /* room for a panel's rows as f32 */
    aw_knn_room room; /* the rest is the solver's */
} aw_knn_item;

struct aw_knn_job {
    aw_knn_search search;
    const aw_simd *simd;
    void (*search_item)(const aw_knn_job *job, aw_knn_item *item);
    int64_t panel_rows, block_queries, parts, part_rows, tasks;
    int64_t room_bytes; /* of a task */
    char *rooms;        /* in the workspace, where a thread's scratch is too small */
    aw_entry *lists;    /* [queries, parts, k], where there are several parts */

    /* For screening: an aw_knn_frame and then the centre, and the form of the product. */
    char *frame;
    bool bf16;
    int64_t columns;
};

/* Vectors as f32, in their own memory or in `buffer`. */
aw_rows aw_knn_read(const aw_simd *simd, const aw_knn_vectors *vectors, int64_t first,
                    int64_t count, float *buffer);

/* Cuts the work so that every thread has some. A block has at most so many queries, and a multiple
 * of `grain`. `panel_rows` is set already. */
void aw_knn_divide(aw_knn_job *job, int threads, int64_t most_queries, int64_t grain);

/* Adds the steps. `solver_bytes` is what search_item takes from an item's room. */
aw_status aw_knn_add_job(aw_program *program, const aw_spec *spec, aw_knn_job job, int threads,
                         int64_t solver_bytes, aw_place frame);

#endif
