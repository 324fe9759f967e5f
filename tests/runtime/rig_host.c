/* A host program's captures: through the stand-in's own calls, or through a vendor's library. */
#include "rig.h"

#include <dlfcn.h>
#include <stdlib.h>

static void *executable;

static void *symbol(const char *name) {
    const char *file = simulated            ? getenv("ANYWAVE_CUDA_LIBRARY")
                       : backend == AW_CUDA ? "libcuda.so.1"
                                            : "libamdhip64.so";
    void *library = dlopen(file, RTLD_NOW), *function = library ? dlsym(library, name) : NULL;
    if (!function)
        fail_msg("%s", dlerror());
    return function;
}

/* The vendors' calls differ only in their names. */
#define CALL(name, types, ...) assert_int_equal(((int(*) types)symbol(name))(__VA_ARGS__), 0)
#define NAMED(name) (backend == AW_CUDA ? "cu" name : "hip" name)

static void *native(const aw_stream *on) {
    void *handle = NULL;
    assert_ok(aw_stream_native(on, &handle));
    return handle;
}

void host_capture_begin(aw_stream *on) {
    if (simulated) {
        CALL("sim_capture_begin", (void *), native(on));
    } else if (backend == AW_CUDA) {
        void *context = NULL;
        CALL("cuStreamGetCtx", (void *, void **), native(on), &context);
        CALL("cuCtxSetCurrent", (void *), context);
        CALL("cuStreamBeginCapture_v2", (void *, int), native(on), 0);
    } else {
        CALL("hipStreamBeginCapture", (void *, int), native(on), 0);
    }
}

void host_capture_end(aw_stream *on, int replays) {
    if (simulated) {
        CALL("sim_capture_end", (void *, int), native(on), replays);
        return;
    }
    void *graph = NULL;
    CALL(NAMED("StreamEndCapture"), (void *, void **), native(on), &graph);
    CALL(NAMED("GraphInstantiateWithFlags"), (void **, void *, uint64_t), &executable, graph, 0);
    CALL(NAMED("GraphDestroy"), (void *), graph);
    for (int i = 0; i < replays; i++)
        CALL(NAMED("GraphLaunch"), (void *, void *), executable, native(on));
}

void host_graph_destroy(void) {
    if (simulated)
        ((void (*)(void))symbol("sim_destroy_host_graph"))();
    else
        CALL(NAMED("GraphExecDestroy"), (void *), executable);
}
