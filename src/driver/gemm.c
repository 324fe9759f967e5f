#include "driver/gemm_library.h"

#include "base/os.h"
#include "driver/vendor.h"

/* One library on one device. Its handle is made once and never destroyed. */
typedef struct session {
    aw_mutex lock;
    void *handle;
    atomic_bool refused; /* the library would not start on this card */
} session;

typedef struct call {
    const aw_gemm_library *library;
    session *session;
    const aw_device_info *device;
    aw_gemm *gemm;
    void *stream;
} call;

static session sessions[2][2][AW_MOST_DEVICES];

static void init_sessions(void) {
    for (int kind = 0; kind < 4; kind++)
        for (int ordinal = 0; ordinal < AW_MOST_DEVICES; ordinal++)
            sessions[kind / 2][kind % 2][ordinal].lock = (aw_mutex)AW_MUTEX_INIT;
}

static call call_for(const aw_device_info *device, aw_gemm_backend backend) {
    static const aw_gemm_library *const libraries[2][2] = {{&aw_cublas, &aw_cublaslt},
                                                           {&aw_rocblas, &aw_hipblaslt}};
    static aw_once once = AW_ONCE_INIT;
    aw_call_once(&once, init_sessions);
    bool amd = device->backend == AW_HIP, light = backend == AW_GEMM_BLASLT;
    return (call){libraries[amd][light], &sessions[amd][light][device->ordinal], device};
}

const void *aw_gemm_scalar(const aw_gemm *gemm, bool one) {
    static const float singles[] = {0, 1};
    static const double doubles[] = {0, 1};
    return gemm->dtype == AW_F64 ? (const void *)&doubles[one] : &singles[one];
}

static aw_status check_not_refused(const call *c) {
    if (c->session->refused)
        return AW_FAIL(AW_UNSUPPORTED, "the library does not start on %s", c->device->name);
    return AW_OK;
}

aw_status aw_gemm_available(const aw_device_info *device, aw_gemm_backend backend) {
    call c = call_for(device, backend);
    if (c.library->load(device->target) != AW_OK)
        return AW_FAIL(AW_UNSUPPORTED, "%s", aw_last_error());
    return check_not_refused(&c);
}

static aw_status prepare(void *argument) {
    const call *c = argument;
    AW_TRY(check_not_refused(c)); /* another thread may have tried while this one waited */
    if (!c->session->handle) {
        void *handle = NULL;
        aw_status status = c->library->create(&handle);
        c->session->refused = status != AW_OK && status != AW_OUT_OF_MEMORY;
        AW_TRY(c->session->refused ? AW_UNSUPPORTED : status);
        c->session->handle = handle;
    }
    return c->library->choose ? c->library->choose(c->session->handle, c->gemm) : AW_OK;
}

static aw_status run(void *argument) {
    const call *c = argument;
    return c->library->run(c->session->handle, c->stream, c->gemm);
}

static aw_status in_session(call *c, void *context, aw_gemm_work work) {
    aw_lock(&c->session->lock);
    aw_status status = c->library->within(context, work, c);
    aw_unlock(&c->session->lock);
    return status;
}

aw_status aw_gemm_prepare(const aw_device_info *device, void *context, aw_gemm *gemm) {
    AW_TRY(aw_gemm_available(device, gemm->backend));
    call c = call_for(device, gemm->backend);
    c.gemm = gemm;
    return in_session(&c, context, prepare);
}

aw_status aw_gemm_run(const aw_device_info *device, void *context, void *stream,
                      const aw_gemm *gemm) {
    aw_gemm aligned = *gemm;
    aligned.scratch = (char *)gemm->scratch + -(uintptr_t)gemm->scratch % AW_GEMM_ALIGNMENT;
    call c = call_for(device, gemm->backend);
    c.gemm = &aligned;
    c.stream = stream;
    return in_session(&c, context, run);
}
