/* A safetensors file: each of its tensors, and the whole as an autoencoder's weights. */
#include "fuzz.h"

#include <stdlib.h>

static void read_tensor(aw_safetensors *file, const char *key, size_t file_bytes) {
    aw_tensor_desc tensor = {.size = sizeof tensor};
    size_t bytes = 0;
    if (aw_safetensors_describe(file, key, &tensor) != AW_OK)
        return;
    REQUIRE(aw_tensor_bytes(&tensor, &bytes) == AW_OK && bytes <= file_bytes);
    size_t count = bytes / aw_dtype_size(tensor.dtype);
    float *values = malloc(count * sizeof *values + !count);
    REQUIRE(aw_safetensors_read(file, key, values, count) == AW_OK);
    free(values);
}

void fuzz(const char *bytes, size_t count, const char *path) {
    (void)bytes;
    aw_safetensors *file = NULL;
    if (aw_safetensors_open(path, &file) != AW_OK)
        return;
    for (int64_t i = 0; aw_safetensors_key(file, i); i++)
        read_tensor(file, aw_safetensors_key(file, i), count);
    aw_safetensors_close(file);

    aw_device *cpu = NULL;
    aw_vae *vae = NULL;
    REQUIRE(aw_device_open("cpu", &cpu) == AW_OK);
    if (aw_vae_open(cpu, path, NULL, &vae) == AW_OK)
        aw_vae_destroy(vae);
}
