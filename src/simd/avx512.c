/* x86-64 with AVX-512. Processors with BF16 or AMX share all but one of these kernels. */
#include "simd/avx512.h"

#include "simd/kernels.h"

const aw_simd aw_simd_avx512 = {"avx512", KERNELS(NULL)};
const aw_simd aw_simd_avx512bf16 = {"avx512bf16", KERNELS(aw_multiply_pairs_avx512bf16)};
const aw_simd aw_simd_amx = {"amx", KERNELS(aw_multiply_pairs_amx), .pairs = AW_PAIRS_IN_RUNS};
