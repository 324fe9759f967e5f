/* A safetensors file is a 64-bit length, a JSON header of that length, and then the data, all
 * little-endian like the processors that anywave runs on. */
#include "weights.h"

#include "fail.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_HEADER = 100 << 20, MOST_CHANNELS = 1 << 14 };

typedef struct archive {
    const char *path;
    FILE *file;
    json_t *header;
    long data_start, data_bytes;
} archive;

static archive open_archive(const char *path) {
    archive source = {.path = path, .file = fopen(path, "rb")};
    if (!source.file)
        fail(BAD_INPUT, "cannot open %s: %s", path, strerror(errno));
    uint64_t length = 0;
    if (fread(&length, sizeof length, 1, source.file) != 1 || length > LONGEST_HEADER)
        fail(BAD_INPUT, "%s is not a safetensors file", path);
    char *text = allocate(length, 1);
    if (fread(text, 1, length, source.file) != length)
        fail(BAD_INPUT, "%s ends inside its header", path);
    json_error_t error;
    source.header = json_loadb(text, length, 0, &error);
    if (!source.header)
        fail(BAD_INPUT, "%s is not a safetensors file: %s", path, error.text);
    free(text);
    source.data_start = ftell(source.file);
    if (source.data_start < 0 || fseek(source.file, 0, SEEK_END) != 0)
        fail(BAD_INPUT, "cannot seek in %s: %s", path, strerror(errno));
    source.data_bytes = ftell(source.file) - source.data_start;
    return source;
}

typedef struct entry {
    char key[32];
    json_t *fields; /* NULL if the file has no such key */
} entry;

static entry find(const archive *source, int layer, const char *part) {
    entry found;
    snprintf(found.key, sizeof found.key, "model.%d.%s", 2 * layer, part);
    found.fields = json_object_get(source->header, found.key);
    return found;
}

static int64_t number_at(const entry *tensor, const char *list, size_t index) {
    return json_integer_value(json_array_get(json_object_get(tensor->fields, list), index));
}

/* Checks the type and the shape, and returns the number of elements. */
static int64_t check_entry(const archive *source, const entry *tensor, const int64_t *shape,
                           size_t rank) {
    if (!tensor->fields)
        fail(BAD_INPUT, "%s has no %s, so it is not a DnCNN", source->path, tensor->key);
    const char *type = json_string_value(json_object_get(tensor->fields, "dtype"));
    if (!type || strcmp(type, "F32") != 0)
        fail(BAD_INPUT, "%s: %s is %s; it must be F32", source->path, tensor->key,
             type ? type : "of no type");
    if (json_array_size(json_object_get(tensor->fields, "shape")) != rank)
        fail(BAD_INPUT, "%s: %s must have rank %zu", source->path, tensor->key, rank);
    int64_t count = 1;
    for (size_t axis = 0; axis < rank; axis++) {
        long long size = number_at(tensor, "shape", axis);
        if (size < 1 || size > MOST_CHANNELS)
            fail(BAD_INPUT, "%s: %s has size %lld on axis %zu; it must be from 1 to %d",
                 source->path, tensor->key, size, axis, MOST_CHANNELS);
        if (size != shape[axis])
            fail(BAD_INPUT, "%s: %s has size %lld on axis %zu; a grey DnCNN needs %lld",
                 source->path, tensor->key, size, axis, (long long)shape[axis]);
        count *= size;
    }
    return count;
}

static float *read_tensor(const archive *source, const entry *tensor, const int64_t *shape,
                          size_t rank) {
    int64_t count = check_entry(source, tensor, shape, rank);
    int64_t begin = number_at(tensor, "data_offsets", 0);
    int64_t end = number_at(tensor, "data_offsets", 1);
    if (begin < 0 || end < begin || end - begin != count * (int64_t)sizeof(float))
        fail(BAD_INPUT, "%s: the offsets of %s do not fit its shape", source->path, tensor->key);
    if (end > source->data_bytes)
        fail(BAD_INPUT, "%s ends inside %s", source->path, tensor->key);
    float *values = allocate(count, sizeof *values);
    if (fseek(source->file, source->data_start + begin, SEEK_SET) != 0 ||
        fread(values, sizeof *values, count, source->file) != (size_t)count)
        fail(BAD_INPUT, "cannot read %s from %s", tensor->key, source->path);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            fail(BAD_INPUT, "%s: %s holds %g", source->path, tensor->key, values[i]);
    return values;
}

weights weights_read(const char *path) {
    archive source = open_archive(path);
    weights model = {0};
    int64_t inputs = 1;
    for (bool last = false; !last; model.count++) {
        if (model.count == MOST_LAYERS)
            fail(BAD_INPUT, "%s has more than %d layers", path, MOST_LAYERS);
        entry filters = find(&source, model.count, "weight");
        entry bias = find(&source, model.count, "bias");
        last = !find(&source, model.count + 1, "weight").fields;
        int64_t outputs = last ? 1 : number_at(&filters, "shape", 0);
        int64_t shape[] = {outputs, inputs, WINDOW, WINDOW};
        layer_weights *layer = &model.layers[model.count];
        *layer = (layer_weights){.outputs = outputs, .inputs = inputs};
        layer->filters = read_tensor(&source, &filters, shape, 4);
        layer->bias = read_tensor(&source, &bias, shape, 1);
        inputs = outputs;
    }
    json_decref(source.header);
    fclose(source.file);
    return model;
}

void weights_free(weights *model) {
    for (int i = 0; i < model->count; i++) {
        free(model->layers[i].filters);
        free(model->layers[i].bias);
    }
}
