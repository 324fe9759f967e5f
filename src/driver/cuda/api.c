#include "driver/cuda/api.h"

aw_cuda_functions aw_cuda;
aw_library aw_cuda_library;

static aw_owner owner;

static const aw_library_desc libcuda = {
    .title = "NVIDIA's driver",
    .cure = "install release 525 or later",
    .variable = "ANYWAVE_CUDA_LIBRARY",
    .files = (const char *const[]){"libcuda.so.1", NULL},
    .folders = (const char *const[]){"/usr/lib/wsl/lib", "/usr/local/nvidia/lib64",
                                     "/run/opengl-driver/lib", NULL},
    .symbols = (const char *const[]){AW_CUDA_FUNCTIONS(AW_SYMBOL_NAME) NULL},
    .table = &aw_cuda,
};

aw_status aw_cuda_load(void) {
    return aw_library_load(&aw_cuda_library, &libcuda, NULL);
}

aw_status aw_cuda_init(void) {
    AW_TRY(aw_cuda_load());
    AW_TRY(aw_owner_claim(&owner, "CUDA"));
    if (AW_CUDA_CALL(cuInit, 0) != AW_OK)
        return AW_FAIL(AW_NO_DEVICE, "%s was loaded, but %s", aw_cuda_library.file,
                       aw_last_error());
    return AW_OK;
}

bool aw_cuda_driver_is_for_12(void) {
    int release = 0;
    return aw_cuda_load() == AW_OK && !aw_cuda.cuDriverGetVersion(&release) && release < 13000;
}

aw_status aw_cuda_check(int result, const char *function) {
    if (!result)
        return AW_OK;
    const char *name = NULL, *text = NULL;
    aw_cuda.cuGetErrorName(result, &name);
    aw_cuda.cuGetErrorString(result, &text);
    aw_set_error("%s failed with %s (%d): %s", function, name ? name : "an error", result,
                 text ? text : "no description");
    return result == AW_CUDA_ERROR_OUT_OF_MEMORY ? AW_OUT_OF_MEMORY
           : result == AW_CUDA_ERROR_NOT_FOUND   ? AW_NOT_FOUND
                                                 : AW_DRIVER_ERROR;
}

/* Keeps the scope's first failure. At exit the driver has already freed everything. */
static bool succeeded(aw_cuda_scope *scope, int result, const char *function) {
    bool moot = result == AW_CUDA_ERROR_DEINITIALIZED && scope->kind == AW_CALL_RELEASES;
    if (result && !moot && scope->status == AW_OK)
        scope->status = aw_cuda_check(result, function);
    return !result;
}

#define STEP(scope, function, ...) succeeded(scope, aw_cuda.function(__VA_ARGS__), #function)

bool aw_cuda_enter(aw_cuda_scope *scope, const aw_cuda_context *context, aw_call_kind kind) {
    *scope = (aw_cuda_scope){kind, .capture_mode = AW_CU_STREAM_CAPTURE_MODE_RELAXED};
    aw_status owned = aw_owner_claim(&owner, "CUDA");
    if (owned != AW_OK) {
        scope->status = kind == AW_CALL_RELEASES ? AW_OK : owned;
        return false;
    }
    void *current = NULL;
    if (!STEP(scope, cuCtxGetCurrent, &current))
        return false;
    if (current != context->primary) {
        scope->pushed = STEP(scope, cuCtxPushCurrent_v2, context->primary);
        if (!scope->pushed)
            return false;
    }
    if (kind == AW_CALL_QUEUES)
        return true;
    scope->relaxed = STEP(scope, cuThreadExchangeStreamCaptureMode, &scope->capture_mode);
    return scope->relaxed;
}

aw_status aw_cuda_leave(aw_cuda_scope *scope, int result, const char *function) {
    void *popped = NULL;
    succeeded(scope, result, function);
    /* These undo steps that worked, and the caller must learn what became of its own call. */
    if (scope->relaxed)
        aw_cuda.cuThreadExchangeStreamCaptureMode(&scope->capture_mode);
    if (scope->pushed)
        aw_cuda.cuCtxPopCurrent_v2(&popped);
    return scope->status;
}
