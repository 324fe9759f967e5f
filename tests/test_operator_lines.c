/* The operators' checks, lines and plans, without running any. */
#include "base/memory.h"
#include "ops/kernels.h"
#include "ops/operators.h"
#include "plan/choice.h"
#include "support/random_op.h"
#include "support/testing.h"

#include <math.h>
#include <string.h>

static void lines_give_the_same_problems_back(void **state) {
    (void)state;
    for (const aw_operator *const *op = aw_operators + 1; *op; op++)
        for (uint64_t seed = 0; seed < 300; seed++) {
            aw_problem *problem = random_op(*op, seed, ANY_DTYPE, 1e9);
            aw_problem_info info = {.size = sizeof info};
            assert_ok(aw_problem_describe(problem, &info));
            aw_problem *again = problem_of(info.line);
            if (again->op != problem->op || memcmp(again, problem, problem->op->problem_bytes) != 0)
                fail_msg("%s", info.line);
            aw_problem_destroy(problem);
            aw_problem_destroy(again);
        }
}

/* Databases hold these as keys. */
static void spellings_stay(void **state) {
    (void)state;
    static const char *const lines[] = {
        "elementwise --x f16:1x4x8x8:last --y f32:1x4x16x16:align=4 --shift 0.5 --limit tanh --low "
        "-3 --high 3",
        "group_norm --pass apply --x bf16:2x8x5 --y bf16:2x8x5 --statistics f32:3x2x4x3 --groups 4 "
        "--epsilon 1e-06 --activation silu",
        "matmul --a f32:2x3x4 --b f32:2x4x5:strides=32,5,1 --c f32:2x3x5 --allow_tf32 1 --beta 1",
        "softmax --x f32:3x7 --y f16:3x7 --scale 2",
        "attention --q f16:5x16 --k f16:9x16 --v f16:9x8 --y f16:5x8 --scale 0.25",
    };
    for (int i = 0; i < AW_COUNT(lines); i++) {
        aw_problem *problem = problem_of(lines[i]);
        aw_problem_info info = {.size = sizeof info};
        assert_ok(aw_problem_describe(problem, &info));
        assert_string_equal(info.line, lines[i]);
        aw_problem_destroy(problem);
    }
}

static void a_logged_line_keeps_its_solver(void **state) {
    (void)state;
    aw_line line = {.size = sizeof line};
    assert_ok(aw_line_parse("12:00 attention please: anywave softmax --x f32:3 --y f32:3 -S one "
                            "--config a=1 -i 7 -V 0 --device cpu  # ms=1",
                            &line));
    assert_string_equal(line.problems[0]->op->name, "softmax");
    assert_string_equal(line.solver, "one");
    assert_string_equal(line.config, "a=1");
    assert_true(line.iterations == 7 && !line.verify && !line.search);
    aw_line_clear(&line);
}

static void wrong_arguments_are_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"softmax --x f32:3", "needs the tensor y"},
        {"softmax --x f64:3 --y f64:3", "x is f64"},
        {"softmax --x f32:3 --y f32:4", "y has shape [4]; this softmax needs [3]"},
        {"softmax --x f32:3 --y f32:3:strides=0", "keep its elements apart"},
        {"softmax --x f32:3 --y f32:3 --scale -1", "scale is -1"},
        {"softmax --x f32:3 --y f32:3 --groups 1", "\"--groups\" is not a flag of softmax"},
        {"softmax --x 3x4", "a type and a shape"},
        {"softmax --x f32:1x1x1x1x1x1x1x1x1", "more than 8 axes"},
        {"softmax --x f32:3x4:strides=1", "1 strides for 2 axes"},
        {"softmax --x", "--x needs a value"},
        {"elementwise --x f32:3 --y f32:7", "must divide y's"},
        {"elementwise --x f32:2 --y f32:4 --addend f32:2", "must be y's or 1"},
        {"elementwise --x f32:2 --y f32:2 --limit clamp --low 1", "low below high"},
        {"elementwise --x f32:2 --y f32:2 --scaled 0 --alpha 2", "only with `scaled`"},
        {"group_norm --x f32:1x6x4 --y f32:1x6x4 --groups 4", "must divide x's 6 channels"},
        {"group_norm --x f32:1x6x0 --y f32:1x6x0", "only the batch may be empty"},
        {"group_norm --x f32:1x6 --y f32:1x6 --weight f16:6", "weight is f16"},
        {"group_norm --pass measure --x f32:1x6 --statistics f32:2x1x1x3", "needs [1, 1, 1, 3]"},
        {"group_norm --pass measure --x f16:1x6 --statistics f16:1x1x1x3", "must be dense f32"},
        {"matmul --a f32:2x3 --b f32:4x5 --c f32:2x5", "[2, 3], [4, 5] and [2, 5]"},
        {"matmul --a f16:2x3 --b f16:3x5 --c f32:2x5", "f16, f16 and f32"},
        {"matmul --a int8:2x2x3 --b int8:2x3x5 --c int32:2x2x5 --alpha 0.5", "whole numbers"},
        {"attention --q f32:2x8 --k f32:3x4 --v f32:3x8 --y f32:2x8", "k has shape [3, 4]"},
        {"attention --q f32:2x8 --k f32:0x8 --v f32:0x8 --y f32:2x8", "needs a key"},
    };
    for (int i = 0; i < AW_COUNT(cases); i++)
        assert_fails(aw_line_parse(cases[i][0], &(aw_line){sizeof(aw_line)}), AW_INVALID,
                     cases[i][1]);

    aw_problem *problem = NULL;
    const aw_tensor_desc *none[1] = {NULL};
    aw_group_norm_desc norm = {sizeof norm, .activation = 9};
    assert_fails(aw_group_norm_problem(0, &norm, none, 1, &problem), AW_INVALID, "activation is 9");
    assert_fails(aw_group_norm_problem(3, &norm, none, 1, &problem), AW_INVALID, "pass is 3");
    norm = (aw_group_norm_desc){sizeof norm, .epsilon = NAN};
    assert_fails(aw_group_norm_problem(0, &norm, none, 1, &problem), AW_INVALID, "must be finite");
    assert_fails(aw_softmax_problem(NULL, none, 1, &problem), AW_INVALID, "is NULL");
    assert_fails(aw_softmax(NULL, NULL, none, NULL, 0), AW_INVALID, "stream is NULL");
}

static void attention_keeps_to_a_workspace_limit(void **state) {
    (void)state;
    aw_problem *problem =
        problem_of("attention --q f32:4096x512 --k f32:4096x512 --v f32:4096x512 --y f32:4096x512");
    aw_plan_options options = {sizeof options, .limit_workspace = true, .workspace_limit = 16 << 20,
                               .find_mode = AW_FIND_FAST};
    aw_candidate choice = {.size = sizeof choice};
    aw_device *cpu = NULL;
    aw_plan *plan = NULL;
    assert_ok(aw_device_open("cpu", &cpu));
    assert_ok(aw_plan_create(cpu, problem, &options, &plan));
    assert_ok(aw_plan_describe(plan, &choice));
    assert_in_range(choice.workspace, 1, options.workspace_limit);
    aw_plan_destroy(plan);
    aw_problem_destroy(problem);
}

/* Adding a kernel that the list has leaves its length alone. */
static void assert_offers_are_listed(const aw_problem *problem, const aw_device_info *device,
                                     aw_kernel_list *closed) {
    aw_choices choices;
    int listed = closed->count;
    assert_ok(aw_choices_gather(problem, device, NULL, &choices));
    assert_true(choices.count > 0);
    for (const aw_choice *choice = choices.choice; choice < choices.choice + choices.count;
         choice++) {
        aw_program program;
        assert_ok(aw_choice_build(choice, problem, device, &program));
        for (int i = 0; i < program.step_count && !choice->offer.tuning_only; i++)
            if (program.steps[i].kernel.file)
                assert_ok(aw_kernel_list_add(closed, choice->solver, &program.steps[i].kernel));
        assert_int_equal(closed->count, listed);
        aw_program_free(&program);
    }
    aw_host_free(choices.choice);
}

static void every_gpu_solves_every_problem_with_listed_kernels(void **state) {
    (void)state;
    static const char *const targets[] = {"sm_75",  "sm_86",   "sm_90",
                                          "gfx942", "gfx1030", "gfx1100"};
    for (int t = 0; t < AW_COUNT(targets); t++) {
        aw_device_info device = {.size = sizeof device};
        aw_kernel_list closed;
        assert_ok(aw_target_describe(targets[t], &device));
        assert_ok(aw_kernel_list_of(&device, &closed));
        for (const aw_operator *const *op = aw_operators + 1; *op; op++)
            for (uint64_t seed = 0; seed < 30; seed++) {
                aw_problem *problem = random_op(*op, seed, ANY_DTYPE, 1e12);
                assert_offers_are_listed(problem, &device, &closed);
                aw_problem_destroy(problem);
            }
        aw_host_free(closed.kernel);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_give_the_same_problems_back),
        cmocka_unit_test(spellings_stay),
        cmocka_unit_test(a_logged_line_keeps_its_solver),
        cmocka_unit_test(wrong_arguments_are_named),
        cmocka_unit_test(attention_keeps_to_a_workspace_limit),
        cmocka_unit_test(every_gpu_solves_every_problem_with_listed_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
