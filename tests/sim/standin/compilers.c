/* Stands in for NVRTC, hipRTC and comgr. */
#include "driver/cuda/abi.h"
#include "driver/hip/abi.h"
#include "standin/build.h"
#include "standin/core.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

AW_NVRTC_FUNCTIONS(SIM_DECLARE)
AW_HIPRTC_FUNCTIONS(SIM_DECLARE)
AW_COMGR_FUNCTIONS(SIM_DECLARE)

enum { INVALID_INPUT = 3, INVALID_PROGRAM = 4, INVALID_OPTION = 5, COMPILATION_FAILED = 6 };

static const int capabilities[] = {70, 75, 80, 86, 89, 90, 100, 120};

typedef struct program {
    sim_object object;
    char name[128];
    sim_code *code;
    bool compiled;
    char *log;
} program;

static size_t code_bytes(const char *source) {
    return sizeof(sim_code) + strlen(source) + 1;
}

static int create(void **handle, const char *source, const char *name, int headers) {
    if (!source || headers)
        return INVALID_INPUT;
    program *p = sim_object_new("program", NULL, sizeof *p);
    snprintf(p->name, sizeof p->name, "%s", name ? name : "");
    p->code = sim_zeroed(code_bytes(source));
    memcpy(p->code->magic, SIM_CODE_MAGIC, sizeof SIM_CODE_MAGIC);
    memcpy(p->code->source, source, strlen(source) + 1);
    *handle = p;
    return 0;
}

static int check(const program *p) {
    return sim_object_check(p, "program", NULL) ? INVALID_PROGRAM : 0;
}

static int destroy(void **handle) {
    program *p = *handle;
    SIM_TRY(check(p));
    free(p->code);
    free(p->log);
    sim_object_delete(p);
    *handle = NULL;
    return 0;
}

static int read_target(program *p, const char *prefix, int count, const char *const *options) {
    SIM_TRY(check(p));
    for (int i = 0; i < count; i++)
        if (!strncmp(options[i], prefix, strlen(prefix)))
            snprintf(p->code->target, sizeof p->code->target, "%s", options[i] + strlen(prefix));
    return *p->code->target ? 0 : INVALID_OPTION;
}

/* A program is usually named after its kernel, and then one build serves the load as well. */
static int compile(program *p) {
    p->compiled = sim_build(p->code, p->name, &p->log) != NULL;
    if (!p->compiled) {
        free(p->log);
        p->log = NULL;
        p->compiled = sim_build(p->code, NULL, &p->log) != NULL;
    }
    return p->compiled ? 0 : COMPILATION_FAILED;
}

/* Each gives its size, its bytes, or both. */
static int give_log(const program *p, size_t *bytes, char *to) {
    SIM_TRY(check(p));
    const char *log = p->log ? p->log : "";
    if (bytes)
        *bytes = strlen(log) + 1;
    if (to)
        memcpy(to, log, strlen(log) + 1);
    return 0;
}

static int give_code(const program *p, bool ptx, size_t *bytes, char *to) {
    SIM_TRY(check(p));
    if (!p->compiled || ptx != !strncmp(p->code->target, "compute_", 8))
        return sim_refuse(INVALID_PROGRAM, "%s has no such output", p->name);
    if (bytes)
        *bytes = code_bytes(p->code->source);
    if (to)
        memcpy(to, p->code, code_bytes(p->code->source));
    return 0;
}

/* An entry point that only passes its arguments on. */
#define FORWARD(name, parameters, call)                                                            \
    int name parameters {                                                                          \
        SIM_ENTRY();                                                                               \
        return call;                                                                               \
    }

/* clang-format off */
FORWARD(nvrtcDestroyProgram, (void **handle), destroy(handle))
FORWARD(nvrtcGetProgramLogSize, (void *handle, size_t *bytes), give_log(handle, bytes, NULL))
FORWARD(nvrtcGetProgramLog, (void *handle, char *log), give_log(handle, NULL, log))
FORWARD(nvrtcGetCUBINSize, (void *handle, size_t *bytes), give_code(handle, false, bytes, NULL))
FORWARD(nvrtcGetCUBIN, (void *handle, char *code), give_code(handle, false, NULL, code))
FORWARD(nvrtcGetPTXSize, (void *handle, size_t *bytes), give_code(handle, true, bytes, NULL))
FORWARD(nvrtcGetPTX, (void *handle, char *code), give_code(handle, true, NULL, code))

FORWARD(hiprtcDestroyProgram, (void **handle), destroy(handle))
FORWARD(hiprtcGetProgramLogSize, (void *handle, size_t *bytes), give_log(handle, bytes, NULL))
FORWARD(hiprtcGetProgramLog, (void *handle, char *log), give_log(handle, NULL, log))
FORWARD(hiprtcGetCodeSize, (void *handle, size_t *bytes), give_code(handle, false, bytes, NULL))
FORWARD(hiprtcGetCode, (void *handle, char *code), give_code(handle, false, NULL, code))
/* clang-format on */

/* No real compiler has version 0, so a cache never takes simulated code for real. */
int nvrtcVersion(int *major, int *minor) {
    SIM_ENTRY();
    *major = *minor = 0;
    return 0;
}

const char *nvrtcGetErrorString(int error) {
    return error == COMPILATION_FAILED ? "NVRTC_ERROR_COMPILATION" : "a simulated error";
}

int nvrtcGetNumSupportedArchs(int *count) {
    SIM_ENTRY();
    *count = sizeof capabilities / sizeof *capabilities;
    return 0;
}

int nvrtcGetSupportedArchs(int *known) {
    SIM_ENTRY();
    memcpy(known, capabilities, sizeof capabilities);
    return 0;
}

int nvrtcCreateProgram(void **handle, const char *source, const char *name, int headers,
                       const char *const *texts, const char *const *names) {
    SIM_ENTRY();
    (void)texts, (void)names;
    return create(handle, source, name, headers);
}

int nvrtcCompileProgram(void *handle, int count, const char *const *options) {
    SIM_ENTRY();
    program *p = handle;
    SIM_TRY(read_target(p, "--gpu-architecture=", count, options));
    const char *number = strchr(p->code->target, '_');
    for (size_t i = 0; number && i < sizeof capabilities / sizeof *capabilities; i++)
        if (strtol(number + 1, NULL, 10) == capabilities[i])
            return compile(p);
    return INVALID_OPTION;
}

const char *hiprtcGetErrorString(int error) {
    return error == COMPILATION_FAILED ? "HIPRTC_ERROR_COMPILATION" : "a simulated error";
}

int hiprtcCreateProgram(void **handle, const char *source, const char *name, int headers,
                        const char *const *texts, const char *const *names) {
    SIM_ENTRY();
    (void)texts, (void)names;
    return create(handle, source, name, headers);
}

int hiprtcCompileProgram(void *handle, int count, const char *const *options) {
    SIM_ENTRY();
    program *p = handle;
    SIM_TRY(read_target(p, "--offload-arch=", count, options));
    if (!sim_target_known(p->code->target)) {
        sim_refuse(0, "hipRTC crashes on %s, which it does not know", p->code->target);
        abort();
    }
    return compile(p);
}

void amd_comgr_get_version(size_t *major, size_t *minor) {
    *major = *minor = 0;
}

int amd_comgr_get_isa_metadata(const char *name, void **metadata) {
    static const char triple[] = "amdgcn-amd-amdhsa--";
    SIM_ENTRY();
    if (strncmp(name, triple, strlen(triple)) != 0 || !sim_target_known(name + strlen(triple)))
        return 2; /* AMD_COMGR_STATUS_ERROR_INVALID_ARGUMENT */
    *metadata = sim_object_new("metadata", NULL, sizeof(sim_object));
    return 0;
}

int amd_comgr_destroy_metadata(void *metadata) {
    SIM_ENTRY();
    SIM_TRY(sim_object_check(metadata, "metadata", NULL));
    sim_object_delete(metadata);
    return 0;
}
