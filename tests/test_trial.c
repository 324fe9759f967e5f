/* A trial passes a right answer and catches each kind of wrong one. The answers come from a plain
 * loop over the solvers' form of the problem, so this also compares that form with the reference.
 */
#include "base/dtype.h"
#include "base/tensor.h"
#include "ops/conv/problem.h"
#include "plan/solver.h"
#include "support/random_conv.h"
#include "support/testing.h"

#include <math.h>
#include <stdio.h>

typedef enum fault {
    NONE,
    SLIGHTLY_OFF,
    INTEGER_OFF,
    LAST_WRONG,
    ONE_UNWRITTEN,
    WRITES_BEFORE,
    WRITES_AFTER,
    WRITES_A_GAP,
    OVERRUNS_WORKSPACE,
    READS_WORKSPACE,
    READS_PAST_INPUT,
    CHANGES_A_BIT,
    STORES_BEFORE_RESIDUAL,
    FAULTS,
} fault;

typedef struct loop_args {
    aw_conv_spec conv;
    fault planted;
    void *x, *w, *y, *bias, *residual;
    double *sums; /* by offset in the output */
} loop_args;

static const aw_conv_view *output_of(const aw_conv_spec *conv) {
    const aw_conv_view *outputs[] = {&conv->y, &conv->x, &conv->w, &conv->bias};
    return outputs[conv->pass];
}

static int64_t span_of(const aw_conv_spec *conv) {
    const aw_tensor_desc *tensor = &conv->base.operands[aw_problem_output(&conv->base)].tensor;
    size_t bytes = 0;
    aw_tensor_bytes(tensor, &bytes);
    return (int64_t)(bytes / aw_dtype_size(tensor->dtype));
}

static int64_t next_digit(int64_t *number, int64_t base) {
    int64_t digit = *number % base;
    *number /= base;
    return digit;
}

static void add_product(const loop_args *args, double *sums, int64_t number) {
    const aw_conv_spec *conv = &args->conv;
    int64_t c = next_digit(&number, conv->in_channels), n = next_digit(&number, conv->batch);
    int64_t k = next_digit(&number, conv->groups * conv->out_channels);
    int64_t x =
        n * conv->x.outer + (k / conv->out_channels * conv->in_channels + c) * conv->x.channel;
    int64_t w = k * conv->w.outer + c * conv->w.channel,
            y = n * conv->y.outer + k * conv->y.channel;
    for (int i = 0; i < 3; i++) {
        const aw_conv_axis *axis = &conv->axis[i];
        int64_t o = next_digit(&number, axis->out), t = next_digit(&number, axis->filter);
        int64_t at = aw_conv_source(axis, o * axis->stride + t * axis->dilation - axis->pad_low);
        if (at < 0)
            return;
        x += at * conv->x.space[i];
        w += t * conv->w.space[i];
        y += o * conv->y.space[i];
    }
    aw_dtype dtype = conv->dtype;
    if (conv->pass == AW_CONV_FORWARD)
        sums[y] += aw_element(dtype, args->x, x) * aw_element(dtype, args->w, w);
    else if (conv->pass == AW_CONV_GRAD_INPUT)
        sums[x] += aw_element(dtype, args->y, y) * aw_element(dtype, args->w, w);
    else if (conv->pass == AW_CONV_GRAD_WEIGHT)
        sums[w] += aw_element(dtype, args->y, y) * aw_element(dtype, args->x, x);
    else
        sums[k * conv->bias.channel] += aw_element(dtype, args->y, y);
}

static double activate(const aw_conv_spec *conv, double v) {
    double all[] = {v, fmax(v, 0), v < 0 ? v * conv->leaky_slope : v, v / (1 + exp(-v)),
                    v * (1 + erf(v / sqrt(2))) / 2};
    return all[conv->activation];
}

/* Stores output `number`, counted through the caller's shape. */
static void store(const loop_args *args, char *output, int64_t number) {
    const aw_conv_spec *conv = &args->conv;
    const aw_tensor_desc *out = &conv->base.operands[aw_problem_output(&conv->base)].tensor;
    const aw_tensor_desc *residual = &conv->base.operands[AW_CONV_RESIDUAL].tensor;
    int64_t at = 0, residual_at = 0, channel = 0;
    for (int i = out->rank - 1; i >= 0; i--) {
        int64_t index = next_digit(&number, out->shape[i]);
        at += index * out->strides[i];
        residual_at += index * residual->strides[i];
        channel = i == 1 ? index : channel;
    }
    double value = conv->alpha * args->sums[at];
    if (args->planted == STORES_BEFORE_RESIDUAL)
        aw_set_element(out->dtype, output, at, value);
    if (args->bias && conv->pass != AW_CONV_GRAD_BIAS)
        value += aw_element(conv->bias.dtype, args->bias, channel * conv->bias.channel);
    if (args->residual)
        value += aw_element(out->dtype, args->residual, residual_at);
    if (conv->beta != 0)
        value += conv->beta * aw_element(out->dtype, output, at);
    aw_set_element(out->dtype, output, at, activate(conv, value));
}

/* The output has four-byte elements. */
static void plant(const loop_args *args, float *output, int64_t span) {
    static int runs;
    if (args->planted == SLIGHTLY_OFF)
        output[span / 2] += 0x1p-15F * 6 * 2; /* the sums' spread is 6 / 3, and 4 of it allowed */
    else if (args->planted == INTEGER_OFF)
        ((int32_t *)output)[span / 2]++;
    else if (args->planted == LAST_WRONG)
        output[span - 1] += 1;
    else if (args->planted == WRITES_BEFORE || args->planted == WRITES_AFTER)
        output[args->planted == WRITES_BEFORE ? -1 : span] = 0;
    else if (args->planted == WRITES_A_GAP)
        output[1] = 0;
    else if (args->planted == OVERRUNS_WORKSPACE)
        args->sums[(span + 31) / 32 * 32] = 0;
    else if (args->planted == READS_PAST_INPUT)
        output[0] += 0 * ((const float *)args->x)[-1];
    else if (args->planted == CHANGES_A_BIT && runs++ % 2)
        output[span / 3] = nextafterf(output[span / 3], 0);
}

static void run_loop(const void *arguments, int64_t task, void *scratch) {
    (void)task, (void)scratch;
    const loop_args *args = arguments;
    const aw_conv_spec *conv = &args->conv;
    const aw_conv_view *view = output_of(conv);
    char *outputs[] = {args->y, args->x, args->w, args->bias};
    char *output = outputs[conv->pass] - view->place.offset;
    int64_t span = span_of(conv),
            flipped = view->place.offset / (int64_t)aw_dtype_size(view->dtype);
    for (int64_t i = args->planted == READS_WORKSPACE; i < span; i++)
        args->sums[i] = 0;
    for (int64_t i = 0; i < (int64_t)aw_conv_products(conv); i++)
        add_product(args, args->sums + flipped, i);
    const aw_tensor_desc *out = &conv->base.operands[aw_problem_output(&conv->base)].tensor;
    for (int64_t i = 0, count = aw_tensor_elements(out); i < count; i++)
        if (args->planted != ONE_UNWRITTEN || i != count / 2 + 7)
            store(args, output, i);
    plant(args, (float *)output, span);
}

static aw_status offer_loop(const aw_problem *problem, const aw_device_info *device,
                            aw_offers *offers) {
    (void)problem, (void)device;
    for (int i = 0; i < FAULTS; i++)
        aw_offers_add(offers, (aw_offer){.config = {{i}}, .microseconds = 1});
    return AW_OK;
}

static aw_status build_loop(const aw_problem *problem, const aw_device_info *device,
                            const aw_config *config, aw_program *program) {
    (void)device;
    loop_args args = {*aw_conv_of(problem), (fault)config->value[0]};
    aw_step step = {
        .task = run_loop, .tasks = 1, .arguments = &args, .argument_bytes = sizeof args};
    aw_step_bind(&step, &args.x, args.conv.x.place);
    aw_step_bind(&step, &args.w, args.conv.w.place);
    aw_step_bind(&step, &args.y, args.conv.y.place);
    aw_step_bind(&step, &args.bias, args.conv.bias.place);
    aw_step_bind(&step, &args.residual, args.conv.residual.place);
    aw_step_bind(&step, &args.sums, aw_program_workspace(program, 8 * span_of(&args.conv)));
    return aw_program_add(program, &step);
}

static const aw_solver loop = {
    .name = "loop", .parameters = {"fault"}, .offer = offer_loop, .build = build_loop};

typedef struct subject {
    aw_plan *plan;
    aw_trial *trial;
} subject;

/* Destroys the problem. */
static subject open_subject(aw_problem *problem, fault planted, double reference_operations) {
    static const aw_solver *const solvers[] = {&loop, NULL};
    static aw_operator only_loop;
    only_loop = aw_conv_operator;
    only_loop.solvers = solvers;
    problem->op = &only_loop;
    char config[32];
    snprintf(config, sizeof config, "fault=%d", planted);
    aw_plan_options forced = {.size = sizeof forced, .solver = "loop", .config = config};
    aw_trial_options options = {.size = sizeof options,
                                .reference_operations = reference_operations};
    aw_device *cpu = NULL;
    subject tried;
    assert_ok(aw_device_open("cpu", &cpu));
    assert_ok(aw_plan_create(cpu, problem, &forced, &tried.plan));
    assert_ok(aw_trial_create(cpu, problem, &options, &tried.trial));
    aw_problem_destroy(problem);
    return tried;
}

static void close_subject(subject tried) {
    aw_trial_destroy(tried.trial);
    aw_plan_destroy(tried.plan);
}

static aw_trial_report check(aw_problem *problem, fault planted, double reference_operations,
                             aw_weights weights) {
    subject tried = open_subject(problem, planted, reference_operations);
    aw_trial_report report = {.size = sizeof report};
    assert_ok(aw_trial_check(tried.trial, tried.plan, weights, &report));
    close_subject(tried);
    return report;
}

static void right_answers_pass(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 1500; seed++) {
        aw_problem *problem = random_conv(seed, ANY_DTYPE, 4e4);
        aw_problem_info info = {.size = sizeof info};
        assert_ok(aw_problem_describe(problem, &info));
        aw_trial_report report = check(problem, NONE, 0, (aw_weights)(seed % 2));
        if (!report.passed || report.compared != report.elements)
            fail_msg("%s: %s", info.line, report.fault);
    }
}

#define SMALL "conv -n 2 -c 4 -H 12 -W 12 -k 5 -F 1"

static void planted_faults_are_caught(void **state) {
    (void)state;
    static const struct {
        fault planted;
        const char *line, *message;
        bool sampled;
    } cases[] = {
        {SLIGHTLY_OFF, SMALL, "1 of 1000 compared outputs are wrong; y[1, 0, 0, 0] is"},
        {LAST_WRONG, SMALL, "of 64 compared outputs are wrong; y[1, 4, 9, 9] is", true},
        {ONE_UNWRITTEN, SMALL, "1 outputs are unwritten or not finite", true},
        {WRITES_BEFORE, SMALL, "1 elements beside or between the outputs"},
        {WRITES_AFTER, SMALL, "1 elements beside or between the outputs"},
        {WRITES_A_GAP, SMALL " --out_strides 1000,200,20,2", "1 elements beside or between"},
        {OVERRUNS_WORKSPACE, SMALL, "8 bytes beside the workspace"},
        {READS_WORKSPACE, SMALL, "y[0, 0, 0, 0] is"},
        {INTEGER_OFF, SMALL " --dtype int8", "1 of 1000 compared outputs are wrong"},
        {READS_PAST_INPUT, SMALL, "1 outputs are unwritten or not finite"},
        {CHANGES_A_BIT, SMALL, "a second run gave other bits", true},
        {STORES_BEFORE_RESIDUAL, SMALL " --residual 1", "with residual in the output's place"},
    };
    for (int i = 0; i < AW_COUNT(cases); i++) {
        double operations = cases[i].sampled;
        assert_true(check(problem_of(cases[i].line), NONE, operations, AW_RAW_WEIGHTS).passed);
        aw_trial_report report =
            check(problem_of(cases[i].line), cases[i].planted, operations, AW_RAW_WEIGHTS);
        if (report.passed || !strstr(report.fault, cases[i].message))
            fail_msg("fault %d gave \"%s\", not \"%s\"", cases[i].planted, report.fault,
                     cases[i].message);
    }
}

static void more_work_takes_longer(void **state) {
    (void)state;
    subject small = open_subject(problem_of(SMALL " -n 1 -c 1 -k 1"), NONE, 0);
    subject large = open_subject(problem_of(SMALL " -n 20"), NONE, 0);
    double quick = 0, slow = 0;
    assert_ok(aw_trial_time(small.trial, small.plan, AW_PACKED_WEIGHTS, 40, &quick));
    assert_ok(aw_trial_time(large.trial, large.plan, AW_RAW_WEIGHTS, 0, &slow));
    assert_true(quick > 0 && slow > 20 * quick); /* it has 400 times the work */

    assert_fails(aw_trial_time(small.trial, large.plan, AW_RAW_WEIGHTS, 1, &slow), AW_INVALID,
                 "differ in their problem");
    assert_fails(aw_trial_time(small.trial, small.plan, 2, 1, &slow), AW_INVALID, "weights is 2");
    assert_fails(aw_trial_time(small.trial, small.plan, 0, -1, &slow), AW_INVALID, "runs is -1");
    close_subject(small);
    close_subject(large);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_answers_pass),
        cmocka_unit_test(planted_faults_are_caught),
        cmocka_unit_test(more_work_takes_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
