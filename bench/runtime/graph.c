/* Launches, graphs and updates beside the raw driver's. Each time includes the wait for the GPU. */
#include "bench.h"
#include "kernel.h"
#include "raw.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

STORE_MODULE("store")

enum { LAUNCHES = 2000, NODES = 200, UPDATES = 100000, CU_STREAM_CAPTURE_MODE_RELAXED = 2 };

static store_arguments arguments;
static aw_kernel *kernel;
static aw_graph *graph;
static void *raw_function, *raw_graph;

static void launch(void) {
    CHECK(aw_kernel_launch(kernel, stream, &one_thread, &arguments, sizeof arguments));
}

static void launch_raw(void) {
    RAW(cuLaunchKernel, raw_function, 1, 1, 1, 1, 1, 1, 0, raw_stream, (void *[]){&arguments},
        NULL);
}

static void by_handle(int count) {
    for (int i = 0; i < count; i++)
        launch();
    CHECK(aw_stream_synchronize(stream));
}

static void by_name(int count) {
    for (int i = 0; i < count; i++)
        CHECK(aw_launch("store", stream, &one_thread, &arguments, sizeof arguments));
    CHECK(aw_stream_synchronize(stream));
}

/* As in a program that never calls CUDA itself, where each call has to enter the context. */
static void with_no_context(int count) {
    RAW(cuCtxSetCurrent, NULL);
    by_handle(count);
    RAW(cuCtxSetCurrent, raw_context);
}

static void raw_launches(int count) {
    for (int i = 0; i < count; i++)
        launch_raw();
    RAW(cuStreamSynchronize, raw_stream);
}

static void replays(int nodes) {
    for (int i = 0; i < nodes / NODES; i++)
        CHECK(aw_graph_launch(graph, stream));
    CHECK(aw_stream_synchronize(stream));
}

static void raw_replays(int nodes) {
    for (int i = 0; i < nodes / NODES; i++)
        RAW(cuGraphLaunch, raw_graph, raw_stream);
    RAW(cuStreamSynchronize, raw_stream);
}

static void capture_chain(int nodes) {
    CHECK(aw_graph_destroy(graph));
    CHECK(aw_capture_begin(stream));
    for (int i = 0; i < nodes; i++)
        launch();
    CHECK(aw_capture_end(stream, &graph));
}

static void prepare_raw(void) {
    void *module = NULL, *captured = NULL;
    RAW(cuModuleLoadData, &module, store_ptx);
    RAW(cuModuleGetFunction, &raw_function, module, "store");
    RAW(cuStreamBeginCapture_v2, raw_stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    for (int i = 0; i < NODES; i++)
        launch_raw();
    RAW(cuStreamEndCapture, raw_stream, &captured);
    RAW(cuGraphInstantiateWithFlags, &raw_graph, captured, 0);
}

static void time_graphs(void) {
    aw_graph_info info = {.size = sizeof info};
    capture_chain(NODES);
    CHECK(aw_graph_describe(graph, &info));
    bench_compare(info.native ? "a node of a chain of 200, lowered" : "a node of a chain of 200",
                  replays, raw_replays, 20 * NODES);
    if (!info.native)
        return;
    CHECK(aw_setting_set("native_graphs", "off"));
    capture_chain(NODES);
    CHECK(aw_setting_set("native_graphs", NULL));
    bench_compare("  with native_graphs = off", replays, raw_replays, 20 * NODES);
}

static double resident_kib(void) {
    char line[128] = "", *rest = NULL;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file)
        return NAN;
    bool read = fgets(line, sizeof line, file);
    fclose(file);
    strtod(line, &rest);
    return read ? strtod(rest, NULL) * (double)sysconf(_SC_PAGESIZE) / 1024 : NAN;
}

static double device_kib(void) {
    size_t free_bytes = 0, total = 0;
    RAW(cuMemGetInfo_v2, &free_bytes, &total);
    return (double)(total - free_bytes) / 1024;
}

/* Each update gives the last node another scalar and another pointer; a launch follows it. */
static void updates(int count) {
    for (int i = 0; i < count; i++) {
        store_arguments next = {arguments.to + 4 * (1 + i % 2), (uint32_t)i};
        CHECK(aw_capture_begin(stream));
        CHECK(aw_kernel_launch(kernel, stream, &one_thread, &next, sizeof next));
        CHECK(aw_capture_update(stream, graph, 3));
        CHECK(aw_graph_launch(graph, stream));
    }
    uint32_t stored = 0;
    CHECK(aw_copy(stream, &stored, arguments.to + 4 * (1 + (count - 1) % 2), sizeof stored));
    CHECK(aw_stream_synchronize(stream));
    if (stored != (uint32_t)count - 1) {
        fprintf(stderr, "the last update stored %u\n", stored);
        exit(1);
    }
}

static void watch_updates(void) {
    capture_chain(4);
    updates(UPDATES / 20);
    resident_kib(); /* the first call touches pages of its own */
    double host = resident_kib(), gpu = raw_stream ? device_kib() : 0, start = bench_seconds();
    updates(UPDATES);
    double seconds = bench_seconds() - start, growth = resident_kib() - host;
    bench_row("update one node of 4, and launch", "us", 1e6 * seconds / UPDATES, NAN);
    bench_row("  growth of host memory over 100,000", "KiB", growth, NAN);
    if (raw_stream)
        bench_row("  growth of device memory", "KiB", device_kib() - gpu, NAN);
}

static struct {
    aw_conv_desc desc;
    aw_tensor_desc x, w, y;
    const aw_tensor_desc *tensors[3];
    const void *operands[3];
    aw_plan *plan;
    void *workspace;
} conv = {{sizeof conv.desc}, .y = {sizeof conv.y}, .tensors = {&conv.x, &conv.w, &conv.y}};

static void plan_runs(int count) {
    for (int i = 0; i < count; i++)
        CHECK(aw_plan_run(conv.plan, stream, conv.operands, 3, conv.workspace, MIB));
    CHECK(aw_stream_synchronize(stream));
}

static void one_call_runs(int count) {
    for (int i = 0; i < count; i++)
        CHECK(aw_conv(stream, AW_CONV_FORWARD, &conv.desc, conv.tensors, conv.operands, 3));
    CHECK(aw_stream_synchronize(stream));
}

static void time_one_call(char *memory) {
    const int64_t x_shape[] = {1, 8, 2, 2}, w_shape[] = {8, 8, 1, 1};
    aw_problem *problem = NULL;
    CHECK(aw_tensor_init(&conv.x, sizeof conv.x, AW_F32, 4, x_shape, AW_CHANNELS_LAST));
    CHECK(aw_tensor_init(&conv.w, sizeof conv.w, AW_F32, 4, w_shape, AW_CHANNELS_LAST));
    CHECK(aw_conv_output(&conv.desc, &conv.x, &conv.w, &conv.y));
    for (size_t i = 0; i < 3; i++)
        conv.operands[i] = memory + 4096 * (i + 1);
    conv.workspace = memory + MIB;
    CHECK(aw_conv_problem(AW_CONV_FORWARD, &conv.desc, conv.tensors, 3, &problem));
    CHECK(aw_plan_create(device, problem, NULL, &conv.plan));
    CHECK(aw_problem_destroy(problem));
    bench_compare("a tiny convolution, by aw_plan_run", plan_runs, NULL, LAUNCHES);
    bench_compare("  by aw_conv", one_call_runs, NULL, LAUNCHES);
}

int main(int argc, char **argv) {
    void *memory = NULL;
    bench_start(argc, argv);
    CHECK(aw_malloc(device, 2 * MIB, &memory));
    CHECK(aw_fill(stream, memory, 0, 2 * MIB));
    arguments.to = memory;
    CHECK(aw_kernel_find("store", &kernel));
    if (raw_stream)
        prepare_raw();
    bench_compare("a launch, by handle", by_handle, raw_launches, LAUNCHES);
    bench_compare("  by name", by_name, raw_launches, LAUNCHES);
    if (raw_stream)
        bench_compare("  by handle, with no context current", with_no_context, raw_launches,
                      LAUNCHES);
    time_graphs();
    watch_updates();
    time_one_call(memory);
    return 0;
}
