/* The geometry of pooling, for the host and for kernels. Arrays of sizes and steps are indexed by
 * aw_pooling_operand, and steps are in elements. */
#ifndef AW_OPS_POOLING_SHAPE_ARGS_H
#define AW_OPS_POOLING_SHAPE_ARGS_H

/* No size, window or stride is larger, so that sums of a few fit an int. */
#define AW_POOLING_LONGEST (1 << 29)

typedef struct aw_pooling_axis {
    int size[2], window, stride, pad;
    long long step[3];
} aw_pooling_axis;

typedef struct aw_pooling_shape {
    aw_pooling_axis axis[3]; /* outermost first */
    long long samples, channels, sample_step[3], channel_step[3];
    int mode, dtype;
    int index_bytes; /* 0 without indices */
    int volume;      /* of the window */
} aw_pooling_shape;

#endif
