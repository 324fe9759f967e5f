#include "support/random_op.h"

#include "base/arithmetic.h"
#include "ops/operators.h"
#include "support/dice.h"

#include <stdio.h>
#include <stdlib.h>

/* An operator's arguments, as they are drawn. */
typedef struct draft {
    dice random;
    aw_dtype dtype;
    int pass;
    aw_op_desc desc;
    aw_tensor_desc tensors[AW_MAX_OPERANDS];
    const aw_tensor_desc *present[AW_MAX_OPERANDS];
} draft;

static aw_dtype any_float(dice *random) {
    return (aw_dtype)ONE_OF(random, AW_F32, AW_F16, AW_BF16);
}

static bool rare(dice *random) {
    return chance(random, random->oddness / 2);
}

static int64_t any_size(dice *random, int64_t most) {
    int64_t size = between(random, 1, chance(random, 0.3) ? aw_min(most, 9) : most);
    return odd(random) ? size : aw_round_up(size, 8);
}

/* Lays the axes out with `inner` adjacent. Odd tensors have gaps, run backwards or are unaligned.
 */
static void place(draft *all, int operand, aw_dtype dtype, int rank, const int64_t *shape,
                  int inner, bool output) {
    dice *random = &all->random;
    aw_tensor_desc *tensor = &all->tensors[operand];
    *tensor = (aw_tensor_desc){sizeof *tensor, dtype, rank};
    inner = rank && rare(random) ? (int)between(random, 0, rank - 1) : inner;
    int64_t stride = rare(random) ? 2 : 1;
    for (int turn = rank; turn >= 0 && rank; turn--) {
        int axis = turn == rank ? inner : turn;
        if (turn == inner)
            continue;
        bool backwards = !output && odd(random) && chance(random, 0.2);
        tensor->shape[axis] = shape[axis];
        tensor->strides[axis] = backwards ? -stride : stride;
        stride = stride * shape[axis] + (chance(random, 0.1) ? ONE_OF(random, 1, 8, 8, 16) : 0);
    }
    tensor->alignment = rare(random) ? aw_dtype_size(dtype) : 0;
    all->present[operand] = tensor;
}

static void draw_activation(dice *random, aw_activation *activation, double *leaky_slope) {
    *activation = (aw_activation)between(random, AW_IDENTITY, AW_GELU);
    *leaky_slope = 0.125;
}

static int channels_first_or_last(dice *random, int rank) {
    return rank > 2 && chance(random, 0.6) ? 1 : rank - 1;
}

static void draw_elementwise(draft *all) {
    dice *random = &all->random;
    aw_elementwise_desc *desc = &all->desc.elementwise;
    int rank = (int)ONE_OF(random, 0, 1, 2, 3, 4, 4, 4, 4, 5);
    int inner = channels_first_or_last(random, rank);
    int64_t x[AW_MAX_RANK], y[AW_MAX_RANK];
    bool upsamples = chance(random, 0.3);
    for (int i = 0; i < rank; i++) {
        x[i] = i == inner || i == rank - 1 ? any_size(random, rank < 3 ? 3000 : 70)
                                           : between(random, 1, 12);
        y[i] = x[i] * (upsamples && i > 1 ? ONE_OF(random, 1, 2, 2, 3) : 1);
    }
    bool converts = chance(random, 0.4);
    place(all, AW_ELEMENTWISE_Y, all->dtype, rank, y, inner, true);
    place(all, AW_ELEMENTWISE_X, converts ? any_float(random) : all->dtype, rank, x,
          converts ? channels_first_or_last(random, rank) : inner, false);
    for (int operand = AW_ELEMENTWISE_ADDEND; operand <= AW_ELEMENTWISE_FACTOR; operand++) {
        double broadcasts = chance(random, 0.5) ? 0.6 : 0;
        for (int i = 0; i < rank; i++)
            x[i] = chance(random, broadcasts) ? 1 : y[i];
        if (chance(random, 0.4))
            place(all, operand, converts ? any_float(random) : all->dtype, rank, x, inner, false);
    }
    if (chance(random, 0.6))
        *desc = (aw_elementwise_desc){.scaled = true, .alpha = 2.7, .beta = -0.6, .shift = 0.3};
    draw_activation(random, &desc->activation, &desc->leaky_slope);
    desc->limit = (aw_limit)between(random, AW_LIMIT_NONE, AW_LIMIT_TANH);
    desc->low = -0.25;
    desc->high = 1.5;
}

static void draw_group_norm(draft *all) {
    dice *random = &all->random;
    aw_group_norm_desc *desc = &all->desc.norm;
    int rank = (int)ONE_OF(random, 2, 3, 4, 4, 4, 5), inner = channels_first_or_last(random, rank);
    desc->groups = ONE_OF(random, 1, 1, 2, 3, 4, 8, 32);
    desc->epsilon = chance(random, 0.5) ? 1e-6 : 0;
    draw_activation(random, &desc->activation, &desc->leaky_slope);
    int64_t shape[AW_MAX_RANK] = {between(random, 1, 3),
                                  desc->groups * ONE_OF(random, 1, 2, 3, 4, 5, 8, 12, 16, 64, 300)};
    for (int i = 2; i < rank; i++)
        shape[i] =
            i == rank - 1 ? any_size(random, rank == 3 ? 20000 : 80) : between(random, 1, 40);
    all->pass = (int)ONE_OF(random, AW_GROUP_NORM_FORWARD, AW_GROUP_NORM_FORWARD,
                            AW_GROUP_NORM_MEASURE, AW_GROUP_NORM_APPLY);
    place(all, AW_GROUP_NORM_X, all->dtype, rank, shape, inner, false);
    place(all, AW_GROUP_NORM_Y, all->dtype, rank, shape, inner, true);
    for (int operand = AW_GROUP_NORM_WEIGHT; operand <= AW_GROUP_NORM_BIAS; operand++)
        if (chance(random, 0.7))
            place(all, operand, chance(random, 0.5) ? AW_F32 : all->dtype, 1, &shape[1], 0, false);
    aw_tensor_desc *statistics = &all->tensors[AW_GROUP_NORM_STATISTICS];
    int64_t parts = all->pass == AW_GROUP_NORM_APPLY ? ONE_OF(random, 1, 2, 7, 1100) : 1;
    aw_tensor_init(statistics, sizeof *statistics, AW_F32, 4,
                   (int64_t[]){parts, shape[0], desc->groups, 3}, AW_CHANNELS_FIRST);
    all->present[AW_GROUP_NORM_STATISTICS] = statistics;
}

static void draw_matmul(draft *all) {
    dice *random = &all->random;
    aw_matmul_desc *desc = &all->desc.matmul;
    bool whole = all->dtype == AW_I8;
    aw_dtype result = whole ? AW_I32 : all->dtype;
    int64_t batch = between(random, 1, 4), rows = any_size(random, 150);
    int64_t depth = any_size(random, 150), columns = any_size(random, 150);
    int64_t a[] = {chance(random, 0.2) ? 1 : batch, rows, depth};
    int64_t b[] = {chance(random, 0.2) ? 1 : batch, depth, columns}, c[] = {batch, rows, columns};
    place(all, AW_MATMUL_A, all->dtype, 3, a, (int)between(random, 1, 2), false);
    place(all, AW_MATMUL_B, all->dtype, 3, b, (int)between(random, 1, 2), false);
    place(all, AW_MATMUL_C, result, 3, c, (int)between(random, 1, 2), true);
    if (chance(random, 0.5))
        place(all, AW_MATMUL_BIAS, result, 1, &columns, 0, false);
    if (chance(random, 0.4))
        place(all, AW_MATMUL_RESIDUAL, result, 3, c, 2, false);
    if (chance(random, 0.4))
        *desc = (aw_matmul_desc){
            .scaled = true, .alpha = whole ? 3 : 0.75, .beta = (double)between(random, -1, 1)};
    if (!whole)
        draw_activation(random, &desc->activation, &desc->leaky_slope);
    desc->allow_tf32 = chance(random, 0.2);
}

static void draw_softmax(draft *all) {
    dice *random = &all->random;
    int rank = (int)between(random, 1, 3);
    int64_t shape[] = {between(random, 1, 5), between(random, 1, 40), 0};
    shape[rank - 1] = any_size(random, ONE_OF(random, 40, 600, 10000));
    all->desc.softmax.scale = (double)ONE_OF(random, 0, 3, 20);
    all->desc.softmax.total = (double)ONE_OF(random, 0, 0, 1024);
    place(all, AW_SOFTMAX_X, chance(random, 0.3) ? any_float(random) : all->dtype, rank, shape,
          rank - 1, false);
    place(all, AW_SOFTMAX_Y, all->dtype, rank, shape, rank - 1, true);
}

/* k lies on both sides of each solver's limit. */
static void draw_topk(draft *all) {
    dice *random = &all->random;
    int rank = (int)between(random, 1, 3);
    int64_t columns = any_size(random, ONE_OF(random, 40, 600, 10000, 200000));
    int64_t shape[] = {between(random, 1, 5), between(random, 1, 20), 0};
    shape[rank - 1] = columns;
    place(all, AW_TOPK_X, all->dtype, rank, shape, rank - 1, false);
    shape[rank - 1] = between(random, 1, aw_min(ONE_OF(random, 8, 64, 300, 2100, 12000), columns));
    place(all, AW_TOPK_VALUES, all->dtype, rank, shape, rank - 1, true);
    place(all, AW_TOPK_INDICES, odd(random) ? AW_I32 : AW_I64, rank, shape, rank - 1, true);
    all->desc.topk.smallest = chance(random, 0.5);
    all->desc.topk.first_index = odd(random);
}

static void draw_activate(draft *all) {
    dice *random = &all->random;
    aw_activate_desc *desc = &all->desc.activate;
    int rank = (int)ONE_OF(random, 0, 1, 2, 3, 4), inner = channels_first_or_last(random, rank);
    int64_t shape[AW_MAX_RANK];
    for (int i = 0; i < rank; i++)
        shape[i] = i == inner ? any_size(random, rank < 3 ? 3000 : 70) : between(random, 1, 9);
    desc->curve = (aw_curve)between(random, AW_CURVE_IDENTITY, AW_CURVE_GELU);
    desc->a = desc->curve == AW_CURVE_CLAMP ? -0.25 : (double)ONE_OF(random, 1, 3, 12) / 4;
    desc->b = desc->curve == AW_CURVE_POWER ? 0.5 : (double)ONE_OF(random, 2, 7) / 4;
    desc->g = (double)ONE_OF(random, 2, 3, 6) / 2;
    all->pass = chance(random, 0.6);
    bool invertible =
        desc->curve != AW_CURVE_ABS && desc->curve != AW_CURVE_POWER && desc->curve < AW_CURVE_SILU;
    place(all, all->pass && invertible && chance(random, 0.5) ? AW_ACTIVATE_Y : AW_ACTIVATE_X,
          all->dtype, rank, shape, inner, false);
    place(all, all->pass ? AW_ACTIVATE_DX : AW_ACTIVATE_Y, all->dtype, rank, shape, inner, true);
    if (all->pass)
        place(all, AW_ACTIVATE_DY, all->dtype, rank, shape, inner, false);
}

/* Windows are the usual ones, any at all, or the whole of x. */
static void draw_pooling(draft *all) {
    static const int usual[][3] = {{2, 2, 0}, {3, 2, 1}, {3, 1, 1}}; /* window, stride, padding */
    dice *random = &all->random;
    aw_pooling_desc *desc = &all->desc.pooling;
    int rank = (int)ONE_OF(random, 3, 4, 4, 4, 5), inner = channels_first_or_last(random, rank);
    int64_t kind = between(random, 0, 5), volume = 1;
    int64_t x[AW_MAX_RANK] = {between(random, 1, 3), any_size(random, inner == 1 ? 80 : 3)};
    int64_t y[AW_MAX_RANK] = {x[0], x[1]};
    for (int i = 0; i + 2 < rank; i++) {
        int64_t size = i + 3 < rank ? between(random, 1, 9) : any_size(random, rank > 3 ? 40 : 600);
        int64_t window = kind < 3 ? usual[kind][0] : kind == 3 ? size : between(random, 1, 9);
        desc->window[i] = window;
        desc->stride[i] = kind < 3 ? usual[kind][1] : between(random, 1, 4);
        desc->pad_low[i] = kind < 3    ? usual[kind][2]
                           : kind == 3 ? 0
                                       : between(random, 0, window - 1);
        desc->pad_high[i] = odd(random) ? between(random, 0, window - 1) : desc->pad_low[i];
        int64_t padding = desc->pad_low[i] + desc->pad_high[i];
        x[i + 2] = aw_max(size, window - padding);
        y[i + 2] = (x[i + 2] + padding - window) / desc->stride[i] + 1;
        volume *= window;
    }
    desc->mode = (aw_pooling_mode)ONE_OF(random, AW_POOLING_MAX, AW_POOLING_MAX, AW_POOLING_MEAN,
                                         AW_POOLING_PADDED_MEAN);
    all->pass = chance(random, 0.5);
    place(all, AW_POOLING_X, all->dtype, rank, x, inner, all->pass);
    place(all, AW_POOLING_Y, all->dtype, rank, y, inner, !all->pass);
    if (all->pass || chance(random, 0.7))
        place(all, AW_POOLING_INDICES, volume > 128 || chance(random, 0.4) ? AW_I32 : AW_I8, rank,
              y, inner, !all->pass);
}

static void draw_batch_norm(draft *all) {
    dice *random = &all->random;
    int rank = (int)ONE_OF(random, 2, 3, 4, 4, 5), inner = channels_first_or_last(random, rank);
    int64_t shape[AW_MAX_RANK] = {between(random, 1, 20), any_size(random, rank > 2 ? 40 : 900)};
    for (int i = 2; i < rank; i++)
        shape[i] =
            chance(random, 0.5) ? any_size(random, rank > 3 ? 24 : 900) : between(random, 1, 7);
    all->pass = (int)between(random, AW_BATCH_NORM_TRAINING, AW_BATCH_NORM_BACKWARD);
    all->desc.batch_norm.epsilon = chance(random, 0.5) ? 1e-3 : 0;
    all->desc.batch_norm.momentum = (double)ONE_OF(random, 0, 1, 1, 8) / 8;
    for (int t = AW_BATCH_NORM_X; t <= AW_BATCH_NORM_DX; t++)
        place(all, t, all->dtype, rank, shape, inner, t % 2);
    bool saved = chance(random, 0.7);
    for (int t = AW_BATCH_NORM_WEIGHT; t < AW_BATCH_NORM_OPERANDS; t++) {
        bool is_saved = t == AW_BATCH_NORM_SAVED_MEAN || t == AW_BATCH_NORM_SAVED_SCALE;
        bool needed = all->pass == AW_BATCH_NORM_INFERENCE && t > AW_BATCH_NORM_BIAS;
        if (is_saved ? saved : needed || chance(random, 0.8))
            place(all, t, chance(random, 0.7) ? AW_F32 : all->dtype, 1, &shape[1], 0,
                  t > AW_BATCH_NORM_BIAS);
    }
}

static void draw_attention(draft *all) {
    dice *random = &all->random;
    int rank = (int)between(random, 2, 4);
    int64_t queries = any_size(random, 150), keys = any_size(random, 300);
    int64_t width = chance(random, 0.5) ? ONE_OF(random, 64, 128, 512) : any_size(random, 200);
    int64_t value_width = chance(random, 0.7) ? width : any_size(random, 200);
    int64_t shape[] = {between(random, 1, 2), between(random, 1, 3), 0, 0};
    int64_t matrices[][2] = {
        {queries, width}, {keys, width}, {keys, value_width}, {queries, value_width}};
    for (int i = 0; i < AW_ATTENTION_OPERANDS; i++) {
        shape[rank - 2] = matrices[i][0];
        shape[rank - 1] = matrices[i][1];
        place(all, i, all->dtype, rank, shape, rank - 1, i == AW_ATTENTION_Y);
    }
    all->desc.attention.scale = chance(random, 0.5) ? 0 : 0.7; /* flat weights, or peaked ones */
}

static aw_dtype any_vector_type(draft *all) {
    return chance(&all->random, 0.6)
               ? all->dtype
               : (aw_dtype)ONE_OF(&all->random, AW_F32, AW_F16, AW_BF16, AW_I8, AW_U8);
}

static void place_dense(draft *all, int operand, aw_dtype dtype, int rank, const int64_t *shape) {
    aw_tensor_init(&all->tensors[operand], sizeof *all->tensors, dtype, rank, shape,
                   AW_CHANNELS_FIRST);
    all->present[operand] = &all->tensors[operand];
}

static void draw_knn(draft *all) {
    dice *random = &all->random;
    int64_t base[] = {any_size(random, ONE_OF(random, 40, 700, 5000)),
                      any_size(random, ONE_OF(random, 8, 70, 300))};
    int64_t queries[] = {any_size(random, ONE_OF(random, 4, 40, 300)), base[1]};
    int64_t results[] = {queries[0], ONE_OF(random, 1, 1, 2, 10, 33, 128, 129, 600)};
    all->desc.knn.metric = (aw_metric)between(random, AW_L2, AW_COSINE);
    all->desc.knn.first_id = ONE_OF(random, 0, 0, 1);
    place(all, AW_KNN_BASE, any_vector_type(all), 2, base, 1, false);
    place(all, AW_KNN_QUERIES, any_vector_type(all), 2, queries, 1, false);
    place(all, AW_KNN_DISTANCES, AW_F32, 2, results, 1, true);
    place(all, AW_KNN_IDS, AW_I64, 2, results, 1, true);
    if (chance(random, 0.3))
        place_dense(all, AW_KNN_LABELS, AW_I64, 1, base);
    if (chance(random, 0.3))
        place_dense(all, AW_KNN_FILTER, AW_U8, 1, (int64_t[]){between(random, 1, base[0] / 6 + 1)});
}

static void draw_kmeans(draft *all) {
    dice *random = &all->random;
    int64_t points[] = {any_size(random, ONE_OF(random, 100, 1500)), any_size(random, 70)};
    int64_t centroids[] = {any_size(random, ONE_OF(random, 20, 300)), points[1]};
    all->desc.kmeans.metric = (aw_metric)between(random, AW_L2, AW_COSINE);
    place(all, AW_KMEANS_POINTS, any_vector_type(all), 2, points, 1, false);
    place_dense(all, AW_KMEANS_CENTROIDS, AW_F32, 2, centroids);
    place_dense(all, AW_KMEANS_MEANS, AW_F32, 2, centroids);
    place_dense(all, AW_KMEANS_COUNTS, AW_I64, 1, centroids);
    place_dense(all, AW_KMEANS_ASSIGNMENTS, AW_I64, 1, points);
    place_dense(all, AW_KMEANS_DISTANCES, AW_F32, 1, points);
}

static const struct {
    const aw_op *op;
    void (*draw)(draft *all);
    double cost; /* of an operation, beside one of a convolution */
} drawers[] = {
    {&aw_elementwise_op, draw_elementwise, 50},
    {&aw_group_norm_op, draw_group_norm, 4},
    {&aw_matmul_op, draw_matmul, 1},
    {&aw_softmax_op, draw_softmax, 10},
    {&aw_attention_op, draw_attention, 1},
    {&aw_topk_op, draw_topk, 10},
    {&aw_activate_op, draw_activate, 30},
    {&aw_pooling_op, draw_pooling, 5},
    {&aw_batch_norm_op, draw_batch_norm, 4},
    {&aw_knn_op, draw_knn, 1},
    {&aw_kmeans_op, draw_kmeans, 2},
};

static aw_dtype choose_dtype(dice *random, const aw_operator *op, int dtype) {
    aw_dtype last = op == &aw_matmul_op.base ? AW_I8 : AW_BF16;
    return (aw_dtype)(dtype != ANY_DTYPE && dtype <= (int)last ? dtype
                                                               : between(random, AW_F32, last));
}

aw_problem *random_op(const aw_operator *op, uint64_t seed, int dtype, double operations) {
    int kind = 0;
    while (&drawers[kind].op->base != op)
        kind++;
    for (int64_t attempt = 0;; attempt++) {
        draft all = {.random = {aw_scramble(seed, attempt)}, .desc.elementwise = {0}};
        all.random.oddness = chance(&all.random, 0.5) ? 0 : 0.5;
        all.dtype = choose_dtype(&all.random, op, dtype);
        drawers[kind].draw(&all);
        all.desc.size = drawers[kind].op->desc_bytes;
        aw_problem *problem = NULL;
        aw_problem_info info = {.size = sizeof info};
        if (aw_op_problem(drawers[kind].op, all.pass, &all.desc, all.present, AW_MAX_OPERANDS,
                          &problem) != AW_OK) {
            fprintf(stderr, "random_op drew a wrong problem: %s\n", aw_last_error());
            abort();
        }
        aw_problem_describe(problem, &info);
        if (info.operations * drawers[kind].cost <= operations)
            return problem;
        aw_problem_destroy(problem);
    }
}
