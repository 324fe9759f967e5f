#include "ops/common/walk.h"

#include "base/arithmetic.h"
#include "tile/divide.h"
#include "tile/family.h"

_Static_assert(AW_WALK_LOOPS == AW_MAX_LOOPS && AW_WALK_TENSORS == AW_LOOP_TENSORS,
               "a walk holds any nest");

aw_walk aw_walk_of(const aw_loops *loops) {
    aw_walk walk = {aw_loops_volume(loops), (int)aw_max(loops->count - 1, 0)};
    for (int i = 0; i < loops->count; i++) {
        bool inner = i < walk.inner_count;
        if (inner)
            walk.inner[i].size = aw_divisor64_of(loops->loop[i].size);
        for (int t = 0; t < AW_LOOP_TENSORS; t++)
            (inner ? walk.inner[i].stride : walk.outer_stride)[t] = loops->loop[i].stride[t];
    }
    return walk;
}

aw_launch_shape aw_pass_shape(int64_t blocks, int shared_bytes) {
    return (aw_launch_shape){
        {(uint32_t)aw_min(blocks, AW_GRID_WIDTH), (uint32_t)aw_ceil_div(blocks, AW_GRID_WIDTH), 1},
        AW_PASS_THREADS,
        (uint32_t)shared_bytes,
        .early_start = true};
}

double aw_gpu_pass_microseconds(const aw_device_info *device, int launches, double bytes) {
    return 2.5 * launches + 1.15 * bytes / aw_bytes_per_microsecond(device);
}
