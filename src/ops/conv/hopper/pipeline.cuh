/* A ring of stages in shared memory, which producers fill and consumers drain in the same order.
 * Each stage has a "full" and an "empty" barrier, and each party keeps a cursor of its own. */
#ifndef AW_OPS_CONV_HOPPER_PIPELINE_CUH
#define AW_OPS_CONV_HOPPER_PIPELINE_CUH

#include "ops/conv/hopper/pipeline_args.h"
#include "tile/element.cuh"
#include "tile/hopper.cuh"

typedef struct cursor {
    int stage;
    u32 lap;  /* 0 or 1 */
    u32 base; /* the address of shared memory */
} cursor;

/* Tells the compiler that a value is the same in every lane, as wgmma's descriptors must be. */
DEVICE int uniform(int value) {
    return (int)shuffle(value, 0);
}

/* By a whole wave. The shuffle hides where the base comes from: the compiler would read a slow
 * special register for it at every use. */
DEVICE cursor cursor_at(int stage) {
    cursor at = {stage, 0, (u32)uniform((int)ptx_shared_address(shared_memory()))};
    return at;
}

DEVICE int stage_offset(const aw_ring_args *ring, cursor at) {
    return ring->offset + at.stage * ring->stage_bytes;
}

DEVICE u32 stage_address(const aw_ring_args *ring, cursor at) {
    return at.base + stage_offset(ring, at);
}

DEVICE u32 full_barrier(const aw_ring_args *ring, cursor at) {
    return at.base + ring->barrier_offset + at.stage * 16;
}

DEVICE u32 empty_barrier(const aw_ring_args *ring, cursor at) {
    return full_barrier(ring, at) + 8;
}

/* By the consuming waves, before fence_mbarrier_inits() and the roles meet. The counts are of
 * arrivals for each stage. A wave sets up one stage, because the lanes of a wave could only do it
 * in turn. */
DEVICE void ring_init(const aw_ring_args *ring, int wave, int producers, int consumers) {
    cursor at = {wave, 0, ptx_shared_address(shared_memory())};
    if (wave < ring->stages && lane_id() == 0) {
        mbarrier_init(full_barrier(ring, at), producers);
        mbarrier_init(empty_barrier(ring, at), consumers);
    }
}

/* Once by every wave, from wherever it is in its role. A wave that fetches first works out where
 * its first boxes lie, while others set up the rings and the previous kernel finishes. */
DEVICE void join_block(void) {
    roles_barrier();
    wait_for_previous_kernel();
}

DEVICE void advance(const aw_ring_args *ring, cursor *at) {
    if (++at->stage == ring->stages) {
        at->stage = 0;
        at->lap ^= 1;
    }
}

/* For waves that take the stages in turn. `stages` is a constant. */
DEVICE void advance_by(const aw_ring_args *ring, cursor *at, int stages) {
    UNROLL for (int i = 0; i < stages; i++) {
        advance(ring, at);
    }
}

DEVICE void wait_until_empty(const aw_ring_args *ring, cursor at) {
    mbarrier_wait(empty_barrier(ring, at), at.lap ^ 1);
}

DEVICE void wait_until_full(const aw_ring_args *ring, cursor at) {
    mbarrier_wait(full_barrier(ring, at), at.lap);
}

/* By a whole wave that is about to copy `bytes` into a stage. Gives the barrier for the copies. */
DEVICE u32 open_stage(const aw_ring_args *ring, cursor at, u32 bytes) {
    wait_until_empty(ring, at);
    wave_barrier();
    if (lane_id() == 0)
        mbarrier_arrive_expecting(full_barrier(ring, at), bytes);
    wave_barrier();
    return full_barrier(ring, at);
}

/* One arrival for a consuming wave. 0 stands for no barrier. */
DEVICE void release(u32 barrier) {
    if (barrier && lane_id() == 0)
        mbarrier_arrive(barrier);
}

/* `form` is a descriptor without its address. wgmma applies its swizzle to the final address, so an
 * operand may start at any row. */
DEVICE u64 descriptor_at(u64 form, u32 address, u32 constant_offset) {
    return (form >> 32 << 32) | ((u32)form + (address >> 4) + (constant_offset >> 4));
}

DEVICE void pin_blocks(float sums[][WGMMA_COLUMNS / 2], int blocks) {
    UNROLL for (int block = 0; block < blocks; block++) {
        pin_sums(sums[block]);
    }
}

typedef struct alignas(8) sum_pair {
    float low, high;
} sum_pair;

/* As floats: were a sum ever read as an integer, the compiler would copy it around each wgmma. */
DEVICE void store_sum_pair(float *to, const float sums[2]) {
    sum_pair pair = {sums[0], sums[1]};
    *(sum_pair *)to = pair;
}

#endif
