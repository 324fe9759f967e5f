/* What threads decide together: ballots, reductions over a wave, and integer atomics.
 *
 *     ballot(vote)                   a bit for each lane that votes true
 *     wave_min(word), wave_max(word), wave_sum(word)     of u32, in every lane
 *     wave_running_sum(word)         of this lane and those below it
 *     atomic_add, atomic_min, atomic_max (u32 *, u32)    in shared or device memory. They return
 *                                    the old value and order no other access
 *
 * The whole wave must call all but the atomics.
 */
#ifndef AW_TILE_VOTE_CUH
#define AW_TILE_VOTE_CUH

#include "tile/base.cuh"

#if (defined(__CUDA_ARCH__) && AW_WAVE_SIZE != 32) || (defined(__GFX9__) && AW_WAVE_SIZE != 64) || \
    (defined(__AMDGCN_WAVEFRONT_SIZE__) && AW_WAVE_SIZE != __AMDGCN_WAVEFRONT_SIZE__)
#error "AW_WAVE_SIZE is not the wave size of the target"
#endif

#if AW_WAVE_SIZE == 32
typedef u32 lane_mask;
#else
typedef u64 lane_mask;
#endif

#ifdef __CUDA_ARCH__
DEVICE lane_mask ballot(bool vote) {
    return __ballot_sync(~0U, vote);
}

DEVICE int count_lanes(lane_mask lanes) {
    return __popc(lanes);
}

/* The bits that a word needs: 0 for 0. */
DEVICE int bit_length(u32 word) {
    return 32 - __clz((int)word);
}

#define VOTE_ATOMIC(cuda, clang) cuda(address, value)
#else
DEVICE lane_mask ballot(bool vote) {
#if AW_WAVE_SIZE == 32
    return __builtin_amdgcn_ballot_w32(vote);
#else
    return __builtin_amdgcn_ballot_w64(vote);
#endif
}

DEVICE int count_lanes(lane_mask lanes) {
    return __builtin_popcountll(lanes);
}

DEVICE int bit_length(u32 word) {
    return word ? 32 - __builtin_clz(word) : 0;
}

#define VOTE_ATOMIC(cuda, clang) clang(address, value, __ATOMIC_RELAXED)
#endif

DEVICE u32 atomic_add(u32 *address, u32 value) {
    return VOTE_ATOMIC(atomicAdd, __atomic_fetch_add);
}

DEVICE u32 atomic_min(u32 *address, u32 value) {
    return VOTE_ATOMIC(atomicMin, __atomic_fetch_min);
}

DEVICE u32 atomic_max(u32 *address, u32 value) {
    return VOTE_ATOMIC(atomicMax, __atomic_fetch_max);
}

DEVICE int count_lanes_below(lane_mask lanes) {
    return count_lanes(lanes & (((lane_mask)1 << lane_id()) - 1));
}

/* Of a mask that is not empty. */
DEVICE int first_lane(lane_mask lanes) {
    return count_lanes(~lanes & (lanes - 1));
}

DEVICE u64 shuffle64(u64 word, int lane) {
    return (u64)shuffle((u32)(word >> 32), lane) << 32 | shuffle((u32)word, lane);
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define VOTE_REDUCE(instruction, combined) return instruction(~0U, word)
#else
#define VOTE_REDUCE(instruction, combined)                                                         \
    UNROLL for (int distance = AW_WAVE_SIZE / 2; distance; distance /= 2) {                        \
        u32 other = shuffle(word, lane_id() ^ distance);                                           \
        word = (combined);                                                                         \
    }                                                                                              \
    return word
#endif

DEVICE u32 wave_min(u32 word) {
    VOTE_REDUCE(__reduce_min_sync, MIN(word, other));
}

DEVICE u32 wave_max(u32 word) {
    VOTE_REDUCE(__reduce_max_sync, MAX(word, other));
}

DEVICE u32 wave_sum(u32 word) {
    VOTE_REDUCE(__reduce_add_sync, word + other);
}

DEVICE u32 wave_running_sum(u32 word) {
    UNROLL for (int distance = 1; distance < AW_WAVE_SIZE; distance *= 2) {
        u32 below = shuffle(word, lane_id() - distance);
        word += lane_id() >= distance ? below : 0;
    }
    return word;
}

#endif
