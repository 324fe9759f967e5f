#include "driver/hip/api.h"

aw_hip_functions aw_hip;
aw_library aw_hip_library;

const char *const aw_rocm_folders[] = {
    "$ROCM_PATH/lib",
    "$HIP_PATH/lib",
    "$CONDA_PREFIX/lib",
    "/opt/rocm/lib",
    "/opt/rocm-*/lib",
    "$PIP/{_rocm_sdk_core,torch}/lib",
    NULL,
};

static aw_owner owner;

/* HIP crashes if it is called once its own destructors have run. */
static atomic_bool exiting;

static const aw_library_desc libamdhip64 = {
    .title = "AMD's HIP runtime",
    .cure = "install ROCm 6 or 7",
    .variable = "ANYWAVE_HIP_LIBRARY",
    .files = (const char *const[]){"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so", NULL},
    .folders = aw_rocm_folders,
    .symbols = (const char *const[]){AW_HIP_FUNCTIONS(AW_SYMBOL_NAME) NULL},
    .table = &aw_hip,
};

static void note_exit(void) {
    exiting = true;
}

static aw_status still_usable(void) {
    if (exiting)
        return AW_FAIL(AW_NO_DEVICE, "HIP cannot be used while the process exits");
    return aw_owner_claim(&owner, "HIP");
}

aw_status aw_hip_load(void) {
    return aw_library_load(&aw_hip_library, &libamdhip64, NULL);
}

aw_status aw_hip_init(void) {
    static atomic_flag watching = ATOMIC_FLAG_INIT;
    AW_TRY(aw_hip_load());
    AW_TRY(still_usable());
    if (AW_HIP_CALL(hipInit, 0) != AW_OK)
        return AW_FAIL(AW_NO_DEVICE,
                       "%s was loaded, but %s. With an AMD GPU, check that you may open /dev/kfd",
                       aw_hip_library.file, aw_last_error());
    if (!atomic_flag_test_and_set(&watching))
        aw_os_at_exit(note_exit);
    return AW_OK;
}

aw_status aw_hip_check(int result, const char *function) {
    if (!result)
        return AW_OK;
    aw_set_error("%s failed with %s (%d): %s", function, aw_hip.hipGetErrorName(result), result,
                 aw_hip.hipGetErrorString(result));
    /* ROCm 7 keeps an error until it is read, and the host would take ours for its own. */
    aw_hip.hipGetLastError();
    return result == aw_hipErrorOutOfMemory ? AW_OUT_OF_MEMORY
           : result == aw_hipErrorNotFound  ? AW_NOT_FOUND
                                            : AW_DRIVER_ERROR;
}

#define STEP(scope, ...) (((scope)->status = AW_HIP_CALL(__VA_ARGS__)) == AW_OK)

bool aw_hip_enter(aw_hip_scope *scope, const aw_hip_context *context, aw_call_kind kind) {
    *scope = (aw_hip_scope){.capture_mode = aw_hipStreamCaptureModeRelaxed};
    aw_status usable = still_usable();
    if (usable != AW_OK) {
        scope->status = kind == AW_CALL_RELEASES ? AW_OK : usable;
        return false;
    }
    if (!STEP(scope, hipGetDevice, &scope->device))
        return false;
    if (scope->device != context->device) {
        scope->switched = STEP(scope, hipSetDevice, context->device);
        if (!scope->switched)
            return false;
    }
    if (kind == AW_CALL_QUEUES)
        return true;
    scope->relaxed = STEP(scope, hipThreadExchangeStreamCaptureMode, &scope->capture_mode);
    return scope->relaxed;
}

aw_status aw_hip_leave(aw_hip_scope *scope, int result, const char *function) {
    if (result)
        scope->status = aw_hip_check(result, function);
    /* These undo steps that worked, and the caller must learn what became of its own call. */
    if (scope->relaxed)
        aw_hip.hipThreadExchangeStreamCaptureMode(&scope->capture_mode);
    if (scope->switched)
        aw_hip.hipSetDevice(scope->device);
    return scope->status;
}
