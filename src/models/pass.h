/* A network for one sample of one size, as a graph from a fixed input to a fixed output. */
#ifndef AW_MODELS_PASS_H
#define AW_MODELS_PASS_H

#include "models/weights.h"

#include <anywave/graph.h>
#include <anywave/pool.h>

typedef struct aw_pass {
    aw_graph *graph; /* NULL until it is built */
    aw_pool *pool;
    aw_tensor_desc input_desc, output_desc;
    void *input, *output;
    size_t bytes; /* of packed weights, the input and the output */
} aw_pass;

/* The length that an axis of the input has at the output; 0 if it is too short. */
int64_t aw_pass_length(const aw_network *net, int64_t length);

/* `size` is the input's height and width. After a failure, something may be left to free. */
aw_status aw_pass_build(aw_pass *pass, const aw_network *net, const aw_weights *weights,
                        const aw_setup *setup, const int64_t *size);
void aw_pass_free(aw_pass *pass, aw_device *device);

#endif
