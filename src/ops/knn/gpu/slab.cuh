/* The order in which a slab's rows are screened. */
#ifndef AW_OPS_KNN_GPU_SLAB_CUH
#define AW_OPS_KNN_GPU_SLAB_CUH

#include "ops/knn/distance.cuh"
#include "tile/divide.cuh"

#include "ops/knn/gpu/gpu_args.h"

DEVICE u32 row_at(const aw_knn_slab *slab, u32 position) {
    u64 distance = (u64)position * (u32)slab->leap;
    return (u32)(slab->first + take_digit64(&distance, slab->count));
}

#endif
