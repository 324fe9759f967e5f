/* The direct method for the gradients of the weights and of the bias: products whose terms are
 * pixels. gradient.c has the tasks, and gradient_solver.c sizes them.
 */
#ifndef AW_OPS_CONV_CPU_GRADIENT_H
#define AW_OPS_CONV_CPU_GRADIENT_H

#include "ops/conv/cpu/reduction.h"
#include "ops/conv/cpu/window.h"

typedef struct aw_gradient {
    aw_reduction reduction;
    aw_product_kind kind;
    aw_order input_order, output_order;
    bool output_in_place;
} aw_gradient;

/* A pair is a pixel in the first half of a box and its fellow in the second, so that neighbours in
 * a row stay neighbours. This is the dimension that is halved. */
static inline int aw_gradient_halved(const aw_dims *box) {
    return box->at[AW_HEIGHT] > 1 ? AW_HEIGHT : AW_WIDTH;
}

/* The pixels that are staged for a box: with pairs, equal halves, and rows of equal runs. */
aw_dims aw_gradient_staged(const aw_gradient *gradient, aw_dims box);

void aw_gradient_task(const void *arguments, int64_t task, void *scratch);

#endif
