/* The CPU as a device. Work runs when it is queued, so streams hold nothing and an event is a time.
 */
#include "base/memory.h"
#include "base/os.h"
#include "base/os_cpu.h"
#include "base/settings.h"
#include "base/text.h"
#include "driver/cpu/threads.h"
#include "driver/memory.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

typedef _Atomic double event_time;

/* The best instruction set that the processor has, and that is no better than `cap`. */
static aw_status choose_isa(const char *cap, char *target, size_t capacity) {
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi2");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#endif
    const struct {
        const char *name;
        bool present;
    } best_first[] = {
#if defined(__x86_64__)
        {"amx", avx512 && aw_os_has_amx()},
        {"avx512bf16", avx512 && __builtin_cpu_supports("avx512bf16")},
        {"avx512", avx512},
        {"avx2", avx2},
#elif defined(__aarch64__)
        {"neon", true},
#endif
        {"portable", true},
    };
    char names[64] = "";
    bool allowed = !*cap;
    for (int i = 0; i < AW_COUNT(best_first); i++) {
        allowed = allowed || !strcmp(cap, best_first[i].name);
        if (allowed && best_first[i].present) {
            snprintf(target, capacity, "%s", best_first[i].name);
            return AW_OK;
        }
        aw_append(names, sizeof names, "%s%s", i ? ", " : "", best_first[i].name);
    }
    return AW_FAIL(AW_INVALID, "the cpu_isa setting is \"%s\"; use one of %s", cap, names);
}

static aw_status count(int32_t *devices) {
    *devices = 1;
    return AW_OK;
}

static aw_status describe(int32_t ordinal, aw_device_info *info) {
    (void)ordinal;
    aw_settings settings;
    AW_TRY(aw_settings_read(&settings));
    AW_TRY(choose_isa(settings.cpu_isa, info->target, sizeof info->target));
    aw_os_processor_name(info->name, sizeof info->name);
    info->wave_size = 1;
    info->cache_bytes = aw_os_cache_bytes();
    info->memory_bytes = aw_os_memory_bytes();
    return aw_threads_count(&info->processors);
}

static aw_status start(int32_t ordinal, void **context) {
    (void)ordinal;
    *context = NULL;
    return AW_OK;
}

static aw_status allocate(void *context, size_t bytes, void **memory) {
    (void)context;
    *memory = aw_host_aligned(bytes, 256);
    return *memory ? AW_OK : AW_OUT_OF_MEMORY;
}

static aw_status release(void *context, void *memory) {
    (void)context;
    aw_host_free(memory);
    return AW_OK;
}

static aw_status copy(void *context, void *stream, void *to, const void *from, size_t bytes) {
    (void)context, (void)stream;
    memcpy(to, from, bytes);
    return AW_OK;
}

static aw_status fill(void *context, void *stream, void *to, uint8_t byte, size_t bytes) {
    (void)context, (void)stream;
    memset(to, byte, bytes);
    return AW_OK;
}

static aw_status stream_create(void *context, void **stream) {
    (void)context;
    *stream = NULL;
    return AW_OK;
}

static aw_status already_done(void *context, void *handle) {
    (void)context, (void)handle;
    return AW_OK;
}

static aw_status stream_wait(void *context, void *stream, void *event) {
    (void)context, (void)stream, (void)event;
    return AW_OK;
}

static aw_status stream_capturing(void *context, void *stream, bool *capturing) {
    (void)context, (void)stream;
    *capturing = false;
    return AW_OK;
}

static aw_status event_create(void *context, void **event) {
    (void)context;
    *event = aw_host_new(sizeof(event_time));
    return *event ? AW_OK : AW_OUT_OF_MEMORY;
}

static aw_status event_record(void *context, void *event, void *stream) {
    (void)context, (void)stream;
    *(event_time *)event = aw_os_seconds();
    return AW_OK;
}

static aw_status event_done(void *context, void *event, bool *done) {
    (void)context, (void)event;
    *done = true;
    return AW_OK;
}

static aw_status event_elapsed(void *context, void *first, void *last, double *milliseconds) {
    (void)context;
    *milliseconds = 1e3 * (*(event_time *)last - *(event_time *)first);
    return AW_OK;
}

static aw_status run_tasks(void *context, aw_task_fn task, const void *arguments, int64_t tasks) {
    (void)context;
    return aw_threads_run(task, arguments, tasks);
}

const aw_driver aw_cpu_driver = {
    .memory = &aw_cpu_memory,
    .count = count,
    .describe = describe,
    .start = start,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .fill = fill,
    .stream_create = stream_create,
    .stream_destroy = already_done,
    .stream_synchronize = already_done,
    .stream_wait = stream_wait,
    .stream_capturing = stream_capturing,
    .event_create = event_create,
    .event_destroy = release,
    .event_record = event_record,
    .event_synchronize = already_done,
    .event_done = event_done,
    .event_elapsed = event_elapsed,
    .run_tasks = run_tasks,
};
