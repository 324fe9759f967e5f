/* One way to compute a pass as a matrix product, and the parts of the solver that work on it. */
#ifndef AW_OPS_CONV_MATRIX_SCHEME_H
#define AW_OPS_CONV_MATRIX_SCHEME_H

#include "base/tensor.h"
#include "ops/conv/matrix/factor.h"
#include "ops/conv/matrix/variant.h"
#include "plan/solver.h"

/* For one group. Depths count terms, with channels rounded up to whole chunks. */
typedef struct aw_product {
    int64_t rows, columns, phases;
    int64_t depth;     /* of the deepest phase */
    double mean_depth; /* over the phases */
    double images;     /* how often a data gradient that folds its padding may repeat the depth */
} aw_product;

typedef struct aw_scheme {
    const aw_conv_spec *conv;
    const aw_device_info *device;
    aw_variant variant;
    int64_t splits;
    aw_factor a, b; /* of the rows, and of the columns */
    bool repack_a, repack_b;
    bool folds_after; /* a data gradient is found for the padded x, and then folded */
    aw_product product;
} aw_scheme;

static inline int64_t aw_scheme_chunk(const aw_scheme *scheme) {
    return AW_VECTOR_BYTES / (int64_t)aw_dtype_size(scheme->conv->dtype);
}

static inline int64_t aw_scheme_step(const aw_scheme *scheme) {
    return scheme->variant.tile.depth_bytes / (int64_t)aw_dtype_size(scheme->conv->dtype);
}

/* A solver that builds on this one may ask for a 16-bit forward pass's sums as they are, in f32. */
static inline bool aw_scheme_keeps_sums(const aw_scheme *scheme) {
    return scheme->conv->y.dtype == AW_F32 && scheme->conv->dtype != AW_F32;
}

/* gather.c and wgrad.c. The first of each pair fills in the factors and the product, and is false
 * where the variant cannot serve; the second adds the product's step, after any repacking. */
bool aw_gather_prepare(aw_scheme *scheme);
aw_status aw_gather_add(aw_program *program, const aw_scheme *scheme);
bool aw_wgrad_prepare(aw_scheme *scheme);
aw_status aw_wgrad_add(aw_program *program, const aw_scheme *scheme);

/* product.c. Blocks with no splitting; a double, because the count can overflow. */
double aw_scheme_tiles(const aw_scheme *scheme);

/* Whether, unsplit, it would store whole chunks of the result. */
bool aw_scheme_stores_chunks(const aw_scheme *scheme);

/* Whether an axis's positions leave the chunk kernels' 32-bit arithmetic room. */
bool aw_axis_is_short(const aw_conv_axis *axis);

/* Whether the planar kernels can read an image where it lies. */
bool aw_scheme_reads_planes(const aw_scheme *scheme, const aw_factor *image);

/* aw_factor_bind for an image, in the form that the scheme's kernel reads. */
void aw_scheme_bind(const aw_scheme *scheme, aw_step *step, aw_factor_args *args,
                    const aw_factor *image);

/* Completes `step`, in whose arguments `args` lies, and adds it and what finishes its sums. */
aw_status aw_product_add(aw_program *program, const aw_scheme *scheme, aw_step *step,
                         aw_product_args *args);

/* cost.c */
int aw_scheme_resident_blocks(const aw_scheme *scheme);
double aw_scheme_microseconds(const aw_scheme *scheme);

/* A step that only moves this many bytes, those read and those written together. */
double aw_copy_microseconds(const aw_device_info *device, double bytes);

#endif
