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

/* Where a run of results goes: one result, or an aligned chunk of them. */
typedef struct run_place {
    i64 output_at, residual_at;
    bool exists;
} run_place;

DEVICE void add_stored_run(accumulator *sums, int width, accumulator factor, const result *from,
                           bool exists) {
    accumulator values[CHUNK_RESULTS];
    if (width == 1)
        values[0] = widen(exists ? *from : 0);
    else
        widen_chunk(exists ? *(const chunk *)from : zero_chunk(), values);
    UNROLL for (int i = 0; i < width; i++) {
        sums[i] += factor * values[i];
    }
}

/* Finishes and stores `count` runs of `width` sums, 1 or CHUNK_RESULTS; both are constants. Several
 * runs at once keep several loads in flight. `bias` has a value from epilogue_bias for each sum. */
DEVICE void epilogue_store_runs(const aw_epilogue_args *epilogue, int count, int width,
                                accumulator *sums, const accumulator *bias,
                                const run_place *places) {
    result *output = (result *)epilogue->output;
    const result *residual = (const result *)epilogue->residual;
    accumulator beta = scalar_value(epilogue->beta);
    if (!epilogue->plain) {
        UNROLL for (int i = 0; i < count * width; i++) {
            sums[i] = scalar_value(epilogue->alpha) * sums[i] + bias[i];
        }
        if (residual) {
            UNROLL for (int r = 0; r < count; r++) {
                add_stored_run(sums + r * width, width, 1, residual + places[r].residual_at,
                               places[r].exists);
            }
        }
        if (beta != 0) {
            UNROLL for (int r = 0; r < count; r++) {
                add_stored_run(sums + r * width, width, beta, output + places[r].output_at,
                               places[r].exists);
            }
        }
        activate(sums, count * width, epilogue->activation, scalar_value(epilogue->leaky_slope));
    }
    UNROLL for (int r = 0; r < count; r++) {
        if (places[r].exists && width == 1)
            output[places[r].output_at] = narrow(sums[r]);
        else if (places[r].exists)
            *(chunk *)(output + places[r].output_at) = narrow_chunk(sums + r * width);
    }
}

DEVICE void epilogue_store(const aw_epilogue_args *epilogue, accumulator sum, accumulator bias,
                           i64 output_at, i64 residual_at) {
    run_place place = {output_at, residual_at, true};
    epilogue_store_runs(epilogue, 1, 1, &sum, &bias, &place);
}

DEVICE void epilogue_store_chunk(const aw_epilogue_args *epilogue, accumulator sums[CHUNK_RESULTS],
                                 const accumulator bias[CHUNK_RESULTS], i64 output_at,
                                 i64 residual_at) {
    run_place place = {output_at, residual_at, true};
    epilogue_store_runs(epilogue, 1, CHUNK_RESULTS, sums, bias, &place);
}

#endif
