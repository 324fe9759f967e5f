/* The end of every GPU convolution kernel. Offsets count elements of the output and the residual.
 */
#ifndef AW_OPS_CONV_GPU_EPILOGUE_CUH
#define AW_OPS_CONV_GPU_EPILOGUE_CUH

#include "ops/conv/gpu/epilogue_args.h"
#include "tile/activation.cuh"

DEVICE i64 offset_of(const aw_strides *strides, i64 outer, i64 channel, i64 z, i64 y, i64 x) {
    return outer * strides->outer + channel * strides->channel + z * strides->space[0] +
           y * strides->space[1] + x * strides->space[2];
}

DEVICE accumulator scalar_value(aw_scalar scalar) {
#if ELEMENT == F64
    return scalar.wide;
#elif ELEMENT == I8
    return scalar.whole;
#else
    return scalar.single;
#endif
}

DEVICE accumulator epilogue_bias(const aw_epilogue_args *epilogue, i64 channel) {
    if (!epilogue->bias)
        return 0;
    i64 at = channel * epilogue->bias_stride;
    if (epilogue->bias_is_f32)
        return (accumulator)((const float *)epilogue->bias)[at];
    return widen(((const result *)epilogue->bias)[at]);
}

/* Finishes and stores one sum. `bias` is from epilogue_bias. */
DEVICE void epilogue_store(const aw_epilogue_args *epilogue, accumulator sum, accumulator bias,
                           i64 output_at, i64 residual_at) {
    result *output = (result *)epilogue->output + output_at;
    if (!epilogue->plain) {
        sum = scalar_value(epilogue->alpha) * sum + bias;
        if (epilogue->residual)
            sum += widen(((const result *)epilogue->residual)[residual_at]);
        if (scalar_value(epilogue->beta) != 0)
            sum += scalar_value(epilogue->beta) * widen(*output);
        activate(&sum, 1, epilogue->activation, scalar_value(epilogue->leaky_slope));
    }
    *output = narrow(sum);
}

DEVICE void add_chunk(accumulator sums[CHUNK_RESULTS], accumulator factor, const result *from) {
    accumulator values[CHUNK_RESULTS];
    widen_chunk(*(const chunk *)from, values);
    UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
        sums[i] += factor * values[i];
    }
}

/* The same for sums that fill an aligned chunk of the output, and of the residual. */
DEVICE void epilogue_store_chunk(const aw_epilogue_args *epilogue, accumulator sums[CHUNK_RESULTS],
                                 const accumulator bias[CHUNK_RESULTS], i64 output_at,
                                 i64 residual_at) {
    result *output = (result *)epilogue->output + output_at;
    if (!epilogue->plain) {
        UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
            sums[i] = scalar_value(epilogue->alpha) * sums[i] + bias[i];
        }
        if (epilogue->residual)
            add_chunk(sums, 1, (const result *)epilogue->residual + residual_at);
        if (scalar_value(epilogue->beta) != 0)
            add_chunk(sums, scalar_value(epilogue->beta), output);
        activate(sums, CHUNK_RESULTS, epilogue->activation, scalar_value(epilogue->leaky_slope));
    }
    *(chunk *)output = narrow_chunk(sums);
}

#endif
