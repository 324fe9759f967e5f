/* The intrinsics of tile/vote.cuh, which follows and is built as it stands. */
#ifndef SIM_VOTE_CUH
#define SIM_VOTE_CUH

/* vote.c */
extern "C" unsigned long long sim_ballot(bool vote, int wave_size);
extern "C" void sim_gather(unsigned word, unsigned words[SIM_WIDEST_WAVE]);

#define __ballot_sync(lanes, vote) ((unsigned)sim_ballot(vote, 32))
#define __builtin_amdgcn_ballot_w32(vote) ((unsigned)sim_ballot(vote, 32))
#define __builtin_amdgcn_ballot_w64(vote) sim_ballot(vote, 64)
#define __popc __builtin_popcount

inline int __clz(int word) {
    return word ? __builtin_clz(word) : 32;
}

#define atomicAdd(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)
#define atomicMin(address, value) __atomic_fetch_min(address, value, __ATOMIC_RELAXED)
#define atomicMax(address, value) __atomic_fetch_max(address, value, __ATOMIC_RELAXED)

#define SIM_REDUCTION(name, combined)                                                              \
    inline unsigned __reduce_##name##_sync(unsigned, unsigned word) {                              \
        unsigned words[SIM_WIDEST_WAVE];                                                           \
        sim_gather(word, words);                                                                   \
        word = words[0];                                                                           \
        for (int lane = 1; lane < 32; lane++)                                                      \
            word = (combined);                                                                     \
        return word;                                                                               \
    }

SIM_REDUCTION(add, word + words[lane])
SIM_REDUCTION(min, word < words[lane] ? word : words[lane])
SIM_REDUCTION(max, word > words[lane] ? word : words[lane])

#endif
