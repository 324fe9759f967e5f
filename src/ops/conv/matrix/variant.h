/* The compiled variants of the matrix kernels, and which of them a device has. */
#ifndef AW_OPS_CONV_MATRIX_VARIANT_H
#define AW_OPS_CONV_MATRIX_VARIANT_H

#include "driver/driver.h"
#include "runtime/source.h"
#include "tile/family.h"

/* As in block.cuh. */
typedef struct aw_tile {
    int rows, columns, wave_rows, wave_columns;
    int depth_bytes, stages;
    int blocks;  /* that one processor's registers must hold */
    bool cached; /* the image is copied through L1, where the next tap finds it */
} aw_tile;

typedef struct aw_variant {
    bool wgrad;
    bool chunks;    /* loads whole chunks; otherwise single elements, which suits any problem */
    bool planar;    /* the image's chunks run along its pixels, not its channels */
    bool long_sums; /* may sum more than AW_LONGEST_CHAIN terms */
    aw_dtype dtype;
    aw_matrix_unit unit;
    aw_tile tile;
} aw_variant;

enum { AW_MAX_VARIANTS = 16 };

typedef struct aw_variants {
    int count;
    aw_variant variant[AW_MAX_VARIANTS];
} aw_variants;

aw_variants aw_variants_of(const aw_device_info *device, aw_dtype dtype, bool allow_tf32,
                           bool wgrad);

/* 0 for elements, 1 for chunks of channels, 2 for chunks of pixels. */
static inline int aw_variant_loader(const aw_variant *variant) {
    return variant->chunks + variant->planar;
}

aw_kernel_spec aw_variant_kernel(const aw_variant *variant);
int aw_variant_waves(const aw_variant *variant);
int aw_variant_shared_bytes(const aw_variant *variant);

#endif
