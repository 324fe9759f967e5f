/* NVIDIA's run-time compiler. */
#include "base/memory.h"
#include "base/os.h"
#include "driver/cuda/api.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARCHITECTURES = 128 };

static struct { AW_NVRTC_FUNCTIONS(AW_SYMBOL_FIELD) } nvrtc;

static aw_library library;
static char version_text[32];

#define CALL(function, ...) check(nvrtc.function(__VA_ARGS__), #function)

static aw_status check(int result, const char *function) {
    if (!result)
        return AW_OK;
    return AW_FAIL(AW_DRIVER_ERROR, "%s failed with %s", function,
                   nvrtc.nvrtcGetErrorString(result));
}

static aw_status find(void) {
    static const char *const files[] = {"libnvrtc.so.13", "libnvrtc.so.12", NULL};
    bool only_12 = aw_cuda_driver_is_for_12();
    const aw_library_desc desc = {
        .title = "NVRTC",
        .cure = only_12
                    ? "install CUDA 12's, to suit the driver (pip install nvidia-cuda-nvrtc-cu12)"
                    : "install the CUDA toolkit (or pip install nvidia-cuda-nvrtc)",
        .variable = "ANYWAVE_NVRTC_LIBRARY",
        .files = files + only_12,
        .folders =
            (const char *const[]){"$CUDA_HOME/lib64", "$CUDA_PATH/lib64", "$CONDA_PREFIX/lib",
                                  "/usr/local/cuda/lib64", "/usr/local/cuda-*/lib64",
                                  "/opt/cuda/lib64", "$PIP/nvidia/{cu13,cuda_nvrtc}/lib", NULL},
        .symbols = (const char *const[]){AW_NVRTC_FUNCTIONS(AW_SYMBOL_NAME) NULL},
        .table = &nvrtc,
    };
    return aw_library_load(&library, &desc, NULL);
}

static aw_status version(const char **text) {
    static aw_mutex lock = AW_MUTEX_INIT;
    static atomic_bool ready;
    *text = version_text;
    if (ready)
        return AW_OK;
    int major = 0, minor = 0;
    char builtins[64];
    AW_TRY(find());
    AW_TRY(CALL(nvrtcVersion, &major, &minor));
    /* NVRTC opens this by name, which fails if its own folder is not on the library path. */
    snprintf(builtins, sizeof builtins, "libnvrtc-builtins.so.%d.%d", major, minor);
    aw_library_preload(&library, builtins);
    aw_lock(&lock);
    if (!ready)
        snprintf(version_text, sizeof version_text, "nvrtc %d.%d", major, minor);
    ready = true;
    aw_unlock(&lock);
    return AW_OK;
}

/* The newest compute capability that NVRTC knows, and that is no newer than the card's. */
static aw_status nearest_known(int capability, int *nearest) {
    int count = 0, known[MOST_ARCHITECTURES];
    AW_TRY(CALL(nvrtcGetNumSupportedArchs, &count));
    if (count > MOST_ARCHITECTURES)
        return AW_FAIL(AW_DRIVER_ERROR, "%s lists %d architectures", version_text, count);
    AW_TRY(CALL(nvrtcGetSupportedArchs, known));
    *nearest = 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= capability && known[i] > *nearest)
            *nearest = known[i];
    if (!*nearest)
        return AW_FAIL(AW_UNSUPPORTED,
                       "sm_%d is too old for %s; set ANYWAVE_NVRTC_LIBRARY to an earlier NVRTC",
                       capability, version_text);
    return AW_OK;
}

/* A card that is newer than NVRTC gets PTX, which its driver finishes. */
static aw_status choose_architecture(const char *target, char option[64], bool *ptx) {
    char *rest = NULL;
    long capability = strncmp(target, "sm_", 3) ? 0 : strtol(target + 3, &rest, 10);
    if (capability < 10 || capability > 9999 || (*rest && strcmp(target, "sm_90a") != 0))
        return AW_FAIL(AW_INVALID, "\"%s\" is not an NVIDIA target, such as sm_80", target);
    int nearest = 0;
    AW_TRY(nearest_known((int)capability, &nearest));
    *ptx = nearest != capability;
    /* The "a" brings wgmma, and only an sm_90 card runs the result. */
    snprintf(option, 64, "--gpu-architecture=%s_%d%s", *ptx ? "compute" : "sm", nearest,
             capability == 90 && !*ptx ? "a" : "");
    return AW_OK;
}

static aw_status take_code(void *program, bool ptx, aw_blob *code) {
    size_t size = 0;
    AW_TRY(ptx ? CALL(nvrtcGetPTXSize, program, &size) : CALL(nvrtcGetCUBINSize, program, &size));
    char *bytes = aw_host_new(size);
    if (!bytes)
        return AW_OUT_OF_MEMORY;
    aw_status status =
        ptx ? CALL(nvrtcGetPTX, program, bytes) : CALL(nvrtcGetCUBIN, program, bytes);
    if (status == AW_OK)
        *code = (aw_blob){bytes, size};
    else
        aw_host_free(bytes);
    return status;
}

static aw_status compile(const char *source, const char *name, const char *target, aw_blob *code) {
    const char *compiler = NULL;
    char architecture[64];
    bool ptx = false;
    void *program = NULL;
    *code = (aw_blob){0};
    AW_TRY(version(&compiler));
    AW_TRY(choose_architecture(target, architecture, &ptx));
    AW_TRY(CALL(nvrtcCreateProgram, &program, source, name, 0, NULL, NULL));
    const char *options[] = {architecture, "--std=c++17"};
    aw_status status = CALL(nvrtcCompileProgram, program, AW_COUNT(options), options);
    if (status == AW_OK)
        status = take_code(program, ptx, code);
    else
        status = aw_compile_failure(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog,
                                    name, target);
    nvrtc.nvrtcDestroyProgram(&program);
    return status;
}

const aw_compiler aw_nvrtc = {.version = version, .compile = compile};
