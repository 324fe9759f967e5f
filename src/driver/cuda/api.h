/* Calls into NVIDIA's driver: its loading, its errors and its contexts. Private to this folder. */
#ifndef AW_DRIVER_CUDA_API_H
#define AW_DRIVER_CUDA_API_H

#include "driver/cuda/abi.h"
#include "driver/library.h"
#include "driver/vendor.h"

typedef struct aw_cuda_functions {
    AW_CUDA_FUNCTIONS(AW_SYMBOL_FIELD)
} aw_cuda_functions;

extern aw_cuda_functions aw_cuda;
extern aw_library aw_cuda_library;
extern const aw_compiler aw_nvrtc;

/* What the driver contract's `context` points at. */
typedef struct aw_cuda_context {
    void *primary;
    int device;
    int shared_bytes; /* the most for one block */
    bool starts_early;
} aw_cuda_context;

/* Loads the library, which does not start it. */
aw_status aw_cuda_load(void);

/* Loads the library and starts it. */
aw_status aw_cuda_init(void);

/* Such a driver cannot load what CUDA 13's compiler and libraries give it. */
bool aw_cuda_driver_is_for_12(void);

/* Turns a CUresult into a status and a message. */
aw_status aw_cuda_check(int result, const char *function);

/* What the thread had before aw_cuda_enter. */
typedef struct aw_cuda_scope {
    aw_call_kind kind;
    aw_status status;
    bool pushed, relaxed;
    int capture_mode;
} aw_cuda_scope;

/* Makes the context current. Call the driver only if this returns true, and call aw_cuda_leave
 * either way, with the driver's result or 0. That restores the thread and gives the status. */
bool aw_cuda_enter(aw_cuda_scope *scope, const aw_cuda_context *context, aw_call_kind kind);
aw_status aw_cuda_leave(aw_cuda_scope *scope, int result, const char *function);

/* A call that needs no context, as a status. */
#define AW_CUDA_CALL(function, ...) aw_cuda_check(aw_cuda.function(__VA_ARGS__), #function)

/* A call in a context, as a status. The function is a field of `table`. */
#define AW_CUDA_TABLE_IN(table, context, kind, function, ...)                                      \
    __extension__({                                                                                \
        aw_cuda_scope aw_scope;                                                                    \
        int aw_result =                                                                            \
            aw_cuda_enter(&aw_scope, context, kind) ? (table).function(__VA_ARGS__) : 0;           \
        aw_cuda_leave(&aw_scope, aw_result, #function);                                            \
    })

#define AW_CUDA_IN(context, kind, ...) AW_CUDA_TABLE_IN(aw_cuda, context, kind, __VA_ARGS__)

#endif
