/* Capturing and launching, as native graphs and as lists. */
#include "rig.h"

#include <dlfcn.h>

static aw_graph *end(void) {
    aw_graph *graph = NULL;
    aw_graph_info info = {.size = sizeof info};
    assert_ok(aw_capture_end(stream, &graph));
    /* A graph that the driver refused would still give the right results, as a list. */
    assert_ok(aw_graph_describe(graph, &info));
    if (backend != AW_HIP || simulated)
        assert_int_equal(info.native,
                         info.nodes && backend != AW_CPU && !setting_is_off("native_graphs"));
    return graph;
}

static void launch(aw_graph *graph) {
    assert_ok(aw_graph_launch(graph, stream));
}

TEST(records_without_running_and_replays_in_order) {
    uint32_t *a = array_of(1), *b = array_of(2), host[WORDS] = {0};
    aw_graph_info info = {.size = sizeof info};
    assert_ok(aw_capture_begin(stream));
    assert_ok(aw_fill(stream, b, 0, BYTES));
    add_slowly(stream, a, a, 10);
    assert_ok(aw_copy(stream, b, a, BYTES));
    add(stream, b, b, 100);
    assert_ok(aw_copy(stream, host, b, BYTES));
    aw_graph *graph = end();
    assert_words(a, 1);
    launch(graph);
    launch(graph);
    assert_words(b, 121);
    assert_int_equal(host[WORDS - 1], 121);
    assert_ok(aw_graph_describe(graph, &info));
    assert_int_equal(info.nodes, 5);
    assert_ok(aw_graph_destroy(graph));
}

TEST(an_empty_graph_and_a_discarded_one_do_nothing) {
    uint32_t *a = array_of(1);
    assert_ok(aw_capture_begin(stream));
    add(stream, a, a, 1);
    assert_ok(aw_capture_end(stream, NULL));
    assert_ok(aw_capture_begin(stream));
    aw_graph *graph = end();
    launch(graph);
    assert_words(a, 1);
    assert_ok(aw_graph_destroy(graph));
}

/* The second branch is never joined, and still ends before the graph does. */
TEST(streams_fork_and_join) {
    uint32_t *a = array_of(0), *b = array_of(0), *c = array_of(0), *d = array_of(0);
    aw_graph_info info = {.size = sizeof info};
    assert_ok(aw_capture_begin(stream));
    add_slowly(stream, a, a, 1);
    order(stream, other);
    add_slowly(other, b, a, 10);
    order(other, stream);
    add(stream, c, b, 100);
    add_slowly(other, d, b, 1000);
    aw_graph *graph = end();
    for (uint32_t i = 1; i <= 2; i++) {
        launch(graph);
        assert_words(d, i + 1010);
        assert_words(c, i + 110);
    }
    assert_ok(aw_stream_synchronize(other));
    assert_ok(aw_graph_describe(graph, &info));
    assert_int_equal(info.streams, 2);
    assert_ok(aw_graph_destroy(graph));
}

TEST(launches_on_two_streams_do_not_overlap) {
    uint32_t *a = array_of(0), *b = array_of(0);
    assert_ok(aw_capture_begin(stream));
    add(stream, b, a, 1);
    add_slowly(stream, a, b, 0);
    aw_graph *graph = end();
    assert_ok(aw_graph_launch(graph, other));
    launch(graph);
    assert_words(a, 2);
    assert_ok(aw_graph_destroy(graph));
}

TEST(illegal_calls_fail_and_the_capture_goes_on) {
    uint32_t *a = array_of(1);
    aw_event *outside = NULL, *inside = NULL;
    aw_graph *graph = NULL;
    bool done = false;
    assert_ok(aw_event_create(device, &outside));
    assert_ok(aw_event_create(device, &inside));
    assert_ok(aw_event_record(outside, other));
    assert_fails(aw_capture_end(stream, &graph), AW_INVALID, "not being captured");
    assert_ok(aw_capture_begin(stream));
    add(stream, a, a, 1);
    assert_ok(aw_event_record(inside, stream));
    assert_fails(aw_capture_begin(stream), AW_INVALID, "already");
    assert_fails(aw_stream_synchronize(stream), AW_INVALID, "being captured");
    assert_fails(aw_event_synchronize(inside), AW_INVALID, "in a capture");
    assert_fails(aw_event_done(inside, &done), AW_INVALID, "in a capture");
    assert_fails(aw_stream_wait(stream, outside), AW_INVALID, "its own capture");
    assert_fails(aw_pool_free(pool, stream, a), AW_INVALID, "outside this capture");
    assert_fails(add_with("test.absent", stream, a, a, 1), AW_NOT_FOUND, "test.absent");
    assert_ok(aw_stream_wait(other, inside));
    assert_fails(aw_capture_end(other, &graph), AW_INVALID, "that began");
    add(stream, a, a, 1);
    graph = end();
    assert_fails(aw_stream_wait(other, inside), AW_INVALID, "has ended");
    launch(graph);
    add(stream, a, a, 10);
    assert_ok(aw_event_record(inside, stream));
    assert_ok(aw_event_synchronize(inside));
    assert_words(a, 13);
    assert_ok(aw_graph_destroy(graph));
    assert_ok(aw_event_destroy(outside));
    assert_ok(aw_event_destroy(inside));
}

TEST(destroying_its_stream_discards_a_capture) {
    uint32_t *a = array_of(1);
    assert_ok(aw_capture_begin(other));
    order(other, stream);
    add(stream, a, a, 1);
    assert_ok(aw_stream_destroy(other));
    other = NULL;
    assert_words(a, 1);
}

/* graph/arguments */
TEST(graphs_that_share_a_kernel_keep_their_own_arguments) {
    uint32_t *zeros = array_of(0), *out = array_of(9);
    aw_graph *graphs[2];
    for (uint32_t i = 0; i < 2; i++) {
        assert_ok(aw_capture_begin(stream));
        add(stream, out, zeros, i);
        graphs[i] = end();
    }
    for (uint32_t i = 0; i < 2; i++) {
        launch(graphs[i]);
        assert_words(out, i);
        assert_ok(aw_graph_destroy(graphs[i]));
    }
}

/* graph/stale */
TEST(a_long_graph_reads_what_was_copied_before_it) {
    enum { NODES = 256 };
    uint32_t *value = array_of(1), *next = array_of(2), *out = allocate(NODES * BYTES);
    assert_ok(aw_capture_begin(stream));
    for (size_t i = 0; i < NODES; i++)
        add(stream, out + i * WORDS, value, 0);
    aw_graph *graph = end();
    launch(graph);
    assert_ok(aw_copy(stream, value, next, BYTES));
    launch(graph);
    for (size_t i = 0; i < NODES; i++)
        assert_words(out + i * WORDS, 2);
    assert_ok(aw_graph_destroy(graph));
}

/* Early starts follow a kernel, a copy, and a join of two streams. */
TEST(kernels_that_start_early_stay_in_order) {
    uint32_t *a = array_of(0), *b = array_of(0);
    const aw_launch_desc early = {sizeof early, {1}, WORDS, .early_start = true};
    const add_arguments step = {a, a, WORDS, 1, simulated ? 0 : 1000};
    assert_ok(aw_capture_begin(stream));
    for (int i = 0; i < 30; i++) {
        assert_ok(aw_launch("test.add", stream, &early, &step, sizeof step));
        if (i == 10)
            assert_ok(aw_copy(stream, b, a, BYTES));
        if (i == 20) {
            order(stream, other);
            add_slowly(other, a, a, 1000);
            order(other, stream);
        }
    }
    aw_graph *graph = end();
    launch(graph);
    launch(graph);
    assert_words(a, 2060);
    assert_words(b, 1041);
    assert_ok(aw_graph_destroy(graph));
}

TEST(its_temporaries_are_reused_inside_and_kept_from_others) {
    uint32_t *in = array_of(1), *out = array_of(0);
    assert_ok(aw_capture_begin(stream));
    void *first = allocate(4 * MIB);
    add(stream, first, in, 1);
    add(stream, out, first, 1);
    release(first);
    uint32_t *kept = allocate(4 * MIB);
    assert_ptr_equal(kept, first);
    add(stream, kept, out, 1);
    aw_graph *graph = end();
    launch(graph);
    assert_words(kept, 4);

    release(kept);
    assert_ok(aw_pool_trim(pool, 0));
    void *outside = allocate(4 * MIB);
    assert_ok(aw_fill(stream, outside, 0, 4 * MIB));
    launch(graph);
    assert_words(outside, 0);
    assert_ok(aw_graph_destroy(graph));
    release(outside);
    assert_int_equal(pool_info().live_bytes, 2 * BYTES);
    assert_ok(aw_pool_trim(pool, 0));
    assert_int_equal(pool_info().mapped_bytes, 2 * MIB);
}

TEST(it_keeps_freed_buffers_and_their_pool) {
    uint32_t *in = array_of(5), *out = NULL;
    assert_ok(aw_malloc(device, BYTES, (void **)&out));
    char *large = allocate(MIB), *inside = large + 4096;
    assert_ok(aw_capture_begin(stream));
    add(stream, inside, in, 1);
    add(stream, out, inside, 1);
    aw_graph *graph = end();
    release(in);
    release(large);
    assert_ptr_not_equal(array_of(100), in);
    assert_int_equal(pool_info().live_bytes, MIB + 2 * BYTES);
    replace_pool(0, 0);
    launch(graph);
    assert_words(out, 7);
    assert_ok(aw_graph_destroy(graph));
    assert_ok(aw_free(device, out));
}

TEST(it_keeps_the_kernels_of_a_closed_library) {
    uint32_t *a = array_of(0);
    int64_t modules = registry_info().modules;
    void *plugin = open_plugin(1);
    assert_ok(aw_capture_begin(stream));
    assert_ok(add_with("plugin.1", stream, a, a, 10));
    aw_graph *graph = end();
    dlclose(plugin);
    plugin = open_plugin(2); /* a load, which is when other modules are unloaded */
    assert_ok(add_with("plugin.2", stream, a, a, 0));
    dlclose(plugin);
    launch(graph);
    assert_words(a, 13);
    assert_ok(aw_graph_destroy(graph));
    assert_int_equal(registry_info().modules, modules);
}

TEST(a_graph_goes_into_another) {
    uint32_t *a = array_of(0), *b = array_of(10), *c = array_of(20);
    assert_ok(aw_capture_begin(stream));
    void *temporary = allocate(4 * MIB);
    add(stream, temporary, a, 1);
    add(stream, a, temporary, 0);
    release(temporary);
    aw_graph *inner = end();
    assert_ok(aw_graph_rebind(inner, a, BYTES, b));
    assert_ok(aw_capture_begin(stream));
    launch(inner);
    launch(inner);
    aw_graph *outer = end();
    assert_ok(aw_graph_destroy(inner));
    assert_ok(aw_pool_trim(pool, 0));
    assert_true(pool_info().mapped_bytes > 4 * MIB);
    launch(outer);
    assert_ok(aw_graph_rebind(outer, b, BYTES, c));
    launch(outer);
    assert_words(a, 0);
    assert_words(b, 12);
    assert_words(c, 22);
    assert_ok(aw_graph_destroy(outer));
}

TEST(it_keeps_plans_and_packed_weights) {
    conv_case conv = make_conv(1);
    aw_plan *plan = plan_conv(&conv);
    aw_candidate choice = {.size = sizeof choice};
    aw_packed *packed = NULL;
    void *y[] = {allocate(conv.y_bytes), allocate(conv.y_bytes)};
    assert_ok(aw_plan_describe(plan, &choice));
    assert_ok(aw_packed_create(plan, stream, conv.w_memory, &packed));
    assert_ok(aw_capture_begin(stream));
    void *workspace = allocate(choice.workspace);
    assert_ok(aw_packed_run(packed, stream, (const void *[]){conv.x_memory, NULL, y[0]}, 3,
                            workspace, choice.workspace));
    release(workspace);
    assert_ok(run_conv(&conv, stream, conv.x_memory, y[1]));
    aw_graph *graph = end();
    assert_ok(aw_packed_destroy(packed));
    assert_ok(aw_plan_destroy(plan));
    launch(graph);
    for (int i = 0; i < 2; i++)
        assert_conv_result(&conv, conv.x_memory, y[i]);
    assert_ok(aw_graph_destroy(graph));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CASE(records_without_running_and_replays_in_order),
        CASE(an_empty_graph_and_a_discarded_one_do_nothing),
        CASE(streams_fork_and_join),
        CASE(launches_on_two_streams_do_not_overlap),
        CASE(illegal_calls_fail_and_the_capture_goes_on),
        CASE(destroying_its_stream_discards_a_capture),
        CASE(graphs_that_share_a_kernel_keep_their_own_arguments),
        CASE(a_long_graph_reads_what_was_copied_before_it),
        CASE(kernels_that_start_early_stay_in_order),
        CASE(its_temporaries_are_reused_inside_and_kept_from_others),
        CASE(it_keeps_freed_buffers_and_their_pool),
        CASE(it_keeps_the_kernels_of_a_closed_library),
        CASE(a_graph_goes_into_another),
        CASE(it_keeps_plans_and_packed_weights),
    };
    return RIG_RUN(tests, "native_graphs");
}
