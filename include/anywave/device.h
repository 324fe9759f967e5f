/* Devices, memory, streams and events. */
#ifndef ANYWAVE_DEVICE_H
#define ANYWAVE_DEVICE_H

#include <anywave/core.h>

typedef struct aw_device aw_device;
typedef struct aw_stream aw_stream;
typedef struct aw_event aw_event;

typedef enum aw_backend {
    AW_CPU = 0,
    AW_CUDA = 1,
    AW_HIP = 2,
} aw_backend;

typedef struct aw_device_info {
    size_t size;
    aw_backend backend;
    int32_t ordinal;
    char id[16];          /* "cpu", "cuda:0", "hip:1" */
    char name[128];       /* the product */
    char target[64];      /* "avx512", "sm_90", "gfx90a:sramecc+:xnack-" */
    int32_t processors;   /* threads, multiprocessors or compute units */
    int32_t wave_size;    /* 1 on the CPU */
    int32_t max_threads;  /* in a block */
    int32_t clock_khz;    /* 0 if unknown */
    int64_t max_grid[3];  /* in blocks */
    int64_t shared_bytes; /* the most shared memory (LDS) that one block may have */
    int64_t cache_bytes;  /* the L2 cache: a GPU's whole one, or one CPU core's */
    int64_t memory_bytes;
    int64_t bytes_per_second; /* peak memory bandwidth; 0 if unknown */
} aw_device_info;

/* "cpu", "cuda" or "hip"; NULL past the last back end. */
AW_API const char *aw_backend_name(aw_backend backend);

/* Counts a back end's devices. Where there are none it sets 0 and returns AW_NO_DEVICE, with a
 * message that lists what was tried. */
AW_API aw_status aw_device_count(aw_backend backend, int32_t *count);

/* Finds "cpu", "cuda", "cuda:N", "hip" or "hip:N". NULL or "" gives the `device` setting, or else
 * the best device that can run kernels. Devices last as long as the process: there is no close. */
AW_API aw_status aw_device_open(const char *id, aw_device **device);

/* The back end's device that the host has made current on this thread, with hipSetDevice,
 * cudaSetDevice or a context; its first one otherwise. */
AW_API aw_status aw_device_current(aw_backend backend, aw_device **device);

/* The caller sets info->size. */
AW_API aw_status aw_device_describe(const aw_device *device, aw_device_info *info);

/* The name and version of the device's kernel compiler, or AW_NO_DEVICE with what was tried. */
AW_API aw_status aw_device_compiler(const aw_device *device, const char **compiler);

/* Plain device memory, aligned to 256 bytes. Zero bytes give NULL, which may be freed. */
AW_API aw_status aw_malloc(aw_device *device, size_t bytes, void **memory);
AW_API aw_status aw_free(aw_device *device, void *memory);

/* Work on one stream runs in order. On the CPU it has run by the time the call returns. */
AW_API aw_status aw_stream_create(aw_device *device, aw_stream **stream);

/* Borrows the caller's CUstream, cudaStream_t or hipStream_t; NULL is the default stream. */
AW_API aw_status aw_stream_wrap(aw_device *device, void *native, aw_stream **stream);

/* Queued work still runs, and a capture that the stream began is discarded. A borrowed stream stays
 * the caller's. */
AW_API aw_status aw_stream_destroy(aw_stream *stream);
AW_API aw_status aw_stream_native(const aw_stream *stream, void **native);
AW_API aw_status aw_stream_synchronize(aw_stream *stream);

/* Later work on the stream waits for the event's latest record. */
AW_API aw_status aw_stream_wait(aw_stream *stream, aw_event *event);

/* Copies between any two of host and device memory, which must not overlap. Host memory must stay
 * in place until the stream has been synchronized. */
AW_API aw_status aw_copy(aw_stream *stream, void *to, const void *from, size_t bytes);
AW_API aw_status aw_fill(aw_stream *stream, void *to, uint8_t byte, size_t bytes);

AW_API aw_status aw_event_create(aw_device *device, aw_event **event);
AW_API aw_status aw_event_destroy(aw_event *event);
AW_API aw_status aw_event_record(aw_event *event, aw_stream *stream);
AW_API aw_status aw_event_synchronize(aw_event *event);
AW_API aw_status aw_event_done(aw_event *event, bool *done);

/* Waits for `end`, then gives the time between the two records. */
AW_API aw_status aw_event_elapsed(aw_event *start, aw_event *end, double *milliseconds);

/* A host's thread pool: calls work(context, i) once for each i below count, and then returns. */
typedef void (*aw_parallel_for)(void *host, int32_t count, void (*work)(void *context, int32_t i),
                                void *context);

/* Runs CPU work on `threads` of the host's threads instead of ours. NULL goes back to ours. */
AW_API aw_status aw_cpu_use_threads(aw_parallel_for parallel_for, void *host, int32_t threads);

#endif
