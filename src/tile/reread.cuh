/* Keeps work inside a loop. AMD's compiler loads every argument that a loop uses, and evaluates
 * every condition that it can, before the loop; in a long loop they overflow the scalar registers.
 *
 *     reread(address)   the same address, within a kernel's arguments; loads through it stay put
 *     rework(word)      the same word; what is computed from it stays put
 */
#ifndef AW_TILE_REREAD_CUH
#define AW_TILE_REREAD_CUH

#include "tile/base.cuh"

#ifdef __CUDA_ARCH__
#define reread(address) (address)

DEVICE u32 rework(u32 word) {
    asm volatile("" : "+r"(word));
    return word;
}
#else
DEVICE const void *amdgcn_reread(const void *address) {
    const __attribute__((address_space(4))) void *constant =
        (const __attribute__((address_space(4))) void *)(u64)address;
    asm volatile("" : "+s"(constant));
    return (const void *)constant;
}

DEVICE u32 rework(u32 word) {
    asm volatile("" : "+v"(word));
    return word;
}

#define reread(address) ((__typeof__(address))amdgcn_reread(address))
#endif

#endif
