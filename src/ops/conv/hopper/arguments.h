/* Fills in the arguments of gather.cu. */
#ifndef AW_OPS_CONV_HOPPER_ARGUMENTS_H
#define AW_OPS_CONV_HOPPER_ARGUMENTS_H

#include "ops/conv/hopper/layout.h"

/* All but the maps and the epilogue. */
aw_gather_args aw_gather_arguments(const aw_gather_variant *variant, const aw_gather_source *source,
                                   const aw_gather_layout *layout, const aw_gather_memory *memory,
                                   const aw_device_info *device, int64_t splits);

void aw_gather_bind_input(aw_step *step, aw_gather_args *args, const aw_gather_variant *variant,
                          const aw_conv_spec *conv);

/* `w` is [row][tap][channel]; its rows are the tile's columns unless the variant transposes them.
 */
void aw_gather_bind_weights(aw_step *step, const aw_gather_args *args,
                            const aw_gather_variant *variant, const aw_conv_spec *conv,
                            const aw_conv_view *w);

#endif
