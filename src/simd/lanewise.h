/* AW_PRODUCT_LANEWISE, which loads a vector for every multiply-add unless it can slide.
 *
 * Where rows and terms take the same step through a, as outputs and taps do along a line, row r's
 * term t is row r + 1's term t - 1. One load then serves a whole diagonal.
 */
#ifndef AW_SIMD_LANEWISE_H
#define AW_SIMD_LANEWISE_H

#include "simd/multiply.h"
#include "simd/pack.h"
#include "simd/runs.h"

enum {
    SLIDE_ROWS = VECTOR_REGISTERS == 32 ? 14 : 8,
    SLIDE_TERMS = 7,
    SLIDE_DEPTH = 256, /* terms between restarts of the sums */
};

static void multiply_lanewise_tiles(const aw_product *product);
DEFINE_MULTIPLY(multiply_lanewise_tiles, AW_PRODUCT_LANEWISE)

typedef struct slide {
    const char *a, *b;
    char *c;
    const aw_offsets *term, *terms_end;
    aw_runs terms;
    int64_t c_step, columns; /* c_step is between rows */
    bool accumulate, streams, narrow_c;
} slide;

INLINE void add_diagonals(aw_dtype type, int rows, int terms, vec *sums, const char *a,
                          const char *b, aw_offsets step) {
    vec factors[SLIDE_TERMS];
    UNROLLED for (int t = 0; t < terms; t++, b += step.second) {
        factors[t] = load(b);
    }
    UNROLLED for (int i = 0; i < rows + terms - 1; i++, a += step.first) {
        vec value = load_as(type, a, LANES);
        UNROLLED for (int t = terms - 1; t >= 0; t--) {
            if (i >= t && i - t < rows)
                sums[i - t] += value * factors[t];
        }
    }
}

INLINE void add_run(aw_dtype type, int rows, vec *sums, const char *a, const char *b, aw_runs run) {
    for (; run.length >= SLIDE_TERMS; run.length -= SLIDE_TERMS) {
        add_diagonals(type, rows, SLIDE_TERMS, sums, a, b, run.step);
        a += SLIDE_TERMS * run.step.first;
        b += SLIDE_TERMS * run.step.second;
    }
    UNROLLED for (int terms = 1; terms < SLIDE_TERMS; terms++) {
        if (run.length == terms)
            add_diagonals(type, rows, terms, sums, a, b, run.step);
    }
}

/* A share of the next tile's rows, which the processor cannot foresee from a walk down a column. In
 * the order of their addresses if they are adjacent, since memory serves that fastest. */
INLINE void prefetch_next(int rows, const char *tile_start, int64_t step, int64_t at,
                          int64_t bytes) {
    if (at % AW_LINE_BYTES)
        return;
    const char *next = tile_start + rows * step + (step == bytes ? rows * at : at);
    UNROLLED for (int r = 0; r < rows; r++, next += step == bytes ? AW_LINE_BYTES : step) {
        __builtin_prefetch(next);
    }
}

INLINE void store_rows(aw_dtype type, int rows, const vec *sums, const slide *work,
                       int64_t column) {
    char *c = work->c + column * size_of(type);
    int lanes = (int)aw_min(work->columns - column, LANES);
    int64_t c_step = work->c_step;
    bool accumulate = work->accumulate;
    if (lanes == LANES && !accumulate) {
        UNROLLED for (int r = 0; r < rows; r++, c += c_step) {
            store_as(type, c, sums[r], LANES);
        }
        return;
    }
    UNROLLED for (int r = 0; r < rows; r++, c += c_step) {
        store_as(type, c, accumulate ? sums[r] + load_as(type, c, lanes) : sums[r], lanes);
    }
}

/* `type` is a's. */
INLINE void slide_tile(aw_dtype type, int rows, const slide *work) {
    bool narrow_c = type == AW_BF16 && work->narrow_c;
    int64_t a_size = size_of(type), c_size = narrow_c ? a_size : size_of(AW_F32);
    for (int64_t at = 0; at < work->columns; at += LANES) {
        vec sums[SLIDE_ROWS];
        UNROLLED for (int r = 0; r < rows; r++) {
            sums[r] = splat(0);
        }
        prefetch_next(rows, work->c, work->c_step, at * c_size, work->columns * c_size);
        if (work->streams)
            prefetch_next(rows, work->a + work->terms_end[-1].first, work->terms.step.first,
                          at * a_size, work->columns * a_size);
        for (const aw_offsets *term = work->term; term < work->terms_end;
             term += work->terms.length)
            add_run(type, rows, sums, work->a + term->first + at * a_size,
                    work->b + term->second + at * size_of(AW_F32), work->terms);
        if (narrow_c)
            store_rows(AW_BF16, rows, sums, work, at);
        else
            store_rows(AW_F32, rows, sums, work, at);
    }
}

#define SLIDES_TO_8(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8)
#if VECTOR_REGISTERS == 32
#define SLIDES(X) SLIDES_TO_8(X) X(12) X(14)
#else
#define SLIDES(X) SLIDES_TO_8(X)
#endif
#define SLIDE_KERNEL(rows)                                                                         \
    static void slide_##rows(const slide *work) {                                                  \
        slide_tile(AW_F32, rows, work);                                                            \
    }                                                                                              \
    static void slide_narrow_##rows(const slide *work) {                                           \
        slide_tile(AW_BF16, rows, work);                                                           \
    }
#define SLIDE_ENTRY(rows) [rows] = {slide_##rows, slide_narrow_##rows},

SLIDES(SLIDE_KERNEL)

static void slide_rows(const aw_product *product, slide work, int64_t run) {
    static void (*const kernels[][2])(const slide *) = {SLIDES(SLIDE_ENTRY)};
    const char *a = work.a;
    char *c = work.c;
    for (const aw_offsets *row = product->row; row < product->row + product->rows;)
        for (int64_t left = run, rows = 0; left; left -= rows, row += rows) {
            rows = left >= SLIDE_ROWS + 6 ? SLIDE_ROWS : left > SLIDE_ROWS ? (left + 1) / 2 : left;
            if (!kernels[rows][0])
                rows = (rows + 1) / 2;
            work.a = a + row->first;
            work.c = c + row->second;
            aw_look_ahead(product->lookahead, rows * (work.terms_end - work.term) * work.columns);
            kernels[rows][product->narrow_a](&work);
        }
}

/* With few terms the columns go fastest, as they lie in memory. With more the rows do, so that one
 * cache line of columns stays in the first-level cache. */
static void multiply_sliding(const aw_product *product, aw_runs rows, aw_runs terms) {
    int64_t size = size_of(AW_F32), bytes = product->columns * size;
    int64_t span = product->terms <= AW_FEW_TERMS ? bytes : AW_LINE_BYTES;
    int64_t depth = aw_round_up(SLIDE_DEPTH, terms.length);
    for (int64_t first = 0; first < product->terms; first += depth)
        for (int64_t at = 0; at < bytes; at += span) {
            slide work = {product->a + at,
                          product->b + at,
                          product->c + at,
                          product->term + first,
                          product->term + aw_min(first + depth, product->terms),
                          terms,
                          rows.step.second,
                          aw_min(span, bytes - at) / size,
                          product->accumulate || first,
                          product->terms <= AW_FEW_TERMS,
                          product->narrow_c};
            slide_rows(product, work, rows.length);
        }
}

static void multiply_lanewise(const aw_product *product) {
    aw_runs rows = aw_runs_of(product->row, product->rows);
    aw_runs terms = aw_runs_of(product->term, product->terms);
    bool diagonal = rows.step.first == terms.step.first;
    if (product->narrow_a && !diagonal) /* a run of one term slides along any rows */
        terms = (aw_runs){1, rows.step};
    if (product->narrow_a || (diagonal && aw_slides(rows.length, terms.length))) {
        multiply_sliding(product, rows, terms);
        return;
    }
    aw_product some = *product;
    int64_t batch = product->terms <= AW_FEW_TERMS ? 2 * AW_TILE_ROWS : product->rows;
    for (int64_t done = 0; done < product->rows; done += batch, some.row += batch) {
        some.rows = aw_min(batch, product->rows - done);
        multiply_lanewise_tiles(&some);
    }
}

#endif
