/* A network as a list of layers, checked against a file's keys and shapes. It has no size, type or
 * device yet. */
#ifndef AW_MODELS_NETWORK_H
#define AW_MODELS_NETWORK_H

#include "base/status.h"

#include <anywave/elementwise.h>
#include <anywave/safetensors.h>

enum { AW_MOST_LAYERS = 256, AW_LAYER_INPUTS = 3 };

typedef struct aw_key {
    char text[128];
} aw_key;

aw_key aw_key_of(const char *format, ...) AW_PRINTF(1, 2);

typedef enum aw_layer_kind {
    AW_LAYER_INPUT,
    AW_LAYER_CONV,      /* reads x, and perhaps a residual; 1x1 or 3x3, as the file has it */
    AW_LAYER_UPSAMPLE,  /* nearest 2x, then a 3x3 convolution */
    AW_LAYER_NORM,      /* group norm */
    AW_LAYER_ATTENTION, /* reads q, k and v; one head over all pixels */
} aw_layer_kind;

typedef struct aw_layer {
    aw_layer_kind kind;
    aw_key name; /* its keys add .weight and .bias */
    const struct aw_layer *inputs[AW_LAYER_INPUTS];
    aw_activation activation;
    bool unbiased;
    bool halves;        /* a stride of 2 */
    bool pads_end_only; /* below and to the right */
    int64_t groups;     /* of a norm */
    double epsilon;
    int64_t channels, window; /* from the file */

    /* What later layers make of its result: their places, or 0, and the groups of their norm. */
    int first_reader, last_reader;
    int64_t measured_groups;
} aw_layer;

typedef struct aw_network {
    aw_safetensors *file;
    const char *path;
    aw_status status; /* of the first failure, after which nothing is added */
    int count;        /* 0 where the file has no such network */
    aw_layer layers[AW_MOST_LAYERS];
    int64_t outputs; /* the result is this many of the last layer's channels */
    double black;
    aw_elementwise_desc entry, exit; /* applied as the caller's tensors are converted */
} aw_network;

/* Whether any of the file's keys begins so. */
bool aw_network_has(const aw_network *net, aw_key start);

/* One more than the highest number that follows `start` in a key. */
int aw_network_count(const aw_network *net, aw_key start);

/* The size of a layer's weight along an axis; 0 if there is none. */
int64_t aw_network_width(const aw_network *net, aw_key name, int axis);

/* Starts with an input as wide as the layer named `first` reads. */
const aw_layer *aw_network_begin(aw_network *net, aw_key first);
const aw_layer *aw_network_add(aw_network *net, aw_layer layer);

/* The length that an axis of the input has after a layer, and after all; 0 if it is too short. */
int64_t aw_layer_length(const aw_layer *layer, int64_t length);
int64_t aw_network_length(const aw_network *net, int64_t length);

/* The place of a layer's k-th input. */
static inline int aw_layer_input(const aw_network *net, int layer, int k) {
    return (int)(net->layers[layer].inputs[k] - net->layers);
}

/* Whether a layer's result can take its input's memory. */
static inline bool aw_layer_overwrites(const aw_network *net, int layer) {
    const aw_layer *it = &net->layers[layer];
    return it->kind == AW_LAYER_NORM && it->inputs[0]->last_reader == layer;
}

/* Each of these adds its layers if the file has such a network under `prefix`. */
void aw_kl_decoder(aw_network *net, const char *prefix);
void aw_kl_encoder(aw_network *net, const char *prefix);
void aw_tiny_decoder(aw_network *net, const char *prefix);
void aw_tiny_encoder(aw_network *net, const char *prefix);

#endif
