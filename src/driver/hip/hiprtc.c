/* AMD's run-time compiler, and comgr, the library behind it. */
#include "base/memory.h"
#include "base/os.h"
#include "driver/hip/api.h"

#include <stdio.h>
#include <string.h>

static struct { AW_HIPRTC_FUNCTIONS(AW_SYMBOL_FIELD) } hiprtc;

static struct { AW_COMGR_FUNCTIONS(AW_SYMBOL_FIELD) } comgr;

static const aw_library_desc libhiprtc = {
    .title = "hipRTC",
    .cure = "install ROCm 6 or 7",
    .variable = "ANYWAVE_HIPRTC_LIBRARY",
    .files = (const char *const[]){"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so", NULL},
    .folders = aw_rocm_folders,
    .symbols = (const char *const[]){AW_HIPRTC_FUNCTIONS(AW_SYMBOL_NAME) NULL},
    .table = &hiprtc,
};

static const aw_library_desc libcomgr = {
    .title = "ROCm's comgr",
    .cure = "install ROCm 6 or 7",
    .variable = "ANYWAVE_COMGR_LIBRARY",
    .files =
        (const char *const[]){"libamd_comgr.so.3", "libamd_comgr.so.2", "libamd_comgr.so", NULL},
    .folders = aw_rocm_folders,
    .symbols = (const char *const[]){AW_COMGR_FUNCTIONS(AW_SYMBOL_NAME) NULL},
    .table = &comgr,
};

static aw_library hiprtc_library, comgr_library;
static char version_text[96];

#define CALL(function, ...) check(hiprtc.function(__VA_ARGS__), #function)

static aw_status check(int result, const char *function) {
    if (!result)
        return AW_OK;
    return AW_FAIL(AW_DRIVER_ERROR, "%s failed with %s", function,
                   hiprtc.hiprtcGetErrorString(result));
}

static aw_status version(const char **text) {
    static aw_mutex lock = AW_MUTEX_INIT;
    static atomic_bool ready;
    *text = version_text;
    if (ready)
        return AW_OK;
    if (!aw_os_variable(libhiprtc.variable))
        aw_hip_load(); /* only to find the compiler of the same release */
    AW_TRY(aw_library_load(&hiprtc_library, &libhiprtc, &aw_hip_library));
    AW_TRY(aw_library_load(&comgr_library, &libcomgr, &hiprtc_library));
    /* hiprtcVersion says 9.0 in every release, so the release comes from the file's name. */
    const char *release = strstr(hiprtc_library.file, "libhiprtc.so.");
    size_t major = 0, minor = 0;
    comgr.amd_comgr_get_version(&major, &minor);
    aw_lock(&lock);
    if (!ready)
        snprintf(version_text, sizeof version_text, "hiprtc %.32s, comgr %zu.%zu",
                 release ? release + strlen("libhiprtc.so.") : "unnumbered", major, minor);
    ready = true;
    aw_unlock(&lock);
    return AW_OK;
}

/* hipRTC kills the process when it is given a generic target, an unknown one, or one with a feature
 * that the processor lacks. comgr refuses to describe the last two. */
static aw_status check_target(const char *target) {
    char name[128];
    void *metadata = NULL;
    if (strncmp(target, "gfx", 3) != 0 || strstr(target, "generic") ||
        snprintf(name, sizeof name, "amdgcn-amd-amdhsa--%s", target) >= (int)sizeof name)
        return AW_FAIL(AW_INVALID,
                       "\"%s\" is not an AMD GPU, such as gfx1100 or gfx90a:sramecc+:xnack-",
                       target);
    if (comgr.amd_comgr_get_isa_metadata(name, &metadata) != 0)
        return AW_FAIL(AW_UNSUPPORTED, "the compiler (%s) does not know %s; a later ROCm may",
                       version_text, target);
    comgr.amd_comgr_destroy_metadata(metadata);
    return AW_OK;
}

static aw_status take_code(void *program, aw_blob *code) {
    size_t size = 0;
    AW_TRY(CALL(hiprtcGetCodeSize, program, &size));
    char *bytes = aw_host_new(size);
    if (!bytes)
        return AW_OUT_OF_MEMORY;
    aw_status status = CALL(hiprtcGetCode, program, bytes);
    if (status == AW_OK)
        *code = (aw_blob){bytes, size};
    else
        aw_host_free(bytes);
    return status;
}

static aw_status compile(const char *source, const char *name, const char *target, aw_blob *code) {
    const char *compiler = NULL;
    char architecture[128];
    void *program = NULL;
    *code = (aw_blob){0};
    AW_TRY(version(&compiler));
    AW_TRY(check_target(target));
    AW_TRY(CALL(hiprtcCreateProgram, &program, source, name, 0, NULL, NULL));
    snprintf(architecture, sizeof architecture, "--offload-arch=%s", target);
    const char *options[] = {architecture, "-std=c++17", "-O3"};
    aw_status status = CALL(hiprtcCompileProgram, program, AW_COUNT(options), options);
    if (status == AW_OK)
        status = take_code(program, code);
    else
        status = aw_compile_failure(program, hiprtc.hiprtcGetProgramLogSize,
                                    hiprtc.hiprtcGetProgramLog, name, target);
    hiprtc.hiprtcDestroyProgram(&program);
    return status;
}

const aw_compiler aw_hiprtc = {.version = version, .compile = compile};
