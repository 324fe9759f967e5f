/* One call on an index: its stream, and the temporary memory that is freed when it ends. */
#ifndef AW_OPS_INDEX_JOB_H
#define AW_OPS_INDEX_JOB_H

#include "runtime/source.h"
#include "runtime/stream.h"

#include <anywave/knn.h>
#include <anywave/pool.h>

enum { AW_JOB_BUFFERS = 32 };

typedef struct aw_job {
    aw_stream *stream;
    aw_pool *pool;
    bool on_gpu;
    aw_status status; /* of the allocations so far, so that several need one check */
    int count;
    struct {
        void *address;
        bool on_host;
    } buffers[AW_JOB_BUFFERS];
} aw_job;

aw_status aw_job_begin(aw_job *job, const aw_device *device, aw_stream *stream);

/* Waits for the stream and frees the buffers. Gives `status`, or else what the wait found. */
aw_status aw_job_end(aw_job *job, aw_status status);

/* Room for `count` items, or NULL with job->status set. The host's is zeroed. */
void *aw_job_host(aw_job *job, int64_t count, int64_t item_bytes);
void *aw_job_device(aw_job *job, int64_t count, int64_t item_bytes);

/* Frees the buffers that came after job->count was `mark`. */
void aw_job_release(aw_job *job, int mark);

/* Frees a buffer of the pool that is not the job's; NULL is none. */
void aw_job_free(aw_job *job, void *memory);

/* Has finished when it returns. */
aw_status aw_job_copy(aw_job *job, void *to, const void *from, int64_t bytes);

/* How many rows of this size to stage at a time, of `count` in all. At least 1. */
int64_t aw_batch_rows(int64_t count, int64_t row_bytes);

/* Blocks of AW_INDEX_THREADS. */
aw_status aw_job_launch(aw_job *job, const aw_kernel_spec *kernel, int64_t blocks,
                        size_t shared_bytes, void *arguments, size_t bytes);

/* Dense vectors in the device's memory. */
typedef struct aw_vectors {
    const float *values;
    int64_t count, dimensions;
} aw_vectors;

/* Exact search. `allowed` is NULL, or a bit for each of the base's rows. */
aw_status aw_job_nearest(aw_job *job, aw_metric metric, aw_vectors base, const uint8_t *allowed,
                         aw_vectors queries, int64_t k, float *distances, int64_t *ids);

#endif
