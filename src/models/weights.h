/* A network's weights on a device. Filters are channels last; biases and norms' scales are f32. */
#ifndef AW_MODELS_WEIGHTS_H
#define AW_MODELS_WEIGHTS_H

#include "models/network.h"

#include <anywave/vae.h>

/* Where and how a model runs. */
typedef struct aw_setup {
    aw_device *device;
    aw_stream *stream; /* the model's own, for loading and capturing */
    aw_vae_options options;
} aw_setup;

typedef struct aw_weights {
    size_t bytes; /* 0 until they are loaded */
    void *weight[AW_MOST_LAYERS], *bias[AW_MOST_LAYERS];
} aw_weights;

/* The filter of a convolution or an upsampling layer. */
aw_status aw_weights_filter(const aw_layer *layer, aw_dtype dtype, aw_tensor_desc *filter);

/* After a failure, some may be left to free. */
aw_status aw_weights_load(aw_weights *weights, const aw_network *net, const aw_setup *setup);
void aw_weights_free(aw_weights *weights, aw_device *device);

#endif
