/* The start of a process, its forks and its exit. Each scene plays in a process of its own:
 * `test_process --scene NAME DEVICE`. A failed assertion there gives a failing exit status. */
#include "rig.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 120 };

static const char *device_id;
static uint32_t *words;

static void start(void) {
    assert_true(rig_open(device_id));
    rig_set_up(NULL);
    words = array_of(1);
    add(stream, words, words, 1);
    assert_words(words, 2);
}

static void assert_succeeds(pid_t child) {
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static pid_t fork_with_alarm(void) {
    pid_t child = fork();
    if (!child)
        alarm(PATIENCE_SECONDS);
    return child;
}

static void *plugin, *plain;
static aw_graph *graph;

/* The driver's own handler has run by now, so only surviving counts. */
static void clean_up_late(void) {
    aw_pool_free(pool, stream, words);
    aw_free(device, plain);
    aw_graph_destroy(graph);
    dlclose(plugin);
    aw_pool_destroy(pool);
    aw_stream_destroy(stream);
    aw_kernel *kernel = NULL;
    if (aw_kernel_find("plugin.1", &kernel) != AW_NOT_FOUND)
        _exit(1);
}

/* registry/exit: frees and unregisters from a handler that is older than the runtime */
static void late_clean_up(void) {
    atexit(clean_up_late);
    start();
    plugin = open_plugin(1);
    assert_ok(aw_malloc(device, BYTES, &plain));
    assert_ok(aw_capture_begin(stream));
    assert_ok(add_with("plugin.1", stream, words, words, 0));
    assert_ok(aw_capture_end(stream, &graph));
    assert_ok(aw_graph_launch(graph, stream));
}

/* registry/exit: the plugin's destructor runs with its work still queued */
static void exit_without_waiting(void) {
    start();
    open_plugin(1);
    add_slowly(stream, words, words, 1);
    assert_ok(add_with("plugin.1", stream, words, words, 0));
}

static void leave(const void *arguments, const aw_cpu_block *block) {
    (void)arguments, (void)block;
    exit(0);
}

static const aw_kernel_desc leaving_kernels[] = {AW_KERNEL("leave", int, .cpu = leave)};
AW_MODULE(leaving, leaving_kernels, )

/* registry/exit: a module is unregistered under the feet of its own kernel */
static void exit_from_a_kernel(void) {
    assert_true(rig_open("cpu"));
    rig_set_up(NULL);
    aw_launch("leave", stream, &(aw_launch_desc){sizeof(aw_launch_desc), {1}}, &(int){0},
              sizeof(int));
    fail();
}

/* registry/fork: registering has not started the device */
static void fork_before_use(void) {
    open_plugin(1);
    pid_t child = fork_with_alarm();
    if (child) {
        assert_succeeds(child);
        return;
    }
    start();
    assert_ok(add_with("plugin.1", stream, words, words, 0));
    assert_words(words, 3);
}

/* registry/fork */
static void fork_after_use(void) {
    void *memory = NULL;
    start();
    pid_t child = fork_with_alarm();
    if (child) {
        assert_succeeds(child);
        assert_words(words, 2);
    } else if (backend == AW_CPU) {
        add(stream, words, array_of(5), 1);
        assert_words(words, 6);
    } else {
        assert_fails(aw_pool_alloc(pool, stream, BYTES, &memory), AW_NO_DEVICE, "forked");
        assert_fails(add_with("test.add", stream, words, words, 1), AW_NO_DEVICE, "forked");
        assert_ok(aw_pool_destroy(pool));
        assert_ok(aw_stream_destroy(stream));
    }
}

static atomic_bool finished;

static void *keep_busy(void *unused) {
    while (!finished) {
        void *memory = NULL;
        assert_ok(aw_pool_alloc(pool, other, BYTES, &memory));
        add(other, memory, words, 1);
        assert_ok(aw_pool_free(pool, other, memory));
    }
    return unused;
}

/* registry/fork: another thread holds our locks much of the time */
static void fork_while_busy(void) {
    pthread_t thread;
    device_id = "cpu";
    assert_ok(aw_setting_set("threads", "1"));
    start();
    assert_int_equal(pthread_create(&thread, NULL, keep_busy, NULL), 0);
    for (int i = 0; i < 50; i++) {
        pid_t child = fork_with_alarm();
        if (!child) {
            add(stream, words, array_of(5), 1);
            assert_words(words, 6);
            exit(0);
        }
        assert_succeeds(child);
    }
    finished = true;
    pthread_join(thread, NULL);
}

static void *open_and_close(void *unused) {
    while (!finished)
        dlclose(open_plugin(2));
    plugin = open_plugin(1);
    return unused;
}

/* registry/deadlock: constructors register while the runtime opens its own libraries */
static void register_during_start(void) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, open_and_close, NULL), 0);
    start();
    finished = true;
    pthread_join(thread, NULL);
    assert_ok(add_with("plugin.1", stream, words, words, 0));
    assert_words(words, 3);
}

#define SCENES(X)                                                                                  \
    X(late_clean_up)                                                                               \
    X(exit_without_waiting)                                                                        \
    X(exit_from_a_kernel)                                                                          \
    X(fork_before_use)                                                                             \
    X(fork_after_use)                                                                              \
    X(fork_while_busy)                                                                             \
    X(register_during_start)

static void play(void **scene) {
    pid_t child = fork_with_alarm();
    if (!child) {
        execl("/proc/self/exe", "test_process", "--scene", *scene, aw_backend_name(backend), NULL);
        _exit(1);
    }
    assert_succeeds(child);
}

#define PLAY_IF_NAMED(scene)                                                                       \
    if (!strcmp(argv[2], #scene))                                                                  \
        scene();
#define SCENE_CASE(scene) {#scene, play, .initial_state = #scene},

int main(int argc, char **argv) {
    if (argc == 4 && !strcmp(argv[1], "--scene")) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        device_id = argv[3];
        SCENES(PLAY_IF_NAMED)
        return 0;
    }
    const struct CMUnitTest tests[] = {SCENES(SCENE_CASE)};
    return RIG_RUN(tests, NULL);
}
