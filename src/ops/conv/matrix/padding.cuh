/* The pad modes, from a place in the padded axis to its source and back. */
#ifndef AW_OPS_CONV_MATRIX_PADDING_CUH
#define AW_OPS_CONV_MATRIX_PADDING_CUH

#include "ops/conv/matrix/padding_args.h"
#include "tile/base.cuh"

/* As aw_pad_mode. */
#define PAD_ZERO 0
#define PAD_REFLECT 1
#define PAD_REPLICATE 2

/* Moves `at` to the element that it copies. False where it is a zero. */
DEVICE bool find_source(i64 *at, i64 size, int mode) {
    if (mode == PAD_REFLECT)
        *at = *at < 0 ? -*at : *at >= size ? 2 * (size - 1) - *at : *at;
    else if (mode == PAD_REPLICATE)
        *at = *at < 0 ? 0 : MIN(*at, size - 1);
    else if (mode != PAD_ZERO)
        *at += *at < 0 ? size : *at >= size ? -size : 0;
    return (u64)*at < (u64)size;
}

/* Moves `at` to one of its images. False where it lacks that image. */
DEVICE bool find_image(i64 *at, i64 size, const aw_fold *fold, u32 image) {
    if (image == 0)
        return true;
    bool low = image <= fold->low_images;
    if (fold->mode == PAD_REPLICATE) {
        bool edge = *at == (low ? 0 : size - 1);
        *at += low ? -(i64)image : image - fold->low_images;
        return edge;
    }
    if (fold->mode == PAD_REFLECT)
        *at = low ? -*at : 2 * (size - 1) - *at;
    else
        *at += low ? -size : size;
    return low ? *at < 0 && *at >= -fold->low : *at >= size && *at < size + fold->high;
}

#endif
