/* An exact search in host memory, its answer by the definition, and a check of every solver. */
#ifndef AW_TESTS_SEARCH_CASE_H
#define AW_TESTS_SEARCH_CASE_H

#include "support/testing.h"

typedef double (*element_fn)(int64_t row, int64_t column);

typedef struct search_case {
    int64_t rows, queries, dimension, k;
    element_fn base, query;
    aw_knn_desc desc; /* its size may be left out */
    aw_dtype dtype;
    int64_t (*label)(int64_t row); /* optional, as the filter is */
    bool (*allows)(int64_t id);
    int64_t filter_bytes;

    /* Set by search_case_open. The outputs hold the right answer. */
    aw_tensor_desc descs[AW_KNN_OPERANDS];
    const aw_tensor_desc *tensors[AW_KNN_OPERANDS];
    void *operands[AW_KNN_OPERANDS];
    float *distances;
    int64_t *ids;
} search_case;

void search_case_open(search_case *search);
void search_case_close(search_case *search);

/* Fails unless these are the answer, bit for bit. */
void assert_answer(const search_case *search, const float *distances, const int64_t *ids,
                   const char *source);

/* Runs each solver of the device, in its first and last configurations. */
void assert_solvers_answer(const search_case *search, aw_device *device);

/* Uniform between -1 and 1, and different for each `salt`. */
double search_noise(int64_t salt, int64_t row, int64_t column);

#endif
