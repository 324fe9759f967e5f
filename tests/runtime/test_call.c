/* The one-call helpers' plan cache and workspace, and our work inside a host's capture. */
#include "plan/plan_cache.h"
#include "rig.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The cache still holds the plan, so its address tells it from others. */
static const aw_plan *cached_plan(int length) {
    char line[128];
    aw_plan *plan = NULL;
    snprintf(line, sizeof line, "conv -n 1 -c 4 -k 4 -H 1 -W %d -y 1 -x 1 -F 1", length);
    aw_problem *problem = problem_of(line);
    assert_ok(aw_plan_cached(stream, problem, &plan));
    assert_ok(aw_problem_destroy(problem));
    assert_ok(aw_plan_destroy(plan));
    return plan;
}

TEST(the_cache_is_bounded_and_keeps_what_is_used) {
    if (backend != AW_CPU)
        skip();
    aw_plan *used = aw_plan_retain(cached_plan(1)), *idle = aw_plan_retain(cached_plan(2));
    size_t full_bytes = 0;
    for (int i = 0; i < 3 * AW_MOST_CACHED_PLANS; i++) {
        cached_plan(3 + i);
        assert_ptr_equal(cached_plan(1), used);
        if (i == 2 * AW_MOST_CACHED_PLANS)
            full_bytes = host_bytes();
    }
    assert_in_range(host_bytes(), 0, full_bytes + (64 << 10));
    assert_int_equal(idle->references, 1);
    assert_ok(aw_setting_set("workspace_limit", "1000000"));
    assert_ptr_not_equal(cached_plan(1), used);
    assert_ok(aw_setting_set("workspace_limit", NULL));
    assert_ok(aw_plan_destroy(used));
    assert_ok(aw_plan_destroy(idle));
}

static aw_pool_info own_pool_info(void) {
    aw_pool *own = NULL;
    aw_pool_info info = {.size = sizeof info};
    assert_ok(aw_device_pool(device, &own));
    assert_ok(aw_pool_describe(own, &info));
    return info;
}

/* graph/cache: descriptors at fresh addresses, and four batch sizes in turn. The calls are captured
 * and discarded on a GPU, where running them all would be slow. */
TEST(memory_levels_off_over_ten_thousand_calls) {
    enum { STEPS = 10000, WARM = 100 };
    conv_case *fresh = malloc(STEPS * sizeof *fresh), batches[4];
    for (int i = 0; i < 4; i++)
        batches[i] = make_conv(i + 1);
    void *y = allocate(batches[3].y_bytes);
    size_t warm_bytes = 0, warm_mapped = 0;
    for (int step = 0; step < STEPS; step++) {
        bool captured = backend != AW_CPU || step % 8 < 4;
        fresh[step] = batches[step % 4];
        if (captured)
            assert_ok(aw_capture_begin(stream));
        assert_ok(run_conv(&fresh[step], stream, fresh[step].x_memory, y));
        if (captured)
            assert_ok(aw_capture_end(stream, NULL));
        if (step == WARM) {
            warm_bytes = host_bytes();
            warm_mapped = own_pool_info().mapped_bytes;
        }
    }
    assert_in_range(host_bytes(), 0, warm_bytes + (64 << 10));
    assert_int_equal(own_pool_info().mapped_bytes, warm_mapped);
    assert_int_equal(own_pool_info().live_bytes, 0);
    free(fresh);
}

TEST(workspace_comes_from_the_devices_pool) {
    conv_case conv = make_conv(1);
    aw_plan *plan = plan_conv(&conv);
    aw_candidate choice = {.size = sizeof choice};
    aw_pool *own = NULL;
    void *y = allocate(conv.y_bytes);
    assert_ok(aw_plan_describe(plan, &choice));
    assert_ok(aw_plan_destroy(plan));
    assert_ok(aw_device_pool(device, &own));
    assert_ok(aw_pool_trim(own, 0));
    assert_ok(run_conv(&conv, stream, conv.x_memory, y));
    assert_int_equal(own_pool_info().mapped_bytes > 0, choice.workspace > 0);
    assert_int_equal(own_pool_info().live_bytes, 0);
    assert_conv_result(&conv, conv.x_memory, y);
}

static void skip_on_the_cpu(void) {
    if (backend == AW_CPU)
        skip();
}

/* The plan, its kernels and its workspace are all first needed inside the capture. */
TEST(a_convolution_works_in_a_hosts_capture) {
    skip_on_the_cpu();
    conv_case conv = make_conv(5);
    void *y = allocate(conv.y_bytes);
    host_capture_begin(stream);
    assert_ok(run_conv(&conv, stream, conv.x_memory, y));
    assert_fails(aw_stream_synchronize(stream), AW_INVALID, "being captured");
    assert_fails(aw_capture_begin(stream), AW_INVALID, "already");
    host_capture_end(stream, 2);
    assert_conv_result(&conv, conv.x_memory, y);
    host_graph_destroy();
}

/* CUDA says when the graph is gone, though from a thread of its own. HIP's is kept for ever. */
TEST(a_hosts_graph_keeps_its_pool_memory) {
    skip_on_the_cpu();
    uint32_t *a = array_of(1);
    release(allocate(4 * MIB));
    host_capture_begin(stream);
    void *temporary = allocate(4 * MIB);
    add(stream, temporary, a, 1);
    add(stream, a, temporary, 1);
    release(temporary);
    assert_ptr_equal(allocate(4 * MIB), temporary);
    release(temporary);
    host_capture_end(stream, 3);
    assert_ok(aw_pool_trim(pool, 0));
    assert_true(pool_info().mapped_bytes > 4 * MIB);
    assert_words(a, 7);
    host_graph_destroy();
    for (int i = 0; backend == AW_CUDA && i < 1000 && pool_info().mapped_bytes > 2 * MIB; i++) {
        usleep(1000);
        assert_ok(aw_pool_trim(pool, 0));
    }
    assert_int_equal(pool_info().mapped_bytes == 2 * MIB, backend == AW_CUDA);
}

/* No event can be recorded on the stream any more, so only what is known to be idle will do. */
TEST(a_hosts_capture_takes_memory_that_is_idle) {
    skip_on_the_cpu();
    void *idle = allocate(4 * MIB);
    release(idle);
    assert_ok(aw_stream_synchronize(stream));
    host_capture_begin(stream);
    assert_ptr_equal(allocate(4 * MIB), idle);
    assert_ok(aw_fill(stream, idle, 1, BYTES));
    host_capture_end(stream, 1);
    assert_words(idle, 0x01010101);
    host_graph_destroy();
}

TEST(our_graphs_and_plugins_work_in_a_hosts_capture) {
    skip_on_the_cpu();
    uint32_t *a = array_of(0);
    aw_graph *graph = NULL;
    assert_ok(aw_setting_set("native_graphs", "on"));
    assert_ok(aw_capture_begin(stream));
    add(stream, a, a, 10);
    assert_ok(aw_capture_end(stream, &graph));
    void *plugin = open_plugin(1);
    host_capture_begin(stream);
    assert_ok(aw_graph_launch(graph, stream));
    assert_ok(add_with("plugin.1", stream, a, a, 0));
    dlclose(plugin);
    plugin = open_plugin(2);
    assert_ok(add_with("plugin.2", stream, a, a, 0));
    dlclose(plugin);
    host_capture_end(stream, 2);
    assert_words(a, 26);

    /* The host's graph may still run, so the next load must not unload those two. */
    int64_t loaded = registry_info().loaded;
    plugin = open_plugin(1);
    assert_ok(add_with("plugin.1", stream, a, a, 0));
    assert_words(a, 27);
    assert_true(registry_info().loaded > loaded);
    dlclose(plugin);
    host_graph_destroy();
    assert_ok(aw_graph_destroy(graph));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CASE(the_cache_is_bounded_and_keeps_what_is_used),
        CASE(a_convolution_works_in_a_hosts_capture),
        CASE(memory_levels_off_over_ten_thousand_calls),
        CASE(workspace_comes_from_the_devices_pool),
        CASE(a_hosts_graph_keeps_its_pool_memory),
        CASE(a_hosts_capture_takes_memory_that_is_idle),
        CASE(our_graphs_and_plugins_work_in_a_hosts_capture),
    };
    return RIG_RUN(tests, NULL);
}
