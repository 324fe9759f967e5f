/* What an index holds. Flat has rows; the others have inverted lists. */
#ifndef AW_OPS_INDEX_INDEX_H
#define AW_OPS_INDEX_INDEX_H

#include "base/os_shared_lock.h"
#include "ops/index/lists.h"

#include <anywave/index.h>

/* A vector fits a thread's scratch memory, and a page or a codebook has under 2^31 words. */
enum { AW_MOST_DIMENSIONS = 1 << 20, AW_MOST_LISTS = 1 << 26, AW_MOST_BITS = 8 };

/* All that is fixed when an index is made. */
typedef struct aw_index_type {
    int64_t dimensions;
    int64_t lists;       /* 0 for Flat */
    int64_t parts, bits; /* of a product code; 0 where lists hold vectors */
    aw_metric metric;    /* AW_L2 or AW_INNER_PRODUCT */
    aw_metric coarse_metric;
    bool normalizes; /* every vector, on its way in */
    bool codes_residuals;
    bool reranks;
} aw_index_type;

/* Fills in all but the dimensions and the metrics. */
aw_status aw_index_type_parse(const char *description, aw_index_type *type);
aw_status aw_index_type_check(const aw_index_type *type);
void aw_index_type_spell(const aw_index_type *type, char *text, size_t capacity);

static inline int64_t aw_row_bytes(const aw_index_type *type) {
    return type->dimensions * (int64_t)sizeof(float);
}

typedef struct aw_flat {
    float *vectors;
    int64_t bytes, capacity; /* that it has, and that it can grow to in place */
    int64_t *ids;            /* on the host; NULL while each is its row's number */
} aw_flat;

struct aw_index {
    aw_device *device;
    aw_stream *last_stream; /* frees its memory, so that destroying it allocates nothing */
    aw_index_type type;
    aw_shared_lock lock; /* of the rest */
    bool trained;
    bool maps_ids; /* its file is an IDMap even where it need not be */
    int64_t count, next_id;
    int64_t probes;
    double rerank;

    aw_flat flat;
    aw_lists lists;
    float *centroids; /* [list][dimension] */
    float *codebook;  /* [dimension][symbol] */
};

aw_status aw_index_new(aw_device *device, const aw_index_type *type, aw_index **index);

/* intake.c. These copy a caller's vectors, and normalize them if the type does. */
aw_status aw_index_to_host(aw_job *job, const aw_index_type *type, float *to, const float *from,
                           int64_t count);
aw_status aw_index_to_device(aw_job *job, const aw_index_type *type, float *to, const float *from,
                             int64_t count);

/* Notes ids that have been added. */
void aw_index_note_ids(aw_index *index, const int64_t *ids, int64_t count);

/* A batch of queries and its results, all in the device's memory. */
typedef struct aw_search {
    aw_vectors queries;
    int64_t k, probes;
    int64_t candidates;  /* to rerank; 0 for none */
    aw_id_filter filter; /* on the host */
    float *distances;
    int64_t *ids;
} aw_search;

/* flat.c. Adding leaves the index's count to the caller, and keeping sets it. */
aw_status aw_flat_reserve(aw_job *job, aw_index *index, int64_t count, bool with_ids);
aw_status aw_flat_add(aw_job *job, aw_index *index, int64_t count, const float *vectors,
                      const int64_t *ids);
aw_status aw_flat_keep(aw_job *job, aw_index *index, const aw_id_filter *filter);
aw_status aw_flat_search(aw_job *job, const aw_index *index, const aw_search *search);
void aw_flat_clear(aw_job *job, aw_flat *flat);

/* train.c. A codebook on the host is [part][symbol][dimension of the part], as in Faiss. */
aw_status aw_ivf_train(aw_job *job, aw_index *index, int64_t count, const float *vectors,
                       const aw_train_options *options);
aw_status aw_ivf_set_training(aw_job *job, aw_index *index, const float *centroids,
                              const float *codebook);
aw_status aw_ivf_codebook(aw_job *job, const aw_index *index, float **codebook);

/* encode.c. The list of each vector, or -1 where none is at a finite distance. */
aw_status aw_ivf_assign(aw_job *job, const aw_index_type *type, const float *device_centroids,
                        const float *vectors, int64_t count, int64_t *lists);
aw_status aw_ivf_add(aw_job *job, aw_index *index, int64_t count, const float *vectors,
                     const int64_t *ids);

/* search.c */
aw_status aw_ivf_search(aw_job *job, const aw_index *index, const aw_search *search);

#endif
