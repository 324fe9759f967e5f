/* The CPU's microkernels: one table for each instruction set, chosen at run time.
 *
 * Kernels compute on the calling thread and allocate nothing. Every stride and offset is in bytes.
 */
#ifndef AW_SIMD_SIMD_H
#define AW_SIMD_SIMD_H

#include <anywave/core.h>

/* Where one index of a loop lies in each of two arrays. */
typedef struct aw_offsets {
    int64_t first, second;
} aw_offsets;

typedef enum aw_product_kind {
    AW_PRODUCT_F32,
    AW_PRODUCT_F64,
    AW_PRODUCT_PAIRS,    /* each word of a and b holds two bf16 terms; c is f32 */
    AW_PRODUCT_LANEWISE, /* f32, and a has columns too: a[...][j] * b[...][j] */
    AW_PRODUCT_KINDS
} aw_product_kind;

enum {
    AW_LINE_BYTES = 64, /* of the caches */
    AW_TILE_ROWS = 6,
    AW_PAIR_RUN = 16,

    /* A lanewise product with so few terms is bound by memory, and reads it in order. */
    AW_FEW_TERMS = 16,
};

/* A product takes this many terms at a time, for tiles of so many vectors. Their part of b then
 * stays in the first-level cache, and restarting the sums keeps their rounding error small. */
static inline int64_t aw_panel_terms(int64_t vectors) {
    return vectors > 2 ? 128 : 256;
}

/* A lanewise product is about twice as fast where its rows and its terms come in runs this long,
 * which take the same step through a. */
static inline bool aw_slides(int64_t row_run, int64_t term_run) {
    return row_run >= 4 && term_run >= 3;
}

typedef struct aw_lookahead aw_lookahead;

/* A matrix product whose rows and terms may lie anywhere. For each row r and column j,
 *
 *     c[r.second][j] = sum over terms t of a[r.first + t.first] * b[t.second][j]
 *
 * Columns are adjacent. Those of b are read up to a whole vector, and those of c are not. */
typedef struct aw_product {
    const char *a, *b;
    char *c;
    const aw_offsets *row, *term;
    int64_t rows, terms, columns; /* each at least 1 */
    bool accumulate;              /* add to c */

    /* Optional: the b of the next product, and whatever else to bring into the cache meanwhile. */
    const char *ahead;
    int64_t ahead_bytes;
    aw_lookahead *lookahead;

    /* In a lanewise product of up to AW_FEW_TERMS, a may be bf16; and then c may be too. */
    bool narrow_a, narrow_c;
} aw_product;

/* One loop of a copy. */
typedef struct aw_extent {
    int64_t count, to, from;
} aw_extent;

/* A converting copy. One side is f32 and the other f32, f16 or bf16; or both are bf16. */
typedef struct aw_copy_loops {
    char *to;
    const char *from;
    aw_dtype to_type, from_type;
    aw_extent plane, row, column;
} aw_copy_loops;

/* In place, on rows of f32: sums = activation(alpha * sums + bias + residual + beta * previous). */
typedef struct aw_epilogue {
    char *sums;
    const char *residual, *previous; /* optional; laid out as the sums are */
    const float *bias, *column_bias; /* optional: one for all, or one for each column */
    int64_t rows, columns, pitch;
    float alpha, beta, leaky_slope;
    aw_activation activation;
} aw_epilogue;

enum { AW_MOST_POINTS = 8 };

/* One of Winograd's transforms, on lines of values that are each `bytes` of adjacent f32. On the
 * side that is not the points, only the values from `first` up to `end` exist: the address is the
 * first's, and the others are zeros or are dropped. */
typedef struct aw_transform {
    char *to;
    const char *from;
    int64_t to_step, from_step; /* between the values of a line */
    aw_extent lines;
    int64_t bytes; /* whole vectors are touched, except in what `contract` writes */
    int first, end;
    bool scaled;     /* the values are a filter's taps */
    bool accumulate; /* in `contract` */
} aw_transform;

/* By points (1, or 4 and up) and then by values, which go from 2 to one below the points. To expand
 * as many values as points is the transform of the inputs. winograd.h has the algebra. */
typedef struct aw_transforms {
    void (*expand[AW_MOST_POINTS + 1][AW_MOST_POINTS + 1])(const aw_transform *pass);
    void (*contract[AW_MOST_POINTS + 1][AW_MOST_POINTS + 1])(const aw_transform *pass);
} aw_transforms;

typedef enum aw_pair_method {
    AW_PAIRS_IN_VECTORS,
    AW_PAIRS_EMULATED,

    /* Fast only where rows come in evenly spaced runs, and terms in runs of words that are adjacent
     * in a. Up to AW_PAIR_RUN of each take the time of one. */
    AW_PAIRS_IN_RUNS,
} aw_pair_method;

typedef struct aw_simd {
    const char *name;
    int vector_bytes;
    int tile_vectors; /* the width at which a product runs fastest */

    void (*multiply[AW_PRODUCT_KINDS])(const aw_product *product); /* for pairs, it may be NULL */
    aw_pair_method pairs;

    /* Columns are adjacent in `to`. In `from`, columns are adjacent or every other element; or, to
     * transpose, rows are. */
    void (*copy)(const aw_copy_loops *loops);
    void (*transpose)(const aw_copy_loops *loops);

    /* Joins two arrays of f32 values that are exact in bf16, word by word and front to back. */
    void (*pair)(char *to, const char *first, const char *second, int64_t bytes);

    /* to += from, in whole vectors of f32 or f64. */
    void (*add)(char *to, const char *from, aw_dtype type, int64_t bytes);

    void (*finish)(const aw_epilogue *epilogue);
    const aw_transforms *winograd;
    const struct aw_row_kernels *rows;      /* in rows.h */
    const struct aw_search_kernels *search; /* in search.h */
    const struct aw_page_kernels *pages;    /* in pages.h */
} aw_simd;

/* The kernels for an aw_device_info.target; the portable ones for a name that this build lacks. */
const aw_simd *aw_simd_for(const char *target);

enum { AW_MAX_EXTENTS = 6 };

/* Copies between any two strided arrays of any types, by the best kernel that fits. */
void aw_simd_copy(const aw_simd *simd, char *to, aw_dtype to_type, const char *from,
                  aw_dtype from_type, const aw_extent extents[AW_MAX_EXTENTS]);

/* Ignores the extents' `from`. */
void aw_simd_clear(char *to, aw_dtype type, const aw_extent extents[AW_MAX_EXTENTS]);

#endif
