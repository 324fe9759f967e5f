/* x86-64 with AMX: products of bf16 pairs in tile registers of up to 16 rows by 16 words.
 *
 * A tile is loaded from rows that are evenly spaced, so the product's lists are cut into such runs.
 * Registers 0 to 3 hold a square of sums, 4 and 5 its rows of a, and 6 and 7 its columns of b.
 */
#include "simd/avx512.h"
#include "simd/lookahead.h"
#include "simd/runs.h"

enum { SIDE = AW_PAIR_RUN, WORD = 4 };

typedef struct tile_config {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
} tile_config;

typedef struct shape {
    const aw_product *product;
    aw_runs rows, terms;
    int64_t words; /* the terms of one tile */
} shape;

/* With no second row, or for a narrow product, some of the square's tiles are absent. */
INLINE void multiply_square(const shape *all, const aw_offsets *row, const aw_offsets *next_row,
                            int64_t column, bool tall, bool wide) {
    const aw_product *product = all->product;
    const char *a = product->a + row->first, *next_a = product->a + next_row->first;
    const char *b = product->b + column * WORD;
    char *c = product->c + row->second + column * WORD;
    char *next_c = product->c + next_row->second + column * WORD;
    int64_t a_pitch = all->rows.step.first, c_pitch = all->rows.step.second;
    int64_t b_pitch = all->terms.step.second, words = all->words;
#define EACH_SUM(action)                                                                           \
    do {                                                                                           \
        action(0, c);                                                                              \
        if (wide)                                                                                  \
            action(1, c + SIDE * WORD);                                                            \
        if (tall)                                                                                  \
            action(2, next_c);                                                                     \
        if (tall && wide)                                                                          \
            action(3, next_c + SIDE * WORD);                                                       \
    } while (0)
#define LOAD(tile, at) _tile_loadd(tile, at, c_pitch)
#define ZERO(tile, at) _tile_zero(tile)
#define STORE(tile, at) _tile_stored(tile, at, c_pitch)
    if (product->accumulate)
        EACH_SUM(LOAD);
    else
        EACH_SUM(ZERO);
    const aw_offsets *end = product->term + product->terms;
    int64_t products = words * SIDE * SIDE * (1 + tall) * (1 + wide);
    for (const aw_offsets *term = product->term; term < end; term += words) {
        aw_look_ahead(product->lookahead, products);
        _tile_loadd(4, a + term->first, a_pitch);
        _tile_loadd(6, b + term->second, b_pitch);
        _tile_dpbf16ps(0, 4, 6);
        if (wide) {
            _tile_loadd(7, b + term->second + SIDE * WORD, b_pitch);
            _tile_dpbf16ps(1, 4, 7);
        }
        if (tall) {
            _tile_loadd(5, next_a + term->first, a_pitch);
            _tile_dpbf16ps(2, 5, 6);
        }
        if (tall && wide)
            _tile_dpbf16ps(3, 5, 7);
    }
    EACH_SUM(STORE);
}

static void configure(int64_t rows, int64_t words, int64_t columns) {
    const int64_t widths[2] = {aw_min(columns, SIDE), aw_max(columns - SIDE, 1)};
    tile_config config = {.palette = 1};
    for (int tile = 0; tile < 8; tile++) {
        config.rows[tile] = (uint8_t)(tile < 6 ? rows : words);
        config.row_bytes[tile] = (uint16_t)(WORD * (tile / 2 == 2 ? words : widths[tile % 2]));
    }
    /* GCC's intrinsics do not say what memory they read. */
    __asm__ volatile("" : : "r"(&config) : "memory");
    _tile_loadconfig(&config);
}

/* Of each run, `tiles` tiles of `height` rows from the row `first`. */
typedef struct strip {
    int64_t first, height, tiles;
} strip;

static const aw_offsets *row_of(const shape *all, strip rows, int64_t tile) {
    return all->product->row + tile / rows.tiles * all->rows.length + rows.first +
           tile % rows.tiles * rows.height;
}

/* Columns from `first` to `end`, in squares that are `width` wide. */
static void multiply_strip(const shape *all, strip rows, int64_t first, int64_t end,
                           int64_t width) {
    if (!rows.height || first == end)
        return;
    configure(rows.height, all->words, width);
    int64_t tiles = all->product->rows / all->rows.length * rows.tiles;
    for (int64_t tile = 0; tile < tiles; tile += 2) {
        const aw_offsets *row = row_of(all, rows, tile);
        const aw_offsets *next_row = tile + 1 < tiles ? row_of(all, rows, tile + 1) : row;
        for (int64_t column = first; column < end; column += width) {
            if (next_row != row && width > SIDE)
                multiply_square(all, row, next_row, column, true, true);
            else
                multiply_square(all, row, next_row, column, next_row != row, width > SIDE);
        }
    }
}

void aw_multiply_pairs_amx(const aw_product *product) {
    shape all = {product, aw_runs_of(product->row, product->rows),
                 aw_runs_of(product->term, product->terms)};
    all.words = all.terms.step.first == WORD ? aw_min(all.terms.length, SIDE) : 1;
    while (all.terms.length % all.words)
        all.words--;
    int64_t length = all.rows.length, height = aw_ceil_div(length, aw_ceil_div(length, SIDE));
    const strip strips[] = {{0, height, length / height},
                            {length - length % height, length % height, 1}};
    int64_t narrow = product->columns % (2 * SIDE), whole = product->columns - narrow;
    for (int i = 0; i < 2; i++) {
        multiply_strip(&all, strips[i], 0, whole, 2 * SIDE);
        multiply_strip(&all, strips[i], whole, product->columns, narrow);
    }
    _tile_release();
}
