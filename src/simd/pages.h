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

/* Turns a page of product codes into some dimensions of its vectors. */
typedef struct aw_page_decoding {
    float *to;             /* [depth][AW_PAGE_VECTORS], from dimension `first` */
    const uint32_t *codes; /* [word][AW_PAGE_VECTORS], with four symbols in a word */
    const float *codebook; /* [dimension][symbols] */
    const float *centroid; /* to add; may be NULL */
    int64_t first, depth;
    int64_t width; /* the dimensions that one symbol stands for */
    int symbols;
} aw_page_decoding;

typedef struct aw_page_kernels {
    void (*score)(const aw_page_scoring *scoring);

    void (*decode)(const aw_page_decoding *decoding);

    /* A bit for each of a page of scores that is at most `bound`. */
    uint64_t (*within)(const float *scores, float bound);
} aw_page_kernels;

#endif
