/* The direct method for the gradients of the weights and of the bias: products whose terms are
 * pixels. gradient.c has the tasks, and gradient_solver.c sizes them.
 */
#ifndef AW_OPS_CONV_CPU_GRADIENT_H
#define AW_OPS_CONV_CPU_GRADIENT_H

#include "ops/conv/cpu/reduction.h"
#include "ops/conv/cpu/window.h"

typedef struct aw_gradient {
    aw_reduction reduction;
    aw_product_kind kind; /* pairs are of neighbours along the width */
    aw_order input_order, output_order;
} aw_gradient;

/* The pixels that are staged for a box: with pairs, an even number in each row. */
static inline aw_dims aw_gradient_staged(const aw_gradient *gradient, aw_dims box) {
    box.at[AW_WIDTH] += gradient->kind == AW_PRODUCT_PAIRS && box.at[AW_WIDTH] % 2;
    return box;
}

void aw_gradient_task(const void *arguments, int64_t task, void *scratch);

#endif
