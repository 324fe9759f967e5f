/* Prints random problems with their operands and the reference's answers, as one JSON object a
 * line, for python/test_reference.py to compare with PyTorch. With --operators they are not
 * convolutions, and go to python/test_operator_reference.py. */
#include "base/tensor.h"
#include "ops/conv/problem.h"
#include "ops/operators.h"
#include "plan/trial_data.h"
#include "support/random_op.h"

#include <stdio.h>
#include <string.h>

enum { PROBLEMS = 400, OPERATOR_PROBLEMS = 50, DATA_SEED = 7 };

static void print_tensor(const aw_problem *problem, int operand, bool answer) {
    const aw_tensor_desc *tensor = &problem->operands[operand].tensor;
    aw_random_data data = aw_random_operand(problem, DATA_SEED, operand);
    bool named = !answer || problem->op->reference_of;
    printf(", \"%s%s\": {\"shape\": %s, \"values\": [",
           !answer ? ""
           : named ? "answer "
                   : "answer",
           named ? problem->op->operand_names[operand] : "",
           aw_shape(tensor->rank, tensor->shape).text);
    for (int64_t i = 0; i < aw_tensor_elements(tensor); i++) {
        int64_t index[AW_MAX_RANK] = {0};
        for (int64_t axis = tensor->rank - 1, rest = i; axis >= 0; rest /= tensor->shape[axis--])
            index[axis] = rest % tensor->shape[axis];
        printf("%s%.17g", i ? "," : "",
               answer ? aw_problem_reference(problem, DATA_SEED, operand, index).value
                      : aw_random_value(data, aw_index_offset(tensor, index)));
    }
    printf("]}");
}

static void print_tensors(const aw_problem *problem) {
    for (int i = 0; i < problem->op->operand_count; i++)
        if (problem->operands[i].read || problem->operands[i].written)
            print_tensor(problem, i, false);
    for (int i = 0; i < problem->op->operand_count; i++)
        if (problem->operands[i].written)
            print_tensor(problem, i, true);
    puts("}");
}

static void print_problem(const aw_problem *problem) {
    const aw_conv_desc *desc = &aw_conv_of(problem)->given;
    int axes = problem->operands[AW_CONV_Y].tensor.rank - 2;
    int64_t modes[] = {desc->pad_mode[0], desc->pad_mode[1], desc->pad_mode[2]};
    aw_problem_info info = {.size = sizeof info};
    aw_problem_describe(problem, &info);
    printf("{\"line\": \"%s\", \"pass\": \"%s\", \"groups\": %d, \"transposed\": %d, \"flip\": %d",
           info.line, info.pass, (int)desc->groups, desc->transposed, desc->flip_filter);
    printf(", \"stride\": %s, \"dilation\": %s, \"low\": %s, \"high\": %s, \"modes\": %s",
           aw_shape(axes, desc->stride).text, aw_shape(axes, desc->dilation).text,
           aw_shape(axes, desc->pad_low).text, aw_shape(axes, desc->pad_high).text,
           aw_shape(axes, modes).text);
    printf(", \"output_padding\": %s", aw_shape(axes, desc->output_padding).text);
    printf(", \"alpha\": %.17g, \"beta\": %.17g, \"activation\": %d, \"slope\": %.17g", desc->alpha,
           desc->beta, desc->activation, desc->leaky_slope);
    print_tensors(problem);
}

/* Their lines say all that there is to know. */
static void print_operator(const aw_operator *op) {
    for (uint64_t seed = 0; seed < OPERATOR_PROBLEMS; seed++) {
        aw_problem *problem = random_op(op, seed, ANY_DTYPE, 3e4);
        aw_problem_info info = {.size = sizeof info};
        aw_problem_describe(problem, &info);
        if (problem->op == op) {
            printf("{\"line\": \"%s\"", info.line);
            print_tensors(problem);
        }
        aw_problem_destroy(problem);
    }
}

int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "--operators")) {
        for (const aw_operator *const *op = aw_operators + 1; *op; op++)
            print_operator(*op);
        return 0;
    }
    for (uint64_t seed = 0; seed < PROBLEMS; seed++) {
        aw_problem *problem = random_conv(seed, ANY_DTYPE, 3e4);
        print_problem(problem);
        aw_problem_destroy(problem);
    }
    return 0;
}
