/* The CPU's way through x, for group norm and batch norm. A task takes one sample, a slab of
 * channels and a part of the positions, and goes through them in patches. The parts depend on the
 * shape alone, so any number of threads gives the same bits. */
#ifndef AW_OPS_NORM_PATCHES_H
#define AW_OPS_NORM_PATCHES_H

#include "ops/common/strided.h"
#include "ops/norm/norm.h"

/* Patches are four times the usual, because each of their channels costs a merge. */
enum { AW_WIDEST_SLAB = 512, AW_NORM_PATCH_ELEMENTS = 4 * AW_PATCH_ELEMENTS };

typedef struct aw_patches {
    aw_norm_shape shape; /* its positions lack the innermost loop, which is `line` */
    aw_dtype dtype;
    aw_loop line;
    bool channel_columns;
    int64_t slab, patch_positions, parts;
} aw_patches;

aw_patches aw_patches_of(aw_norm_shape shape, aw_dtype dtype);
int64_t aw_patches_tasks(const aw_patches *all);

/* What one task takes. */
typedef struct aw_share {
    int64_t sample, part;
    int64_t channel, channels;
    int64_t first_patch, end_patch;
} aw_share;

aw_share aw_share_of(const aw_patches *all, int64_t task);

/* In the tensor that has the strides `t` and the address `base`. */
aw_strided aw_share_patch(const aw_patches *all, const aw_share *mine, int64_t patch, int t,
                          char *base);

typedef struct aw_moments {
    double count, mean, squares;
} aw_moments;

/* Chan's update, which subtracts nothing large. */
void aw_moments_merge(aw_moments *total, aw_moments part);

/* As a triple of count, mean and variance. */
void aw_moments_store(float *to, aw_moments given);

/* Writes a task's triples of [parts, samples, channels, 3]. */
void aw_patches_measure(const aw_simd *simd, const aw_patches *all, int64_t task, char *x,
                        float *moments, float *scratch);

/* `norm` gives the activation, and as its mean the coefficients of norm.h. */
void aw_patches_apply(const aw_simd *simd, const aw_patches *all, int64_t task, aw_rows_norm norm,
                      char *x, char *y, float *scratch);

#endif
