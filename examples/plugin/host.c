/* A convolution, a plugin's kernel and pool memory in one graph, replayed with another scalar and
 * other pointers, and checked each time.
 *
 *     plugin_host path/to/libgate.so [cpu|cuda:N|hip:N]
 */
#include "gate.h"

#include <anywave/anywave.h>

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LENGTH = 1000, TAPS = 3, BYTES = LENGTH * sizeof(float), THREADS = 128 };

static const float filter[TAPS] = {0.25F, 0.5F, 0.25F};

static aw_stream *stream;
static aw_pool *pool;

static void check(aw_status status) {
    if (status == AW_OK)
        return;
    fprintf(stderr, "%s\n", aw_last_error());
    exit(1);
}

static float *allocate(size_t bytes) {
    void *memory = NULL;
    check(aw_pool_alloc(pool, stream, bytes, &memory));
    return memory;
}

static float *upload(const float *values, size_t bytes) {
    float *memory = allocate(bytes);
    check(aw_copy(stream, memory, values, bytes));
    return memory;
}

static void smooth(void *out, const float *in, const float *weights) {
    const aw_conv_desc conv = {.size = sizeof conv, .pad_low = {1}, .pad_high = {1}};
    aw_tensor_desc x, w;
    check(aw_tensor_init(&x, sizeof x, AW_F32, 3, (int64_t[]){1, 1, LENGTH}, AW_CHANNELS_FIRST));
    check(aw_tensor_init(&w, sizeof w, AW_F32, 3, (int64_t[]){1, 1, TAPS}, AW_CHANNELS_FIRST));
    check(aw_conv(stream, AW_CONV_FORWARD, &conv, (const aw_tensor_desc *[]){&x, &w, &x},
                  (const void *[]){in, weights, out}, 3));
}

static void gate(gate_arguments arguments) {
    const aw_launch_desc launch = {
        .size = sizeof launch, .grid = {(LENGTH + THREADS - 1) / THREADS}, .threads = THREADS};
    check(aw_launch("example.gate", stream, &launch, &arguments, sizeof arguments));
}

static void replay(aw_graph *graph, const float *output, const float *signal, float sharpness,
                   const char *what) {
    float got[LENGTH];
    check(aw_graph_launch(graph, stream));
    check(aw_copy(stream, got, output, BYTES));
    check(aw_stream_synchronize(stream));
    int wrong = 0;
    for (int i = 0; i < LENGTH; i++) {
        float sum = 0;
        for (int tap = 0; tap < TAPS; tap++)
            sum += i + tap >= 1 && i + tap <= LENGTH ? filter[tap] * signal[i + tap - 1] : 0;
        wrong += !(fabsf(got[i] - sum / (1 + expf(-sharpness * sum))) < 1e-5F);
    }
    printf("%-32s %d of %d values are right\n", what, LENGTH - wrong, LENGTH);
    if (wrong)
        exit(1);
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) {
        fprintf(stderr, "usage: %s path/to/libgate.so [cpu|cuda:N|hip:N]\n", argv[0]);
        return 2;
    }
    aw_device *device = NULL;
    check(aw_device_open(argc > 2 ? argv[2] : NULL, &device));
    check(aw_stream_create(device, &stream));
    check(aw_device_pool(device, &pool));
    float sine[LENGTH], cosine[LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        sine[i] = sinf((float)i);
        cosine[i] = cosf((float)i);
    }
    float *weights = upload(filter, sizeof filter), *input = upload(sine, BYTES);
    float *output = allocate(BYTES);

    /* The runtime is already at work when the plugin arrives. */
    smooth(output, input, weights);
    void *plugin = dlopen(argv[1], RTLD_NOW);
    if (!plugin) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }

    aw_graph *graph = NULL;
    int32_t gate_node = 0;
    check(aw_capture_begin(stream));
    float *smoothed = allocate(BYTES);
    smooth(smoothed, input, weights);
    check(aw_capture_position(stream, &gate_node));
    gate((gate_arguments){output, smoothed, LENGTH, 1});
    check(aw_pool_free(pool, stream, smoothed));
    check(aw_capture_end(stream, &graph));
    replay(graph, output, sine, 1, "as captured");

    check(aw_capture_begin(stream));
    gate((gate_arguments){output, smoothed, LENGTH, 4});
    check(aw_capture_update(stream, graph, gate_node));
    replay(graph, output, sine, 4, "with another scalar");

    check(aw_graph_rebind(graph, input, BYTES, upload(cosine, BYTES)));
    replay(graph, output, cosine, 4, "with another input");

    /* The graph keeps both of these for as long as it needs them. */
    dlclose(plugin);
    check(aw_pool_free(pool, stream, weights));
    replay(graph, output, cosine, 4, "with the plugin closed");

    check(aw_graph_destroy(graph));
    check(aw_stream_destroy(stream));
    return 0;
}
