/* For the calls that take host memory and wait: moving vectors to a device, and reporting. */
#ifndef AW_OPS_KNN_STAGING_H
#define AW_OPS_KNN_STAGING_H

#include "ops/knn/knn.h"

bool aw_knn_is_dense(const aw_knn_vectors *vectors);

/* Copies some vectors into dense rows of their own type. */
void aw_knn_gather(char *to, const aw_knn_vectors *vectors, int64_t first, int64_t count);

/* Refuses a stream that is being captured. */
aw_status aw_knn_check_waitable(const aw_stream *stream);

/* Memory of the device's pool. */
aw_status aw_knn_borrow(aw_stream *stream, size_t bytes, void **memory);

/* Waits for the stream, which may still read host memory, and frees the buffers. An earlier failure
 * stays the result, with its message. */
aw_status aw_knn_give_back(aw_stream *stream, void *const *buffers, int count, aw_status status);

aw_status aw_knn_report(aw_knn_progress_fn progress, void *context, double done);

#endif
