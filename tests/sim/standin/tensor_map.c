/* Stands in for cuTensorMapEncodeTiled, with the rules that cuda.h gives for it. */
#include "models/tensor_map.h"

#include "driver/cuda/abi.h"
#include "standin/core.h"

#include <string.h>

AW_CUDA_FUNCTIONS(SIM_DECLARE)

#define RULE(condition)                                                                            \
    SIM_TRY((condition) ? 0 : sim_refuse(SIM_INVALID_VALUE, "a tensor map needs %s", #condition))

int cuTensorMapEncodeTiled(void *map, int type, uint32_t rank, const void *address,
                           const uint64_t *shape, const uint64_t *strides, const uint32_t *box,
                           const uint32_t *steps, int interleave, int swizzle, int promotion,
                           int fill) {
    static const unsigned char type_bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};
    SIM_CUDA_ENTRY();
    RULE(device->capability >= 90);
    RULE((uintptr_t)map % 64 == 0);
    RULE((uintptr_t)address % 16 == 0 && sim_is_device_memory(address, 1));
    RULE(type >= 0 && type < (int)sizeof type_bytes);
    RULE(rank >= 1 && rank <= 5);
    RULE(swizzle >= 0 && swizzle <= 3 && promotion >= 0 && promotion <= 3);
    RULE(interleave == 0 && fill == 0); /* nothing else is modelled */
    sim_tensor_map made = {.address = address,
                           .rank = (unsigned char)rank,
                           .element_bytes = type_bytes[type],
                           .swizzle_bytes = swizzle ? 16 << swizzle : 0,
                           .magic = SIM_TENSOR_MAP_MAGIC};
    for (uint32_t axis = 0; axis < rank; axis++) {
        RULE(shape[axis] >= 1 && shape[axis] <= 1ULL << 32);
        RULE(axis == 0 || (strides[axis - 1] % 16 == 0 && strides[axis - 1] < 1ULL << 40));
        RULE(box[axis] >= 1 && box[axis] <= 256);
        RULE(steps[axis] >= 1 && steps[axis] <= 8);
        made.shape[axis] = shape[axis];
        made.strides[axis] = axis ? strides[axis - 1] : made.element_bytes;
        made.box[axis] = (unsigned short)box[axis];
        made.steps[axis] = axis ? (unsigned char)steps[axis] : 1; /* the first is ignored */
    }
    uint32_t row_bytes = box[0] * made.element_bytes;
    RULE(row_bytes % 16 == 0);
    RULE(!swizzle || row_bytes <= made.swizzle_bytes);
    _Static_assert(sizeof made <= 128, "it must fit a CUtensorMap");
    memcpy(map, &made, sizeof made);
    return 0;
}
