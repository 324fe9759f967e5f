/* For tests/sim/check-abi: CUDA's virtual memory and graphs. */
#include "driver/cuda/graph_abi.h"
#include "driver/cuda/memory_abi.h"

/* cuda.h declares this older form only for the driver itself; its type is in cudaTypedefs.h. */
#include <cudaTypedefs.h>
extern __typeof__(*PFN_cuStreamGetCaptureInfo_v11030()) cuStreamGetCaptureInfo_v2;

AW_CUDA_MEMORY_FUNCTIONS(FUNCTION)
AW_CUDA_GRAPH_FUNCTIONS(FUNCTION)
AW_CUDA_EDGE_FUNCTIONS(FUNCTION)
AW_CUDA_CAPTURE_FUNCTIONS(FUNCTION)

STRUCT(aw_cu_pages, CUmemAllocationProp)
FIELD(aw_cu_pages, location_type, CUmemAllocationProp, location.type)
FIELD(aw_cu_pages, device, CUmemAllocationProp, location.id)
STRUCT(aw_cu_access, CUmemAccessDesc)
FIELD(aw_cu_access, device, CUmemAccessDesc, location.id)
FIELD(aw_cu_access, flags, CUmemAccessDesc, flags)

STRUCT(aw_cu_kernel_node, CUDA_KERNEL_NODE_PARAMS_v2)
FIELD(aw_cu_kernel_node, grid, CUDA_KERNEL_NODE_PARAMS_v2, gridDimX)
FIELD(aw_cu_kernel_node, block, CUDA_KERNEL_NODE_PARAMS_v2, blockDimX)
FIELD(aw_cu_kernel_node, shared_bytes, CUDA_KERNEL_NODE_PARAMS_v2, sharedMemBytes)
FIELD(aw_cu_kernel_node, parameters, CUDA_KERNEL_NODE_PARAMS_v2, kernelParams)
STRUCT(aw_cu_fill_node, CUDA_MEMSET_NODE_PARAMS)
FIELD(aw_cu_fill_node, value, CUDA_MEMSET_NODE_PARAMS, value)
FIELD(aw_cu_fill_node, element_bytes, CUDA_MEMSET_NODE_PARAMS, elementSize)
FIELD(aw_cu_fill_node, width, CUDA_MEMSET_NODE_PARAMS, width)
FIELD(aw_cu_fill_node, height, CUDA_MEMSET_NODE_PARAMS, height)
STRUCT(aw_cu_copy_node, CUDA_MEMCPY3D)
FIELD(aw_cu_copy_node, from.memory_type, CUDA_MEMCPY3D, srcMemoryType)
FIELD(aw_cu_copy_node, from.device, CUDA_MEMCPY3D, srcDevice)
FIELD(aw_cu_copy_node, to.memory_type, CUDA_MEMCPY3D, dstMemoryType)
FIELD(aw_cu_copy_node, to.device, CUDA_MEMCPY3D, dstDevice)
FIELD(aw_cu_copy_node, width, CUDA_MEMCPY3D, WidthInBytes)
STRUCT(aw_cu_edge, CUgraphEdgeData)
FIELD(aw_cu_edge, from_port, CUgraphEdgeData, from_port)
FIELD(aw_cu_edge, type, CUgraphEdgeData, type)
