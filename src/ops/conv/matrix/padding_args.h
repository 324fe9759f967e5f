/* How a data gradient folds one axis's padding back onto x. */
#ifndef AW_OPS_CONV_MATRIX_PADDING_ARGS_H
#define AW_OPS_CONV_MATRIX_PADDING_ARGS_H

/* An element of x has up to `images` places in the padded axis: itself, then `low_images` below the
 * axis, then the rest above it. */
typedef struct aw_fold {
    int mode, low, high;
    unsigned images, low_images;
} aw_fold;

#endif
