/* When a graph is lowered, and what happens when the driver fails or is slow. */
#include "rig.h"
#include "runtime/device.h"
#include "standin/runtime.h"

#define NAMED(name) (backend == AW_CUDA ? "cu" name : "hip" name)

static aw_graph *graph;
static uint32_t *in, *out;

static void capture_chain(int nodes, const char *setting) {
    assert_ok(aw_graph_destroy(graph));
    assert_ok(aw_setting_set("native_graphs", setting));
    assert_ok(aw_capture_begin(stream));
    for (int i = 0; i < nodes; i++)
        add(stream, out, in, 1);
    assert_ok(aw_capture_end(stream, &graph));
}

static bool is_native(void) {
    aw_graph_info info = {.size = sizeof info};
    assert_ok(aw_graph_describe(graph, &info));
    return info.native;
}

static void assert_gives(uint32_t value) {
    assert_ok(aw_graph_launch(graph, stream));
    assert_words(out, value);
}

static void set_amount(uint32_t amount) {
    assert_ok(aw_capture_begin(stream));
    add(stream, out, in, amount);
    assert_ok(aw_capture_update(stream, graph, 0));
}

static int set_up(void **state) {
    rig_set_up(state);
    in = array_of(0);
    out = array_of(0);
    device->fewest_native_nodes = 0;
    return 0;
}

static int tear_down(void **state) {
    sim_fail(NULL, 0, 0);
    sim_set_quirks((sim_quirks){0});
    assert_ok(aw_graph_destroy(graph));
    graph = NULL;
    rig_tear_down(state);
    assert_int_equal(sim_live("graph") + sim_live("executable"), 0);
    assert_int_equal(sim_live("event") + sim_live("pages"), 0);
    assert_in_range(sim_live("stream"), 0, backend == AW_HIP); /* the driver's relay */
    return 0;
}

TEST(a_native_graph_that_is_slower_is_not_used) {
    sim_set_quirks((sim_quirks){.slow_graphs = true});
    capture_chain(32, "auto");
    assert_false(is_native());
    assert_gives(1);
    capture_chain(32, "on");
    assert_true(is_native());
}

TEST(a_native_graph_that_is_faster_is_used) {
    sim_set_quirks((sim_quirks){.fast_graphs = true});
    capture_chain(32, "auto");
    assert_true(is_native());
    capture_chain(32, "off");
    assert_false(is_native());
    capture_chain(256, "auto"); /* graph/stale */
    assert_int_equal(is_native(), backend == AW_CUDA);
}

TEST(a_graph_that_cannot_be_lowered_is_replayed) {
    const char *calls[] = {NAMED("GraphCreate"), NAMED("GraphInstantiateWithFlags"),
                           backend == AW_CUDA ? "cuGraphAddKernelNode_v2"
                                              : "hipGraphAddKernelNode"};
    for (int i = 0; i < AW_COUNT(calls); i++) {
        sim_fail(calls[i], 0, SIM_OUT_OF_MEMORY);
        capture_chain(2, "on");
        assert_non_null(sim_failed());
        assert_false(is_native());
        assert_ok(aw_fill(stream, out, 0, BYTES));
        assert_gives(1);
    }
}

/* graph/update: never success with the old arguments */
TEST(an_update_that_the_driver_fails_still_takes_effect) {
    capture_chain(1, "on");
    assert_gives(1);
    sim_fail("cuGraphExecKernelNodeSetParams_v2", 0, SIM_OUT_OF_MEMORY);
    set_amount(2);
    assert_int_equal(sim_failed() != NULL, backend == AW_CUDA);
    sim_fail(NAMED("GraphInstantiateWithFlags"), 0, SIM_OUT_OF_MEMORY);
    assert_gives(2);
    assert_non_null(sim_failed());
}

/* graph/update: CUDA takes updates in place; HIP replays the list until they stop. */
TEST(updates_do_not_build_the_graph_again) {
    device->fewest_native_nodes = 1;
    capture_chain(1, "auto");
    long built = sim_calls(NAMED("GraphInstantiateWithFlags"));
    for (uint32_t i = 0; i < 100; i++) {
        set_amount(i);
        assert_gives(i);
    }
    assert_int_equal(is_native(), backend == AW_CUDA);
    assert_int_equal(sim_calls(NAMED("GraphInstantiateWithFlags")), built);
    for (int i = 0; i < 20; i++)
        assert_gives(99);
    assert_true(is_native());
    assert_int_equal(sim_live("executable"), 1);
}

TEST(early_starts_survive_lowering) {
    const aw_launch_desc early = {sizeof early, {1}, WORDS, .early_start = true};
    const add_arguments step = {out, out, WORDS, 1};
    long edges = sim_calls("cuGraphAddDependencies_v2");
    assert_ok(aw_setting_set("native_graphs", "on"));
    assert_ok(aw_capture_begin(stream));
    assert_ok(aw_fill(stream, out, 0, BYTES));
    for (int i = 0; i < 4; i++)
        assert_ok(aw_launch("test.add", stream, &early, &step, sizeof step));
    assert_ok(aw_capture_end(stream, &graph));
    assert_true(is_native());
    assert_gives(4);
    assert_int_equal(sim_calls("cuGraphAddDependencies_v2") - edges, backend == AW_CUDA ? 3 : 0);
}

#define FAULT(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        FAULT(a_native_graph_that_is_slower_is_not_used),
        FAULT(a_native_graph_that_is_faster_is_used),
        FAULT(a_graph_that_cannot_be_lowered_is_replayed),
        FAULT(an_update_that_the_driver_fails_still_takes_effect),
        FAULT(updates_do_not_build_the_graph_again),
        FAULT(early_starts_survive_lowering),
    };
    return RIG_RUN(tests, NULL);
}
