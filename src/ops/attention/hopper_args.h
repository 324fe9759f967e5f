/* The arguments of hopper.cu. */
#ifndef AW_OPS_ATTENTION_HOPPER_ARGS_H
#define AW_OPS_ATTENTION_HOPPER_ARGS_H

#include "ops/conv/hopper/pipeline_args.h"
#include "tile/divide_args.h"

#define AW_WIDE_QUERIES 64    /* in a block */
#define AW_WIDE_KEYS 128      /* in a tile */
#define AW_WIDE_VALUE_KEYS 16 /* in a stage of v */
#define AW_WIDE_PANEL 64      /* columns, which make one swizzled row */
#define AW_WIDE_PANELS 8      /* at most, of q and k, and of v */
#define AW_WIDE_THREADS 384

/* Each map's axes are a panel's columns, the rows, the panels, and the two axes of heads. */
typedef struct aw_wide_attention_args {
    aw_tensor_map q_map, k_map, v_map;
    aw_ring_args queries; /* of one stage, which is filled once */
    aw_ring_args stages;  /* a panel of a tile of k, or some rows of v */
    int weights_offset, exchange_offset;
    unsigned long long plain_form, value_form;

    void *y;
    long long y_strides[3]; /* of rows, and of the two axes of heads */
    aw_divisor query_tiles, inner_heads;
    int query_count, keys, panels, value_width;
    float rate; /* the scale, for powers of 2 */
} aw_wide_attention_args;

#endif
