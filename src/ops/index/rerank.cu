/* Scores each candidate by its whole vector, with a thread for each. The terms are added in exact
 * search's order, which simd/search.h defines. The vectors are a page's KEPT ones, or else its
 * codes. */
#include "ops/index/pages.cuh"

#define SUMS 16

/* Zeros past the end. Kept vectors are padded with them to whole quads. */
DEVICE quad load_quad(const float *vector, int first, int dimensions) {
    quad four = {};
    if (KEPT && first < dimensions)
        four = *(const quad *)(vector + first);
    UNROLL for (int i = 0; i < 4; i++) {
        if (!KEPT && first + i < dimensions)
            four.value[i] = vector[(first + i) * AW_PAGE];
    }
    return four;
}

DEVICE float score_of(const aw_rerank_args *args, const float *query, const float *vector) {
    int dimensions = (int)args->vectors.words;
    float sums[SUMS] = {};
    ROLLED for (int first = 0; first < dimensions; first += SUMS) {
        quad stored[SUMS / 4];
        UNROLL for (int i = 0; i < SUMS / 4; i++) {
            stored[i] = load_quad(vector, first + 4 * i, dimensions);
        }
        UNROLL for (int i = 0; i < SUMS; i++) {
            sums[i] = add_term(sums[i], first + i < dimensions ? query[first + i] : 0,
                               stored[i / 4].value[i % 4], args->inner_product);
        }
    }
    UNROLL for (int i = 0; i < SUMS / 4; i++) {
        sums[i] = (sums[i] + sums[i + 8]) + (sums[i + 4] + sums[i + 12]);
    }
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

KERNEL(THREADS, 4) index_rerank(const aw_rerank_args args) {
    i64 at = grid_thread();
    if (at >= args.count)
        return;
    u32 place = args.places[at];
    float score = NO_SCORE;
    if (place != AW_NO_PLACE) {
        const float *page = (const float *)page_at(args.pages, place / AW_PAGE);
        score = score_of(&args, args.queries + (u32)at / (u32)args.pitch * args.vectors.words,
                         page + args.vectors.start + place % AW_PAGE * args.vectors.slot_step);
    }
    args.scores[at] = score;
}
