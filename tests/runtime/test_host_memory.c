/* Each of the library's host allocations fails in turn. */
#include "base/status.h"
#include "rig.h"
#include "support/host_memory.h"

static struct {
    aw_pool *pool;
    aw_module *module;
    aw_event *event;
    aw_graph *graph;
} made;

static uint32_t *first, *second;

static void add_on_cpu(const void *arguments, const aw_cpu_block *block) {
    add_block(arguments, block, 0);
}

/* Leaves two holes, which the capture's temporary then needs together. */
static aw_status make_holes(void) {
    void *parts[4];
    AW_TRY(aw_pool_create(device, NULL, &made.pool));
    for (int i = 0; i < 4; i++)
        AW_TRY(aw_pool_alloc(made.pool, stream, 2 * MIB, &parts[i]));
    AW_TRY(aw_pool_free(made.pool, stream, parts[0]));
    return aw_pool_free(made.pool, other, parts[2]);
}

static aw_status capture(void) {
    void *temporary = NULL;
    AW_TRY(aw_event_create(device, &made.event));
    AW_TRY(aw_capture_begin(stream));
    AW_TRY(aw_pool_alloc(made.pool, stream, 4 * MIB, &temporary));
    AW_TRY(add_with("test.frail", stream, temporary, first, 1));
    AW_TRY(aw_event_record(made.event, stream));
    AW_TRY(aw_stream_wait(other, made.event));
    AW_TRY(aw_copy(other, first, temporary, BYTES));
    AW_TRY(add_with("test.frail", other, first, first, 1));
    return aw_capture_end(stream, &made.graph);
}

static aw_status do_everything(void) {
    const aw_kernel_desc kernel =
        AW_KERNEL("test.frail", add_arguments, .cpu = add_on_cpu, .entry = "add");
    const aw_module_desc desc = {sizeof desc, "frail", &kernel, 1, ADD_SOURCE(0)};
    AW_TRY(aw_module_register(&desc, &made.module));
    AW_TRY(make_holes());
    AW_TRY(capture());
    AW_TRY(aw_capture_begin(stream));
    AW_TRY(add_with("test.frail", stream, first, first, 10));
    AW_TRY(aw_capture_update(stream, made.graph, 2));
    AW_TRY(aw_graph_rebind(made.graph, first, BYTES, second));
    return aw_graph_launch(made.graph, stream);
}

/* Some failures are worked around, and then the result must be right. */
TEST(any_allocation_may_fail) {
    uint32_t expected = 0;
    int refusals = 0;
    first = array_of(0);
    second = array_of(0);
    int64_t modules = registry_info().modules;
    for (int successes = 0, failed = true; failed; successes++) {
        fail_allocation(successes);
        aw_status status = do_everything();
        failed = allocation_failed();
        assert_true(status == AW_OK || (failed && status == AW_OUT_OF_MEMORY));
        refusals += status != AW_OK;
        expected += status == AW_OK ? 11 : 0;

        aw_capture_end(stream, NULL);
        assert_words(second, expected);
        assert_words(first, 0);
        assert_ok(aw_graph_destroy(made.graph));
        assert_ok(aw_event_destroy(made.event));
        assert_ok(aw_pool_destroy(made.pool));
        assert_ok(aw_module_unregister(made.module));
        made = (__typeof__(made)){0};
        assert_int_equal(registry_info().modules, modules);
    }
    assert_true(refusals > 20);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {CASE(any_allocation_may_fail)};
    return RIG_RUN(tests, "native_graphs");
}
