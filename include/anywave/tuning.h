/* Searching for the fastest solver, compiling ahead of time, and the databases that keep both. */
#ifndef ANYWAVE_TUNING_H
#define ANYWAVE_TUNING_H

#include <anywave/plan.h>

/* `candidate` lasts only for the call. */
typedef void (*aw_candidate_fn)(void *context, const aw_candidate *candidate);

/* Visits a problem's checked and timed candidates, the fastest first. They are the stored ones
 * where a search would reuse those, and are stored otherwise. It uses buffers of its own, honours
 * every option, and searches in full unless options->find_mode is AW_FIND_HYBRID. */
AW_API aw_status aw_problem_find(aw_device *device, const aw_problem *problem,
                                 const aw_plan_options *options, aw_candidate_fn visit,
                                 void *context);

/* Called from any thread, but by one at a time. */
typedef void (*aw_progress_fn)(void *context, int64_t done, int64_t total);

typedef struct aw_warm_options {
    size_t size;
    /* The kernels that fast mode likes best for these; with none, every kernel that it can use. */
    const aw_problem *const *problems;
    int64_t problem_count;
    bool every_candidate; /* also what a search of those problems would try */
    aw_progress_fn progress;
    void *context;
} aw_warm_options;

/* Compiles into the user database whatever kernels neither database has. `target` is a device
 * ("cuda:0"; NULL for the default one) or an architecture ("sm_90"), which needs no GPU. */
AW_API aw_status aw_warm(const char *target, const aw_warm_options *options);

/* The winner of one search. */
typedef struct aw_db_row {
    size_t size;
    const char *device;  /* its name, target and number of processors */
    const char *problem; /* as aw_problem_describe spells it */
    const aw_candidate *winner;
    int32_t candidates; /* that were timed */
} aw_db_row;

/* `row` lasts only for the call, which must not use the library. */
typedef void (*aw_db_row_fn)(void *context, const aw_db_row *row);

#define AW_PATH_TEXT 2048

typedef struct aw_db_info {
    size_t size;
    char path[AW_PATH_TEXT]; /* of the file, which need not exist; "" if the database is off */
    int64_t rows, kernels, kernel_bytes;
} aw_db_info;

/* `database` is AW_SOURCE_USER_DB or AW_SOURCE_SYSTEM_DB. The caller sets info->size. */
AW_API aw_status aw_db_describe(aw_source database, aw_db_info *info);
AW_API aw_status aw_db_list(aw_source database, aw_db_row_fn visit, void *context);

typedef enum aw_db_part {
    AW_DB_ALL = 0,
    AW_DB_ROWS = 1,
    AW_DB_KERNELS = 2,
} aw_db_part;

/* Merges the user database into a database file, which is created if need be, or such a file into
 * the user database. Where both have a problem's row, the one that is copied wins. `copied` may be
 * NULL; otherwise the caller sets its size. Kernels are code: import only those that you trust. */
AW_API aw_status aw_db_export(const char *path, aw_db_part part, aw_db_info *copied);
AW_API aw_status aw_db_import(const char *path, aw_db_part part, aw_db_info *copied);

/* Empties the user database, or one part of it. */
AW_API aw_status aw_db_clean(aw_db_part part);

#endif
