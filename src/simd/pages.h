/* The microkernels of inverted lists. A page is AW_PAGE_VECTORS vectors, stored dimension by
 * dimension. A score is a squared distance or a negated inner product, summed in order. */
#ifndef AW_SIMD_PAGES_H
#define AW_SIMD_PAGES_H

#include <anywave/core.h>

#define AW_PAGE_VECTORS 64

/* Adds some dimensions' terms to the scores of a page against several queries. */
typedef struct aw_page_scoring {
    const float *stored; /* [depth][AW_PAGE_VECTORS], from dimension `first` */
    const float *const *queries;
    float *const *scores; /* a page of them for each query */
    const float *start;   /* what every query's scores begin as; NULL goes on from what they are */
    int64_t count, first, depth;
    int64_t filled; /* the scores of later vectors may be left as they begin */
    bool inner_product;
} aw_page_scoring;

typedef struct aw_page_kernels {
    void (*score)(const aw_page_scoring *scoring);

    /* One dimension of a page: to[i] = table[words[i] >> shift & 255] + offset. */
    void (*decode)(float *to, const uint32_t *words, int shift, const float *table, int symbols,
                   float offset);

    /* A bit for each of a page of scores that is at most `bound`. */
    uint64_t (*within)(const float *scores, float bound);
} aw_page_kernels;

#endif
