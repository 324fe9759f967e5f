/* Adding layers to a network, and refusing a file whose tensors do not fit them. */
#include "models/network.h"

#include "base/arithmetic.h"
#include "base/tensor.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

aw_key aw_key_of(const char *format, ...) {
    aw_key key;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(key.text, sizeof key.text, format, arguments);
    va_end(arguments);
    return key;
}

/* What follows `start` in the next key that begins with it, from *index on; NULL after the last. */
static const char *next_under(const aw_network *net, const aw_key *start, int64_t *index) {
    size_t length = strlen(start->text);
    for (const char *key; (key = aw_safetensors_key(net->file, (*index)++));)
        if (!strncmp(key, start->text, length))
            return key + length;
    return NULL;
}

bool aw_network_has(const aw_network *net, aw_key start) {
    return next_under(net, &start, &(int64_t){0}) != NULL;
}

int aw_network_count(const aw_network *net, aw_key start) {
    int64_t count = 0, index = 0;
    for (const char *rest; (rest = next_under(net, &start, &index));)
        count = aw_max(count, aw_min(strtol(rest, NULL, 10), AW_MOST_LAYERS) + 1);
    return (int)count;
}

int64_t aw_network_width(const aw_network *net, aw_key name, int axis) {
    aw_tensor_desc weight = {.size = sizeof weight};
    if (net->status != AW_OK) /* keep its message */
        return 0;
    aw_safetensors_describe(net->file, aw_key_of("%s.weight", name.text).text, &weight);
    return axis < weight.rank ? weight.shape[axis] : 0;
}

static aw_status expect(const aw_network *net, const aw_layer *layer, const char *part, int rank,
                        const int64_t *shape) {
    aw_key key = aw_key_of("%s.%s", layer->name.text, part);
    aw_tensor_desc found = {.size = sizeof found};
    if (aw_safetensors_describe(net->file, key.text, &found) != AW_OK)
        return AW_INVALID;
    if (!aw_tensor_elements(&found))
        return AW_FAIL(AW_INVALID, "%s: %s is empty", net->path, key.text);
    if (found.rank != rank || memcmp(found.shape, shape, (size_t)rank * sizeof *shape) != 0)
        return AW_FAIL(AW_INVALID, "%s: %s is %s; it must be %s", net->path, key.text,
                       aw_shape(found.rank, found.shape).text, aw_shape(rank, shape).text);
    return AW_OK;
}

static aw_status fit_conv(const aw_network *net, aw_layer *layer) {
    const aw_layer *residual = layer->inputs[1];
    int64_t stored_window = aw_network_width(net, layer->name, 2); /* a matrix has none */
    bool resizes = layer->kind == AW_LAYER_UPSAMPLE || layer->halves;
    layer->window = resizes || stored_window > 1 ? 3 : 1;
    if (residual)
        layer->channels = residual->channels;
    if (!layer->channels)
        layer->channels = aw_network_width(net, layer->name, 0);
    int64_t shape[] = {layer->channels, layer->inputs[0]->channels, layer->window, layer->window};
    AW_TRY(expect(net, layer, "weight", resizes || stored_window ? 4 : 2, shape));
    return layer->unbiased ? AW_OK : expect(net, layer, "bias", 1, shape);
}

static aw_status fit_norm(const aw_network *net, aw_layer *layer) {
    layer->channels = layer->inputs[0]->channels;
    AW_TRY(expect(net, layer, "weight", 1, &layer->channels));
    if (layer->channels % layer->groups)
        return AW_FAIL(AW_INVALID, "%s: %s has %" PRId64 " channels for %" PRId64 " groups",
                       net->path, layer->name.text, layer->channels, layer->groups);
    return expect(net, layer, "bias", 1, &layer->channels);
}

static aw_status append(aw_network *net, aw_layer *layer) {
    if (net->count == AW_MOST_LAYERS)
        return AW_FAIL(AW_INVALID, "%s has more than %d layers", net->path, AW_MOST_LAYERS);
    if (layer->kind == AW_LAYER_ATTENTION)
        layer->channels = layer->inputs[2]->channels;
    else
        AW_TRY(layer->kind == AW_LAYER_NORM ? fit_norm(net, layer) : fit_conv(net, layer));
    for (int k = 0; k < AW_LAYER_INPUTS && layer->inputs[k]; k++) {
        aw_layer *input = &net->layers[layer->inputs[k] - net->layers];
        input->first_reader = input->first_reader ? input->first_reader : net->count;
        input->last_reader = net->count;
        input->measured_groups = aw_max(input->measured_groups, layer->groups);
    }
    net->layers[net->count++] = *layer;
    net->outputs = layer->channels;
    return AW_OK;
}

const aw_layer *aw_network_begin(aw_network *net, aw_key first) {
    net->layers[0] = (aw_layer){AW_LAYER_INPUT, .channels = aw_network_width(net, first, 1)};
    net->count = 1;
    net->entry = net->exit = (aw_elementwise_desc){.size = sizeof net->entry};
    return net->layers;
}

const aw_layer *aw_network_add(aw_network *net, aw_layer layer) {
    if (net->status == AW_OK)
        net->status = append(net, &layer);
    return &net->layers[net->count - 1];
}

int64_t aw_layer_length(const aw_layer *layer, int64_t length) {
    if (layer->halves)
        return (length + !layer->pads_end_only) / 2;
    return layer->kind == AW_LAYER_UPSAMPLE ? 2 * aw_min(length, INT32_MAX) : length;
}

int64_t aw_network_length(const aw_network *net, int64_t length) {
    for (int i = 0; i < net->count; i++)
        length = aw_layer_length(&net->layers[i], length);
    return length;
}
