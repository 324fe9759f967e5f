/* x86-64 with AVX-512. Processors with BF16 share all but one of these kernels. */
#include "simd/avx512.h"

#include "simd/kernels.h"

const aw_simd aw_simd_avx512 = KERNEL_TABLE("avx512", NULL);
const aw_simd aw_simd_avx512bf16 = KERNEL_TABLE("avx512bf16", aw_multiply_pairs_avx512bf16);
