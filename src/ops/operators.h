/* Every operator of the library. */
#ifndef AW_OPS_OPERATORS_H
#define AW_OPS_OPERATORS_H

#include "ops/common/spec.h"

extern const aw_op aw_elementwise_op, aw_group_norm_op, aw_matmul_op, aw_softmax_op,
    aw_attention_op, aw_topk_op, aw_knn_op, aw_kmeans_op, aw_activate_op, aw_pooling_op,
    aw_batch_norm_op;

/* Convolution first. Ends with NULL. */
extern const aw_operator *const aw_operators[];

#endif
