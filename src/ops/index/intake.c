/* Taking in a caller's vectors, which some indexes normalize. */
#include "base/arithmetic.h"
#include "driver/cpu/threads.h"
#include "ops/index/index.h"
#include "ops/index/kernels.h"

#include <math.h>

#define NORMALIZE_STEP static inline
#include "ops/index/normalize_args.h"

enum { TASK_ROWS = 64 };

static void normalize_rows(const void *arguments, int64_t task, void *scratch) {
    (void)scratch;
    const aw_normalize_args *args = arguments;
    for (int64_t row = task * TASK_ROWS; row < aw_min((task + 1) * TASK_ROWS, args->count); row++)
        normalize_row(args, row);
}

aw_status aw_index_to_host(aw_job *job, const aw_index_type *type, float *to, const float *from,
                           int64_t count) {
    AW_TRY(aw_job_copy(job, to, from, count * aw_row_bytes(type)));
    aw_normalize_args args = {to, count, type->dimensions};
    return type->normalizes ? aw_threads_run(normalize_rows, &args, aw_ceil_div(count, TASK_ROWS))
                            : AW_OK;
}

aw_status aw_index_to_device(aw_job *job, const aw_index_type *type, float *to, const float *from,
                             int64_t count) {
    if (!job->on_gpu)
        return aw_index_to_host(job, type, to, from, count);
    AW_TRY(aw_copy(job->stream, to, from, (size_t)(count * aw_row_bytes(type))));
    aw_normalize_args args = {to, type->normalizes ? count : 0, type->dimensions};
    return aw_job_launch(job, &aw_index_kernels[AW_INDEX_NORMALIZE],
                         aw_ceil_div(args.count, AW_INDEX_THREADS), 0, &args, sizeof args);
}
