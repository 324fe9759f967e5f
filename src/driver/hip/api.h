/* Calls into AMD's HIP runtime: its loading, its errors and its current device. Private to this
 * folder. */
#ifndef AW_DRIVER_HIP_API_H
#define AW_DRIVER_HIP_API_H

#include "driver/hip/abi.h"
#include "driver/library.h"
#include "driver/vendor.h"

typedef struct aw_hip_functions {
    AW_HIP_FUNCTIONS(AW_SYMBOL_FIELD)
} aw_hip_functions;

extern aw_hip_functions aw_hip;
extern aw_library aw_hip_library;
extern const aw_compiler aw_hiprtc;

/* Where ROCm's libraries may be, for an aw_library_desc. */
extern const char *const aw_rocm_folders[];

/* What the driver contract's `context` points at. */
typedef struct aw_hip_context {
    int device;
} aw_hip_context;

/* Loads the library, which does not start it. */
aw_status aw_hip_load(void);

/* Loads the library and starts it. */
aw_status aw_hip_init(void);

/* Turns a hipError_t into a status and a message. */
aw_status aw_hip_check(int result, const char *function);

/* What the thread had before aw_hip_enter. */
typedef struct aw_hip_scope {
    aw_status status;
    bool switched, relaxed;
    int device, capture_mode;
} aw_hip_scope;

/* Makes the device current. Call HIP only if this returns true, and call aw_hip_leave either way,
 * with HIP's result or 0. That restores the thread and gives the status. */
bool aw_hip_enter(aw_hip_scope *scope, const aw_hip_context *context, aw_call_kind kind);
aw_status aw_hip_leave(aw_hip_scope *scope, int result, const char *function);

/* A call that needs no current device, as a status. */
#define AW_HIP_CALL(function, ...) aw_hip_check(aw_hip.function(__VA_ARGS__), #function)

/* A call on a device, as a status. The function is a field of `table`. */
#define AW_HIP_TABLE_IN(table, context, kind, function, ...)                                       \
    __extension__({                                                                                \
        aw_hip_scope aw_scope;                                                                     \
        int aw_result =                                                                            \
            aw_hip_enter(&aw_scope, context, kind) ? (table).function(__VA_ARGS__) : 0;            \
        aw_hip_leave(&aw_scope, aw_result, #function);                                             \
    })

#define AW_HIP_IN(context, kind, ...) AW_HIP_TABLE_IN(aw_hip, context, kind, __VA_ARGS__)

#endif
