/* The solver harness: each solver's configurations against the reference, on random problems that
 * it accepts. It exits with 1 on a wrong answer or a solver that was never reached, and with 77
 * where the device is absent. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "ops/operators.h"
#include "plan/choice.h"
#include "support/non_finite.h"
#include "support/random_conv.h"
#include "support/random_fusion.h"
#include "support/random_op.h"
#include "support/testing.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: check_solvers [OPTIONS]\n"
    "  --device ID     [cpu]\n"
    "  --operators     the other operators' solvers, in place of convolution's\n"
    "  --fused         convolutions with a norm, upsampling or statistics\n"
    "  --solver NAME   only the solvers whose names begin so\n"
    "  --dtype NAME    only f32, f16, bf16, f64 or int8\n"
    "  --count N       problems for each solver [40]\n"
    "  --configs N     for each problem, at most the N least tried so far [all]\n"
    "  --size N        operations in a problem, at most about [2e7]\n"
    "  --seed N        [1]; give each of several processes its own\n"
    "  --seconds N     shared among the solvers: each stops early, but not before one problem\n"
    "  --tight         no guards around inputs, for use under a memory checker\n"
    "  --verbose       print each command before it runs\n";

enum { DRAWS_FOR_A_PROBLEM = 20000, FUSED_DRAWS = 1000, MOST_FAILURES = 5 };

typedef struct harness {
    const char *device_id, *prefix;
    int dtype;
    int64_t count, configs;
    uint64_t seed;
    double size, seconds;
    bool operators, fused, tight, verbose;
    aw_device *device;
    aw_device_info info;
} harness;

typedef struct tried_config {
    aw_config config;
    int64_t tries;
} tried_config;

/* What has been done with one solver. */
typedef struct record {
    const aw_operator *op;
    const aw_solver *solver;
    int64_t draws, problems, checks, failures;
    double error;
    int config_count;
    tried_config *configs; /* all that have been offered */
} record;

static int64_t *tries_of(record *done, const aw_config *config) {
    int i = 0;
    while (i < done->config_count && memcmp(&done->configs[i].config, config, sizeof *config) != 0)
        i++;
    if (i == done->config_count) {
        done->configs = aw_host_resize(done->configs, ++done->config_count * sizeof *done->configs);
        if (!done->configs)
            abort();
        done->configs[i] = (tried_config){*config};
    }
    return &done->configs[i].tries;
}

/* Takes out the offer that has been tried least. */
static aw_offer take_offer(record *done, aw_offers *offers) {
    int best = 0;
    int64_t fewest = INT64_MAX;
    for (int i = 0; i < offers->count; i++) {
        int64_t tries = *tries_of(done, &offers->offer[i].config);
        best = tries < fewest ? i : best;
        fewest = aw_min(tries, fewest);
    }
    aw_offer offer = offers->offer[best];
    offers->offer[best] = offers->offer[--offers->count];
    ++*tries_of(done, &offer.config);
    return offer;
}

static void check_offer(const harness *run, record *done, const aw_problem *problem,
                        aw_trial *trial, aw_offer offer) {
    char config[AW_CONFIG_TEXT], command[AW_LINE_TEXT + 512] = "";
    aw_choice_spell_config(&(aw_choice){.solver = done->solver, .offer = offer}, config);
    aw_weights weights = done->checks++ % 3 == 2 ? AW_PACKED_WEIGHTS : AW_RAW_WEIGHTS;
    aw_problem_info info = {.size = sizeof info};
    aw_problem_describe(problem, &info);
    aw_append(command, sizeof command, "anywave %s -S %s%s%s%s --seed %" PRIu64 " --device %s",
              info.line, done->solver->name, *config ? " --config " : "", config,
              weights == AW_PACKED_WEIGHTS ? " --packed" : "", run->seed, run->info.id);
    if (run->verbose)
        puts(command);

    aw_plan_options options = {.size = sizeof options,
                               .solver = done->solver->name,
                               .config = config,
                               .limit_workspace = true,
                               .workspace_limit = SIZE_MAX};
    aw_plan *plan = NULL;
    aw_trial_report report = {.size = sizeof report};
    aw_status status = aw_plan_create(run->device, problem, &options, &plan);
    if (status == AW_OK)
        status = aw_trial_check(trial, plan, weights, &report);
    if (report.passed && done->checks % 3 == 1)
        status = check_non_finite(trial, plan, run->seed + (uint64_t)done->checks);
    if (report.passed && status == AW_OK) {
        done->error = report.error > done->error ? report.error : done->error;
    } else {
        done->failures++;
        printf("FAILED: %s\n  %s\n", status == AW_OK ? report.fault : aw_last_error(), command);
    }
    aw_plan_destroy(plan);
}

static void check_problem(const harness *run, record *done, const aw_problem *problem,
                          aw_offers *offers) {
    aw_trial_options options = {
        .size = sizeof options, .seed = run->seed, .tight_inputs = run->tight};
    if (run->operators) /* whose references go through a whole group or row for each output */
        options.reference_operations = 4 * run->size;
    aw_trial *trial = NULL;
    done->problems++;
    if (aw_trial_create(run->device, problem, &options, &trial) != AW_OK) {
        done->failures++;
        printf("FAILED: %s\n", aw_last_error());
        return;
    }
    int64_t failures = done->failures;
    for (int64_t i = 0; i < run->configs && offers->count && done->failures == failures; i++)
        check_offer(run, done, problem, trial, take_offer(done, offers));
    aw_trial_destroy(trial);
}

/* The next problem that the solver accepts; or NULL, with its last refusal as the message. */
static aw_problem *next_problem(const harness *run, record *done, aw_offers *offers) {
    const char *name = done->solver->name;
    uint64_t stream = aw_hash(aw_hash(AW_HASH_START, name, strlen(name)), &run->seed, 8);
    for (int i = 0; i < (run->fused ? FUSED_DRAWS : DRAWS_FOR_A_PROBLEM); i++) {
        uint64_t seed = stream + (uint64_t)done->draws++;
        aw_problem *problem = run->operators ? random_op(done->op, seed, run->dtype, run->size)
                              : run->fused || done->solver->fuses
                                  ? random_fusion(seed, run->dtype, run->size)
                                  : random_conv(seed, run->dtype, run->size);
        offers->count = 0;
        if (problem->op == done->op && !aw_problem_is_empty(problem) &&
            aw_solver_offer(done->solver, problem, &run->info, offers) == AW_OK && offers->count)
            return problem;
        aw_problem_destroy(problem);
    }
    return NULL;
}

static aw_status count_kernel(void *context, const aw_kernel_spec *kernel) {
    (void)kernel;
    ++*(int *)context;
    return AW_OK;
}

/* A GPU solver without kernels for the device is meant for others, or calls a vendor's library. */
static bool must_be_reached(const harness *run, const aw_solver *solver) {
    int kernels = !solver->gpu;
    if (solver->kernels)
        solver->kernels(&run->info, count_kernel, &kernels);
    return !strcmp(run->prefix, solver->name) ||
           (kernels && !run->fused && run->dtype == ANY_DTYPE);
}

static bool check_solver(const harness *run, const aw_operator *op, const aw_solver *solver,
                         double seconds) {
    record done = {op, solver};
    double start = aw_os_seconds();
    do {
        aw_offers offers;
        aw_problem *problem = next_problem(run, &done, &offers);
        if (!problem)
            break;
        check_problem(run, &done, problem, &offers);
        aw_problem_destroy(problem);
    } while (done.problems < run->count && done.failures < MOST_FAILURES &&
             aw_os_seconds() - start < seconds);
    if (!done.problems) {
        printf("%-22s never reached; last refusal: %s\n", solver->name, aw_last_error());
        bool excused = !must_be_reached(run, solver);
        printf("%-22s %s\n", "", excused ? "skipped: not for this device or type" : "FAILED");
        return excused;
    }
    int tried = 0;
    for (int i = 0; i < done.config_count; i++)
        tried += done.configs[i].tries > 0;
    printf("%-22s %s: %" PRId64 " problems, %" PRId64 " checks, %d of %d configurations, worst "
           "error %.2f of the bound, %.1f s\n",
           solver->name, done.failures ? "FAILED" : "ok", done.problems, done.checks, tried,
           done.config_count, done.error, aw_os_seconds() - start);
    aw_host_free(done.configs);
    return !done.failures;
}

static bool chosen(const harness *run, const aw_operator *op, const aw_solver *solver) {
    return run->operators == (op != aw_operators[0]) &&
           solver->gpu == (run->info.backend != AW_CPU) &&
           !strncmp(solver->name, run->prefix, strlen(run->prefix));
}

static bool read_option(harness *run, int letter, const char *value) {
    char *end = NULL;
    double number = strtod(value, &end);
    bool positive = !*end && number >= 1 && number < 0x1p53;
    switch (letter) {
    case 'd':
        return (run->device_id = value);
    case 'S':
        return (run->prefix = value);
    case 't':
        for (aw_dtype dtype = AW_F32; dtype <= AW_I8; dtype++)
            run->dtype = strcmp(value, aw_dtype_name(dtype)) ? run->dtype : (int)dtype;
        return run->dtype != ANY_DTYPE;
    case 'n':
        return positive && (run->count = (int64_t)number);
    case 'c':
        return positive && (run->configs = (int64_t)number);
    case 'z':
        return positive && (run->size = number) >= 1e3;
    case 'r':
        return positive && (run->seed = (uint64_t)number);
    case 's':
        return positive && (run->seconds = number) > 0;
    case 'o':
        return (run->operators = true);
    case 'f':
        return (run->fused = true);
    case 'T':
        return (run->tight = true);
    case 'v':
        return (run->verbose = true);
    default:
        return false;
    }
}

static bool read_options(harness *run, int argc, char **argv) {
    static const struct option options[] = {{"device", 1, NULL, 'd'},
                                            {"solver", 1, NULL, 'S'},
                                            {"dtype", 1, NULL, 't'},
                                            {"count", 1, NULL, 'n'},
                                            {"configs", 1, NULL, 'c'},
                                            {"size", 1, NULL, 'z'},
                                            {"seed", 1, NULL, 'r'},
                                            {"seconds", 1, NULL, 's'},
                                            {"operators", 0, NULL, 'o'},
                                            {"tight", 0, NULL, 'T'},
                                            {"verbose", 0, NULL, 'v'},
                                            {"fused", 0, NULL, 'f'},
                                            {NULL}};
    for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;)
        if (!read_option(run, letter, optarg ? optarg : ""))
            return false;
    return optind == argc;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    harness run = {.device_id = "cpu",
                   .prefix = "",
                   .dtype = ANY_DTYPE,
                   .count = 40,
                   .configs = AW_MAX_OFFERS,
                   .seed = 1,
                   .size = 2e7,
                   .seconds = 1e9,
                   .info = {.size = sizeof run.info}};
    if (!read_options(&run, argc, argv)) {
        fputs(usage, stderr);
        return 2;
    }
    aw_status status = aw_device_open(run.device_id, &run.device);
    if (status != AW_OK || aw_device_describe(run.device, &run.info) != AW_OK) {
        printf("%s: %s\n", status == AW_NO_DEVICE ? "skipped" : "FAILED", aw_last_error());
        return status == AW_NO_DEVICE ? EXIT_SKIPPED : 1;
    }
    printf("%s (%s, %s), seed %" PRIu64 "\n", run.info.id, run.info.name, run.info.target,
           run.seed);
    int left = 0;
    for (const aw_operator *const *op = aw_operators; *op; op++)
        for (const aw_solver *const *solver = (*op)->solvers; *solver; solver++)
            left += chosen(&run, *op, *solver);
    bool passed = left > 0;
    if (!left)
        printf("FAILED: no solver's name begins with \"%s\"\n", run.prefix);
    double deadline = aw_os_seconds() + run.seconds;
    for (const aw_operator *const *op = aw_operators; *op; op++)
        for (const aw_solver *const *solver = (*op)->solvers; *solver; solver++)
            if (chosen(&run, *op, *solver))
                passed &= check_solver(&run, *op, *solver, (deadline - aw_os_seconds()) / left--);
    return !passed;
}
