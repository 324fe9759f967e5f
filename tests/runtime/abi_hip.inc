/* For tests/sim/check-abi: HIP's virtual memory and graphs. */
#include "driver/hip/graph_abi.h"
#include "driver/hip/memory_abi.h"

AW_HIP_MEMORY_FUNCTIONS(FUNCTION)
AW_HIP_FENCE_FUNCTIONS(FUNCTION)
AW_HIP_GRAPH_FUNCTIONS(FUNCTION)
AW_HIP_CAPTURE_FUNCTIONS(FUNCTION)

STRUCT(aw_hip_pages, hipMemAllocationProp)
FIELD(aw_hip_pages, location_type, hipMemAllocationProp, location.type)
FIELD(aw_hip_pages, device, hipMemAllocationProp, location.id)
STRUCT(aw_hip_access, hipMemAccessDesc)
FIELD(aw_hip_access, device, hipMemAccessDesc, location.id)
FIELD(aw_hip_access, flags, hipMemAccessDesc, flags)

STRUCT(aw_hip_kernel_node, hipKernelNodeParams)
FIELD(aw_hip_kernel_node, block, hipKernelNodeParams, blockDim)
FIELD(aw_hip_kernel_node, function, hipKernelNodeParams, func)
FIELD(aw_hip_kernel_node, grid, hipKernelNodeParams, gridDim)
FIELD(aw_hip_kernel_node, parameters, hipKernelNodeParams, kernelParams)
FIELD(aw_hip_kernel_node, shared_bytes, hipKernelNodeParams, sharedMemBytes)

/* Used only on ROCm 6, whose layout the header of 7.1 still has. */
#if HIP_VERSION < 70200000
STRUCT(aw_hip_fill_node, hipMemsetParams)
FIELD(aw_hip_fill_node, element_bytes, hipMemsetParams, elementSize)
FIELD(aw_hip_fill_node, height, hipMemsetParams, height)
FIELD(aw_hip_fill_node, value, hipMemsetParams, value)
FIELD(aw_hip_fill_node, width, hipMemsetParams, width)
#endif
