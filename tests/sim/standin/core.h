/* The machine behind the stand-ins, the same for both vendors: devices, handles, memory, streams
 * and kernels. A function that returns an int gives 0 or one of the errors in standin.h. */
#ifndef SIM_CORE_H
#define SIM_CORE_H

#include "engine/grid.h"
#include "standin/standin.h"

#define SIM_TRY(call)                                                                              \
    do {                                                                                           \
        int sim_tried = (call);                                                                    \
        if (sim_tried)                                                                             \
            return sim_tried;                                                                      \
    } while (0)

/* calls.c */

/* Opens every entry point: holds the one lock until it returns, counts the call, and returns early
 * if the call was told to fail. */
#define SIM_ENTRY()                                                                                \
    __attribute__((cleanup(sim_call_end))) int sim_injected = sim_call_begin(__func__);            \
    SIM_TRY(sim_injected)

/* Only the lock. */
#define SIM_LOCKED() __attribute__((cleanup(sim_call_end))) int sim_locked = sim_call_begin(NULL)

int sim_call_begin(const char *function);
void sim_call_end(const int *unused);

/* Prints which rule was broken, and gives `error`. */
int sim_refuse(int error, const char *format, ...) __attribute__((format(printf, 2, 3)));

const char *sim_error_text(int error);

/* devices.c */

typedef enum sim_vendor { SIM_NVIDIA, SIM_AMD } sim_vendor;

typedef struct sim_device {
    sim_vendor vendor;
    int ordinal;
    char target[64];
    int capability; /* 90 for sm_90; 0 for AMD */
    int wave_size, processors, shared_bytes;
    size_t memory_bytes, allocated_bytes;
} sim_device;

enum { SIM_CLOCK_KHZ = 1500000, SIM_CACHE_BYTES = 1 << 20 };

/* The devices that SIM_DEVICES lists. NULL past a vendor's last. */
sim_device *sim_device_at(sim_vendor vendor, int ordinal);
int sim_device_count(sim_vendor vendor);

/* Whether a simulated compiler knows the processor that a target begins with. */
bool sim_target_known(const char *target);

/* objects.c */

/* The start of whatever a handle points at. */
typedef struct sim_object {
    const char *kind;
    sim_device *device;
    struct sim_object *next;
} sim_object;

/* Zeroed memory, or the end of the process. */
void *sim_zeroed(size_t bytes);

void *sim_object_new(const char *kind, sim_device *device, size_t bytes);
void sim_object_delete(void *object);

/* Refuses a handle that is not a live object of this kind, on `device` unless that is NULL. */
int sim_object_check(const void *handle, const char *kind, const sim_device *device);

/* The object of a kind that follows `previous`, or the first when that is NULL. */
void *sim_object_next(const char *kind, const void *previous);

/* memory.c */

int sim_allocate(sim_device *device, size_t bytes, void **memory);
int sim_free(void *memory);
int sim_copy(sim_device *device, void *stream, void *to, const void *from, size_t bytes);
int sim_fill(sim_device *device, void *stream, void *to, int byte, size_t bytes);

/* Makes memory that another stand-in has mapped count as a device's, until it is forgotten. */
void sim_memory_adopt(sim_device *device, void *start, size_t bytes);
void sim_memory_forget(void *start);

/* Whether the whole range is device memory. */
bool sim_is_device_memory(const void *start, size_t bytes);

/* streams.c. A stream of NULL is the device's default one. */

int sim_stream_create(sim_device *device, void **stream);
int sim_stream_destroy(void *stream);
int sim_stream_synchronize(sim_device *device, void *stream);
int sim_stream_wait(sim_device *device, void *stream, void *event);
int sim_stream_capturing(sim_device *device, void *stream, int *state);
int sim_device_synchronize(sim_device *device);

/* Runs all of a device's queued work, as freeing memory does. */
void sim_device_drain(sim_device *device);

/* Queues, or captures, a call of `run` with a copy of `data` that is aligned to 64 bytes. */
int sim_enqueue(sim_device *device, void *stream, int (*run)(void *data), const void *data,
                size_t bytes);

int sim_event_create(sim_device *device, void **event);
int sim_event_destroy(void *event);
int sim_event_record(sim_device *device, void *event, void *stream);
int sim_event_synchronize(void *event);
int sim_event_query(void *event);
int sim_event_elapsed(void *start, void *end, float *milliseconds);

int sim_exchange_capture_mode(int *mode);

/* For a call that is forbidden while any stream is being captured, unless the thread's mode is
 * relaxed. It breaks those captures, as on the real thing. */
int sim_check_no_capture(const char *what);

/* modules.c */

int sim_module_load(sim_device *device, const void *image, void **module);
int sim_module_unload(void *module);
int sim_module_function(sim_device *device, void *module, const char *name, void **function);

typedef struct sim_function {
    sim_object object;
    void *module;
    char name[128];
    const sim_kernel *kernel;
    int static_shared_bytes, most_dynamic_shared_bytes;
} sim_function;

typedef struct sim_launch_shape {
    sim_xyz grid, block;
    unsigned shared_bytes;
} sim_launch_shape;

int sim_launch(sim_device *device, void *stream, void *function, const sim_launch_shape *shape,
               void **parameters);

/* cuda.c and hip.c: the thread's current device, once the runtime is fit to be called. */

int sim_cuda_current(sim_device **device);
int sim_hip_current(sim_device **device);

/* Keeps a failure for hipGetLastError, and gives it back. */
int sim_hip_result(int result);

/* Open an entry point that works on the current device, which they name `device`. */
#define SIM_CUDA_ENTRY()                                                                           \
    SIM_ENTRY();                                                                                   \
    sim_device *device = NULL;                                                                     \
    SIM_TRY(sim_cuda_current(&device))

#define SIM_HIP_ENTRY()                                                                            \
    __attribute__((cleanup(sim_call_end))) int sim_injected = sim_call_begin(__func__);            \
    sim_device *device = NULL;                                                                     \
    SIM_TRY(sim_hip_result(sim_injected ? sim_injected : sim_hip_current(&device)))

/* Declares a function from one of the library's symbol lists, which keeps the two in step. */
#define SIM_DECLARE(result, name, parameters) result name parameters;

#endif
