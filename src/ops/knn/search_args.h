/* A search's operands, and what is done with them in the same way on the host and in kernels. */
#ifndef AW_OPS_KNN_SEARCH_ARGS_H
#define AW_OPS_KNN_SEARCH_ARGS_H

#include "ops/select/entry_args.h"

/* As aw_metric numbers them. */
enum { AW_KNN_L2, AW_KNN_DOT, AW_KNN_COSINE };

#define AW_KNN_LARGEST_FLOAT 3.4028234664e38F

typedef struct aw_knn_vectors {
    const char *at;
    long long count, dimension;
    long long pitch, step; /* bytes between vectors, and between elements */
    int dtype;
    int in_fours; /* elements are adjacent, and every fourth is aligned to the size of four */
} aw_knn_vectors;

typedef struct aw_knn_search {
    aw_knn_vectors base, queries;
    float *distances;
    long long *ids;
    long long distance_strides[2], id_strides[2];
    const long long *labels; /* optional */
    const unsigned char *filter;
    long long filter_bytes; /* negative without a filter */
    long long first_id;
    int k, metric;
} aw_knn_search;

AW_ENTRY_FUNCTION long long aw_knn_id(const aw_knn_search *search, long long row) {
    return search->labels ? search->labels[row] : row;
}

/* Whether a row may be returned. */
AW_ENTRY_FUNCTION int aw_knn_admits(const aw_knn_search *search, long long row) {
    long long id = aw_knn_id(search, row);
    if (id < 0 || search->filter_bytes < 0)
        return id >= 0;
    return id / 8 < search->filter_bytes && (search->filter[id / 8] >> id % 8 & 1);
}

typedef union aw_knn_word {
    float value;
    unsigned bits;
} aw_knn_word;

/* No entry for a distance that is NaN or infinitely far. */
AW_ENTRY_FUNCTION aw_entry aw_knn_entry(int metric, float distance, unsigned row) {
    aw_knn_word word = {distance};
    int near = (metric == AW_KNN_L2 ? distance : -distance) <= AW_KNN_LARGEST_FLOAT;
    return near ? aw_entry_of(aw_key_of(word.bits, metric != AW_KNN_L2), row) : AW_NO_ENTRY;
}

AW_ENTRY_FUNCTION void aw_knn_write(const aw_knn_search *search, long long query, long long rank,
                                    aw_entry entry) {
    aw_knn_word distance = {search->metric == AW_KNN_L2 ? AW_KNN_LARGEST_FLOAT
                                                        : -AW_KNN_LARGEST_FLOAT};
    long long id = -1;
    if (entry != AW_NO_ENTRY) {
        distance.bits = aw_key_bits(aw_entry_key(entry), search->metric != AW_KNN_L2);
        id = (long long)((unsigned long long)aw_knn_id(search, aw_entry_index(entry)) +
                         (unsigned long long)search->first_id);
    }
    search->distances[query * search->distance_strides[0] + rank * search->distance_strides[1]] =
        distance.value;
    search->ids[query * search->id_strides[0] + rank * search->id_strides[1]] = id;
}

#endif
