/* Indexes for nearest-neighbour search: Flat, IVF-Flat and IVF-PQ, in Faiss's file format.
 *
 * An index lives in its device's pool. Vectors are dense rows of f32. Vectors and results may be in
 * host memory or in the device's; ids that are passed in are on the host. Each call comes after the
 * work on its stream, which is not being captured, and has finished when it returns. Any number of
 * searches and saves may run at once; a call that changes the index waits for them.
 */
#ifndef ANYWAVE_INDEX_H
#define ANYWAVE_INDEX_H

#include <anywave/knn.h>

typedef struct aw_index aw_index;

/* `description` is a string of Faiss's index_factory:
 *
 *     Flat                 exact search
 *     IVF4096,Flat         4,096 lists of whole vectors
 *     IVF4096,PQ64         lists of 64 one-byte codes a vector; PQ64x4 has codes of 4 bits
 *     IVF4096,PQ64,RFlat   also keeps the vectors, and ranks the best candidates by them
 *
 * It may begin with "IDMap," or "L2norm,". Other types give AW_UNSUPPORTED, with their name. */
AW_API aw_status aw_index_create(aw_device *device, int64_t dimensions, const char *description,
                                 aw_metric metric, aw_index **index);

/* No other call on the index may be running. */
AW_API aw_status aw_index_destroy(aw_index *index);

typedef struct aw_index_info {
    size_t size;
    char description[64];
    aw_metric metric;
    int64_t dimensions;
    int64_t count;   /* of vectors */
    int64_t next_id; /* that a vector gets if it is given none */
    int64_t lists;   /* 0 for Flat */
    int64_t probes;
    double rerank; /* 0 without RFlat */
    bool trained;
    size_t device_bytes;
} aw_index_info;

/* The caller sets info->size. */
AW_API aw_status aw_index_describe(aw_index *index, aw_index_info *info);

/* Sets what a search uses where its options give none, and what a file records. Both start at 1,
 * and 0 leaves one as it is. */
AW_API aw_status aw_index_configure(aw_index *index, int64_t probes, double rerank);

typedef struct aw_train_options {
    size_t size;
    int32_t iterations; /* of k-means; 0 means 10 for the lists and 25 for the codes */
    uint64_t seed;
    /* Optional. Called on this thread as each k-means ends; it must not use the index. */
    void (*progress)(void *context, int64_t done, int64_t total);
    void *context;
} aw_train_options;

/* Learns the lists' centroids and the codes from a sample, which must be finite. Does nothing to an
 * index that is trained already, as Flat always is. `options` may be NULL. */
AW_API aw_status aw_index_train(aw_index *index, aw_stream *stream, int64_t count,
                                const float *vectors, const aw_train_options *options);

/* Adds all of the vectors, or none. Ids are any numbers but -1, and may repeat. With NULL they
 * count up from one past the largest so far. */
AW_API aw_status aw_index_add(aw_index *index, aw_stream *stream, int64_t count,
                              const float *vectors, const int64_t *ids);

/* Removes every vector that has one of these ids. The others keep theirs. `removed` may be NULL. */
AW_API aw_status aw_index_remove(aw_index *index, aw_stream *stream, int64_t count,
                                 const int64_t *ids, int64_t *removed);

/* Removes all vectors and frees their memory. The training stays. */
AW_API aw_status aw_index_reset(aw_index *index, aw_stream *stream);

typedef enum aw_filter {
    AW_FILTER_NONE = 0,
    AW_FILTER_ALLOW = 1, /* only the listed ids may be returned */
    AW_FILTER_DENY = 2,
} aw_filter;

typedef struct aw_search_options {
    size_t size;
    int64_t probes; /* the lists to scan for each query: Faiss's nprobe */
    double rerank;  /* with RFlat, k times this many candidates are ranked: Faiss's k_factor */
    aw_filter filter;
    int64_t filter_count;
    const int64_t *filter_ids; /* in any order, though ascending is quickest */
    bool skip_rerank;          /* search as if there were no RFlat */
} aw_search_options;

/* Writes k distances and ids for each query, best first. Spare places hold the id -1, with FLT_MAX
 * for L2 and -FLT_MAX otherwise. k has top-k's limit. `options` may be NULL. */
AW_API aw_status aw_index_search(aw_index *index, aw_stream *stream, int64_t count,
                                 const float *queries, int64_t k, const aw_search_options *options,
                                 float *distances, int64_t *ids);

/* Reads a file of Faiss's write_index. A damaged one gives AW_INVALID, and one of another type
 * AW_UNSUPPORTED with its name. */
AW_API aw_status aw_index_read(aw_stream *stream, const char *path, aw_index **index);

/* Replaces the file in one step: after a failure or a crash, the old one is still whole. */
AW_API aw_status aw_index_write(aw_index *index, aw_stream *stream, const char *path);

#endif
