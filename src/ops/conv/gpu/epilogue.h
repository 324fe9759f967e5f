/* The host's side of epilogue.cuh. */
#ifndef AW_OPS_CONV_GPU_EPILOGUE_H
#define AW_OPS_CONV_GPU_EPILOGUE_H

#include "ops/conv/gpu/epilogue_args.h"
#include "ops/conv/problem.h"

/* The tensor that a pass writes: y, x, w or the bias. */
typedef struct aw_conv_result {
    const aw_conv_view *view;
    int64_t outer, channels, space[3]; /* its extents, along the view's strides */
} aw_conv_result;

aw_conv_result aw_conv_result_of(const aw_conv_spec *conv);

static inline int64_t aw_conv_result_elements(const aw_conv_result *result) {
    return result->outer * result->channels * result->space[0] * result->space[1] *
           result->space[2];
}

static inline aw_dtype aw_accumulator_of(aw_dtype dtype) {
    return dtype == AW_F64 ? AW_F64 : dtype == AW_I8 ? AW_I32 : AW_F32;
}

aw_strides aw_strides_of(const aw_conv_view *view);

/* Whether `channels` channels, from any multiple of that, are whole aligned 16-byte chunks. */
bool aw_view_has_channel_chunks(const aw_conv_view *view, int64_t channels);

/* The same for the result and the residual together, as epilogue_store_chunk needs. */
bool aw_epilogue_has_channel_chunks(const aw_conv_spec *conv, int64_t channels);

/* Fills `epilogue`, which lies in step->arguments, and binds its three addresses. */
void aw_epilogue_bind(aw_step *step, aw_epilogue_args *epilogue, const aw_conv_spec *conv);

#endif
