#include "latent.h"

#include "fail.h"

#include <anywave/anywave.h>

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NPY_MAGIC "\x93NUMPY"
#define COMFY_KEY "latent_tensor"
#define COMFY_MARK "latent_format_version_0"

enum { NPY_VERSION_AT = 6, NPY_LENGTH_AT = 8, NPY_ALIGNMENT = 64, LONGEST_HEADER = 1024 };

size_t latents_count(const latents *z) {
    return (size_t)(z->shape[0] * z->shape[1] * z->shape[2] * z->shape[3]);
}

static bool is_npy(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strcmp(dot, ".npy");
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

static void read_exactly(FILE *file, const char *path, void *to, size_t bytes) {
    long start = ftell(file);
    if (fread(to, 1, bytes, file) != bytes)
        fail(BAD_INPUT, "%s ends at byte %ld, but must reach byte %zu", path, ftell(file),
             (size_t)start + bytes);
}

/* The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (1, 4, 8, 8)} */
static void read_npy_header(FILE *file, const char *path, char *header) {
    char start[NPY_LENGTH_AT];
    read_exactly(file, path, start, sizeof start);
    if (memcmp(start, NPY_MAGIC, strlen(NPY_MAGIC)) != 0)
        fail(BAD_INPUT, "%s is not a .npy file: its magic is missing at byte 0", path);
    uint32_t length = 0;
    read_exactly(file, path, &length, start[NPY_VERSION_AT] == 1 ? 2 : 4);
    if (length >= LONGEST_HEADER)
        fail(BAD_INPUT, "%s: byte %d gives a header of %u bytes", path, NPY_LENGTH_AT, length);
    read_exactly(file, path, header, length);
    header[length] = '\0';
}

static int parse_tuple(const char *text, int64_t *values) {
    int count = 0;
    for (char *end = NULL; text && count < AW_MAX_RANK && *text && *text != ')'; text = end) {
        values[count] = strtoll(text + 1, &end, 10);
        if (end == text + 1)
            break;
        count++;
    }
    return count;
}

/* Converts f16 or f32, row-major or column-major, to what `z` holds. */
static void convert(latents *z, const void *stored, aw_dtype dtype, bool column_major) {
    aw_tensor_desc from, to;
    check(aw_tensor_init(&from, sizeof from, dtype, 4, z->shape, AW_CHANNELS_FIRST));
    check(aw_tensor_init(&to, sizeof to, AW_F32, 4, z->shape, AW_CHANNELS_FIRST));
    for (int axis = 0; column_major && axis < 4; axis++)
        from.strides[axis] = axis ? from.strides[axis - 1] * from.shape[axis - 1] : 1;
    aw_device *cpu = NULL;
    aw_stream *stream = NULL;
    check(aw_device_open("cpu", &cpu));
    check(aw_stream_create(cpu, &stream));
    check(aw_elementwise(stream, &(aw_elementwise_desc){sizeof(aw_elementwise_desc)},
                         (const aw_tensor_desc *[]){&from, &to},
                         (const void *[]){stored, z->values}, 2));
    aw_stream_destroy(stream);
}

static latents read_npy(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file)
        fail(BAD_INPUT, "cannot open %s: %s", path, strerror(errno));
    char header[LONGEST_HEADER];
    read_npy_header(file, path, header);
    if (!strstr(header, "'<f4'") && !strstr(header, "'<f2'"))
        fail(BAD_INPUT, "%s: descr must be float32 or float16, little-endian", path);
    aw_dtype dtype = strstr(header, "'<f4'") ? AW_F32 : AW_F16;
    int64_t shape[AW_MAX_RANK] = {0};
    latents z = new_latents(path, parse_tuple(strchr(header, '('), shape), shape);
    void *stored = allocate(latents_count(&z), aw_dtype_size(dtype));
    read_exactly(file, path, stored, latents_count(&z) * aw_dtype_size(dtype));
    fclose(file);
    convert(&z, stored, dtype, strstr(header, "True"));
    free(stored);
    return z;
}

latents latents_read(const char *path) {
    return is_npy(path) ? read_npy(path) : read_safetensors(path);
}

static void write_npy_header(FILE *file, const char *shape) {
    char text[LONGEST_HEADER];
    size_t used = (size_t)snprintf(
        text, sizeof text, "{'descr': '<f4', 'fortran_order': False, 'shape': (%s), }", shape);
    size_t before = NPY_LENGTH_AT + sizeof(uint16_t);
    uint16_t length = (uint16_t)(used + NPY_ALIGNMENT - (before + used) % NPY_ALIGNMENT);
    fwrite(NPY_MAGIC "\1\0", 1, NPY_LENGTH_AT, file);
    fwrite(&length, sizeof length, 1, file);
    fprintf(file, "%-*s\n", length - 1, text);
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
    if (is_npy(path))
        write_npy_header(file, shape);
    else
        write_safetensors_header(file, z, shape);
    fwrite(z->values, sizeof *z->values, latents_count(z), file);
    if (ferror(file) || fclose(file) != 0)
        fail(FAILED, "cannot write %s: %s", path, strerror(errno));
}
