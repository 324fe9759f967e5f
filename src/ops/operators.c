#include "ops/operators.h"

#include "ops/conv/problem.h"

const aw_operator *const aw_operators[] = {
    &aw_conv_operator,
    &aw_elementwise_op.base,
    &aw_group_norm_op.base,
    &aw_matmul_op.base,
    &aw_softmax_op.base,
    &aw_attention_op.base,
    &aw_topk_op.base,
    &aw_knn_op.base,
    &aw_kmeans_op.base,
    &aw_activate_op.base,
    &aw_pooling_op.base,
    &aw_batch_norm_op.base,
    NULL,
};
