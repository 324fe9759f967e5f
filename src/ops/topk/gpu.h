/* What top-k's GPU solvers share. */
#ifndef AW_OPS_TOPK_GPU_H
#define AW_OPS_TOPK_GPU_H

#include "ops/common/walk.h"
#include "ops/topk/gpu_args.h"
#include "ops/topk/topk.h"

enum { AW_TOPK_CYCLES_PER_MICROSECOND = 1800 };

/* A launch that is being put together. Its places are those of the pointers of the same names. */
typedef struct aw_topk_launch {
    const aw_spec *spec;
    aw_topk_args args;
    aw_place from, to, counts, progress;
} aw_topk_launch;

/* For all the rows, in one part each. */
aw_topk_launch aw_topk_launch_of(const aw_spec *spec);

/* The tiles in a row of x, where a tile is so many chunks. */
int64_t aw_topk_tiles(const aw_spec *spec, int64_t chunks);

/* Shares a row's tiles among its parts. */
void aw_topk_share(aw_topk_args *args, int64_t tiles, int64_t parts);

aw_status aw_topk_add(aw_program *program, const aw_topk_launch *launch, aw_kernel_spec kernel,
                      int64_t blocks, int shared_bytes);

/* An estimate for reading x so many times and writing the results, in so many launches, while each
 * processor of a full device also spends so many cycles on each row. */
double aw_topk_microseconds(const aw_spec *spec, const aw_device_info *device, int launches,
                            double reads, double row_cycles);

#endif
