#include "plan/trial_samples.h"

#include "base/arithmetic.h"
#include "base/dtype.h"
#include "base/memory.h"
#include "base/tensor.h"
#include "driver/cpu/threads.h"

#include <inttypes.h>
#include <math.h>

static const double DEFAULT_OPERATIONS = 0x1p27;

/* Finding and fetching a sample costs about as much as this many operations. */
static const double SAMPLE_OPERATIONS = 512;

enum { FEWEST_SAMPLES = 64, REFERENCE_TASKS = 256 };

static const aw_tensor_desc *output_of(const aw_trial_samples *samples) {
    return &samples->problem->operands[samples->output].tensor;
}

/* Half of the samples lie anywhere. A quarter keep to the borders, where padding and partial tiles
 * are, and a quarter to the far end, where an offset overflows first. */
static int64_t sample_position(int64_t sample, int64_t size, aw_trial_bits random) {
    int64_t any = (int64_t)(random >> 8), inset = (int64_t)(random & 3) % size;
    if (sample < 2)
        return sample ? size - 1 : 0;
    if (sample % 4 == 2 && (random & 4))
        return random & 8 ? inset / 2 : size - 1 - inset / 2;
    if (sample % 4 == 3)
        return size - 1 - any % aw_ceil_div(size, 16);
    return any % size;
}

static void sample_index(const aw_trial_samples *samples, int64_t sample, int64_t *index) {
    const aw_tensor_desc *output = output_of(samples);
    for (int64_t axis = output->rank - 1, rest = sample; axis >= 0; axis--) {
        int64_t size = output->shape[axis];
        if (samples->whole) {
            index[axis] = rest % size;
            rest /= size;
        } else {
            aw_trial_bits random = aw_scramble(~samples->seed, sample * AW_MAX_RANK + axis);
            index[axis] = sample_position(sample, size, random);
        }
    }
}

static void compute_task(const void *arguments, int64_t task, void *scratch) {
    (void)scratch;
    const aw_trial_samples *samples = arguments;
    const aw_problem *problem = samples->problem;
    int64_t share = aw_ceil_div(samples->count, REFERENCE_TASKS);
    for (int64_t i = task * share; i < aw_min((task + 1) * share, samples->count); i++) {
        int64_t index[AW_MAX_RANK] = {0};
        sample_index(samples, i, index);
        samples->sample[i] =
            (aw_trial_sample){aw_index_offset(output_of(samples), index),
                              aw_problem_reference(problem, samples->seed, samples->output, index)};
    }
}

static int64_t count_samples(const aw_problem *problem, int64_t elements, double operations) {
    aw_problem_info info = {.size = sizeof info};
    problem->op->describe(problem, &info);
    double each = fmax(info.operations / (double)elements, SAMPLE_OPERATIONS);
    if (problem->op->reference_operations)
        each = fmax(each, problem->op->reference_operations(problem));
    double affordable = (operations > 0 ? operations : DEFAULT_OPERATIONS) / each;
    return (int64_t)fmin(fmax(affordable, FEWEST_SAMPLES), (double)elements);
}

aw_status aw_trial_samples_compute(aw_trial_samples *samples, const aw_problem *problem, int output,
                                   const aw_trial_options *options) {
    aw_trial_samples fresh = {.problem = problem, .output = output, .seed = options->seed};
    int64_t elements = aw_tensor_elements(output_of(&fresh));
    fresh.count = count_samples(problem, elements, options->reference_operations);
    fresh.whole = fresh.count == elements;
    fresh.sample = aw_host_new((size_t)fresh.count * sizeof *fresh.sample);
    if (!fresh.sample)
        return AW_OUT_OF_MEMORY;
    aw_status status = aw_threads_run(compute_task, &fresh, REFERENCE_TASKS);
    for (int64_t i = 0; i < fresh.count && status == AW_OK; i++)
        if (fresh.sample[i].expected.lacked_memory)
            status = AW_FAIL(AW_OUT_OF_MEMORY, "the reference ran out of host memory");
    if (status != AW_OK) {
        aw_host_free(fresh.sample);
        return status;
    }
    double squares = 0;
    for (int64_t i = 0; i < fresh.count; i++)
        squares += fresh.sample[i].expected.linear * fresh.sample[i].expected.linear;
    fresh.rms = sqrt(squares / (double)fresh.count);
    *samples = fresh;
    return AW_OK;
}

/* The low bytes of a pick are the element: every supported machine is little-endian. */
static double value_of(aw_dtype dtype, aw_trial_bits bits) {
    union {
        aw_trial_bits bits;
        double f64;
        float f32;
        uint16_t half;
        int32_t i32;
        int64_t i64;
    } element = {bits};
    return aw_element(dtype, &element, 0);
}

static void judge(const aw_trial_samples *samples, const aw_trial_bits *picks,
                  aw_trial_report *report) {
    const aw_problem *problem = samples->problem;
    const aw_tensor_desc *output = output_of(samples);
    double epsilon = aw_problem_epsilon(problem, samples->output), largest = 0;
    int64_t wrong = 0, worst = 0;
    for (int64_t i = 0; i < samples->count; i++) {
        const aw_expected *expected = &samples->sample[i].expected;
        double bound = epsilon * (fabs(expected->value) + 4 * fmax(samples->rms, expected->spread));
        double difference = fabs(value_of(output->dtype, picks[i]) - expected->value);
        double error = difference == 0 ? 0 : isnan(difference) ? INFINITY : difference / bound;
        wrong += error > 1;
        if (error > largest) {
            largest = error;
            worst = i;
        }
    }
    report->compared += samples->count;
    report->error = fmax(report->error, largest);
    if (!wrong)
        return;
    int64_t index[AW_MAX_RANK] = {0};
    sample_index(samples, worst, index);
    aw_append(report->fault, sizeof report->fault,
              "%" PRId64 " of %" PRId64 " compared outputs are wrong; %s%s is %.9g and should be "
              "%.9g (%.3g times the bound)",
              wrong, samples->count, problem->op->operand_names[samples->output],
              aw_shape(output->rank, index).text, value_of(output->dtype, picks[worst]),
              samples->sample[worst].expected.value, largest);
}

aw_status aw_trial_samples_compare(const aw_trial_samples *samples, const aw_trial_probe *probe,
                                   const aw_trial_buffer *output, aw_trial_report *report) {
    aw_trial_bits *picks = aw_host_new((size_t)samples->count * sizeof *picks);
    if (!picks)
        return AW_OUT_OF_MEMORY;
    for (int64_t i = 0; i < samples->count; i++)
        picks[i] = (aw_trial_bits)samples->sample[i].offset;
    aw_status status = aw_trial_pick(probe, output, picks, samples->count);
    if (status == AW_OK)
        judge(samples, picks, report);
    aw_host_free(picks);
    return status;
}
