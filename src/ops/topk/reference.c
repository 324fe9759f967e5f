/* One result of top-k, by counting. It uses none of select/: a trial's values are whole multiples
 * of one unit, and it orders those. */
#include "ops/topk/topk.h"
#include "plan/trial_data.h"

#include <math.h>

/* Two digits hold the multiples of any type. */
enum { DIGIT_BITS = 13, DIGITS = 1 << DIGIT_BITS };

typedef struct row {
    aw_random_data data;
    int64_t first, columns, stride, sign;
} row;

/* Not negative, and lower for a better element. */
static int64_t standing(const row *x, int64_t column) {
    return (INT64_C(1) << x->data.digits) +
           x->sign * aw_random_multiple(x->data, x->first + column * x->stride);
}

/* Extends `prefix` by the next digit of the element that has `*rank` among those with the prefix.
 */
static int64_t extend(const row *x, int64_t prefix, int shift, int64_t *rank) {
    uint32_t counts[DIGITS] = {0};
    for (int64_t column = 0; column < x->columns; column++) {
        int64_t digits = standing(x, column) >> shift;
        if (digits >> DIGIT_BITS == prefix)
            counts[digits % DIGITS]++;
    }
    int64_t digit = 0;
    while (*rank >= counts[digit])
        *rank -= counts[digit++];
    return prefix * DIGITS + digit;
}

aw_expected aw_topk_reference(const aw_problem *problem, uint64_t seed, int output,
                              const int64_t *index) {
    const aw_topk_desc *desc = &aw_spec_of(problem)->desc.topk;
    const aw_tensor_desc *tensor = &problem->operands[AW_TOPK_X].tensor;
    int last = tensor->rank - 1;
    int64_t rank = index[last], stride = tensor->strides[last], column = -1;
    row x = {aw_random_operand(problem, seed, AW_TOPK_X),
             aw_index_offset(tensor, index) - rank * stride, tensor->shape[last], stride,
             desc->smallest ? 1 : -1};
    if (rank < x.columns) {
        int64_t wanted = extend(&x, extend(&x, 0, DIGIT_BITS, &rank), 0, &rank);
        while (rank >= 0)
            rank -= standing(&x, ++column) == wanted;
    }
    if (output == AW_TOPK_INDICES)
        return (aw_expected){(double)(column + desc->first_index)};
    return (aw_expected){column < 0 ? (double)x.sign * INFINITY
                                    : aw_random_value(x.data, x.first + column * stride)};
}
