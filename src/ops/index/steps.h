/* The steps of scan_args.h, as each kind of device takes them. */
#ifndef AW_OPS_INDEX_STEPS_H
#define AW_OPS_INDEX_STEPS_H

#include "ops/index/job.h"
#include "ops/index/scan_args.h"

typedef struct aw_list_steps {
    aw_status (*count)(aw_job *job, aw_route_args *args); /* all but the visits and the tiles */
    aw_status (*deal)(aw_job *job, aw_route_args *args);
    aw_status (*scan)(aw_job *job, aw_scan_args *args, int64_t tiles);
    aw_status (*select)(aw_job *job, aw_select_args *args, int64_t queries);
    aw_status (*rerank)(aw_job *job, aw_rerank_args *args);
} aw_list_steps;

extern const aw_list_steps aw_list_steps_cpu, aw_list_steps_gpu;

#endif
