#include "weights.h"

#include "fail.h"

#include <anywave/safetensors.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct archive {
    const char *path;
    aw_safetensors *file;
} archive;

typedef struct entry {
    char key[32];
    aw_tensor_desc tensor;
    bool present;
} entry;

static entry find(const archive *source, int layer, const char *part) {
    entry found = {.tensor.size = sizeof found.tensor};
    snprintf(found.key, sizeof found.key, "model.%d.%s", 2 * layer, part);
    aw_status status = aw_safetensors_describe(source->file, found.key, &found.tensor);
    found.present = status != AW_NOT_FOUND;
    if (found.present)
        check_input(status);
    return found;
}

static float *read_tensor(const archive *source, const entry *stored, const int64_t *shape,
                          int rank) {
    if (!stored->present)
        fail(BAD_INPUT, "%s has no %s, so it is not a DnCNN", source->path, stored->key);
    if (stored->tensor.rank != rank)
        fail(BAD_INPUT, "%s: %s must have rank %d", source->path, stored->key, rank);
    size_t count = 1;
    for (int axis = 0; axis < rank; axis++) {
        long long size = stored->tensor.shape[axis];
        if (size != shape[axis])
            fail(BAD_INPUT, "%s: %s has size %lld on axis %d; a grey DnCNN needs %lld",
                 source->path, stored->key, size, axis, (long long)shape[axis]);
        count *= size;
    }
    if (!count)
        fail(BAD_INPUT, "%s: %s is empty", source->path, stored->key);
    float *values = allocate(count, sizeof *values);
    check_input(aw_safetensors_read(source->file, stored->key, values, count));
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            fail(BAD_INPUT, "%s: %s holds %g", source->path, stored->key, values[i]);
    return values;
}

weights weights_read(const char *path) {
    archive source = {path, NULL};
    check_input(aw_safetensors_open(path, &source.file));
    weights model = {0};
    int64_t inputs = 1;
    for (bool last = false; !last; model.count++) {
        if (model.count == MOST_LAYERS)
            fail(BAD_INPUT, "%s has more than %d layers", path, MOST_LAYERS);
        entry filters = find(&source, model.count, "weight");
        entry bias = find(&source, model.count, "bias");
        last = !find(&source, model.count + 1, "weight").present;
        int64_t outputs = last ? 1 : filters.tensor.shape[0];
        int64_t shape[] = {outputs, inputs, WINDOW, WINDOW};
        layer_weights *layer = &model.layers[model.count];
        *layer = (layer_weights){.outputs = outputs, .inputs = inputs};
        layer->filters = read_tensor(&source, &filters, shape, 4);
        layer->bias = read_tensor(&source, &bias, shape, 1);
        inputs = outputs;
    }
    aw_safetensors_close(source.file);
    return model;
}

void weights_free(weights *model) {
    for (int i = 0; i < model->count; i++) {
        free(model->layers[i].filters);
        free(model->layers[i].bias);
    }
}
