/* The blas solver on each vendor's library. This runs under the stand-ins. */
#include "base/status.h"
#include "standin/standin.h"
#include "support/random_conv.h"
#include "support/sandbox.h"

#include <stdlib.h>
#include <string.h>

#define SMALL "conv -n 1 -c 8 -H 6 -W 6 -k 8 -F 1"

static const aw_plan_options blas = {sizeof blas, "blas"};

static int begin(void **state) {
    int failed = sandbox_enter(state);
    write_file("rocblas/TensileLibrary_lazy_gfx90a.dat", "", 0);
    write_file("hipblaslt/gfx90a/TensileLibrary_gfx90a-xnack-.dat", "", 0);
    return failed || setenv("ROCBLAS_TENSILE_LIBPATH", "rocblas", 1) ||
           setenv("HIPBLASLT_TENSILE_LIBPATH", "hipblaslt", 1);
}

static aw_device *device_named(const char *id) {
    aw_device *device = NULL;
    assert_ok(aw_device_open(id, &device));
    return device;
}

/* False if the solver refuses. Destroys the problem. */
static bool check(const char *id, aw_problem *problem, const aw_plan_options *options) {
    aw_plan *plan = NULL;
    aw_trial *trial = NULL;
    aw_problem_info info = {.size = sizeof info};
    bool planned = aw_plan_create(device_named(id), problem, options, &plan) == AW_OK;
    assert_true(planned || strstr(aw_last_error(), "refuses"));
    assert_ok(aw_problem_describe(problem, &info));
    if (planned)
        assert_ok(aw_trial_create(device_named(id), problem, NULL, &trial));
    for (aw_weights weights = AW_RAW_WEIGHTS; planned && weights <= AW_PACKED_WEIGHTS; weights++) {
        aw_trial_report report = {.size = sizeof report};
        assert_ok(aw_trial_check(trial, plan, weights, &report));
        if (!report.passed)
            fail_msg("%s on %s: %s", info.line, id, report.fault);
    }
    aw_trial_destroy(trial);
    aw_plan_destroy(plan);
    aw_problem_destroy(problem);
    return planned;
}

static void every_library_gets_random_problems_right(void **state) {
    (void)state;
    int checked = 0;
    for (int seed = 0; seed < 160; seed++) {
        set_setting("gemm_backend", seed % 2 ? "blas" : "blaslt");
        checked += check(seed / 2 % 2 ? "cuda:0" : "hip:0",
                         random_conv((uint64_t)seed, ANY_DTYPE, 1e5), &blas);
    }
    assert_true(checked > 80);
    assert_int_equal(sim_live("gemm descriptor"), 0);
    assert_true(sim_calls("cublasGemmStridedBatchedEx") && sim_calls("cublasLtMatmul") &&
                sim_calls("rocblas_gemm_strided_batched_ex") && sim_calls("hipblasLtMatmul"));
}

static void dense_pointwise_layers_are_multiplied_in_place(void **state) {
    (void)state;
    aw_plan_options tight = {sizeof tight, "blas", .limit_workspace = true,
                             .workspace_limit = 300000};
    set_setting("gemm_backend", "blas");
    assert_true(check("cuda:0",
                      problem_of("conv -n 2 -c 16 -H 70 -W 70 -k 8 -y 1 -x 1 -g 2 --layout last"),
                      &tight));
}

static void a_small_workspace_takes_several_rounds(void **state) {
    (void)state;
    aw_plan_options tight = {sizeof tight, "blas", .limit_workspace = true,
                             .workspace_limit = 1400000};
    static const char *const lines[] = {"conv -n 2 -c 8 -H 50 -W 50 -k 3 -F 1",
                                        "conv -n 2 -c 3 -H 50 -W 50 -k 8 -F 2",
                                        "conv -n 2 -c 8 -H 50 -W 50 -k 3 -F 4"};
    set_setting("gemm_backend", "blas");
    for (int i = 0; i < AW_COUNT(lines); i++) {
        long before = sim_calls("cublasGemmStridedBatchedEx");
        assert_true(check("cuda:0", problem_of(lines[i]), &tight));
        assert_true(sim_calls("cublasGemmStridedBatchedEx") - before >= 8); /* 4 runs or more */
    }
    aw_problem *problem = problem_of(SMALL);
    aw_plan *plan = NULL;
    tight.workspace_limit = 0;
    assert_fails(aw_plan_create(device_named("cuda:0"), problem, &tight, &plan), AW_UNSUPPORTED,
                 "over the limit of 0");
    aw_problem_destroy(problem);
}

static void count_blas(void *count, const aw_candidate *candidate) {
    *(int *)count += !strcmp(candidate->solver, "blas");
}

static int blas_candidates(const char *id) {
    aw_problem *problem = problem_of(SMALL);
    int count = 0;
    assert_ok(aw_problem_find(device_named(id), problem, NULL, count_blas, &count));
    aw_problem_destroy(problem);
    return count;
}

static void it_joins_the_search_once_it_is_chosen(void **state) {
    (void)state;
    assert_int_equal(blas_candidates("cuda:0"), 0);
    set_setting("gemm_backend", "blaslt");
    assert_true(blas_candidates("cuda:0") > 0);
}

static void a_card_without_kernels_falls_back_with_one_warning(void **state) {
    (void)state;
    long created = sim_calls("rocblas_create_handle");
    set_setting("gemm_backend", "blas");
    for (int twice = 0; twice < 2; twice++)
        assert_true(check("hip:1", problem_of(SMALL), NULL));
    assert_int_equal(logged(AW_LOG_WARNING, "has no kernels for gfx1100 in rocblas"), 1);
    assert_int_equal(sim_calls("rocblas_create_handle"), created);
}

static void a_library_that_will_not_start_is_passed_over(void **state) {
    (void)state;
    enum { ARCH_MISMATCH = 8 };
    set_setting("gemm_backend", "blas");
    sim_fail("cublasCreate_v2", 0, ARCH_MISMATCH);
    assert_int_equal(blas_candidates("cuda:1"), 0);
    assert_false(check("cuda:1", problem_of(SMALL), &blas));
}

static void a_row_gives_way_when_the_library_turns_its_product_down(void **state) {
    (void)state;
    enum { NOT_SUPPORTED = 15 };
    set_setting("gemm_backend", "blaslt");
    assert_true(blas_candidates("cuda:0") > 0);
    run_sql(USER_DB, "UPDATE timings SET microseconds = 1e-6 WHERE solver = 'blas'");
    long before = sim_calls("cublasLtMatmul");
    sim_fail("cublasLtMatmulAlgoGetHeuristic", 0, NOT_SUPPORTED);
    assert_true(check("cuda:0", problem_of(SMALL), NULL));
    assert_int_equal(sim_calls("cublasLtMatmul"), before);
    assert_true(check("cuda:0", problem_of(SMALL), NULL));
    assert_true(sim_calls("cublasLtMatmul") > before);
}

#define gemm_test(test) cmocka_unit_test_setup_teardown(test, begin, sandbox_leave)

int main(void) {
    const struct CMUnitTest tests[] = {
        gemm_test(every_library_gets_random_problems_right),
        gemm_test(dense_pointwise_layers_are_multiplied_in_place),
        gemm_test(a_small_workspace_takes_several_rounds),
        gemm_test(it_joins_the_search_once_it_is_chosen),
        gemm_test(a_card_without_kernels_falls_back_with_one_warning),
        gemm_test(a_library_that_will_not_start_is_passed_over),
        gemm_test(a_row_gives_way_when_the_library_turns_its_product_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
