#include "latent.h"

#include "fail.h"
#include "npy.h"

#include <anywave/anywave.h>

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COMFY_KEY "latent_tensor"
#define COMFY_MARK "latent_format_version_0"

enum { LONGEST_HEADER = 1024 };

size_t latents_count(const latents *z) {
    return (size_t)(z->shape[0] * z->shape[1] * z->shape[2] * z->shape[3]);
}

static latents new_latents(const char *path, int rank, const int64_t *shape) {
    if (rank != 3 && rank != 4)
        fail(BAD_INPUT, "%s has rank %d; a latent is [N, C, H, W] or [C, H, W]", path, rank);
    latents z = {{1}};
    memcpy(z.shape + 4 - rank, shape, (size_t)rank * sizeof *shape);
    int64_t count = 1;
    for (int axis = 0; axis < 4; axis++)
        if (z.shape[axis] < 1 || __builtin_mul_overflow(count, z.shape[axis], &count))
            fail(BAD_INPUT, "%s has an axis of size %" PRId64, path, z.shape[axis]);
    z.values = allocate((size_t)count, sizeof *z.values);
    return z;
}

static bool has_key(const aw_safetensors *file, const char *wanted) {
    const char *key = NULL;
    for (int64_t i = 0; (key = aw_safetensors_key(file, i)) && strcmp(key, wanted) != 0;)
        i++;
    return key != NULL;
}

static const char *latent_key(const aw_safetensors *file, const char *path) {
    for (const char *const *key = (const char *const[]){COMFY_KEY, "latent", "latents", NULL}; *key;
         key++)
        if (has_key(file, *key))
            return *key;
    if (!aw_safetensors_key(file, 0) || aw_safetensors_key(file, 1))
        fail(BAD_INPUT, "%s must hold one tensor, or one named " COMFY_KEY ", latent or latents",
             path);
    return aw_safetensors_key(file, 0);
}

static latents read_safetensors(const char *path) {
    aw_safetensors *file = NULL;
    check_input(aw_safetensors_open(path, &file));
    const char *key = latent_key(file, path);
    aw_tensor_desc stored = {.size = sizeof stored};
    check_input(aw_safetensors_describe(file, key, &stored));
    latents z = new_latents(path, stored.rank, stored.shape);
    check_input(aw_safetensors_read(file, key, z.values, latents_count(&z)));
    if (!strcmp(key, COMFY_KEY))
        z.space = has_key(file, COMFY_MARK) ? SPACE_DECODER : SPACE_SD15;
    aw_safetensors_close(file);
    return z;
}

static latents read_npy(const char *path) {
    stored_array array = npy_open(path);
    if (array.type.kind != 'f')
        fail(BAD_INPUT, "%s: descr must be float16, float32 or float64", path);
    latents z = new_latents(path, array.rank, array.shape);
    array_floats(&array, 0, (int64_t)latents_count(&z), z.values);
    array_close(&array);
    return z;
}

latents latents_read(const char *path) {
    return has_suffix(path, ".npy") ? read_npy(path) : read_safetensors(path);
}

static void write_safetensors_header(FILE *file, const latents *z, const char *shape) {
    const char *start = z->space == SPACE_DECODER ? "{\"" COMFY_MARK
                                                    "\":{\"dtype\":\"F32\",\"shape\":[0],"
                                                    "\"data_offsets\":[0,0]},\"" COMFY_KEY
                                                  : "{\"latent";
    char text[LONGEST_HEADER];
    uint64_t length = (uint64_t)snprintf(
        text, sizeof text, "%s\":{\"dtype\":\"F32\",\"shape\":[%s],\"data_offsets\":[0,%zu]}}",
        start, shape, latents_count(z) * sizeof *z->values);
    length += -length % sizeof length; /* spaces align the data */
    fwrite(&length, sizeof length, 1, file);
    fprintf(file, "%-*s", (int)length, text);
}

void latents_write(const latents *z, const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file)
        fail(FAILED, "cannot write %s: %s", path, strerror(errno));
    char shape[96];
    snprintf(shape, sizeof shape, "%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64, z->shape[0],
             z->shape[1], z->shape[2], z->shape[3]);
    if (has_suffix(path, ".npy"))
        npy_write_header(file, "<f4", shape);
    else
        write_safetensors_header(file, z, shape);
    fwrite(z->values, sizeof *z->values, latents_count(z), file);
    if (ferror(file) || fclose(file) != 0)
        fail(FAILED, "cannot write %s: %s", path, strerror(errno));
}
