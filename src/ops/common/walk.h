/* The host's side of the memory-bound GPU kernels. */
#ifndef AW_OPS_COMMON_WALK_H
#define AW_OPS_COMMON_WALK_H

#include "ops/common/loops.h"
#include "ops/common/walk_args.h"
#include "plan/solver.h"

aw_walk aw_walk_of(const aw_loops *loops);

/* A launch of at least so many blocks, which block_index() in walk.cuh numbers. */
aw_launch_shape aw_pass_shape(int64_t blocks, int shared_bytes);

/* A solver's estimate for so many launches, which read and write so many bytes in all. */
double aw_gpu_pass_microseconds(const aw_device_info *device, int launches, double bytes);

#endif
