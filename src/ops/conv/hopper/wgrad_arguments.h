/* Fills the arguments of wgrad.cu. */
#ifndef AW_OPS_CONV_HOPPER_WGRAD_ARGUMENTS_H
#define AW_OPS_CONV_HOPPER_WGRAD_ARGUMENTS_H

#include "ops/conv/hopper/wgrad_division.h"

/* `conv` is the source's problem. */
aw_wgrad_args aw_wgrad_arguments(const aw_conv_spec *given, const aw_conv_spec *conv,
                                 const int32_t *value, const aw_wgrad_division *cut,
                                 const aw_device_info *device);

void aw_wgrad_bind_operands(aw_step *step, aw_wgrad_args *args, const aw_wgrad_source *from,
                            const int32_t *value, const aw_wgrad_division *cut);

#endif
