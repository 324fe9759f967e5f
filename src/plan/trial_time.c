/* How long a plan takes: the median of runs between events. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "plan/trial.h"

#include <math.h>
#include <stdlib.h>

enum {
    BATCH = 32,       /* runs that are queued before the host waits for any */
    FLUSH_CACHES = 4, /* writing this much also takes longer than the host needs to queue a run */
    HEAD_START = 4,   /* flushes that keep the device busy while the first run is queued */
    FEWEST_RUNS = 3,
    MOST_RUNS = 25,
};

/* Where the caller leaves the number of runs open, they take about this long together. */
static const double GPU_MILLISECONDS = 10, CPU_MILLISECONDS = 200;
static const double LONG_RUN_MILLISECONDS = 300; /* needs no median */

typedef struct stopwatch {
    aw_event *start[BATCH], *end[BATCH];
} stopwatch;

static size_t flush_bytes(const aw_trial *trial) {
    const aw_device_info *info = &trial->device->info;
    return info->backend == AW_CPU ? 0 : (size_t)info->cache_bytes * FLUSH_CACHES;
}

static aw_status time_batch(aw_trial *trial, stopwatch *watch, int64_t runs, double *times) {
    aw_stream *stream = trial->probe.stream;
    for (int i = 0; i < runs; i++) {
        if (!watch->start[i]) {
            AW_TRY(aw_event_create(trial->device, &watch->start[i]));
            AW_TRY(aw_event_create(trial->device, &watch->end[i]));
        }
    }
    for (int i = 0; i < runs; i++) {
        for (int flushes = i ? 1 : HEAD_START; flushes > 0; flushes--)
            AW_TRY(aw_fill(stream, trial->flush, 0, flush_bytes(trial)));
        AW_TRY(aw_event_record(watch->start[i], stream));
        AW_TRY(aw_trial_run(trial, -1));
        AW_TRY(aw_event_record(watch->end[i], stream));
    }
    for (int i = 0; i < runs; i++)
        AW_TRY(aw_event_elapsed(watch->start[i], watch->end[i], &times[i]));
    return AW_OK;
}

static int64_t suitable_runs(const aw_trial *trial, double each) {
    double total = trial->device->info.backend == AW_CPU ? CPU_MILLISECONDS : GPU_MILLISECONDS;
    if (each > LONG_RUN_MILLISECONDS)
        return 1;
    return (int64_t)fmax(fmin(total / each, MOST_RUNS), FEWEST_RUNS);
}

static int compare_times(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static aw_status time_runs(aw_trial *trial, stopwatch *watch, int64_t runs, double *median) {
    if (!trial->flush)
        AW_TRY(aw_malloc(trial->device, flush_bytes(trial), &trial->flush));
    double warm_up = 0;
    AW_TRY(aw_trial_reset_output(trial));
    AW_TRY(time_batch(trial, watch, 1, &warm_up));
    runs = runs ? runs : suitable_runs(trial, warm_up);
    double *times = aw_host_new((size_t)runs * sizeof *times);
    if (!times)
        return AW_OUT_OF_MEMORY;
    aw_status status = AW_OK;
    for (int64_t done = 0; done < runs && status == AW_OK; done += BATCH)
        status = time_batch(trial, watch, aw_min(runs - done, BATCH), times + done);
    qsort(times, (size_t)runs, sizeof *times, compare_times);
    *median = (times[(runs - 1) / 2] + times[runs / 2]) / 2;
    aw_host_free(times);
    return status;
}

aw_status aw_trial_time(aw_trial *trial, const aw_plan *plan, aw_weights weights, int32_t runs,
                        double *milliseconds) {
    AW_REQUIRE(milliseconds);
    *milliseconds = 0;
    AW_REQUIRE(trial);
    AW_REQUIRE(plan);
    if (runs < 0)
        return AW_FAIL(AW_INVALID, "runs is %d; it cannot be negative", runs);
    stopwatch watch = {0};
    aw_status status = aw_trial_begin(trial, plan, weights);
    if (status == AW_OK)
        status = time_runs(trial, &watch, runs, milliseconds);
    for (int i = 0; i < BATCH; i++) {
        aw_event_destroy(watch.start[i]);
        aw_event_destroy(watch.end[i]);
    }
    return aw_trial_end(trial, status);
}
