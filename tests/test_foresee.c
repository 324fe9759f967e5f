/* The kernels that a layer's first plan compiles serve it at every other size, on every target. */
#include "base/memory.h"
#include "plan/foresee.h"
#include "plan/pick.h"
#include "support/dice.h"
#include "support/sandbox.h"

#include <anywave/target.h>

#include <stdio.h>

enum { FIRST_SIZES = 3, LATER_SIZES = 25, MOST_KERNELS = 14 };

static const char *const layers[] = {
    "convfp16 -c 512 -k 512 -p 1 -q 1",
    "convfp16 -c 128 -k 3 -p 1 -q 1",
    "convbfp16 -c 3 -k 64 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2",
    "convfp16 -c 128 -k 128 -p 1 -q 1 -u 2 -v 2",
    "convfp16 -c 256 -k 64 -y 1 -x 1",
    "convfp16 -c 90 -k 50 -y 5 -x 5",
    "convfp16 -c 256 -k 128 -y 4 -x 4 -p 1 -q 1 -u 2 -v 2 -m trans",
    "convfp16 -c 64 -k 64 -p 1 -q 1 --pad_fill reflect,reflect",
    "convfp16 -c 96 -k 96 -g 96 -y 7 -x 7 -p 3 -q 3",
    "convfp16 -c 128 -k 128 -g 32 -p 1 -q 1",
    "convfp16 -c 32 -k 32 -p 1 -q 1 --spatial_dim 3 --in_d 6 --fil_d 3 --pad_d 1",
    "conv -c 128 -k 128 -p 1 -q 1",
    "conv -c 128 -k 128 -p 1 -q 1 -M 0",
};

typedef struct planning {
    aw_line line;
    aw_plan_request request;
    aw_choices choices;
    aw_choice best;
    aw_program program;
} planning;

static void plan_at_random(planning *p, const aw_device_info *target, const char *layer,
                           dice *random) {
    char text[AW_LINE_TEXT];
    int64_t sides[2], largest = ONE_OF(random, 48, 200);
    for (int i = 0; i < 2; i++)
        sides[i] = chance(random, 0.5) ? between(random, 8, largest) : 8 << between(random, 0, 4);
    snprintf(text, sizeof text, "%s -n %d -H %d -W %d", layer, (int)ONE_OF(random, 1, 1, 2, 5),
             (int)sides[0], (int)sides[1]);
    p->line = (aw_line){.size = sizeof p->line};
    assert_ok(aw_line_parse(text, &p->line));
    assert_ok(aw_request_init(&p->request, NULL, target, p->line.problems[0], NULL));
    assert_ok(aw_request_choices(&p->request, &p->choices));
    assert_ok(aw_pick_best(&p->request, &p->choices, &p->best, &p->program));
}

static void finish(planning *p) {
    aw_program_free(&p->program);
    aw_host_free(p->choices.choice);
    aw_line_clear(&p->line);
}

static bool is_served(const planning *p, const aw_kernel_list *list) {
    bool served = false;
    for (int i = 0; i < p->choices.count && !served; i++) {
        const aw_choice *choice = &p->choices.choice[i];
        aw_program program;
        if (choice->offer.tuning_only ||
            choice->offer.microseconds >= aw_pick_tolerated(p->best.offer.microseconds) ||
            aw_request_build(&p->request, choice, &program) != AW_OK)
            continue;
        served = true;
        for (int step = 0; step < program.step_count; step++)
            served = served && aw_kernel_list_has(list, &program.steps[step].kernel);
        aw_program_free(&program);
    }
    return served;
}

static int count_unserved(const aw_device_info *target, const char *layer, dice *random) {
    planning first, later;
    aw_kernel_list list = {0};
    int unserved = 0;
    plan_at_random(&first, target, layer, random);
    assert_ok(aw_kernel_list_add_program(&list, first.best.solver, &first.program, true));
    assert_ok(aw_foresee(&first.request, true, &list));
    assert_in_range(list.count, 1, MOST_KERNELS);
    for (int i = 0; i < LATER_SIZES; i++) {
        plan_at_random(&later, target, layer, random);
        if (!is_served(&later, &list) && !unserved++)
            print_error("%s: after %s\n    %s compiles\n", target->target, first.request.key.line,
                        later.request.key.line);
        finish(&later);
    }
    finish(&first);
    aw_host_free(list.kernel);
    return unserved;
}

static void a_new_size_compiles_nothing(void **state) {
    (void)state;
    static const char *const targets[] = {"sm_90", "sm_80", "gfx942", "gfx1100"};
    dice random = {1};
    int unserved = 0;
    set_setting("user_db_path", "off");
    for (int t = 0; t < AW_COUNT(targets); t++) {
        aw_device_info target = {.size = sizeof target};
        assert_ok(aw_target_describe(targets[t], &target));
        for (int i = 0; i < AW_COUNT(layers) * 6 * FIRST_SIZES; i++) {
            char layer[AW_LINE_TEXT];
            snprintf(layer, sizeof layer, "%s -F %d --layout %s", layers[i / (6 * FIRST_SIZES)],
                     1 << i % 3, i % 2 ? "last" : "first");
            unserved += count_unserved(&target, layer, &random);
        }
    }
    assert_int_equal(unserved, 0);
}

static void a_view_is_resized_as_a_dense_tensor(void **state) {
    (void)state;
    aw_line line = {.size = sizeof line};
    aw_problem *resized = NULL;
    assert_ok(aw_line_parse("convfp16 -n 2 -c 8 -H 1 -W 20 -y 1 -F 4 -b 1 --in_strides 400,40,40,1",
                            &line));
    assert_ok(line.problems[0]->op->resized(line.problems[0], 0, &resized));
    const aw_tensor_desc *x = &resized->operands[0].tensor;
    assert_true(x->shape[2] == 1 && x->shape[3] % 16 == 1 && x->strides[1] == x->shape[3]);
    aw_problem_destroy(resized);
    aw_line_clear(&line);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_new_size_compiles_nothing, sandbox_enter, sandbox_leave),
        cmocka_unit_test(a_view_is_resized_as_a_dense_tensor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
