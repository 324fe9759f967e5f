/* The instruction sets of this build. */
#include "simd/simd.h"

#include <string.h>

extern const aw_simd aw_simd_amx, aw_simd_avx512bf16, aw_simd_avx512, aw_simd_avx2, aw_simd_neon,
    aw_simd_portable;

const aw_simd *aw_simd_for(const char *target) {
    static const aw_simd *const built[] = {
#if defined(__x86_64__)
        &aw_simd_amx,
        &aw_simd_avx512bf16,
        &aw_simd_avx512,
        &aw_simd_avx2,
#elif defined(__aarch64__)
        &aw_simd_neon,
#endif
        NULL,
    };
    for (const aw_simd *const *simd = built; *simd; simd++)
        if (!strcmp((*simd)->name, target))
            return *simd;
    return &aw_simd_portable;
}
