#include "handle.h"

#include <anywave/settings.h>

#include <string.h>

/* Unasked, the CPU serves only where there is no GPU: a GPU's addresses would crash it. */
static aw_status open_device(aw_device **device) {
    aw_setting_info setting = {.size = sizeof setting};
    aw_status status = aw_setting_describe("device", &setting);
    if (status != AW_OK)
        return status;
    if (!strcmp(setting.value, "auto")) {
        bool gpu = aw_device_current(AW_HIP, device) == AW_OK ||
                   aw_device_current(AW_CUDA, device) == AW_OK;
        return gpu ? AW_OK : aw_device_current(AW_CPU, device);
    }
    for (aw_backend backend = AW_CPU; aw_backend_name(backend); backend++)
        if (!strcmp(setting.value, aw_backend_name(backend)))
            return aw_device_current(backend, device);
    return aw_device_open(setting.value, device);
}

miopenStatus_t miopenCreateWithStream(miopenHandle_t *handle, miopenAcceleratorQueue_t stream) {
    MI_NEW(handle);
    miopenHandle_t fresh = *handle;
    pthread_mutex_init(&fresh->lock, NULL);
    fresh->native = stream;
    miopenStatus_t status = mi_translate(open_device(&fresh->device));
    if (status == miopenStatusSuccess)
        status = mi_translate(aw_stream_wrap(fresh->device, stream, &fresh->stream));
    if (status != miopenStatusSuccess) {
        miopenDestroy(fresh);
        *handle = NULL;
    }
    return status;
}

miopenStatus_t miopenCreate(miopenHandle_t *handle) {
    return miopenCreateWithStream(handle, NULL);
}

miopenStatus_t miopenDestroy(miopenHandle_t handle) {
    if (!handle)
        return miopenStatusSuccess;
    mi_menu_cache_clear(&handle->menus);
    aw_event_destroy(handle->start);
    aw_event_destroy(handle->end);
    aw_stream_destroy(handle->stream);
    pthread_mutex_destroy(&handle->lock);
    free(handle);
    return miopenStatusSuccess;
}

static aw_status change_stream(miopenHandle_t handle, miopenAcceleratorQueue_t native) {
    aw_stream *stream = NULL;
    aw_status status = aw_stream_wrap(handle->device, native, &stream);
    if (status != AW_OK)
        return status;
    aw_stream_destroy(handle->stream);
    handle->stream = stream;
    handle->native = native;
    return AW_OK;
}

/* PyTorch calls this before everything that it does. */
miopenStatus_t miopenSetStream(miopenHandle_t handle, miopenAcceleratorQueue_t stream) {
    MI_REQUIRE(handle);
    pthread_mutex_lock(&handle->lock);
    aw_status status = stream == handle->native ? AW_OK : change_stream(handle, stream);
    pthread_mutex_unlock(&handle->lock);
    return mi_translate(status);
}

miopenStatus_t miopenGetStream(miopenHandle_t handle, miopenAcceleratorQueue_t *stream) {
    MI_REQUIRE(handle);
    MI_REQUIRE(stream);
    pthread_mutex_lock(&handle->lock);
    *stream = handle->native;
    pthread_mutex_unlock(&handle->lock);
    return miopenStatusSuccess;
}

miopenStatus_t miopenEnableProfiling(miopenHandle_t handle, bool enable) {
    MI_REQUIRE(handle);
    aw_status status = AW_OK;
    pthread_mutex_lock(&handle->lock);
    if (enable && !handle->start)
        status = aw_event_create(handle->device, &handle->start);
    if (enable && !handle->end && status == AW_OK)
        status = aw_event_create(handle->device, &handle->end);
    handle->profiling = enable && status == AW_OK;
    pthread_mutex_unlock(&handle->lock);
    return mi_translate(status);
}

aw_status mi_timer_start(miopenHandle_t handle) {
    handle->timed = false;
    return handle->profiling ? aw_event_record(handle->start, handle->stream) : AW_OK;
}

aw_status mi_timer_stop(miopenHandle_t handle) {
    aw_status status = handle->profiling ? aw_event_record(handle->end, handle->stream) : AW_OK;
    handle->timed = handle->profiling && status == AW_OK;
    return status;
}

miopenStatus_t miopenGetKernelTime(miopenHandle_t handle, float *milliseconds) {
    MI_REQUIRE(handle);
    MI_REQUIRE(milliseconds);
    double elapsed = 0;
    pthread_mutex_lock(&handle->lock);
    aw_status status =
        handle->timed ? aw_event_elapsed(handle->start, handle->end, &elapsed) : AW_OK;
    pthread_mutex_unlock(&handle->lock);
    *milliseconds = (float)elapsed;
    return mi_translate(status);
}
