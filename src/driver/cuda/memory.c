/* Virtual memory on NVIDIA GPUs. */
#include "driver/memory.h"

#include "driver/cuda/api.h"
#include "driver/cuda/memory_abi.h"
#include "driver/extension.h"

AW_EXTENSION(vmm, aw_cuda_library, AW_CUDA_MEMORY_FUNCTIONS);

#define MANAGE(context, ...) AW_CUDA_TABLE_IN(vmm, context, AW_CALL_MANAGES, __VA_ARGS__)
#define RELEASE(context, ...) AW_CUDA_TABLE_IN(vmm, context, AW_CALL_RELEASES, __VA_ARGS__)

static aw_cu_pages pages_on(const aw_cuda_context *cuda) {
    return (aw_cu_pages){.type = AW_CU_MEM_ALLOCATION_TYPE_PINNED,
                         .location_type = AW_CU_MEM_LOCATION_TYPE_DEVICE,
                         .device = cuda->device};
}

static aw_status granularity(void *context, size_t *bytes) {
    const aw_cu_pages kind = pages_on(context);
    int supported = 0;
    AW_TRY(aw_extension_bind(&vmm_extension));
    AW_TRY(AW_CUDA_IN(context, AW_CALL_MANAGES, cuDeviceGetAttribute, &supported,
                      AW_CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, kind.device));
    if (!supported)
        return AW_FAIL(AW_UNSUPPORTED, "the driver offers none on this GPU");
    return MANAGE(context, cuMemGetAllocationGranularity, bytes, &kind,
                  AW_CU_MEM_ALLOC_GRANULARITY_MINIMUM);
}

static aw_status reserve(void *context, size_t bytes, size_t alignment, void **address) {
    return MANAGE(context, cuMemAddressReserve, address, bytes, alignment, NULL, 0);
}

static aw_status unreserve(void *context, void *address, size_t bytes) {
    return RELEASE(context, cuMemAddressFree, address, bytes);
}

static aw_status pages_create(void *context, size_t bytes, void **pages) {
    const aw_cu_pages kind = pages_on(context);
    return MANAGE(context, cuMemCreate, pages, bytes, &kind, 0);
}

static aw_status pages_destroy(void *context, void *pages) {
    return RELEASE(context, cuMemRelease, pages);
}

static aw_status unmap(void *context, void *address, size_t bytes) {
    return RELEASE(context, cuMemUnmap, address, bytes);
}

static aw_status map(void *context, void *address, size_t bytes, void *pages) {
    const aw_cuda_context *cuda = context;
    const aw_cu_access access = {AW_CU_MEM_LOCATION_TYPE_DEVICE, cuda->device,
                                 AW_CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    AW_TRY(MANAGE(context, cuMemMap, address, bytes, 0, pages, 0));
    aw_status status = MANAGE(context, cuMemSetAccess, address, bytes, &access, 1);
    if (status != AW_OK)
        unmap(context, address, bytes);
    return status;
}

static aw_status fence_create(void *context, void **event) {
    return AW_CUDA_IN(context, AW_CALL_MANAGES, cuEventCreate, event, AW_CU_EVENT_DISABLE_TIMING);
}

static aw_status fence_wait(void *context, void *event) {
    return AW_CUDA_IN(context, AW_CALL_MANAGES, cuEventSynchronize, event);
}

static aw_status wait_idle(void *context) {
    return AW_CUDA_IN(context, AW_CALL_RELEASES, cuCtxSynchronize, );
}

const aw_memory_driver aw_cuda_memory = {
    .aliases = true,
    .granularity = granularity,
    .reserve = reserve,
    .unreserve = unreserve,
    .pages_create = pages_create,
    .pages_destroy = pages_destroy,
    .map = map,
    .unmap = unmap,
    .fence_create = fence_create,
    .fence_wait = fence_wait,
    .wait_idle = wait_idle,
};
