/* Virtual memory on AMD GPUs. Releases of ROCm that advertise it have refused mappings, lost writes
 * and kept freed memory, so this table asks for the self-check. */
#include "driver/memory.h"

#include "driver/extension.h"
#include "driver/hip/api.h"
#include "driver/hip/memory_abi.h"

AW_EXTENSION(vmm, aw_hip_library, AW_HIP_MEMORY_FUNCTIONS);
AW_EXTENSION(fences, aw_hip_library, AW_HIP_FENCE_FUNCTIONS);

#define MANAGE(context, ...) AW_HIP_TABLE_IN(vmm, context, AW_CALL_MANAGES, __VA_ARGS__)
#define RELEASE(context, ...) AW_HIP_TABLE_IN(vmm, context, AW_CALL_RELEASES, __VA_ARGS__)

static aw_hip_pages pages_on(const aw_hip_context *hip) {
    return (aw_hip_pages){.type = aw_hipMemAllocationTypePinned,
                          .location_type = aw_hipMemLocationTypeDevice,
                          .device = hip->device};
}

static aw_status granularity(void *context, size_t *bytes) {
    const aw_hip_pages kind = pages_on(context);
    int supported = 0;
    AW_TRY(aw_extension_bind(&vmm_extension));
    AW_TRY(AW_HIP_IN(context, AW_CALL_MANAGES, hipDeviceGetAttribute, &supported,
                     aw_hipDeviceAttributeVirtualMemoryManagementSupported, kind.device));
    if (!supported)
        return AW_FAIL(AW_UNSUPPORTED, "the driver offers none on this GPU");
    return MANAGE(context, hipMemGetAllocationGranularity, bytes, &kind,
                  aw_hipMemAllocationGranularityMinimum);
}

static aw_status reserve(void *context, size_t bytes, size_t alignment, void **address) {
    return MANAGE(context, hipMemAddressReserve, address, bytes, alignment, NULL, 0);
}

static aw_status unreserve(void *context, void *address, size_t bytes) {
    return RELEASE(context, hipMemAddressFree, address, bytes);
}

static aw_status pages_create(void *context, size_t bytes, void **pages) {
    const aw_hip_pages kind = pages_on(context);
    return MANAGE(context, hipMemCreate, pages, bytes, &kind, 0);
}

static aw_status pages_destroy(void *context, void *pages) {
    return RELEASE(context, hipMemRelease, pages);
}

static aw_status unmap(void *context, void *address, size_t bytes) {
    return RELEASE(context, hipMemUnmap, address, bytes);
}

static aw_status map(void *context, void *address, size_t bytes, void *pages) {
    const aw_hip_context *hip = context;
    const aw_hip_access access = {aw_hipMemLocationTypeDevice, hip->device,
                                  aw_hipMemAccessFlagsProtReadWrite};
    AW_TRY(MANAGE(context, hipMemMap, address, bytes, 0, pages, 0));
    aw_status status = MANAGE(context, hipMemSetAccess, address, bytes, &access, 1);
    if (status != AW_OK)
        unmap(context, address, bytes);
    return status;
}

static aw_status free_bytes(void *context, size_t *bytes) {
    size_t total = 0;
    return MANAGE(context, hipMemGetInfo, bytes, &total);
}

static aw_status fence_create(void *context, void **event) {
    AW_TRY(aw_extension_bind(&fences_extension));
    return AW_HIP_TABLE_IN(fences, context, AW_CALL_MANAGES, hipEventCreateWithFlags, event,
                           aw_hipEventDisableTiming);
}

/* hipEventSynchronize looks at the event's stream. It breaks a capture in any mode
 * (ROCm/rocm-systems#3169), and reads a stream that is destroyed (ROCm/clr#157). So fences are
 * waited for through a relay: a stream of our own that is never captured and never destroyed. */
static aw_status relay_after(void *context, void *event, void **relay) {
    static void *_Atomic relays[AW_MOST_DEVICES];
    void *_Atomic *own = &relays[((const aw_hip_context *)context)->device];
    if (!*own) {
        void *fresh = NULL, *none = NULL;
        AW_TRY(AW_HIP_IN(context, AW_CALL_MANAGES, hipStreamCreateWithFlags, &fresh,
                         aw_hipStreamNonBlocking));
        if (!atomic_compare_exchange_strong(own, &none, fresh))
            AW_TRY(AW_HIP_IN(context, AW_CALL_RELEASES, hipStreamDestroy, fresh));
    }
    *relay = *own;
    return AW_HIP_IN(context, AW_CALL_MANAGES, hipStreamWaitEvent, *relay, event, 0);
}

static aw_status fence_wait(void *context, void *event) {
    void *relay = NULL;
    AW_TRY(relay_after(context, event, &relay));
    return AW_HIP_IN(context, AW_CALL_MANAGES, hipStreamSynchronize, relay);
}

static aw_status fence_detach(void *context, void *event) {
    void *relay = NULL;
    AW_TRY(relay_after(context, event, &relay));
    return AW_HIP_IN(context, AW_CALL_MANAGES, hipEventRecord, event, relay);
}

static aw_status wait_idle(void *context) {
    return AW_HIP_IN(context, AW_CALL_RELEASES, hipDeviceSynchronize, );
}

const aw_memory_driver aw_hip_memory = {
    .aliases = true,
    .granularity = granularity,
    .reserve = reserve,
    .unreserve = unreserve,
    .pages_create = pages_create,
    .pages_destroy = pages_destroy,
    .map = map,
    .unmap = unmap,
    .free_bytes = free_bytes,
    .fence_create = fence_create,
    .fence_wait = fence_wait,
    .fence_detach = fence_detach,
    .wait_idle = wait_idle,
};
