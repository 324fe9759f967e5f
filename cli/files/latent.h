/* Files of latents: ComfyUI's .latent, other safetensors, and NumPy's .npy. */
#ifndef AW_CLI_LATENT_H
#define AW_CLI_LATENT_H

#include <anywave/core.h>

typedef enum latent_space {
    SPACE_UNKNOWN,
    SPACE_DECODER, /* a .latent file with ComfyUI's version mark */
    SPACE_SD15,    /* an older one, without it */
} latent_space;

typedef struct latents {
    int64_t shape[4];
    float *values; /* row-major; the owner frees it */
    latent_space space;
} latents;

size_t latents_count(const latents *z);

/* A path that ends in .npy is NumPy's; any other is a safetensors file. */
latents latents_read(const char *path);
void latents_write(const latents *z, const char *path);

#endif
