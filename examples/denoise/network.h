/* DnCNN on a device: a chain of convolutions with ReLU between them, which predicts the noise. */
#ifndef DENOISE_NETWORK_H
#define DENOISE_NETWORK_H

#include "weights.h"

#include <anywave/anywave.h>

typedef struct network network;

/* Plans every layer for `count` grey planes, in f32 on the CPU and in f16 on a GPU. */
network *network_create(aw_device *device, const weights *model, int64_t count, int64_t height,
                        int64_t width);
void network_destroy(network *net);

/* Writes the planes' noise, and returns the device's milliseconds. */
double network_run(network *net, const float *planes, float *noise);

aw_dtype network_dtype(const network *net);
const char *network_solver(const network *net, int index);

#endif
