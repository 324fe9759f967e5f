#include "support/non_finite.h"

#include "base/memory.h"
#include "base/tensor.h"
#include "ops/operators.h"
#include "plan/trial.h"
#include "support/dice.h"

#include <inttypes.h>

static aw_status run_and_fetch(aw_trial *trial, const aw_trial_buffer *output, char *copy) {
    AW_TRY(aw_trial_reset_output(trial));
    AW_TRY(aw_trial_run(trial, -1));
    AW_TRY(aw_copy(trial->probe.stream, copy, output->memory, output->bytes));
    return aw_stream_synchronize(trial->probe.stream);
}

/* An input of floating-point numbers that has elements; or -1. */
static int choose_input(const aw_trial *trial, dice *random) {
    int count = trial->problem->op->operand_count, first = (int)between(random, 0, count - 1);
    for (int i = 0; i < count; i++) {
        int at = (first + i) % count;
        const aw_operand *operand = &trial->problem->operands[at];
        if (operand->read && !operand->written && trial->operands[at].data.exponent_bits &&
            aw_tensor_elements(&operand->tensor))
            return at;
    }
    return -1;
}

static aw_status compare(const aw_trial_buffer *output, char *before, char *after) {
    aw_trial_args clean = {.data = output->data}, spoilt = clean;
    clean.origin = before;
    spoilt.origin = after;
    aw_trial_bits magnitude = ~0ULL >> (65 - 8 * output->data.bytes);
    aw_trial_bits infinity = magnitude ^ magnitude >> output->data.exponent_bits;
    for (int64_t i = 0; i < (int64_t)output->bytes / output->data.bytes; i++) {
        aw_trial_bits bits = aw_trial_load(&spoilt, i);
        if ((bits & infinity) != infinity && bits != aw_trial_load(&clean, i))
            return AW_FAIL(AW_INVALID, "the output at offset %" PRId64 " changed, but is finite",
                           i - (output->origin - output->memory) / output->data.bytes);
    }
    return AW_OK;
}

static aw_status check(aw_trial *trial, dice *random, const aw_trial_buffer *output, char *before,
                       char *after) {
    int operand = choose_input(trial, random);
    if (operand < 0)
        return AW_OK;
    const aw_trial_buffer *input = &trial->operands[operand];
    int64_t index[AW_MAX_RANK];
    for (int i = 0; i < input->tensor.rank; i++)
        index[i] = between(random, 0, input->tensor.shape[i] - 1);
    int64_t offset = aw_index_offset(&input->tensor, index);
    AW_TRY(run_and_fetch(trial, output, before));
    AW_TRY(aw_fill(trial->probe.stream, input->origin + offset * input->data.bytes, 0xff,
                   (size_t)input->data.bytes));
    AW_TRY(run_and_fetch(trial, output, after));
    AW_TRY(aw_trial_fill(&trial->probe, input));
    if (compare(output, before, after) != AW_OK)
        return AW_FAIL(AW_INVALID, "with a NaN at offset %" PRId64 " of %s, %s", offset,
                       trial->problem->op->operand_names[operand], aw_last_error());
    return AW_OK;
}

aw_status check_non_finite(aw_trial *trial, const aw_plan *plan, uint64_t seed) {
    const aw_trial_buffer *output = &trial->operands[aw_problem_output(trial->problem)];
    const aw_operator *op = trial->problem->op; /* these have rules for NaN, and tests of them */
    bool reorders = op == &aw_topk_op.base || op == &aw_knn_op.base || op == &aw_kmeans_op.base;
    if (!output->data.exponent_bits || reorders)
        return AW_OK;
    char *before = aw_host_new(output->bytes), *after = aw_host_new(output->bytes);
    aw_status status = aw_trial_begin(trial, plan, AW_RAW_WEIGHTS);
    if (status == AW_OK)
        status =
            before && after ? check(trial, &(dice){seed}, output, before, after) : AW_OUT_OF_MEMORY;
    aw_host_free(before);
    aw_host_free(after);
    return aw_trial_end(trial, status);
}
