/* Sets of ids, for filters and removals. */
#ifndef AW_OPS_INDEX_ID_SET_H
#define AW_OPS_INDEX_ID_SET_H

#include "ops/index/job.h"
#include "ops/index/scan_args.h"

/* Passes the listed ids, or all the others. It refers to `ids`, or to a sorted copy of the job's.
 */
aw_status aw_id_filter_make(aw_job *job, const int64_t *ids, int64_t count, bool allows,
                            aw_id_filter *filter);

bool aw_id_filter_passes(const aw_id_filter *filter, int64_t id);

static inline bool aw_id_filter_is_open(const aw_id_filter *filter) {
    return !filter->allows && !filter->count;
}

#endif
