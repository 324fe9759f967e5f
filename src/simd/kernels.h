/* Every kernel, compiled for the including file's instruction set. */
#ifndef AW_SIMD_KERNELS_H
#define AW_SIMD_KERNELS_H

#include "simd/finish.h"
#include "simd/lanewise.h"
#include "simd/multiply.h"
#include "simd/pack.h"
#include "simd/page_kernels.h"
#include "simd/row_kernels.h"
#include "simd/search_kernels.h"
#include "simd/winograd.h"

static void multiply_f32(const aw_product *product);
static void multiply_f64(const aw_product *product);

DEFINE_MULTIPLY(multiply_f32, AW_PRODUCT_F32)
DEFINE_MULTIPLY(multiply_f64, AW_PRODUCT_F64)

static void add_arrays(char *to, const char *from, aw_dtype type, int64_t bytes) {
    aw_product_kind kind = type == AW_F64 ? AW_PRODUCT_F64 : AW_PRODUCT_F32;
    for (int64_t i = 0; i < bytes; i += VECTOR_BYTES)
        store(to + i, add(kind, load(to + i), load(from + i)));
}

/* The fields of an aw_simd that follow its name. */
#define KERNELS(multiply_pairs)                                                                    \
    .vector_bytes = VECTOR_BYTES, .tile_vectors = TILE_VECTORS,                                    \
    .multiply = {multiply_f32, multiply_f64, multiply_pairs, multiply_lanewise}, .copy = copy,     \
    .transpose = transpose, .pair = pair, .add = add_arrays, .finish = finish,                     \
    .rows = &row_kernels, .search = &search_kernels, .pages = &page_kernels,                       \
    .winograd = &transforms

#endif
