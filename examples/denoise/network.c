#include "network.h"

#include "fail.h"
#include "half.h"

#include <stdlib.h>

typedef struct layer {
    aw_plan *plan;
    aw_packed *filters;
    void *bias;
    aw_candidate choice;
} layer;

struct network {
    aw_device *device;
    aw_stream *stream;
    aw_dtype dtype;
    size_t pixels;
    int count;
    layer layers[MOST_LAYERS];
    void *activations[2]; /* layer i reads number i % 2 and writes the other */
    void *workspace;
    size_t workspace_bytes;
};

static void upload(const network *net, void *to, const float *values, size_t count) {
    uint16_t *halves = net->dtype == AW_F16 ? allocate(count, sizeof *halves) : NULL;
    for (size_t i = 0; halves && i < count; i++)
        halves[i] = half_from_float(values[i]);
    const void *from = halves ? (const void *)halves : values;
    check(aw_copy(net->stream, to, from, count * aw_dtype_size(net->dtype)));
    check(aw_stream_synchronize(net->stream));
    free(halves);
}

static void download(const network *net, float *values, const void *from, size_t count) {
    uint16_t *halves = net->dtype == AW_F16 ? allocate(count, sizeof *halves) : NULL;
    void *to = halves ? (void *)halves : values;
    check(aw_copy(net->stream, to, from, count * aw_dtype_size(net->dtype)));
    check(aw_stream_synchronize(net->stream));
    for (size_t i = 0; halves && i < count; i++)
        values[i] = half_to_float(halves[i]);
    free(halves);
}

static void *device_array(const network *net, size_t count) {
    void *memory = NULL;
    check(aw_malloc(net->device, count * aw_dtype_size(net->dtype), &memory));
    return memory;
}

static aw_tensor_desc describe(const network *net, int32_t rank, const int64_t *shape,
                               aw_layout layout) {
    aw_tensor_desc tensor;
    check(aw_tensor_init(&tensor, sizeof tensor, net->dtype, rank, shape, layout));
    return tensor;
}

static aw_plan *plan_layer(const network *net, const layer_weights *given, const int64_t size[3],
                           aw_activation activation) {
    int64_t x_shape[] = {size[0], given->inputs, size[1], size[2]};
    int64_t y_shape[] = {size[0], given->outputs, size[1], size[2]};
    int64_t w_shape[] = {given->outputs, given->inputs, WINDOW, WINDOW};
    aw_tensor_desc x = describe(net, 4, x_shape, AW_CHANNELS_LAST);
    aw_tensor_desc w = describe(net, 4, w_shape, AW_CHANNELS_FIRST);
    aw_tensor_desc y = describe(net, 4, y_shape, AW_CHANNELS_LAST);
    aw_tensor_desc bias = describe(net, 1, w_shape, AW_CHANNELS_FIRST);
    const aw_tensor_desc *tensors[] = {&x, &w, &y, &bias};
    aw_conv_desc conv = {
        .size = sizeof conv, .pad_low = {1, 1}, .pad_high = {1, 1}, .activation = activation};

    aw_problem *problem = NULL;
    aw_plan *plan = NULL;
    check(aw_conv_problem(AW_CONV_FORWARD, &conv, tensors, 4, &problem));
    check(aw_plan_create(net->device, problem, NULL, &plan));
    check(aw_problem_destroy(problem));
    return plan;
}

static layer create_layer(const network *net, const layer_weights *given, const int64_t size[3],
                          aw_activation activation) {
    layer made = {.plan = plan_layer(net, given, size, activation)};
    made.choice.size = sizeof made.choice;
    check(aw_plan_describe(made.plan, &made.choice));
    made.bias = device_array(net, given->outputs);
    upload(net, made.bias, given->bias, given->outputs);

    size_t count = given->outputs * given->inputs * WINDOW * WINDOW;
    void *raw = device_array(net, count);
    upload(net, raw, given->filters, count);
    check(aw_packed_create(made.plan, net->stream, raw, &made.filters));
    check(aw_stream_synchronize(net->stream));
    check(aw_free(net->device, raw));
    return made;
}

network *network_create(aw_device *device, const weights *model, int64_t count, int64_t height,
                        int64_t width) {
    aw_device_info info = {.size = sizeof info};
    check(aw_device_describe(device, &info));
    network *net = allocate(1, sizeof *net);
    net->device = device;
    net->dtype = info.backend == AW_CPU ? AW_F32 : AW_F16;
    net->pixels = count * height * width;
    net->count = model->count;
    check(aw_stream_create(device, &net->stream));

    int64_t widest = 1, size[] = {count, height, width};
    for (int i = 0; i < model->count; i++) {
        const layer_weights *given = &model->layers[i];
        net->layers[i] = create_layer(net, given, size, i + 1 < net->count ? AW_RELU : AW_IDENTITY);
        if (given->outputs > widest)
            widest = given->outputs;
        if (net->layers[i].choice.workspace > net->workspace_bytes)
            net->workspace_bytes = net->layers[i].choice.workspace;
    }
    for (int i = 0; i < 2; i++)
        net->activations[i] = device_array(net, net->pixels * widest);
    check(aw_malloc(device, net->workspace_bytes, &net->workspace));
    return net;
}

void network_destroy(network *net) {
    for (int i = 0; i < net->count; i++) {
        check(aw_packed_destroy(net->layers[i].filters));
        check(aw_plan_destroy(net->layers[i].plan));
        check(aw_free(net->device, net->layers[i].bias));
    }
    for (int i = 0; i < 2; i++)
        check(aw_free(net->device, net->activations[i]));
    check(aw_free(net->device, net->workspace));
    check(aw_stream_destroy(net->stream));
    free(net);
}

double network_run(network *net, const float *planes, float *noise) {
    aw_event *start = NULL, *end = NULL;
    check(aw_event_create(net->device, &start));
    check(aw_event_create(net->device, &end));
    upload(net, net->activations[0], planes, net->pixels);
    check(aw_event_record(start, net->stream));
    for (int i = 0; i < net->count; i++) {
        const void *operands[AW_CONV_OPERANDS] = {
            [AW_CONV_X] = net->activations[i % 2],
            [AW_CONV_Y] = net->activations[(i + 1) % 2],
            [AW_CONV_BIAS] = net->layers[i].bias,
        };
        check(aw_packed_run(net->layers[i].filters, net->stream, operands, AW_CONV_OPERANDS,
                            net->workspace, net->workspace_bytes));
    }
    check(aw_event_record(end, net->stream));
    download(net, noise, net->activations[net->count % 2], net->pixels);

    double milliseconds = 0;
    check(aw_event_elapsed(start, end, &milliseconds));
    check(aw_event_destroy(start));
    check(aw_event_destroy(end));
    return milliseconds;
}

aw_dtype network_dtype(const network *net) {
    return net->dtype;
}

const char *network_solver(const network *net, int index) {
    return net->layers[index].choice.solver;
}
