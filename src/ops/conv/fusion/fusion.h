/* A convolution's fusions: a norm, an activation and upsampling before it, and statistics after it.
 *
 * A solver is given the core, which is the plain convolution in the middle, and the other operators
 * supply steps around the solver's own. Only a solver that `fuses` meets the whole problem.
 */
#ifndef AW_OPS_CONV_FUSION_FUSION_H
#define AW_OPS_CONV_FUSION_FUSION_H

#include "ops/conv/problem.h"
#include "plan/solver.h"

/* Checks and copies the descriptor's fields, for aw_conv_read_desc. */
aw_status aw_fusion_read_desc(aw_conv_desc *conv, const aw_conv_desc *given);

/* Checks the operands, once those of the convolution itself have been. */
aw_status aw_fusion_check(aw_conv_spec *conv);

/* The operator's `offer` and `build`. */
aw_status aw_fusion_offer(const aw_solver *solver, const aw_problem *problem,
                          const aw_device_info *device, aw_offers *offers);
aw_status aw_fusion_build(const aw_solver *solver, const aw_problem *problem,
                          const aw_device_info *device, const aw_config *config,
                          aw_program *program);

/* The convolution of `x`, which stands for the problem's own after every step before the core. Its
 * operands are in the problem's places, but a folded filter is in w's. */
aw_status aw_fusion_core(const aw_conv_spec *conv, const aw_tensor_desc *x, aw_conv_spec *core);

static inline aw_place aw_fusion_place(const aw_conv_spec *conv, aw_conv_operand index) {
    const aw_operand *operand = &conv->base.operands[index];
    return (aw_place){operand->read || operand->written ? AW_SLOT_OPERAND + index : AW_SLOT_NONE};
}

/* NULL where the operand is absent. */
static inline const aw_tensor_desc *aw_fusion_tensor(const aw_conv_spec *conv,
                                                     aw_conv_operand index) {
    return aw_fusion_place(conv, index).slot ? &conv->base.operands[index].tensor : NULL;
}

#endif
