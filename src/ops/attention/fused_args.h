/* The arguments of the fused attention kernel. Arrays are indexed by aw_attention_operand. */
#ifndef AW_OPS_ATTENTION_FUSED_ARGS_H
#define AW_OPS_ATTENTION_FUSED_ARGS_H

#include "ops/common/walk_args.h"

#define AW_FUSED_QUERIES 64 /* in a block */
#define AW_FUSED_WAVES 8
#define AW_FUSED_DEPTH 64 /* of the width, in one step of the scores */

/* A stage holds one step's operands: parts of q and k, or so many keys of v. */
#define AW_FUSED_VALUE_KEYS(columns) ((columns) < 256 ? 64 : 32)
#define AW_FUSED_STAGE_BYTES(keys, columns)                                                        \
    ((columns) > 256 ? 2 * AW_FUSED_VALUE_KEYS(columns) * (columns)                                \
                     : 2 * AW_FUSED_DEPTH * (AW_FUSED_QUERIES + (keys)))

/* After the stages come the scores, and then a factor for each query. */
#define AW_FUSED_SCORE_PITCH(keys) ((keys) + 4)
#define AW_FUSED_SHARED_BYTES(keys, columns, stages)                                               \
    ((stages)*AW_FUSED_STAGE_BYTES(keys, columns) +                                                \
     4 * AW_FUSED_QUERIES * (AW_FUSED_SCORE_PITCH(keys) + 1))

typedef struct aw_fused_args {
    void *base[AW_WALK_TENSORS];
    long long row_stride[AW_WALK_TENSORS], y_column_stride;
    aw_walk heads;
    aw_divisor64 slabs, query_tiles; /* a block's digits, fastest first; then its head */
    int queries, keys, width, value_width;
    float rate; /* the scale, for powers of 2 */
} aw_fused_args;

#endif
