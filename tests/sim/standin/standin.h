/* What tests may ask of the stand-ins for the vendors' libraries. tests/sim/run puts them in place;
 * a test that wants these functions, or plays the host program, also links the stand-in library. */
#ifndef SIM_STANDIN_H
#define SIM_STANDIN_H

#include <stdbool.h>
#include <stddef.h>

/* CUDA and HIP give these errors the same numbers. */
enum {
    SIM_INVALID_VALUE = 1,
    SIM_OUT_OF_MEMORY = 2,
    SIM_NOT_INITIALIZED = 3,
    SIM_DEINITIALIZED = 4,
    SIM_NO_DEVICE = 100,
    SIM_INVALID_DEVICE = 101,
    SIM_INVALID_IMAGE = 200,
    SIM_INVALID_CONTEXT = 201,
    SIM_NO_BINARY_FOR_GPU = 209,
    SIM_INVALID_HANDLE = 400,
    SIM_NOT_FOUND = 500,
    SIM_NOT_READY = 600,
    SIM_LAUNCH_FAILED = 719,
    SIM_CAPTURE_UNSUPPORTED = 900,
    SIM_CAPTURE_INVALIDATED = 901,
    SIM_UNKNOWN_ERROR = 999,
};

/* Makes one call of `function` fail with `error`, after `skip` that succeed. NULL stands for every
 * function, and an error of 0 cancels. SIM_FAIL=function:skip:error does the same. */
void sim_fail(const char *function, int skip, int error);

/* The function that failed since sim_fail was called, or NULL. */
const char *sim_failed(void);

/* How often a function has been called; NULL stands for all of them. */
long sim_calls(const char *function);

/* How many are alive of one kind: "memory", "stream", "event", "module", "program", or a kind that
 * another stand-in adds. NULL stands for all of them. */
int sim_live(const char *kind);

/* Work normally runs as it is queued. Deferred, it runs only when something waits for it, which
 * shows up a missing wait. SIM_DEFER=1 does the same. */
void sim_defer(bool deferred);

/* Captures a stream as a host program would, in the strictest mode. Ending the capture replays it
 * `replays` times. Both give the vendor's result. */
int sim_capture_begin(void *stream);
int sim_capture_end(void *stream, int replays);

#endif
