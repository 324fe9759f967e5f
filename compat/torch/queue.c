#include "queue.h"

#include <anywave/settings.h>
#include <stdio.h>

aw_backend gpu_backend;
const char NO_MEMORY[] = "out of memory";

typedef struct job {
    void (*work)(void *context, int32_t i);
    void *context;
} job;

static void run_range(int64_t begin, int64_t end, void *context) {
    const job *shared = context;
    for (int64_t i = begin; i < end; i++)
        shared->work(shared->context, (int32_t)i);
}

static void parallel_for(void *host, int32_t count, void (*work)(void *, int32_t), void *context) {
    (void)host;
    torch.parallel_for(0, count, 1, run_range, &(job){work, context});
}

int32_t queue_adopt_threads(void) {
    uint32_t threads = 1;
    torch.threads(&threads);
    aw_cpu_use_threads(parallel_for, NULL, (int32_t)threads);
    return (int32_t)threads;
}

static aw_status open_device(place where, aw_device **device) {
    char id[16] = "cpu";
    if (where.type != TORCH_CPU)
        snprintf(id, sizeof id, "%s:%d", aw_backend_name(gpu_backend), where.index);
    return aw_device_open(id, device);
}

static aw_status current_stream(aw_device *device, place where, aw_stream **stream) {
    void *native = NULL;
    if (where.type != TORCH_CPU)
        torch.current_stream(where.index, &native);
    return aw_stream_wrap(device, native, stream);
}

static bool find_mode_is_default(void) {
    aw_setting_info info = {sizeof info};
    return aw_setting_describe("find_mode", &info) == AW_OK && info.origin == AW_ORIGIN_DEFAULT;
}

static aw_status create_plan(route *fresh, place where, const aw_problem *problem, bool search,
                             aw_plan **plan) {
    aw_plan_options options = {sizeof options};
    aw_status status = open_device(where, &fresh->device);
    if (status == AW_OK)
        status = current_stream(fresh->device, where, &options.stream);
    if (status != AW_OK)
        return status;
    if (search && find_mode_is_default()) {
        options.find_mode = AW_FIND_HYBRID;
        /* The model's queued work would disturb the timings. A capture refuses this harmlessly. */
        aw_stream_synchronize(options.stream);
    }
    status = aw_plan_create(fresh->device, problem, &options, plan);
    aw_stream_destroy(options.stream);
    return status;
}

aw_status queue_plan(route *fresh, pass *planned, place where, aw_problem *problem, bool search) {
    aw_candidate choice = {sizeof choice};
    aw_status status = create_plan(fresh, where, problem, search, &planned->plan);
    aw_problem_destroy(problem);
    fresh->passing = status == AW_OUT_OF_MEMORY;
    if (status == AW_OK)
        status = aw_plan_describe(planned->plan, &choice);
    if (choice.workspace > fresh->workspace)
        fresh->workspace = choice.workspace;
    return status;
}

const char *queue_open(queue *opened, const route *chosen, place where) {
    opened->route = chosen;
    if (current_stream(chosen->device, where, &opened->stream) != AW_OK)
        return aw_last_error();
    const aw_tensor_desc bytes = {.rank = 1, .shape = {(int64_t)chosen->workspace}, .strides = {1}};
    if (chosen->workspace && !tensor_new(where, TORCH_BYTE, &bytes, &opened->workspace))
        return NO_MEMORY;
    return NULL;
}

const char *queue_run(const queue *opened, const pass *planned, const void *const *operands,
                      int32_t operand_count) {
    aw_status status = aw_plan_run(planned->plan, opened->stream, operands, operand_count,
                                   (void *)opened->workspace.data, opened->route->workspace);
    return status == AW_OK ? NULL : aw_last_error();
}

/* PyTorch's allocator hands the workspace on only in the order of this stream. */
void queue_close(queue *opened) {
    tensor_release(&opened->workspace);
    aw_stream_destroy(opened->stream);
}

bool count_call(const char *name, const route *chosen, const char *failure) {
    if (!chosen)
        failure = NO_MEMORY;
    (failure ? tally_for(name, failure) : chosen->tally)->calls++;
    return !failure && chosen->handled;
}
