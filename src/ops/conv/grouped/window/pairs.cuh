/* One 16 x 8 product of tile/mma.cuh, with a lane's two pairs of sums wherever they are. */
#ifndef AW_OPS_CONV_GROUPED_WINDOW_PAIRS_CUH
#define AW_OPS_CONV_GROUPED_WINDOW_PAIRS_CUH

#include "tile/matrix.cuh"

/* The second sum of each pair lies `apart` from the first. */
DEVICE void multiply_pairs(float *upper, float *lower, int apart, const u32 a[4], const u32 b[2]) {
    float sums[4] = {upper[0], upper[apart], lower[0], lower[apart]};
    multiply_half(sums, a, b);
    upper[0] = sums[0];
    upper[apart] = sums[1];
    lower[0] = sums[2];
    lower[apart] = sums[3];
}

#endif
