/* Where a GPU convolution's sums go, and what happens to them on the way:
 *
 *     output = activation(alpha * sum + bias[channel] + residual + beta * output)
 */
#ifndef AW_OPS_CONV_GPU_EPILOGUE_ARGS_H
#define AW_OPS_CONV_GPU_EPILOGUE_ARGS_H

/* As in aw_conv_view: elements. */
typedef struct aw_strides {
    long long outer, channel, space[3];
} aw_strides;

/* In the accumulator's type. */
typedef union aw_scalar {
    float single;
    double wide;
    int whole;
} aw_scalar;

typedef struct aw_epilogue_args {
    void *output;
    const void *bias, *residual; /* NULL where absent */
    aw_strides output_strides, residual_strides;
    long long bias_stride;
    aw_scalar alpha, beta, leaky_slope;
    int activation;
    int bias_is_f32;
    int plain; /* output = sum */
} aw_epilogue_args;

#endif
