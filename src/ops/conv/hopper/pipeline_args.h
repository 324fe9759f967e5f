/* What the arguments of Hopper's kernels share. */
#ifndef AW_OPS_CONV_HOPPER_PIPELINE_ARGS_H
#define AW_OPS_CONV_HOPPER_PIPELINE_ARGS_H

#define AW_WARPGROUP 128           /* threads */
#define AW_STORE_BUFFER_BYTES 2304 /* for each wave that stores sums */
#define AW_MAX_STAGES 8
#define AW_RING_BARRIER_BYTES (AW_MAX_STAGES * 16)

typedef struct __attribute__((aligned(64))) aw_tensor_map {
    unsigned long long opaque[16];
} aw_tensor_map;

/* A ring of stages. Offsets are from the start of shared memory. */
typedef struct aw_ring_args {
    int offset, stage_bytes, stages;
    int barrier_offset;
} aw_ring_args;

#endif
