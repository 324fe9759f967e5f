/* Measures, once for each device, how large a graph must be for the vendor's form of it to beat our
 * own list. Each way is taken to cost so much for a launch, and so much for each node. */
#include "base/log.h"
#include "runtime/graph/native.h"
#include "runtime/graph/replay.h"
#include "runtime/kernel.h"

#include <math.h>

enum { LONG_CHAIN = 32, LAUNCHES = 4, ROUNDS = 4 };

const aw_kernel_spec aw_graph_probe_kernel = {"runtime/graph/probe.cu", "aw_graph_probe"};

typedef struct probe {
    aw_stream *stream;
    aw_nodes nodes;
} probe;

/* Lowers `*best` to the time of one launch: of `native`, or of the list if that is NULL. */
static aw_status time_round(const probe *run, const aw_native *native, double *best) {
    double start = aw_os_seconds();
    for (int i = 0; i < LAUNCHES; i++)
        AW_TRY(native ? aw_native_launch(native, run->stream)
                      : aw_replay(&run->nodes, NULL, run->stream));
    AW_TRY(aw_stream_synchronize(run->stream));
    *best = fmin(*best, (aw_os_seconds() - start) / LAUNCHES);
    return AW_OK;
}

/* The seconds that a native launch of a chain saves. The best rounds count, as others may be using
 * the device too. */
static aw_status measure_saving(probe *run, int32_t length, double *saving) {
    aw_native *native = NULL;
    double list_seconds = INFINITY, native_seconds = INFINITY;
    run->nodes.count = length;
    aw_status status = aw_native_create(run->stream->device, &run->nodes, &native);
    for (int round = 0; round < ROUNDS && status == AW_OK; round++) {
        status = time_round(run, NULL, &list_seconds);
        if (status == AW_OK)
            status = time_round(run, native, &native_seconds);
    }
    aw_stream_synchronize(run->stream);
    aw_native_destroy(native);
    *saving = list_seconds - native_seconds;
    return status;
}

static aw_status measure(aw_stream *stream, int32_t *fewest) {
    int argument = 0;
    aw_work work = {.shape = {{1, 1, 1}, 1}, .arguments = &argument};
    AW_TRY(aw_kernel_load(stream->device, &aw_graph_probe_kernel, &work.function));
    aw_node chain[LONG_CHAIN];
    for (int i = 0; i < LONG_CHAIN; i++)
        chain[i] = (aw_node){{work}, .after = {{i}}};

    probe run = {stream, {chain, .lanes = 1}};
    double of_one = 0, of_many = 0;
    AW_TRY(measure_saving(&run, 1, &of_one));
    AW_TRY(measure_saving(&run, LONG_CHAIN, &of_many));
    if (of_many <= 0)
        *fewest = INT32_MAX;
    else if (of_one <= 0)
        *fewest = 2 + (int32_t)((LONG_CHAIN - 1) * -of_one / (of_many - of_one));
    aw_log(AW_LOG_DEBUG, "on %s a native graph saves %.1f us with 1 node and %.1f us with %d",
           stream->device->info.id, 1e6 * of_one, 1e6 * of_many, LONG_CHAIN);
    return AW_OK;
}

bool aw_native_pays(aw_device *device, int32_t nodes) {
    if (!device->fewest_native_nodes) {
        aw_stream *stream = NULL;
        int32_t fewest = 1;
        if (aw_stream_create(device, &stream) != AW_OK || measure(stream, &fewest) != AW_OK)
            aw_log(AW_LOG_INFO, "could not time graphs on %s: %s", device->info.id,
                   aw_last_error());
        aw_stream_destroy(stream);
        device->fewest_native_nodes = fewest;
    }
    return nodes >= device->fewest_native_nodes;
}
