/* Databases store these keys, so the key of a problem must never change. */
#include "ops/conv/layer.h"

#include <inttypes.h>

/* Padding is left out, because "same" padding follows the image size; so is the epilogue, which
 * costs every solver about the same. */
double aw_conv_layer(const aw_problem *problem, char key[AW_LINE_TEXT]) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    key[0] = '\0';
    aw_append(key, AW_LINE_TEXT, "conv %d %s g%" PRId64 " c%" PRId64 " k%" PRId64 " last%d%d%d%s",
              conv->pass, conv->tf32 ? "tf32" : aw_dtype_name(conv->dtype), conv->groups,
              conv->in_channels, conv->out_channels, conv->x.channel == 1, conv->w.channel == 1,
              conv->y.channel == 1, aw_conv_pads_with_zeros(conv) ? "" : " filled");
    for (int i = 0; i < 3; i++)
        aw_append(key, AW_LINE_TEXT, " %" PRId64 "/%" PRId64 "/%" PRId64, conv->axis[i].filter,
                  conv->axis[i].stride, conv->axis[i].dilation);
    if (aw_conv_is_fused(conv))
        aw_append(key, AW_LINE_TEXT, " fused%d%d%d",
                  conv->given.norm_groups || conv->given.input_activation, conv->given.upsample,
                  problem->operands[AW_CONV_Y_STATISTICS].written);
    return (double)conv->batch * (double)aw_conv_out_pixels(conv);
}
