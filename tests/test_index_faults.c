/* Indexes, while each host allocation fails in turn, and while a process that saves one is killed.
 */
#include "base/status.h"
#include "support/dice.h"
#include "support/host_memory.h"
#include "support/sandbox.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DIMENSIONS = 8, COUNT = 64, K = 4 };

static const char *const kinds[] = {"IDMap,Flat", "IVF4,Flat", "IVF2,PQ2x4,RFlat"};
static float vectors[COUNT][DIMENSIONS];
static aw_device *cpu;
static aw_stream *stream;

static int begin(void **state) {
    dice random = {1};
    for (int i = 0; i < COUNT * DIMENSIONS; i++)
        vectors[i / DIMENSIONS][i % DIMENSIONS] = (float)uniform(&random);
    return sandbox_enter(state) || aw_setting_set("threads", "1") || aw_device_open("cpu", &cpu) ||
           aw_stream_create(cpu, &stream);
}

static int end(void **state) {
    aw_stream_destroy(stream);
    return sandbox_leave(state);
}

static int64_t count_of(aw_index *index) {
    aw_index_info info = {.size = sizeof info};
    assert_ok(aw_index_describe(index, &info));
    return info.count;
}

/* Vector 5 is its own nearest neighbour. */
static aw_status find_one(aw_index *index) {
    const aw_search_options wide = {sizeof wide, .probes = 4};
    float distances[K];
    int64_t ids[K];
    AW_TRY(aw_index_search(index, stream, 1, vectors[5], K, &wide, distances, ids));
    assert_int_equal(ids[0], 5);
    return AW_OK;
}

/* A step that fails must change nothing, so that it works when it is repeated. */
#define STEP(call)                                                                                 \
    do {                                                                                           \
        aw_status status = (call);                                                                 \
        if (status != AW_OK) {                                                                     \
            assert_fails(status, AW_OUT_OF_MEMORY, "");                                            \
            refusals++;                                                                            \
            assert_ok(call);                                                                       \
        }                                                                                          \
    } while (0)

static int live_whole_life(const char *kind) {
    int refusals = 0;
    aw_index *index = NULL, *read = NULL;
    STEP(aw_index_create(cpu, DIMENSIONS, kind, AW_L2, &index));
    STEP(aw_index_train(index, stream, COUNT, *vectors,
                        &(aw_train_options){sizeof(aw_train_options), 1}));
    STEP(aw_index_add(index, stream, COUNT / 2, *vectors, NULL));
    STEP(aw_index_add(index, stream, COUNT / 2, vectors[COUNT / 2], NULL));
    STEP(aw_index_remove(index, stream, 2, (int64_t[]){1, 40}, NULL));
    STEP(find_one(index));
    STEP(aw_index_write(index, stream, "saved.index"));
    STEP(aw_index_read(stream, "saved.index", &read));
    STEP(find_one(read));
    assert_int_equal(count_of(read), COUNT - 2);
    assert_ok(aw_index_destroy(read));
    assert_ok(aw_index_destroy(index));
    return refusals;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    for (int i = 0; i < AW_COUNT(kinds); i++) {
        int refusals = live_whole_life(kinds[i]);
        int64_t blocks = live_blocks(), skip = 0;
        do {
            fail_allocation(skip++);
            refusals += live_whole_life(kinds[i]);
        } while (allocation_failed());
        assert_true(refusals > 10);
        assert_int_equal(live_blocks(), blocks);
    }
}

/* Adds and saves for ever, and sends a byte after each save. */
static void save_until_killed(aw_index *index, int pipe) {
    while (aw_index_add(index, stream, 1, *vectors, NULL) == AW_OK &&
           aw_index_write(index, stream, "saved.index") == AW_OK && write(pipe, "", 1) == 1)
        ;
    _exit(1);
}

static void a_kill_leaves_the_old_index_or_the_new(void **state) {
    (void)state;
    aw_index *index = NULL;
    assert_ok(aw_index_create(cpu, DIMENSIONS, "IVF4,Flat", AW_L2, &index));
    assert_ok(aw_index_train(index, stream, COUNT, *vectors, NULL));
    assert_ok(aw_index_add(index, stream, COUNT, *vectors, NULL));
    for (int round = 0; round < 200; round++) {
        int ends[2], status = 0;
        char byte = 0;
        assert_int_equal(pipe(ends), 0);
        pid_t child = fork();
        if (!child)
            save_until_killed(index, ends[1]);
        close(ends[1]);
        int64_t saved = count_of(index) + read(ends[0], &byte, 1);
        usleep((useconds_t)(round * 37 % 500));
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
        assert_true(WIFSIGNALED(status));
        while (read(ends[0], &byte, 1) == 1)
            saved++;
        close(ends[0]);
        assert_ok(aw_index_destroy(index));
        assert_ok(aw_index_read(stream, "saved.index", &index));
        assert_in_range(count_of(index), saved, saved + 1);
        assert_ok(find_one(index));
    }
    assert_ok(aw_index_destroy(index));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_allocation_may_fail, begin, end),
        cmocka_unit_test_setup_teardown(a_kill_leaves_the_old_index_or_the_new, begin, end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
