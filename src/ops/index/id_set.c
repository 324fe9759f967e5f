#include "ops/index/id_set.h"

#include <stdlib.h>
#include <string.h>

static int compare_ids(const void *a, const void *b) {
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

aw_status aw_id_filter_make(aw_job *job, const int64_t *ids, int64_t count, bool allows,
                            aw_id_filter *filter) {
    int64_t ascending = 1;
    while (ascending < count && ids[ascending - 1] <= ids[ascending])
        ascending++;
    if (ascending < count) {
        int64_t *sorted = aw_job_host(job, count, sizeof *sorted);
        AW_TRY(job->status);
        memcpy(sorted, ids, (size_t)count * sizeof *ids);
        qsort(sorted, (size_t)count, sizeof *sorted, compare_ids);
        ids = sorted;
    }
    *filter = (aw_id_filter){(const long long *)ids, count, allows};
    return AW_OK;
}

bool aw_id_filter_passes(const aw_id_filter *filter, int64_t id) {
    const int64_t *from = (const int64_t *)filter->ids;
    for (int64_t left = filter->count; left > 1; left -= left / 2)
        from += from[left / 2] <= id ? left / 2 : 0;
    return (filter->count && *from == id) == (bool)filter->allows;
}
