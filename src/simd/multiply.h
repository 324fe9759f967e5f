/* aw_product: a tile of sums stays in registers while the terms go by. */
#ifndef AW_SIMD_MULTIPLY_H
#define AW_SIMD_MULTIPLY_H

#include "simd/lookahead.h"
#include "simd/vector.h"

enum {
    TILE_VECTORS = VECTOR_REGISTERS / 8,
    MOST_VECTORS = 8,
};

typedef struct tile {
    const char *a, *b;
    char *c;
    const aw_offsets *row, *term, *terms_end;
    int last_lanes; /* 32-bit lanes of the last vector that c has */
    bool accumulate;
    const char *ahead;
    int64_t ahead_step; /* for every two terms */
} tile;

typedef void (*tile_kernel)(const tile *work);

INLINE vec load_factor(aw_product_kind kind, const char *a) {
    if (kind == AW_PRODUCT_F64)
        return (vec)(*(const double *)a - (vec_f64){0});
    if (kind == AW_PRODUCT_F32)
        return splat(*(const float *)a);
    uint32_t word;
    memcpy(&word, a, sizeof word);
    return (vec)(word + (vec_u32){0});
}

INLINE vec multiply_add(aw_product_kind kind, vec a, vec b, vec sum) {
#ifdef VECTOR_HAS_PAIRS
    if (kind == AW_PRODUCT_PAIRS)
        return multiply_add_pairs(a, b, sum);
#endif
    return kind == AW_PRODUCT_F64 ? (vec)((vec_f64)a * (vec_f64)b + (vec_f64)sum) : a * b + sum;
}

INLINE vec add(aw_product_kind kind, vec a, vec b) {
    return kind == AW_PRODUCT_F64 ? (vec)((vec_f64)a + (vec_f64)b) : a + b;
}

INLINE void add_term(aw_product_kind kind, int rows, int vectors, vec sums[][MOST_VECTORS],
                     const char *const *a, const char *b, aw_offsets term) {
    vec columns[MOST_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) {
        columns[v] = load(b + term.second + v * sizeof(vec));
    }
    UNROLLED for (int r = 0; r < rows; r++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            vec factor = kind == AW_PRODUCT_LANEWISE ? load(a[r] + term.first + v * sizeof(vec))
                                                     : load_factor(kind, a[r] + term.first);
            sums[r][v] = multiply_add(kind, factor, columns[v], sums[r][v]);
        }
    }
}

INLINE void store_sums(aw_product_kind kind, int rows, int vectors, vec sums[][MOST_VECTORS],
                       const tile *work, bool accumulate, int last_lanes) {
    char *c = work->c;
    const aw_offsets *row = work->row;
    UNROLLED for (int r = 0; r < rows; r++) {
        char *to = c + row[r].second;
        UNROLLED for (int v = 0; v < vectors; v++, to += sizeof(vec)) {
            vec sum = sums[r][v];
            if (v + 1 < vectors || last_lanes == LANES)
                store(to, accumulate ? add(kind, sum, load(to)) : sum);
            else
                store_part(to, accumulate ? add(kind, sum, load_part(to, last_lanes)) : sum,
                           last_lanes);
        }
    }
}

INLINE void multiply_tile(aw_product_kind kind, int rows, int vectors, const tile *work) {
    vec sums[AW_TILE_ROWS][MOST_VECTORS];
    const char *a[AW_TILE_ROWS], *b = work->b, *ahead = work->ahead;
    UNROLLED for (int r = 0; r < rows; r++) {
        a[r] = work->a + work->row[r].first;
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[r][v] = splat(0);
            if (v * VECTOR_BYTES % AW_LINE_BYTES == 0)
                __builtin_prefetch(work->c + work->row[r].second + v * sizeof(vec));
        }
    }
    const aw_offsets *term = work->term;
    for (; term + 1 < work->terms_end; term += 2, ahead += work->ahead_step) {
        __builtin_prefetch(ahead, 0, 2);
        add_term(kind, rows, vectors, sums, a, b, term[0]);
        add_term(kind, rows, vectors, sums, a, b, term[1]);
    }
    if (term < work->terms_end)
        add_term(kind, rows, vectors, sums, a, b, term[0]);

    if (work->last_lanes < LANES)
        store_sums(kind, rows, vectors, sums, work, work->accumulate, work->last_lanes);
    else if (work->accumulate)
        store_sums(kind, rows, vectors, sums, work, true, LANES);
    else
        store_sums(kind, rows, vectors, sums, work, false, LANES);
}

/* The shapes of tile that fit the registers, as X(kind, rows, vectors). */
/* clang-format off */
#define SHORT_TILES(X, kind, vectors)                                                              \
    X(kind, 1, vectors) X(kind, 2, vectors) X(kind, 3, vectors) X(kind, 4, vectors)
#define ALL_HEIGHTS(X, kind, vectors) SHORT_TILES(X, kind, vectors) X(kind, 6, vectors)
#if VECTOR_REGISTERS == 32
#define TILES(X, kind)                                                                             \
    ALL_HEIGHTS(X, kind, 1) ALL_HEIGHTS(X, kind, 2) ALL_HEIGHTS(X, kind, 3)                        \
    ALL_HEIGHTS(X, kind, 4) X(kind, 1, 8) X(kind, 2, 8)
#else
#define TILES(X, kind)                                                                             \
    ALL_HEIGHTS(X, kind, 1) ALL_HEIGHTS(X, kind, 2) SHORT_TILES(X, kind, 3)                        \
    X(kind, 1, 4) X(kind, 2, 4) X(kind, 1, 8)
#endif
/* clang-format on */

typedef tile_kernel tile_kernels[AW_TILE_ROWS + 1][MOST_VECTORS + 1];

/* Avoids ending on a tile of one or two rows, which would wait on its own sums. */
static inline int next_rows(int64_t left) {
    return left >= 9 || left == 6 ? 6 : left == 5 ? 3 : (int)aw_min(left, 4);
}

static inline int next_vectors(const tile_kernels kernels, int rows, int64_t left) {
    int vectors = (int)aw_min(left, MOST_VECTORS);
    while (!kernels[rows][vectors])
        vectors--;
    return vectors > 2 && left == vectors + 1 && kernels[rows][vectors - 1] ? vectors - 1 : vectors;
}

/* One column of tiles, `vectors` wide. */
static inline void multiply_panel(const tile_kernels kernels, const aw_product *product, tile *work,
                                  int vectors) {
    int64_t most = aw_panel_terms(aw_min(vectors, TILE_VECTORS));
    int64_t terms = product->terms;
    if (terms > most)
        terms = aw_round_up(aw_ceil_div(terms, aw_ceil_div(terms, most)), 2);
    for (int64_t first = 0; first < product->terms; first += terms) {
        work->term = product->term + first;
        work->terms_end = product->term + aw_min(first + terms, product->terms);
        work->accumulate = product->accumulate || first;
        for (int64_t r = 0, rows = 0; r < product->rows; r += rows) {
            rows = next_rows(product->rows - r);
            work->row = product->row + r;
            aw_look_ahead(product->lookahead,
                          rows * (work->terms_end - work->term) * vectors * LANES);
            kernels[rows][vectors](work);
            work->ahead += (work->terms_end - work->term) / 2 * work->ahead_step;
        }
    }
}

static inline void multiply_tiles(const tile_kernels kernels, aw_product_kind kind,
                                  const aw_product *product) {
    int64_t lanes = product->columns * (kind == AW_PRODUCT_F64 ? 2 : 1);
    int64_t all_vectors = aw_ceil_div(lanes, LANES);
    tile work = {.a = product->a, .b = product->b, .c = product->c, .ahead = product->b};
    if (product->ahead_bytes) {
        int64_t steps = aw_ceil_div(product->rows, AW_TILE_ROWS) * aw_ceil_div(product->terms, 2) *
                        aw_ceil_div(all_vectors, TILE_VECTORS);
        work.ahead = product->ahead;
        work.ahead_step = aw_min(aw_ceil_div(product->ahead_bytes, steps), AW_LINE_BYTES);
    }
    for (int64_t left = all_vectors; left > 0;) {
        int vectors = next_vectors(kernels, next_rows(product->rows), left);
        left -= vectors;
        work.last_lanes = left ? LANES : (int)(lanes - (all_vectors - 1) * LANES);
        multiply_panel(kernels, product, &work, vectors);
        work.a += kind == AW_PRODUCT_LANEWISE ? vectors * sizeof(vec) : 0;
        work.b += vectors * sizeof(vec);
        work.c += vectors * sizeof(vec);
    }
}

#define TILE_KERNEL(kind, rows, vectors)                                                           \
    static void kind##_##rows##x##vectors(const tile *work) {                                      \
        multiply_tile(kind, rows, vectors, work);                                                  \
    }
#define TILE_ENTRY(kind, rows, vectors) [rows][vectors] = kind##_##rows##x##vectors,

/* Defines a function `name` that has been declared, static or not. */
#define DEFINE_MULTIPLY(name, kind)                                                                \
    TILES(TILE_KERNEL, kind)                                                                       \
    void name(const aw_product *product) {                                                         \
        static const tile_kernels kernels = {TILES(TILE_ENTRY, kind)};                             \
        multiply_tiles(kernels, kind, product);                                                    \
    }

#endif
