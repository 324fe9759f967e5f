/* Many threads at once; tools/check-threads runs this under ThreadSanitizer. cmocka's assertions
 * belong to the main thread, so the others count their failures. */
#include "rig.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 8 };

static atomic_int failures, finished;

static void expect(bool holds, int line) {
    if (!holds && !failures++)
        fprintf(stderr, "line %d failed: %s\n", line, aw_last_error());
}

#define EXPECT_OK(call) expect((call) == AW_OK, __LINE__)

typedef struct worker {
    void (*work)(struct worker *self);
    unsigned number;
    aw_stream *stream;
    uint32_t *words; /* its own, and zero at first */
    pthread_t thread;
} worker;

static void expect_words(const worker *self, const void *memory, uint32_t value, int line) {
    uint32_t seen[WORDS] = {0};
    EXPECT_OK(aw_copy(self->stream, seen, memory, BYTES));
    EXPECT_OK(aw_stream_synchronize(self->stream));
    expect(seen[0] == value && seen[WORDS - 1] == value, line);
}

static void *run_worker(void *given) {
    worker *self = given;
    EXPECT_OK(aw_stream_create(device, &self->stream));
    self->work(self);
    EXPECT_OK(aw_stream_destroy(self->stream));
    finished++;
    return NULL;
}

/* This thread does `meanwhile` until the others have finished. */
static void run_workers(void (*work)(worker *), void (*meanwhile)(void)) {
    worker workers[THREADS];
    failures = finished = 0;
    for (unsigned i = 0; i < THREADS; i++)
        workers[i] = (worker){work, i, .words = array_of(0)};
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]), 0);
    while (meanwhile && finished < THREADS) {
        meanwhile();
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        release(workers[i].words);
    }
    assert_int_equal(failures, 0);
}

static void allocate_and_free(worker *self) {
    unsigned seed = self->number;
    for (int i = 0; i < 100; i++) {
        size_t bytes = (size_t)BYTES << rand_r(&seed) % 15;
        char *memory = NULL;
        EXPECT_OK(aw_pool_alloc(pool, self->stream, bytes, (void **)&memory));
        EXPECT_OK(add_with("test.add", self->stream, memory + bytes - BYTES, self->words, 1));
        EXPECT_OK(aw_copy(self->stream, self->words, memory + bytes - BYTES, BYTES));
        EXPECT_OK(aw_pool_free(pool, self->stream, memory));
    }
    expect_words(self, self->words, 100, __LINE__);
}

static void trim(void) {
    EXPECT_OK(aw_pool_trim(pool, 8 * MIB));
}

TEST(one_pool_serves_all) {
    run_workers(allocate_and_free, trim);
    assert_int_equal(pool_info().live_bytes, 0);
}

static aw_graph *shared_graph;
static uint32_t *counter;

static void capture_launch_and_update(worker *self) {
    for (int i = 0; i < 20; i++) {
        aw_graph *graph = NULL;
        void *temporary = NULL;
        EXPECT_OK(aw_capture_begin(self->stream));
        EXPECT_OK(aw_pool_alloc(pool, self->stream, BYTES, &temporary));
        EXPECT_OK(add_with("test.add", self->stream, temporary, self->words, 1));
        EXPECT_OK(aw_copy(self->stream, self->words, temporary, BYTES));
        EXPECT_OK(aw_pool_free(pool, self->stream, temporary));
        EXPECT_OK(aw_capture_end(self->stream, &graph));
        EXPECT_OK(aw_graph_launch(graph, self->stream));
        EXPECT_OK(aw_graph_launch(shared_graph, self->stream));
        EXPECT_OK(aw_graph_rebind(shared_graph, counter, BYTES, counter));
        EXPECT_OK(aw_graph_destroy(graph));
    }
    expect_words(self, self->words, 20, __LINE__);
}

TEST(graphs_are_captured_and_shared) {
    counter = array_of(0);
    assert_ok(aw_capture_begin(stream));
    add(stream, counter, counter, 1);
    assert_ok(aw_capture_end(stream, &shared_graph));
    run_workers(capture_launch_and_update, trim);
    assert_words(counter, 20 * THREADS);
    assert_ok(aw_graph_destroy(shared_graph));
}

static void add_on_cpu(const void *arguments, const aw_cpu_block *block) {
    add_block(arguments, block, 0);
}

/* Each loads modules of its own, and launches a kernel that is only there some of the time. */
static void load_modules(worker *self) {
    char name[32];
    snprintf(name, sizeof name, "thread.%u", self->number);
    const aw_kernel_desc kernel = AW_KERNEL(name, add_arguments, .cpu = add_on_cpu, .entry = "add");
    const aw_module_desc desc = {sizeof desc, name, &kernel, 1, ADD_SOURCE(0)};
    uint32_t sum = 0;
    for (int i = 0; i < 10; i++) {
        aw_module *module = NULL;
        EXPECT_OK(aw_module_register(&desc, &module));
        EXPECT_OK(add_with(name, self->stream, self->words, self->words, 1));
        EXPECT_OK(aw_module_unregister(module));
        sum++;
        for (int j = 0; j < (backend == AW_CPU ? 300 : 3); j++) {
            aw_status status = add_with("plugin.2", self->stream, self->words, self->words, 0);
            expect(status == AW_OK || status == AW_NOT_FOUND, __LINE__);
            sum += status == AW_OK ? 2 : 0;
        }
    }
    expect_words(self, self->words, sum, __LINE__);
}

static void *flickering;

static void open_or_close(void) {
    if (flickering)
        dlclose(flickering);
    flickering = flickering ? NULL : open_plugin(2);
}

/* registry/deadlock */
TEST(modules_load_while_a_library_comes_and_goes) {
    run_workers(load_modules, open_or_close);
    if (flickering)
        open_or_close();
}

static void use_the_plugin(worker *self) {
    EXPECT_OK(add_with("plugin.1", self->stream, self->words, self->words, 0));
    expect_words(self, self->words, 1, __LINE__);
}

TEST(a_module_is_loaded_once) {
    int64_t loads = registry_info().loads;
    void *plugin = open_plugin(1);
    run_workers(use_the_plugin, NULL);
    assert_int_equal(registry_info().loads, loads + (backend != AW_CPU));
    dlclose(plugin);
}

static conv_case conv;
static void *outputs[THREADS];

static void convolve(worker *self) {
    for (int i = 0; i < 4; i++)
        EXPECT_OK(run_conv(&conv, self->stream, conv.x_memory, outputs[self->number]));
    EXPECT_OK(aw_stream_synchronize(self->stream));
}

TEST(one_call_convolutions_share_a_plan) {
    conv = make_conv(1);
    for (int i = 0; i < THREADS; i++)
        outputs[i] = allocate(conv.y_bytes);
    run_workers(convolve, NULL);
    for (int i = 0; i < THREADS; i++)
        assert_conv_result(&conv, conv.x_memory, outputs[i]);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CASE(one_pool_serves_all),
        CASE(graphs_are_captured_and_shared),
        CASE(modules_load_while_a_library_comes_and_goes),
        CASE(a_module_is_loaded_once),
        CASE(one_call_convolutions_share_a_plan),
    };
    return RIG_RUN(tests, NULL);
}
