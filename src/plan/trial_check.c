/* Whether a plan gives the right answer, writes nothing else, and does so again. */
#include "base/tensor.h"
#include "plan/trial.h"

#include <inttypes.h>
#include <string.h>

#define FAULT(report, ...)                                                                         \
    (aw_append((report)->fault, sizeof(report)->fault, "%s", *(report)->fault ? "; " : ""),        \
     aw_append((report)->fault, sizeof(report)->fault, __VA_ARGS__))

/* Unlike the poison, this is a finite number in every type, so it survives a maximum. */
enum { SECOND_POISON = 0x55 };

static bool has_results(const aw_trial *trial, int operand) {
    return trial->problem->operands[operand].written &&
           aw_tensor_elements(&trial->operands[operand].tensor);
}

static aw_status check_output(aw_trial *trial, int operand, aw_trial_tally *tally,
                              aw_trial_report *report) {
    const aw_trial_buffer *output = &trial->operands[operand];
    aw_trial_samples *samples = &trial->samples[operand];
    report->elements += aw_tensor_elements(&output->tensor);
    bool compared = !trial->problem->operands[operand].summary;
    if (compared && !samples->sample) /* while a GPU works */
        AW_TRY(aw_trial_samples_compute(samples, trial->problem, operand, &trial->options));
    if (compared)
        AW_TRY(aw_trial_samples_compare(samples, &trial->probe, output, report));
    AW_TRY(aw_trial_tally_elements(&trial->probe, output, tally));
    if (tally->not_finite)
        FAULT(report, "%llu outputs are unwritten or not finite", tally->not_finite);
    int64_t strays = 0;
    AW_TRY(aw_trial_count_strays(&trial->probe, output, tally, &strays));
    if (strays)
        FAULT(report, "%" PRId64 " elements beside or between the outputs were written", strays);
    return AW_OK;
}

static aw_status check_workspace(aw_trial *trial, aw_trial_report *report) {
    int64_t strays = 0;
    if (trial->workspace.memory)
        AW_TRY(aw_trial_count_strays(&trial->probe, &trial->workspace, NULL, &strays));
    if (strays)
        FAULT(report, "%" PRId64 " bytes beside the workspace were written", strays);
    return AW_OK;
}

/* An input that may share the output's buffer, and fits it; or -1. */
static int input_in_place(const aw_problem *problem) {
    const aw_operand *output = &problem->operands[aw_problem_output(problem)];
    for (int i = 0; i < problem->op->operand_count && !output->read; i++) {
        const aw_operand *input = &problem->operands[i];
        if (input->read && input->may_be_output &&
            input->tensor.alignment <= output->tensor.alignment &&
            !memcmp(input->tensor.strides, output->tensor.strides, sizeof input->tensor.strides))
            return i;
    }
    return -1;
}

/* The second run differs in all that must not matter. */
static aw_status check_repeat(aw_trial *trial, const aw_trial_tally *first,
                              aw_trial_report *report) {
    int in_place = input_in_place(trial->problem);
    AW_TRY(aw_trial_reset_output(trial));
    if (in_place >= 0) {
        aw_trial_buffer shared = trial->operands[aw_problem_output(trial->problem)];
        shared.data = trial->operands[in_place].data;
        AW_TRY(aw_trial_fill(&trial->probe, &shared));
    }
    AW_TRY(aw_fill(trial->probe.stream, trial->workspace.origin, SECOND_POISON,
                   (size_t)trial->workspace.tensor.shape[0]));
    AW_TRY(aw_trial_run(trial, in_place));
    bool same = true;
    for (int i = 0; i < AW_MAX_OPERANDS; i++) {
        aw_trial_tally second = first[i];
        if (has_results(trial, i))
            AW_TRY(aw_trial_tally_elements(&trial->probe, &trial->operands[i], &second));
        same = same && second.digest == first[i].digest;
    }
    if (!same && in_place >= 0)
        FAULT(report, "a second run, with %s in the output's place, gave other bits",
              trial->problem->op->operand_names[in_place]);
    else if (!same)
        FAULT(report, "a second run gave other bits");
    return AW_OK;
}

static aw_status check(aw_trial *trial, aw_trial_report *report) {
    AW_TRY(aw_trial_reset_output(trial));
    AW_TRY(aw_trial_poison(&trial->probe, &trial->workspace));
    AW_TRY(aw_trial_run(trial, -1));
    aw_trial_tally tallies[AW_MAX_OPERANDS] = {{0}};
    for (int i = 0; i < AW_MAX_OPERANDS && !*report->fault; i++)
        if (has_results(trial, i))
            AW_TRY(check_output(trial, i, &tallies[i], report));
    if (!report->elements)
        return AW_OK;
    AW_TRY(check_workspace(trial, report));
    return *report->fault ? AW_OK : check_repeat(trial, tallies, report);
}

aw_status aw_trial_check(aw_trial *trial, const aw_plan *plan, aw_weights weights,
                         aw_trial_report *report) {
    aw_trial_report ours = {.size = sizeof ours};
    AW_TRY(aw_desc_write(report, &ours, sizeof ours, "report"));
    AW_REQUIRE(trial);
    AW_REQUIRE(plan);
    aw_status status = aw_trial_begin(trial, plan, weights);
    AW_TRY(aw_trial_end(trial, status == AW_OK ? check(trial, &ours) : status));
    ours.passed = !*ours.fault;
    return aw_desc_write(report, &ours, sizeof ours, "report");
}
