/* What the solver harness leaves out of convolution's fusions: the values of y's statistics, on the
 * default device; their lines; and their refusals. */
#include "base/dtype.h"
#include "base/tensor.h"
#include "ops/conv/problem.h"
#include "plan/trial.h"
#include "support/random_fusion.h"
#include "support/testing.h"

#include <math.h>
#include <string.h>

static void *download(aw_trial *trial, int operand) {
    size_t bytes = 0;
    assert_ok(aw_tensor_bytes(&trial->operands[operand].tensor, &bytes));
    void *host = test_malloc(bytes);
    assert_ok(aw_copy(trial->probe.stream, host, trial->operands[operand].origin, bytes));
    assert_ok(aw_stream_synchronize(trial->probe.stream));
    return host;
}

/* The mean of a power of the distance from `centre`, over one group of y. */
static double moment(const aw_tensor_desc *y, const void *values, int64_t sample, int64_t group,
                     int64_t groups, double centre, int power) {
    int64_t channels = y->shape[1] / groups, pixels = y->shape[2] * y->shape[3];
    double sum = 0;
    for (int64_t i = 0; i < channels * pixels; i++) {
        const int64_t index[] = {sample, group * channels + i % channels,
                                 i / channels / y->shape[3], i / channels % y->shape[3]};
        double distance = aw_element(y->dtype, values, aw_index_offset(y, index)) - centre;
        sum += power == 1 ? distance : distance * distance;
    }
    return sum / (double)(channels * pixels);
}

static void assert_statistics(aw_trial *trial) {
    const aw_tensor_desc *y = &trial->operands[AW_CONV_Y].tensor;
    int64_t groups = trial->operands[AW_CONV_Y_STATISTICS].tensor.shape[2];
    void *values = download(trial, AW_CONV_Y);
    float *statistics = download(trial, AW_CONV_Y_STATISTICS);
    for (int64_t i = 0; i < y->shape[0] * groups; i++) {
        double mean = moment(y, values, i / groups, i % groups, groups, 0, 1);
        double variance = moment(y, values, i / groups, i % groups, groups, mean, 2);
        assert_int_equal(statistics[3 * i], aw_tensor_elements(y) / y->shape[0] / groups);
        assert_true(fabs(statistics[3 * i + 1] - mean) <=
                    0x1p-15 * sqrt(variance) + 0x1p-20 * fabs(mean));
        assert_true(fabs(statistics[3 * i + 2] - variance) <= 0x1p-13 * variance);
    }
    test_free(statistics);
    test_free(values);
}

/* Sums of squares would leave the variance of such outputs no digit. */
static void raise_bias(aw_trial *trial) {
    const aw_trial_buffer *bias = &trial->operands[AW_CONV_BIAS];
    float values[512];
    for (int i = 0; i < AW_COUNT(values); i++)
        values[i] = 1500;
    assert_ok(aw_copy(trial->probe.stream, bias->origin, values,
                      (size_t)bias->tensor.shape[0] * sizeof *values));
    assert_ok(aw_stream_synchronize(trial->probe.stream));
}

typedef struct candidates {
    int count;
    aw_candidate first[16]; /* of each solver */
} candidates;

static void note(void *context, const aw_candidate *candidate, const char *refusal) {
    candidates *all = context;
    if (!refusal && (!all->count || all->first[all->count - 1].solver != candidate->solver))
        all->first[all->count++] = *candidate;
}

static void statistics_are_those_of_y_in_every_solver(void **state) {
    (void)state;
    static const char *const layers[] = {
        "-n 1 -c 64 -H 37 -W 41 -k 256 --norm_groups 4 --in_activation silu --residual 1",
        "-n 2 -c 64 -H 9 -W 14 -k 128 --upsample 1",
        "-n 1 -c 64 -H 1 -W 1 -k 128",
    };
    aw_device *device = NULL;
    assert_ok(aw_device_open(NULL, &device));
    for (int i = 0; i < AW_COUNT(layers); i++) {
        char line[AW_LINE_TEXT] = "convfp16 -p 1 -q 1 --layout last -b 1 --bias_dtype f32 ";
        aw_append(line, sizeof line, "%s --out_groups 32", layers[i]);
        aw_problem *problem = problem_of(line);
        aw_trial *trial = NULL;
        candidates all = {0};
        assert_ok(aw_trial_create(device, problem, NULL, &trial));
        raise_bias(trial);
        assert_ok(aw_problem_explain(device, problem, note, &all));
        assert_true(all.count > 0);
        for (int k = 0; k < all.count; k++) {
            aw_plan *plan = NULL;
            aw_plan_options options = {sizeof options, all.first[k].solver, all.first[k].config};
            assert_ok(aw_plan_create(device, problem, &options, &plan));
            assert_ok(aw_trial_begin(trial, plan, AW_RAW_WEIGHTS));
            assert_ok(aw_trial_reset_output(trial));
            assert_ok(aw_trial_run(trial, -1));
            assert_statistics(trial);
            assert_ok(aw_trial_end(trial, AW_OK));
            aw_plan_destroy(plan);
        }
        aw_trial_destroy(trial);
        aw_problem_destroy(problem);
    }
}

static void a_line_gives_the_same_problem(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 500; seed++) {
        aw_problem *drawn = random_fusion(seed, ANY_DTYPE, 1e7);
        aw_problem_info info = {.size = sizeof info};
        assert_ok(aw_problem_describe(drawn, &info));
        aw_problem *parsed = problem_of(info.line);
        if (memcmp(drawn, parsed, aw_conv_operator.problem_bytes) != 0)
            fail_msg("%s", info.line);
        aw_problem_destroy(parsed);
        aw_problem_destroy(drawn);
    }
}

static void wrong_fusions_are_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"conv -c 6 --norm_groups 4", "must divide x's 6 channels"},
        {"conv -k 6 --out_groups 4", "must divide y's 6 channels"},
        {"conv --norm_groups 3 --norm_epsilon -1", "norm_epsilon is -1"},
        {"conv --norm_weight f32 -F 1", "norm_weight is given, but norm_groups is 0"},
        {"convfp16 --norm_groups 3 --norm_bias bf16", "norm_bias is bf16"},
        {"conv --upsample 1 -m trans", "cannot also upsample"},
        {"conv --upsample 1 -F 2", "only a forward pass"},
        {"convfp64 --in_activation relu", "need f32, f16 or bf16"},
    };
    for (int i = 0; i < AW_COUNT(cases); i++)
        assert_fails(aw_line_parse(cases[i][0], &(aw_line){sizeof(aw_line)}), AW_INVALID,
                     cases[i][1]);
    aw_tensor_desc one;
    aw_problem *problem = NULL;
    assert_ok(aw_tensor_init(&one, sizeof one, AW_F32, 3, (int64_t[]){1, 1, 1}, AW_CHANNELS_FIRST));
    aw_conv_desc conv = {sizeof conv, .norm_groups = 1};
    assert_fails(aw_conv_problem(AW_CONV_FORWARD, &conv,
                                 (const aw_tensor_desc *[]){&one, &one, &one}, 3, &problem),
                 AW_INVALID, "needs x_statistics");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statistics_are_those_of_y_in_every_solver),
        cmocka_unit_test(a_line_gives_the_same_problem),
        cmocka_unit_test(wrong_fusions_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
