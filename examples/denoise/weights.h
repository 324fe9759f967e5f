/* DnCNN's weights, from a safetensors file with the keys model.0, model.2 and so on. */
#ifndef DENOISE_WEIGHTS_H
#define DENOISE_WEIGHTS_H

#include <stdint.h>

enum { MOST_LAYERS = 64, WINDOW = 3 };

typedef struct layer_weights {
    int64_t outputs, inputs;
    float *filters; /* [outputs][inputs][WINDOW][WINDOW] */
    float *bias;    /* [outputs] */
} layer_weights;

/* The first layer reads one channel and the last writes one. */
typedef struct weights {
    int count;
    layer_weights layers[MOST_LAYERS];
} weights;

weights weights_read(const char *path);
void weights_free(weights *model);

#endif
