/* Plans each layer, and captures them all. A tensor lives in the pool from the layer that writes it
 * to the last one that reads it. */
#include "models/pass.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <anywave/attention.h>
#include <anywave/conv.h>
#include <anywave/norm.h>

typedef struct step {
    aw_tensor_desc tensor; /* its result */
    void *memory;
    struct step *inputs[AW_LAYER_INPUTS];
    const struct step *last_reader;
    aw_plan *plan;
    aw_packed *packed;
    size_t workspace;
} step;

typedef struct builder {
    aw_pass *pass;
    const aw_network *net;
    const aw_weights *weights;
    const aw_setup *setup;
    step *steps; /* one for each layer */
} builder;

static int64_t length_after(const aw_layer *layer, int64_t length) {
    if (layer->halves)
        return (length + !layer->pads_end_only) / 2;
    return layer->kind == AW_LAYER_UPSAMPLE ? 2 * aw_min(length, INT32_MAX) : length;
}

int64_t aw_pass_length(const aw_network *net, int64_t length) {
    for (int i = 0; i < net->count; i++)
        length = length_after(&net->layers[i], length);
    return length;
}

static aw_tensor_desc vector_of(const aw_layer *layer) {
    return (aw_tensor_desc){sizeof(aw_tensor_desc), AW_F32, 1, {layer->channels}, {1}};
}

static aw_status conv_problem(const aw_layer *layer, const step *it, const bool *circular,
                              aw_problem **problem) {
    bool doubles = layer->kind == AW_LAYER_UPSAMPLE;
    aw_conv_desc conv = {sizeof conv, .activation = layer->activation, .transposed = doubles};
    for (int axis = 0; axis < 2 && layer->window > 1; axis++) {
        conv.stride[axis] = doubles || layer->halves ? 2 : 1;
        conv.pad_low[axis] = !layer->pads_end_only;
        conv.pad_high[axis] = 1;
        conv.pad_mode[axis] = circular[axis] ? AW_PAD_CIRCULAR : AW_PAD_ZERO;
    }
    aw_tensor_desc filter, bias = vector_of(layer);
    AW_TRY(aw_weights_filter(layer, it->tensor.dtype, &filter));
    const aw_tensor_desc *tensors[] = {&it->inputs[0]->tensor, &filter, &it->tensor,
                                       layer->unbiased ? NULL : &bias,
                                       it->inputs[1] ? &it->tensor : NULL};
    return aw_conv_problem(AW_CONV_FORWARD, &conv, tensors, AW_COUNT(tensors), problem);
}

static aw_status norm_problem(const aw_layer *layer, const step *it, aw_problem **problem) {
    aw_group_norm_desc norm = {sizeof norm, layer->groups, layer->epsilon, layer->activation};
    aw_tensor_desc vector = vector_of(layer);
    const aw_tensor_desc *tensors[] = {&it->tensor, &it->tensor, &vector, &vector};
    return aw_group_norm_problem(AW_GROUP_NORM_FORWARD, &norm, tensors, AW_COUNT(tensors), problem);
}

static aw_status attention_problem(const step *it, aw_problem **problem) {
    const int64_t *shape = it->tensor.shape;
    aw_attention_desc attention = {sizeof attention};
    aw_tensor_desc rows = {
        sizeof rows, it->tensor.dtype, 2, {shape[2] * shape[3], shape[1]}, {shape[1], 1}};
    const aw_tensor_desc *tensors[] = {&rows, &rows, &rows, &rows};
    return aw_attention_problem(&attention, tensors, AW_COUNT(tensors), problem);
}

static aw_status link_step(const builder *build, int i) {
    const aw_layer *layer = &build->net->layers[i];
    step *it = &build->steps[i];
    for (int k = 0; k < AW_LAYER_INPUTS && layer->inputs[k]; k++) {
        it->inputs[k] = &build->steps[layer->inputs[k] - build->net->layers];
        it->inputs[k]->last_reader = it;
    }
    const aw_tensor_desc *before = &build->steps[i - 1].tensor;
    const int64_t shape[] = {1, layer->channels, length_after(layer, before->shape[2]),
                             length_after(layer, before->shape[3])};
    return aw_tensor_init(&it->tensor, sizeof it->tensor, before->dtype, 4, shape,
                          AW_CHANNELS_LAST);
}

static aw_status plan(const builder *build, int i) {
    const aw_layer *layer = &build->net->layers[i];
    step *it = &build->steps[i];
    aw_problem *problem = NULL;
    if (layer->kind == AW_LAYER_NORM)
        AW_TRY(norm_problem(layer, it, &problem));
    else if (layer->kind == AW_LAYER_ATTENTION)
        AW_TRY(attention_problem(it, &problem));
    else
        AW_TRY(conv_problem(layer, it, build->setup->options.circular, &problem));
    aw_status status = aw_plan_create(build->setup->device, problem, NULL, &it->plan);
    aw_problem_destroy(problem);
    AW_TRY(status);
    aw_candidate choice = {sizeof choice};
    AW_TRY(aw_plan_describe(it->plan, &choice));
    it->workspace = choice.workspace - choice.packed;
    build->pass->bytes += choice.packed;
    if (!choice.packed)
        return AW_OK;
    return aw_packed_create(it->plan, build->setup->stream, build->weights->weight[i], &it->packed);
}

static aw_status run(const builder *build, int i, void *workspace) {
    const step *it = &build->steps[i];
    const void *in[AW_LAYER_INPUTS] = {0};
    for (int k = 0; k < AW_LAYER_INPUTS && it->inputs[k]; k++)
        in[k] = it->inputs[k]->memory;
    const void *weight = build->weights->weight[i], *bias = build->weights->bias[i];
    const void *conv[AW_CONV_OPERANDS] = {in[0], weight, it->memory, bias, in[1]};
    const void *norm[AW_CONV_OPERANDS] = {in[0], it->memory, weight, bias};
    const void *attention[AW_CONV_OPERANDS] = {in[0], in[1], in[2], it->memory};
    aw_layer_kind kind = build->net->layers[i].kind;
    const void **operands = kind == AW_LAYER_NORM        ? norm
                            : kind == AW_LAYER_ATTENTION ? attention
                                                         : conv;
    aw_stream *stream = build->setup->stream;
    if (it->packed)
        return aw_packed_run(it->packed, stream, operands, AW_COUNT(conv), workspace,
                             it->workspace);
    return aw_plan_run(it->plan, stream, operands, AW_COUNT(conv), workspace, it->workspace);
}

static aw_status record(const builder *build, int i) {
    step *it = &build->steps[i];
    aw_pool *pool = build->pass->pool;
    aw_stream *stream = build->setup->stream;
    bool in_place = build->net->layers[i].kind == AW_LAYER_NORM && it->inputs[0]->last_reader == it;
    size_t bytes = 0;
    AW_TRY(aw_tensor_bytes(&it->tensor, &bytes));
    if (in_place)
        it->memory = it->inputs[0]->memory;
    if (!it->memory)
        AW_TRY(aw_pool_alloc(pool, stream, bytes, &it->memory));
    void *workspace = NULL;
    AW_TRY(aw_pool_alloc(pool, stream, it->workspace, &workspace));
    AW_TRY(run(build, i, workspace));
    AW_TRY(aw_pool_free(pool, stream, workspace));
    for (int k = 0; k < AW_LAYER_INPUTS && it->inputs[k] && !in_place; k++)
        if (it->inputs[k]->last_reader == it && it->inputs[k] != build->steps)
            AW_TRY(aw_pool_free(pool, stream, it->inputs[k]->memory));
    return AW_OK;
}

/* The input and the output outlive the capture. */
static aw_status expose(const builder *build, step *end, aw_tensor_desc *desc, void **memory) {
    size_t bytes = 0;
    AW_TRY(aw_tensor_bytes(&end->tensor, &bytes));
    AW_TRY(aw_malloc(build->setup->device, bytes, memory));
    build->pass->bytes += bytes;
    end->memory = *memory;
    *desc = end->tensor;
    return AW_OK;
}

static aw_status assemble(const builder *build, const int64_t *size) {
    aw_pass *pass = build->pass;
    aw_stream *stream = build->setup->stream;
    int count = build->net->count;
    const int64_t shape[] = {1, build->net->layers[0].channels, size[0], size[1]};
    AW_TRY(aw_tensor_init(&build->steps[0].tensor, sizeof(aw_tensor_desc),
                          build->setup->options.dtype, 4, shape, AW_CHANNELS_LAST));
    for (int i = 1; i < count; i++) {
        AW_TRY(link_step(build, i));
        AW_TRY(plan(build, i));
    }
    AW_TRY(aw_stream_synchronize(stream)); /* the graph will run on other streams */
    AW_TRY(expose(build, &build->steps[0], &pass->input_desc, &pass->input));
    AW_TRY(expose(build, &build->steps[count - 1], &pass->output_desc, &pass->output));
    pass->output_desc.shape[1] = build->net->outputs;
    AW_TRY(aw_pool_create(build->setup->device, NULL, &pass->pool));
    AW_TRY(aw_capture_begin(stream));
    aw_status status = AW_OK;
    for (int i = 1; i < count && status == AW_OK; i++)
        status = record(build, i);
    AW_TRY(aw_capture_end(stream, status == AW_OK ? &pass->graph : NULL));
    return status;
}

aw_status aw_pass_build(aw_pass *pass, const aw_network *net, const aw_weights *weights,
                        const aw_setup *setup, const int64_t *size) {
    step *steps = aw_host_new((size_t)net->count * sizeof *steps);
    if (!steps)
        return AW_OUT_OF_MEMORY;
    aw_status status = assemble(&(builder){pass, net, weights, setup, steps}, size);
    for (int i = 0; i < net->count; i++) { /* the graph holds what it needs */
        aw_packed_destroy(steps[i].packed);
        aw_plan_destroy(steps[i].plan);
    }
    aw_host_free(steps);
    return status;
}

void aw_pass_free(aw_pass *pass, aw_device *device) {
    aw_graph_destroy(pass->graph);
    aw_pool_destroy(pass->pool);
    aw_free(device, pass->input);
    aw_free(device, pass->output);
    *pass = (aw_pass){0};
}
