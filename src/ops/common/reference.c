#include "ops/common/reference.h"

#include <math.h>

double aw_reference_input(const aw_problem *problem, uint64_t seed, int operand,
                          const int64_t *index) {
    if (!problem->operands[operand].read)
        return 0;
    return aw_random_value(aw_random_operand(problem, seed, operand),
                           aw_index_offset(&problem->operands[operand].tensor, index));
}

double aw_reference_activate(aw_activation activation, double leaky_slope, double value) {
    switch (activation) {
    case AW_RELU:
        return value > 0 ? value : 0;
    case AW_LEAKY_RELU:
        return value > 0 ? value : leaky_slope * value;
    case AW_SILU:
        return value / (1 + exp(-value));
    case AW_GELU:
        return value * erfc(-value * M_SQRT1_2) / 2;
    default:
        return value;
    }
}

double aw_wrapped_product(double a, double b) {
    return (int32_t)((uint32_t)(int64_t)a * (uint32_t)(int64_t)b);
}

double aw_epsilon_of(aw_dtype dtype) {
    static const double epsilons[] = {
        [AW_F32] = 0x1p-15, [AW_F16] = 0x1p-10, [AW_BF16] = 0x1p-7, [AW_F64] = 0x1p-44};
    return dtype <= AW_F64 ? epsilons[dtype] : 0;
}

double aw_output_epsilon(const aw_problem *problem) {
    return aw_epsilon_of(problem->operands[aw_problem_output(problem)].tensor.dtype);
}
