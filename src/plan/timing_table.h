/* Searches in the databases: a row for each problem, with a timing for each candidate. */
#ifndef AW_PLAN_TIMING_TABLE_H
#define AW_PLAN_TIMING_TABLE_H

#include "plan/request.h"
#include "runtime/store.h"

#include <anywave/tuning.h>

typedef struct aw_timing {
    const aw_solver *solver; /* NULL where this release lacks the solver at that revision */
    aw_config config;
    double microseconds; /* 0 if it was passed over; INFINITY if its answer was wrong */
    double estimate;     /* the cost model's, at the time */
    size_t workspace;
} aw_timing;

typedef struct aw_timings {
    int count;
    aw_timing *timing; /* from aw_host_new */
    bool exact;        /* of the very problem, and not of its layer at another size */
} aw_timings;

/* The problem's row, or else its layer's at the nearest size. False, with nothing to free, if the
 * store has neither or cannot be read. */
bool aw_timing_table_fetch(aw_store store, const aw_plan_request *request, aw_timings *timings);

/* Replaces the problem's row in the user's store, or where that fails, in the spare one. */
void aw_timing_table_put(const aw_row_key *key, const aw_timings *timings);
void aw_timing_table_remove(const aw_row_key *key);

/* These two work inside the caller's transactions. */
aw_status aw_timing_table_list(aw_database *database, aw_source source, aw_db_row_fn visit,
                               void *context);
aw_status aw_timing_table_copy(aw_database *from, aw_database *to, int64_t *count);

#endif
