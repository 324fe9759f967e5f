/* From a file's tensors to what the operators read. */
#include "models/weights.h"

#include "base/dtype.h"
#include "base/memory.h"
#include "base/tensor.h"

#include <math.h>

typedef struct loader {
    const aw_network *net;
    const aw_setup *setup;
    size_t bytes;
} loader;

aw_status aw_weights_filter(const aw_layer *layer, aw_dtype dtype, aw_tensor_desc *filter) {
    const int64_t shape[] = {layer->channels, layer->inputs[0]->channels, layer->window,
                             layer->window};
    return aw_tensor_init(filter, sizeof *filter, dtype, 4, shape, AW_CHANNELS_LAST);
}

static void arrange(const float *stored, const aw_tensor_desc *filter, void *arranged) {
    int64_t inputs = filter->shape[1], taps = filter->shape[2] * filter->shape[3], at = 0;
    for (int64_t k = 0; k < filter->shape[0]; k++)
        for (int64_t tap = 0; tap < taps; tap++)
            for (int64_t c = 0; c < inputs; c++)
                aw_set_element(filter->dtype, arranged, at++,
                               stored[(k * inputs + c) * taps + tap]);
}

static aw_status read_finite(const aw_network *net, aw_key key, float *values, size_t count) {
    AW_TRY(aw_safetensors_read(net->file, key.text, values, count));
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return AW_FAIL(AW_INVALID, "%s: %s holds %g", net->path, key.text, values[i]);
    return AW_OK;
}

static aw_status upload(loader *load, const void *values, size_t bytes, void **memory) {
    AW_TRY(aw_malloc(load->setup->device, bytes, memory));
    load->bytes += bytes;
    AW_TRY(aw_copy(load->setup->stream, *memory, values, bytes));
    return aw_stream_synchronize(load->setup->stream);
}

static aw_status load_vector(loader *load, const aw_layer *layer, const char *part, void **memory) {
    size_t count = (size_t)layer->channels;
    float *values = aw_host_new(count * sizeof *values);
    aw_key key = aw_key_of("%s.%s", layer->name.text, part);
    aw_status status = values ? read_finite(load->net, key, values, count) : AW_OUT_OF_MEMORY;
    if (status == AW_OK)
        status = upload(load, values, count * sizeof *values, memory);
    aw_host_free(values);
    return status;
}

static aw_status load_filter(loader *load, const aw_layer *layer, void **memory) {
    aw_tensor_desc filter;
    AW_TRY(aw_weights_filter(layer, load->setup->options.dtype, &filter));
    size_t count = (size_t)aw_tensor_elements(&filter);
    size_t bytes = count * aw_dtype_size(filter.dtype);
    float *stored = aw_host_new(count * sizeof *stored);
    void *arranged = aw_host_new(bytes);
    aw_status status = AW_OUT_OF_MEMORY;
    if (stored && arranged)
        status = read_finite(load->net, aw_key_of("%s.weight", layer->name.text), stored, count);
    if (status == AW_OK) {
        arrange(stored, &filter, arranged);
        status = upload(load, arranged, bytes, memory);
    }
    aw_host_free(arranged);
    aw_host_free(stored);
    return status;
}

aw_status aw_weights_load(aw_weights *weights, const aw_network *net, const aw_setup *setup) {
    loader load = {net, setup};
    for (int i = 1; i < net->count; i++) {
        const aw_layer *layer = &net->layers[i];
        if (layer->kind == AW_LAYER_ATTENTION)
            continue;
        AW_TRY(layer->kind == AW_LAYER_NORM
                   ? load_vector(&load, layer, "weight", &weights->weight[i])
                   : load_filter(&load, layer, &weights->weight[i]));
        if (!layer->unbiased)
            AW_TRY(load_vector(&load, layer, "bias", &weights->bias[i]));
    }
    weights->bytes = load.bytes;
    return AW_OK;
}

void aw_weights_free(aw_weights *weights, aw_device *device) {
    for (int i = 0; i < AW_MOST_LAYERS; i++) {
        aw_free(device, weights->weight[i]);
        aw_free(device, weights->bias[i]);
    }
    *weights = (aw_weights){0};
}
