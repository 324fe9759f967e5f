/* The public entry points of convolution. */
#include "base/memory.h"
#include "base/tensor.h"
#include "ops/conv/check.h"
#include "plan/call.h"

aw_status aw_conv_output(const aw_conv_desc *conv, const aw_tensor_desc *x, const aw_tensor_desc *w,
                         aw_tensor_desc *y) {
    aw_tensor_desc input, weights, output;
    aw_conv_desc desc;
    int64_t shape[AW_MAX_RANK] = {0};
    AW_TRY(aw_tensor_read(&input, x, "x"));
    AW_TRY(aw_tensor_read(&weights, w, "w"));
    AW_TRY(aw_conv_read_desc(&desc, conv, input.rank - 2));
    AW_TRY(aw_conv_output_shape(&desc, &input, &weights, shape));
    /* With one channel, x's layout is ambiguous and w's decides, as in PyTorch. */
    const aw_tensor_desc *model = input.shape[1] > 1 ? &input : &weights;
    bool channels_last = model->strides[1] == 1 && model->strides[model->rank - 1] != 1;
    AW_TRY(aw_tensor_init(&output, sizeof output, input.dtype == AW_I8 ? AW_I32 : input.dtype,
                          input.rank, shape, channels_last ? AW_CHANNELS_LAST : AW_CHANNELS_FIRST));
    return aw_desc_write(y, &output, sizeof output, "y");
}

aw_status aw_conv_problem(aw_conv_pass pass, const aw_conv_desc *conv,
                          const aw_tensor_desc *const *tensors, int32_t tensor_count,
                          aw_problem **problem) {
    AW_REQUIRE(problem);
    *problem = NULL;
    aw_conv_spec spec;
    AW_TRY(aw_conv_check(&spec, pass, conv, tensors, tensor_count));
    *problem = aw_host_copy(&spec, sizeof spec);
    return *problem ? AW_OK : AW_OUT_OF_MEMORY;
}

aw_status aw_conv(aw_stream *stream, aw_conv_pass pass, const aw_conv_desc *conv,
                  const aw_tensor_desc *const *tensors, const void *const *operands,
                  int32_t operand_count) {
    AW_REQUIRE(stream);
    AW_REQUIRE(tensors);
    AW_REQUIRE(operands);
    aw_placed_tensors placed;
    AW_TRY(aw_tensors_at(&aw_conv_operator, tensors, operands, operand_count, &placed));
    aw_conv_spec spec;
    AW_TRY(aw_conv_check(&spec, pass, conv, placed.present, AW_CONV_FUSED_OPERANDS));
    return aw_call(stream, &spec.base, operands, operand_count);
}
