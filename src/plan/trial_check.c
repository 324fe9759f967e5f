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

static aw_status check_surroundings(aw_trial *trial, const aw_trial_buffer *output,
                                    const aw_trial_tally *tally, aw_trial_report *report) {
    int64_t strays = 0;
    AW_TRY(aw_trial_count_strays(&trial->probe, output, tally, &strays));
    if (strays)
        FAULT(report, "%" PRId64 " elements beside or between the outputs were written", strays);
    if (!trial->workspace.memory)
        return AW_OK;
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
static aw_status check_repeat(aw_trial *trial, const aw_trial_buffer *output,
                              const aw_trial_tally *first, aw_trial_report *report) {
    int in_place = input_in_place(trial->problem);
    if (in_place >= 0) {
        aw_trial_buffer shared = *output;
        shared.data = trial->operands[in_place].data;
        AW_TRY(aw_trial_fill(&trial->probe, &shared));
    } else {
        AW_TRY(aw_trial_reset_output(trial));
    }
    AW_TRY(aw_fill(trial->probe.stream, trial->workspace.origin, SECOND_POISON,
                   (size_t)trial->workspace.tensor.shape[0]));
    AW_TRY(aw_trial_run(trial, in_place));
    aw_trial_tally second;
    AW_TRY(aw_trial_tally_elements(&trial->probe, output, &second));
    if (second.digest != first->digest && in_place >= 0)
        FAULT(report, "a second run, with %s in the output's place, gave other bits",
              trial->problem->op->operand_names[in_place]);
    else if (second.digest != first->digest)
        FAULT(report, "a second run gave other bits");
    return AW_OK;
}

static aw_status check(aw_trial *trial, aw_trial_report *report) {
    const aw_trial_buffer *output = &trial->operands[aw_problem_output(trial->problem)];
    report->elements = aw_tensor_elements(&output->tensor);
    AW_TRY(aw_trial_reset_output(trial));
    AW_TRY(aw_trial_poison(&trial->probe, &trial->workspace));
    AW_TRY(aw_trial_run(trial, -1));
    if (!report->elements)
        return AW_OK;
    if (!trial->samples.sample) /* while a GPU works */
        AW_TRY(aw_trial_samples_compute(&trial->samples, trial->problem, &trial->options));
    AW_TRY(aw_trial_samples_compare(&trial->samples, &trial->probe, output, report));
    aw_trial_tally tally;
    AW_TRY(aw_trial_tally_elements(&trial->probe, output, &tally));
    if (tally.not_finite)
        FAULT(report, "%llu outputs are unwritten or not finite", tally.not_finite);
    AW_TRY(check_surroundings(trial, output, &tally, report));
    return *report->fault ? AW_OK : check_repeat(trial, output, &tally, report);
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
