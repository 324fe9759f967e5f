#include "support/toy.h"

#include "plan/trial_data.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

toy_solver toy[TOY_SOLVERS];

typedef struct toy_args {
    toy_solver *solver;
    float *output;
    int64_t size;
} toy_args;

static int64_t size_of(const aw_problem *problem) {
    return problem->operands[0].tensor.shape[0];
}

static void write_output(const void *arguments, int64_t task, void *scratch) {
    (void)task, (void)scratch;
    const toy_args *args = arguments;
    args->solver->runs++;
    if (args->solver->sleep)
        usleep((useconds_t)args->solver->sleep);
    for (int64_t i = 0; i < args->size; i++)
        args->output[i] = (float)(i + args->solver->wrong);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    toy_args args = {&toy[config->value[0]], .size = size_of(problem)};
    aw_step step = {.arguments = &args, .argument_bytes = sizeof args};
    if (device->backend == AW_CPU) {
        step.task = write_output;
        step.tasks = 1;
    } else {
        step.kernel = aw_trial_kernel();
        aw_kernel_define(&step.kernel, "TOY", config->value[0]);
    }
    aw_step_bind(&step, &args.output, (aw_place){AW_SLOT_OPERAND});
    aw_program_workspace(program, args.solver->workspace);
    return aw_program_add(program, &step);
}

#define OFFER(index)                                                                               \
    static aw_status offer_##index(const aw_problem *problem, const aw_device_info *device,        \
                                   aw_offers *offers) {                                            \
        (void)problem, (void)device;                                                               \
        aw_offers_add(offers, (aw_offer){{{index}}, toy[index].estimate, toy[index].tuning_only}); \
        return AW_OK;                                                                              \
    }

OFFER(0)
OFFER(1)
OFFER(2)
OFFER(3)
OFFER(4)

void toy_reset(void) {
    const toy_solver initial[TOY_SOLVERS] = {
        {{"favourite", .offer = offer_0}, .estimate = 100, .sleep = 2000},
        {{"liar", .offer = offer_1}, .estimate = 110, .wrong = true},
        {{"sprinter", .offer = offer_2}, .estimate = 120, .workspace = TOY_WORKSPACE},
        {{"slug", .offer = offer_3}, .estimate = 130, .sleep = 15000, .workspace = 256},
        {{"naive", .offer = offer_4}, .estimate = 1e6, .sleep = 15000},
    };
    for (int i = 0; i < TOY_SOLVERS; i++) {
        toy[i] = initial[i];
        toy[i].solver.revision = 1;
        toy[i].solver.parameters[0] = "index";
        toy[i].solver.build = build;
    }
}

void toy_hurry(void) {
    for (int i = 0; i < TOY_SOLVERS; i++) {
        toy[i].sleep = 0;
        toy[i].wrong = false;
    }
}

int toy_runs(void) {
    int runs = 0;
    for (int i = 0; i < TOY_SOLVERS; i++)
        runs += atomic_exchange(&toy[i].runs, 0);
    return runs;
}

void toy_use_gpu(void) {
    for (int i = 0; i < TOY_SOLVERS; i++)
        toy[i].solver.gpu = true;
}

static double layer_of(const aw_problem *problem, char key[AW_LINE_TEXT]) {
    snprintf(key, AW_LINE_TEXT, "toy %d", (int)((const toy_problem *)problem)->layer);
    return (double)size_of(problem);
}

static void describe(const aw_problem *problem, aw_problem_info *info) {
    info->pass = "fwd";
    info->operations = layer_of(problem, info->line);
    aw_append(info->line, sizeof info->line, " -n %d", (int)size_of(problem));
}

static aw_expected reference(const aw_problem *problem, uint64_t seed, const int64_t *index) {
    (void)problem, (void)seed;
    return (aw_expected){(double)index[0]};
}

static double epsilon(const aw_problem *problem) {
    (void)problem;
    return 0x1p-20;
}

static const aw_operator toy_operator = {
    .name = "toy",
    .problem_bytes = sizeof(toy_problem),
    .operand_count = 1,
    .operand_names = (const char *const[]){"output"},
    .solvers = (const aw_solver *const[]){&toy[0].solver, &toy[1].solver, &toy[2].solver,
                                          &toy[3].solver, &toy[4].solver, NULL},
    .describe = describe,
    .layer = layer_of,
    .reference = reference,
    .epsilon = epsilon,
};

toy_problem toy_problem_of(int64_t layer, int64_t size) {
    static const toy_problem zero;
    toy_problem problem = zero;
    aw_tensor_desc *output = &problem.base.operands[0].tensor;
    problem.base.op = &toy_operator;
    problem.base.operands[0].written = true;
    problem.layer = layer;
    aw_tensor_init(output, sizeof *output, AW_F32, 1, &size, AW_CHANNELS_FIRST);
    output->alignment = 16;
    return problem;
}

aw_status toy_plan(int64_t layer, int64_t size, const aw_plan_options *options,
                   aw_candidate *choice) {
    toy_problem problem = toy_problem_of(layer, size);
    aw_device *device = NULL;
    aw_plan *plan = NULL;
    *choice = (aw_candidate){.size = sizeof *choice};
    AW_TRY(aw_device_open(NULL, &device));
    AW_TRY(aw_plan_create(device, &problem.base, options, &plan));
    aw_plan_describe(plan, choice);
    return aw_plan_destroy(plan);
}
