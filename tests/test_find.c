/* Find modes, enforcement, the find call and what carries over, on an operator of known speeds. */
#include "plan/call.h"
#include "support/sandbox.h"
#include "support/toy.h"

#include <sys/resource.h>
#include <unistd.h>

static const aw_plan_options normal = {sizeof normal, .find_mode = AW_FIND_NORMAL};
static const aw_plan_options hybrid = {sizeof hybrid, .find_mode = AW_FIND_HYBRID};
static const aw_plan_options asking = {sizeof asking, .search = true};

/* Two tests ask for more memory than there is. NOLINTNEXTLINE(bugprone-reserved-identifier) */
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
    return "allocator_may_return_null=1";
}

typedef struct ranking {
    int count;
    aw_candidate candidate[TOY_SOLVERS];
} ranking;

static void keep(void *context, const aw_candidate *candidate) {
    ranking *all = context;
    all->candidate[all->count++] = *candidate;
}

static aw_status find(const aw_plan_options *options, ranking *found) {
    toy_problem problem = toy_problem_of(1, 100);
    aw_device *device = NULL;
    *found = (ranking){0};
    AW_TRY(aw_device_open(NULL, &device));
    return aw_problem_find(device, &problem.base, options, keep, found);
}

static void make_rows_the_systems(void) {
    assert_ok(aw_db_export(SYSTEM_DB, AW_DB_ALL, NULL));
    assert_ok(aw_db_clean(AW_DB_ALL));
    toy_runs();
}

static void fast_mode_runs_nothing_and_writes_nothing(void **state) {
    (void)state;
    assert_toy_choice(1, 100, NULL, "favourite", "heuristic");
    assert_int_equal(toy_runs(), 0);
    assert_int_not_equal(access("user", F_OK), 0);
}

static void normal_mode_searches_once_for_every_mode(void **state) {
    (void)state;
    assert_toy_choice(1, 100, &normal, "sprinter", "search");
    assert_true(toy_runs() > 0);
    assert_toy_choice(1, 100, &normal, "sprinter", "user-db");
    assert_toy_choice(1, 100, &hybrid, "sprinter", "user-db");
    assert_toy_choice(1, 100, NULL, "sprinter", "user-db");
    assert_toy_choice(1, 100, &asking, "sprinter", "user-db");
    assert_int_equal(toy_runs(), 0);
    assert_toy_choice(2, 100, NULL, "favourite", "heuristic");
}

static void a_wrong_answer_is_never_chosen_again(void **state) {
    (void)state;
    toy[TOY_LIAR].solver.name = "fibber"; /* whose one warning no other test has used up */
    toy[TOY_FAVOURITE].workspace = toy[TOY_SLUG].workspace = toy[TOY_NAIVE].workspace = 1;
    assert_toy_choice(1, 100, &normal, "sprinter", "search");
    assert_int_equal(logged(AW_LOG_WARNING, "fibber gave a wrong answer"), 1);
    aw_candidate choice;
    set_setting("workspace_limit", "0");
    assert_fails(toy_plan(1, 100, NULL, &choice), AW_UNSUPPORTED, "over the limit of 0");
    assert_fails(toy_plan(1, 200, NULL, &choice), AW_UNSUPPORTED, "over the limit of 0");
}

static void hopeless_candidates_are_dropped_early(void **state) {
    (void)state;
    assert_toy_choice(1, 100, &normal, "sprinter", "search");
    assert_int_equal(toy[TOY_NAIVE].runs, 0);
    assert_in_range(toy[TOY_SLUG].runs, 1, 4); /* two for the check, a warm-up, and one timed */
    assert_true(toy[TOY_SPRINTER].runs > 4);
}

static void only_normal_mode_distrusts_system_rows(void **state) {
    (void)state;
    assert_toy_choice(1, 100, &normal, "sprinter", "search");
    make_rows_the_systems();
    assert_toy_choice(1, 100, NULL, "sprinter", "system-db");
    assert_toy_choice(1, 100, &hybrid, "sprinter", "system-db");
    assert_int_equal(toy_runs(), 0);
    toy[TOY_SPRINTER].sleep = 15000;
    toy[TOY_FAVOURITE].sleep = 0;
    assert_toy_choice(1, 100, &normal, "favourite", "search");
    assert_toy_choice(1, 100, NULL, "favourite", "user-db");
}

static void hybrid_mode_keeps_to_its_budget(void **state) {
    (void)state;
    set_setting("search_budget", "1");
    assert_toy_choice(1, 100, &hybrid, "favourite", "search");
    assert_int_equal(toy[TOY_SPRINTER].runs, 0);
    assert_toy_choice(1, 100, &hybrid, "favourite", "user-db");
    assert_toy_choice(1, 100, &normal, "sprinter", "search");
    set_setting("search_budget", "60000");
    assert_toy_choice(2, 100, &hybrid, "sprinter", "search");
}

static void db_update_repeats_only_a_search_that_is_asked_for(void **state) {
    (void)state;
    set_setting("find_enforce", "db_update");
    assert_toy_choice(1, 100, NULL, "favourite", "heuristic");
    assert_toy_choice(1, 100, &normal, "sprinter", "search");
    assert_toy_choice(1, 100, &normal, "sprinter", "user-db");
    toy[TOY_SPRINTER].sleep = 15000;
    toy[TOY_FAVOURITE].sleep = 0;
    assert_toy_choice(1, 100, &asking, "favourite", "search");
    assert_toy_choice(1, 100, NULL, "favourite", "user-db");
}

static void enforced_searches_apply_in_fast_mode(void **state) {
    (void)state;
    set_setting("find_enforce", "search");
    assert_toy_choice(1, 100, NULL, "sprinter", "search");
    assert_toy_choice(1, 100, NULL, "sprinter", "user-db");
    set_setting("find_enforce", "search_db_update");
    assert_toy_choice(1, 100, NULL, "sprinter", "search");
    assert_int_equal(run_sql(USER_DB, "SELECT count(*) FROM problems"), 1);
}

static void db_clean_removes_the_row_and_never_searches(void **state) {
    (void)state;
    assert_toy_choice(1, 100, &normal, "sprinter", "search");
    assert_toy_choice(2, 100, &normal, "sprinter", "search");
    toy_runs();
    set_setting("find_enforce", "db_clean");
    assert_toy_choice(1, 100, &asking, "favourite", "heuristic");
    assert_int_equal(toy_runs(), 0);
    set_setting("find_enforce", NULL);
    assert_toy_choice(1, 100, NULL, "favourite", "heuristic");
    assert_toy_choice(2, 100, NULL, "sprinter", "user-db");
}

static void find_ranks_the_right_answers(void **state) {
    (void)state;
    ranking found, again;
    assert_ok(find(NULL, &found));
    assert_int_equal(found.count, 3);
    assert_string_equal(found.candidate[0].solver, "sprinter");
    assert_int_equal(found.candidate[0].workspace, TOY_WORKSPACE);
    toy_runs();
    assert_ok(find(NULL, &again));
    assert_int_equal(toy_runs(), 0);
    assert_int_equal(again.count, 3);
    for (int i = 0; i < 3; i++) {
        const aw_candidate *each = &found.candidate[i];
        assert_true(each->measured && (!i || each[-1].milliseconds <= each->milliseconds));
        assert_true(!i || each->milliseconds >= 2);
        assert_int_equal(again.candidate[i].source, AW_SOURCE_USER_DB);
        assert_true(again.candidate[i].milliseconds == each->milliseconds);
    }
}

static void a_named_solver_is_forced_and_not_stored(void **state) {
    (void)state;
    aw_plan_options options = {sizeof options, "slug", .find_mode = AW_FIND_NORMAL};
    aw_candidate choice;
    ranking found;
    toy[TOY_SLUG].tuning_only = true;
    assert_toy_choice(1, 100, &options, "slug", "forced");
    assert_int_equal(toy_runs(), 0);
    assert_ok(find(&options, &found));
    assert_int_equal(found.count, 1);
    assert_toy_choice(1, 100, NULL, "favourite", "heuristic");
    options.config = "index=9";
    assert_fails(toy_plan(1, 100, &options, &choice), AW_UNSUPPORTED, "does not offer");
    options.solver = "snail";
    assert_fails(toy_plan(1, 100, &options, &choice), AW_INVALID, "favourite, liar");
}

static void the_workspace_limit_binds_searches_and_rows(void **state) {
    (void)state;
    set_setting("workspace_limit", "0");
    assert_toy_choice(1, 100, &normal, "favourite", "search");
    assert_int_equal(toy[TOY_SPRINTER].runs + toy[TOY_SLUG].runs, 0);
    assert_toy_choice(1, 100, &normal, "favourite", "user-db");
    set_setting("workspace_limit", "4K");
    assert_toy_choice(1, 100, &normal, "sprinter", "search");
    aw_plan_options tight = {sizeof tight, .limit_workspace = true, .find_mode = AW_FIND_NORMAL};
    assert_toy_choice(1, 100, &tight, "favourite", "user-db");
}

static void a_candidate_that_lacked_memory_is_tried_again(void **state) {
    (void)state;
    set_setting("workspace_limit", "unlimited");
    toy[TOY_SPRINTER].workspace = INT64_C(1) << 50;
    assert_toy_choice(1, 100, &normal, "favourite", "search");
    toy[TOY_SPRINTER].workspace = TOY_WORKSPACE;
    assert_toy_choice(1, 100, &normal, "sprinter", "search");
}

static void a_search_that_cannot_run_leaves_the_choice_to_fast_mode(void **state) {
    (void)state;
#ifndef __SANITIZE_ADDRESS__ /* which has such a limit itself; some systems promise any amount */
    struct rlimit data;
    assert_int_equal(getrlimit(RLIMIT_DATA, &data), 0);
    data.rlim_cur = data.rlim_cur < 1ULL << 40 ? data.rlim_cur : 1ULL << 40;
    assert_int_equal(setrlimit(RLIMIT_DATA, &data), 0);
#endif
    assert_toy_choice(1, INT64_C(1) << 39, &normal, "favourite", "heuristic");
    assert_int_equal(logged(AW_LOG_WARNING, "a search failed"), 1);
}

static void a_row_serves_its_layer_at_other_sizes(void **state) {
    (void)state;
    aw_candidate choice;
    toy[TOY_SPRINTER].tuning_only = true;
    assert_toy_choice(1, 1000, &normal, "sprinter", "search");
    toy_runs();
    assert_toy_choice(1, 90, NULL, "sprinter", "user-db");
    assert_toy_choice(1, 16000, &hybrid, "sprinter", "user-db");
    assert_toy_choice(1, 1, NULL, "favourite", "heuristic");
    assert_ok(toy_plan(1, 999, NULL, &choice));
    assert_false(choice.measured);
    assert_int_equal(toy_runs(), 0);

    /* The model still has its say where it sees a great change with the size. */
    toy[TOY_SPRINTER].estimate *= 1e9;
    assert_ok(toy_plan(1, 90, NULL, &choice));
    assert_string_not_equal(choice.solver, "sprinter");

    toy_reset();
    toy[TOY_SPRINTER].sleep = 15000;
    toy[TOY_FAVOURITE].sleep = 0;
    assert_toy_choice(1, 10, &normal, "favourite", "search");
    assert_toy_choice(1, 90, NULL, "favourite", "user-db");
    assert_toy_choice(1, 110, NULL, "sprinter", "user-db");
}

static void rows_belong_to_a_device_and_a_revision(void **state) {
    (void)state;
    set_setting("threads", "1");
    assert_toy_choice(1, 100, &normal, "sprinter", "search");
    set_setting("threads", "2");
    assert_toy_choice(1, 100, NULL, "favourite", "heuristic");
    set_setting("threads", "1");
    toy[TOY_SLUG].solver.revision++;
    assert_toy_choice(1, 100, NULL, "sprinter", "user-db");
    assert_toy_choice(1, 100, &normal, "sprinter", "search");
    toy[TOY_SPRINTER].solver.revision++;
    assert_toy_choice(1, 100, NULL, "favourite", "heuristic");
}

static void no_search_starts_inside_a_capture(void **state) {
    (void)state;
    aw_device *device = NULL;
    aw_stream *stream = NULL;
    aw_graph *graph = NULL;
    ranking found;
    assert_ok(aw_device_open(NULL, &device));
    assert_ok(aw_stream_create(device, &stream));
    assert_ok(aw_capture_begin(stream));
    assert_toy_choice(1, 100, &asking, "favourite", "heuristic");
    assert_fails(find(NULL, &found), AW_UNSUPPORTED, "being captured");
    assert_ok(aw_capture_end(stream, &graph));
    assert_int_equal(toy_runs() + logged(AW_LOG_WARNING, ""), 0);
    assert_toy_choice(1, 100, &asking, "sprinter", "search");
    aw_graph_destroy(graph);
    aw_stream_destroy(stream);
}

static void one_call_helpers_follow_what_is_learnt(void **state) {
    (void)state;
    toy_problem problem = toy_problem_of(1, 100);
    float output[100];
    const void *operands[] = {output};
    aw_device *device = NULL;
    aw_stream *stream = NULL;
    ranking found;
    assert_ok(aw_device_open(NULL, &device));
    assert_ok(aw_stream_create(device, &stream));
    assert_ok(aw_call(stream, &problem.base, operands, 1));
    assert_int_equal(toy[TOY_FAVOURITE].runs, 1);
    assert_ok(find(NULL, &found));
    toy_runs();
    assert_ok(aw_call(stream, &problem.base, operands, 1));
    assert_int_equal(toy[TOY_SPRINTER].runs, 1);
    aw_stream_destroy(stream);
}

/* y accumulates, so any run of the tuner's on it would show. */
static void a_search_leaves_the_callers_buffers_alone(void **state) {
    (void)state;
    aw_tensor_desc one;
    aw_conv_desc conv = {sizeof conv, .scaled = true, .alpha = 1, .beta = 1};
    float x = 2, w = 3, y = 4;
    aw_device *device = NULL;
    aw_stream *stream = NULL;
    set_setting("find_mode", "normal");
    assert_ok(aw_tensor_init(&one, sizeof one, AW_F32, 3, (int64_t[]){1, 1, 1}, AW_CHANNELS_FIRST));
    assert_ok(aw_device_open(NULL, &device));
    assert_ok(aw_stream_create(device, &stream));
    assert_ok(aw_conv(stream, AW_CONV_FORWARD, &conv, (const aw_tensor_desc *[]){&one, &one, &one},
                      (const void *[]){&x, &w, &y}, 3));
    assert_int_equal(run_sql(USER_DB, "SELECT count(*) FROM problems"), 1);
    assert_true(x == 2 && w == 3 && y == 10);
    aw_stream_destroy(stream);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        sandbox_test(fast_mode_runs_nothing_and_writes_nothing),
        sandbox_test(normal_mode_searches_once_for_every_mode),
        sandbox_test(a_wrong_answer_is_never_chosen_again),
        sandbox_test(hopeless_candidates_are_dropped_early),
        sandbox_test(only_normal_mode_distrusts_system_rows),
        sandbox_test(hybrid_mode_keeps_to_its_budget),
        sandbox_test(db_update_repeats_only_a_search_that_is_asked_for),
        sandbox_test(enforced_searches_apply_in_fast_mode),
        sandbox_test(db_clean_removes_the_row_and_never_searches),
        sandbox_test(find_ranks_the_right_answers),
        sandbox_test(a_named_solver_is_forced_and_not_stored),
        sandbox_test(the_workspace_limit_binds_searches_and_rows),
        sandbox_test(a_candidate_that_lacked_memory_is_tried_again),
        sandbox_test(a_search_that_cannot_run_leaves_the_choice_to_fast_mode),
        sandbox_test(a_row_serves_its_layer_at_other_sizes),
        sandbox_test(rows_belong_to_a_device_and_a_revision),
        sandbox_test(no_search_starts_inside_a_capture),
        sandbox_test(one_call_helpers_follow_what_is_learnt),
        sandbox_test(a_search_leaves_the_callers_buffers_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
