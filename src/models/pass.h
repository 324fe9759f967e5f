/* A network for one sample of one size: its plans and its memory, from a fixed input to a fixed
 * output. */
#ifndef AW_MODELS_PASS_H
#define AW_MODELS_PASS_H

#include "models/layout.h"

#include <anywave/graph.h>
#include <anywave/pool.h>

typedef struct aw_pass {
    const aw_weights *weights; /* NULL until it is built */
    aw_schedule schedule;
    aw_layer_steps steps;
    aw_pass_layout layout;
    aw_packed *packed[AW_MOST_LAYERS];
    size_t packed_bytes;
    aw_pool *pool; /* which outlasts a size */
    char *memory;
    aw_graph *graph; /* NULL where it runs in bands */
    aw_tensor_desc input_desc, output_desc;
    void *input, *output;
} aw_pass;

/* `size` is the input's height and width. `other_bytes` of the caller's count towards a memory
 * limit. The pass must be idle. After a failure, something may be left to free. */
aw_status aw_pass_build(aw_pass *pass, const aw_network *net, const aw_weights *weights,
                        const aw_setup *setup, const int64_t *size, size_t other_bytes);
void aw_pass_free(aw_pass *pass, const aw_setup *setup);

/* On the device, without the weights as they were loaded. */
size_t aw_pass_bytes(const aw_pass *pass);

#endif
