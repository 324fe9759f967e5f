/* Each operator, from planning to a checked answer, while each host allocation and each call to a
 * driver fails in turn; and 100,000 shapes in one process. This runs under the stand-ins. */
#include "ops/operators.h"
#include "standin/standin.h"
#include "support/host_memory.h"
#include "support/random_op.h"
#include "support/sandbox.h"

#include <malloc.h>

static aw_status solve(aw_device *device, const aw_problem *problem) {
    aw_plan *plan = NULL;
    aw_trial *trial = NULL;
    aw_trial_report report = {.size = sizeof report};
    aw_status status = aw_plan_create(device, problem, NULL, &plan);
    if (status == AW_OK)
        status = aw_trial_create(device, problem, NULL, &trial);
    if (status == AW_OK)
        status = aw_trial_check(trial, plan, AW_PACKED_WEIGHTS, &report);
    if (status == AW_OK && !report.passed)
        fail_msg("%s: %s", problem->op->name, report.fault);
    aw_trial_destroy(trial);
    aw_plan_destroy(plan);
    return status;
}

typedef struct injector {
    void (*arm)(int64_t skip);
    bool (*fired)(void);
    aw_status status;
} injector;

static void fail_driver_call(int64_t skip) {
    sim_fail(NULL, (int)skip, SIM_UNKNOWN_ERROR);
}

static bool driver_call_failed(void) {
    const char *function = sim_failed();
    sim_fail(NULL, 0, 0);
    return function;
}

static void fail_each(const injector *faults, aw_device *device, const aw_problem *problem) {
    assert_ok(solve(device, problem));
    int64_t blocks = live_blocks(), refusals = 0;
    int objects = sim_live(NULL);
    bool fired = true;
    for (int64_t skip = 0; fired; skip++) {
        faults->arm(skip);
        aw_status status = solve(device, problem);
        fired = faults->fired();
        if (status != AW_OK)
            assert_fails(status, fired ? faults->status : AW_OK, "");
        refusals += status != AW_OK;
        assert_ok(solve(device, problem));
        assert_int_equal(live_blocks(), blocks);
        /* A driver's failure goes unreported only in a release, which then leaves its object. */
        objects += faults->status == AW_DRIVER_ERROR && status == AW_OK && sim_live(NULL) > objects;
        assert_int_equal(sim_live(NULL), objects);
    }
    assert_true(refusals > 3);
}

static void fail_in(const injector *faults, const char *id, const aw_operator *op) {
    aw_device *device = NULL;
    aw_problem *problem = NULL;
    assert_ok(aw_device_open(id, &device));
    for (uint64_t seed = 1; !problem || aw_problem_is_empty(problem); seed++) {
        aw_problem_destroy(problem);
        problem = op == aw_operators[0] ? random_conv(seed, AW_F32, 2e3)
                                        : random_op(op, seed, AW_F32, 2e3);
    }
    fail_each(faults, device, problem);
    aw_problem_destroy(problem);
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    const injector faults = {fail_allocation, allocation_failed, AW_OUT_OF_MEMORY};
    for (const aw_operator *const *op = aw_operators; *op; op++) {
        fail_in(&faults, "cpu", *op);
        fail_in(&faults, "cuda:1", *op);
    }
}

/* One operator stands for all, since one path loads and runs every solver's program. */
static void each_driver_call_may_fail(void **state) {
    (void)state;
    const injector faults = {fail_driver_call, driver_call_failed, AW_DRIVER_ERROR};
    fail_in(&faults, "cuda:1", aw_operators[0]);
}

/* Each number below 100,000 gives another shape. */
static void convolve_shape(aw_stream *stream, int64_t number) {
    static float x[50 * 5 * 20 * 20], w[50 * 3 * 3], y[5 * 20 * 20];
    int64_t channels = 1 + number % 50, batch = 1 + number / 50 % 5;
    int64_t height = 1 + number / 250 % 20, width = 1 + number / 5000;
    aw_conv_desc conv = {.size = sizeof conv, .pad_low = {1, 1}, .pad_high = {1, 1}};
    aw_tensor_desc t[3] = {[2].size = sizeof *t};
    aw_tensor_init(t, sizeof *t, AW_F32, 4, (int64_t[]){batch, channels, height, width},
                   AW_CHANNELS_LAST);
    aw_tensor_init(t + 1, sizeof *t, AW_F32, 4, (int64_t[]){1, channels, 3, 3}, AW_CHANNELS_LAST);
    aw_conv_output(&conv, t, t + 1, t + 2);
    assert_ok(aw_conv(stream, AW_CONV_FORWARD, &conv, (const aw_tensor_desc *[]){t, t + 1, t + 2},
                      (const void *[]){x, w, y}, 3));
}

static size_t heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void memory_stays_flat_over_many_shapes(void **state) {
    (void)state;
    enum { SHAPES = 100000, SETTLED = 10000, SCRATCH_BYTES = 1 << 20 };
    aw_device *cpu = NULL;
    aw_stream *stream = NULL;
    set_setting("threads", "1");
    assert_ok(aw_device_open("cpu", &cpu));
    assert_ok(aw_stream_create(cpu, &stream));
    size_t settled = 0;
    for (int64_t i = 0; i < SHAPES; i++) {
        convolve_shape(stream, i * 7919 % SHAPES);
        settled = i == SETTLED ? heap_bytes() : settled;
    }
    print_message("the heap went from %zu to %zu bytes\n", settled, heap_bytes());
    assert_true(heap_bytes() < settled + SCRATCH_BYTES);
    aw_stream_destroy(stream);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        sandbox_test(each_allocation_may_fail),
        sandbox_test(each_driver_call_may_fail),
        sandbox_test(memory_stays_flat_over_many_shapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
