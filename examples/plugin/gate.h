/* What the host needs to know of the plugin: its kernel is called "example.gate", and takes this.
 * Each thread stores one out[i] = in[i] * sigmoid(sharpness * in[i]). */
#ifndef GATE_H
#define GATE_H

typedef struct gate_arguments {
    float *out;
    const float *in;
    int count;
    float sharpness;
} gate_arguments;

#endif
