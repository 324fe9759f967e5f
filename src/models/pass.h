/* A network for one sample of one size: its plans and its memory, from a fixed input to a fixed
 * output.
 *
 * Making everything ready takes milliseconds, in which a GPU would idle. So a new size starts as a
 * draft, which plans each layer while the ones before it run, and is settled if it is used again.
 */
#ifndef AW_MODELS_PASS_H
#define AW_MODELS_PASS_H

#include "models/layout.h"

#include <anywave/graph.h>
#include <anywave/pool.h>

typedef enum aw_pass_state { AW_PASS_UNSIZED, AW_PASS_DRAFT, AW_PASS_SETTLED } aw_pass_state;

typedef struct aw_pass {
    aw_pass_state state;
    const aw_weights *weights;
    aw_schedule schedule;
    aw_layer_steps steps;
    aw_pass_layout layout;
    aw_packed *packed[AW_MOST_LAYERS]; /* in a draft, left from an earlier size */
    size_t packed_bytes;
    aw_pool *pool;
    char *memory;
    aw_graph *graph; /* NULL in a draft, and where it runs in bands */
    aw_tensor_desc input_desc, output_desc;
    void *input, *output;
} aw_pass;

/* These three need the pass to be idle, and leave it unsized if they fail. `size` is the input's
 * height and width. `other_bytes` of the caller's count towards a memory limit, under which there
 * are no drafts. */
void aw_pass_resize(aw_pass *pass, const aw_network *net, const aw_weights *weights,
                    const aw_setup *setup, const int64_t *size);
aw_status aw_pass_draft(aw_pass *pass, const aw_setup *setup);
aw_status aw_pass_settle(aw_pass *pass, const aw_setup *setup, size_t other_bytes);

aw_status aw_pass_launch(aw_pass *pass, const aw_setup *setup, aw_stream *stream);
void aw_pass_free(aw_pass *pass);

/* On the device, without the weights as they were loaded. */
size_t aw_pass_bytes(const aw_pass *pass);

#endif
