/* Scores each candidate by its whole vector, with a thread for each. The terms are added in exact
 * search's order, which simd/search.h defines. */
#include "ops/index/pages.cuh"

#define SUMS 16

/* Zeros past the end. Rows that lie together are padded with them to whole quads. */
DEVICE quad load_quad(const float *vector, i64 step, int first, int dimensions) {
    quad four = {};
    if (step == 1 && first < dimensions)
        return *(const quad *)(vector + first);
    UNROLL for (int i = 0; i < 4; i++) {
        if (first + i < dimensions)
            four.value[i] = vector[(first + i) * step];
    }
    return four;
}

DEVICE float score_of(const aw_rerank_args *args, const float *query, const float *vector) {
    int dimensions = (int)args->vectors.words;
    float sums[SUMS] = {};
    ROLLED for (int first = 0; first < dimensions; first += SUMS) {
        quad stored[SUMS / 4];
        UNROLL for (int i = 0; i < SUMS / 4; i++) {
            stored[i] = load_quad(vector, args->vectors.word_step, first + 4 * i, dimensions);
        }
        UNROLL for (int i = 0; i < SUMS; i++) {
            sums[i] = add_term(sums[i], first + i < dimensions ? query[first + i] : 0,
                               stored[i / 4].value[i % 4], args->inner_product);
        }
    }
    UNROLL for (int half = SUMS / 2; half; half /= 2) {
        UNROLL for (int i = 0; i < half; i++) {
            sums[i] += sums[i + half];
        }
    }
    return sums[0];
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
