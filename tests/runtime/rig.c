#include "rig.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* About ten milliseconds of a real GPU's time. */
enum { DAWDLE = 300000, THREADS = 32 };

aw_device *device;
aw_backend backend;
bool simulated;
aw_stream *stream, *other;
aw_pool *pool;

static void add_on_cpu(const void *arguments, const aw_cpu_block *block) {
    add_block(arguments, block, 0);
}

static const aw_kernel_desc kernels[] = {
    AW_KERNEL("test.add", add_arguments, .cpu = add_on_cpu, .entry = "add"),
};

AW_MODULE(rig, kernels, .source = ADD_SOURCE(0))

int rig_set_up(void **state) {
    (void)state;
    assert_ok(aw_stream_create(device, &stream));
    assert_ok(aw_stream_create(device, &other));
    assert_ok(aw_pool_create(device, NULL, &pool));
    return 0;
}

int rig_tear_down(void **state) {
    (void)state;
    assert_ok(aw_stream_destroy(stream));
    assert_ok(aw_stream_destroy(other));
    assert_ok(aw_pool_destroy(pool));
    return 0;
}

bool rig_open(const char *id) {
    aw_device_info info = {.size = sizeof info};
    if (aw_device_open(id, &device) != AW_OK || aw_device_describe(device, &info) != AW_OK)
        return false;
    backend = info.backend;
    simulated = !strncmp(info.name, "Simulated", strlen("Simulated"));
    return true;
}

int rig_run(int argc, char **argv, const struct CMUnitTest *tests, size_t count,
            const char *setting) {
    static char *all[] = {"cpu", "cuda", "hip", NULL};
    int failures = 0;
    for (char **id = argc > 1 ? argv + 1 : all; *id; id++) {
        if (!rig_open(*id)) {
            printf("not testing %s: %s\n", *id, aw_last_error());
            failures += argc > 1;
            continue;
        }
        for (int off = 0; off <= (setting && backend != AW_CPU); off++) {
            const char *value = off ? "off" : "on";
            printf("%s%s %s %s\n", simulated ? "simulated " : "", *id, setting ? setting : "",
                   setting ? value : "");
            failures += setting && aw_setting_set(setting, value) != AW_OK;
            failures += _cmocka_run_group_tests(*id, tests, count, NULL, NULL);
        }
    }
    return failures != 0;
}

bool setting_is_off(const char *name) {
    aw_setting_info info = {.size = sizeof info};
    assert_ok(aw_setting_describe(name, &info));
    return !strcmp(info.value, "off");
}

void replace_pool(size_t limit, size_t reserve) {
    const aw_pool_options options = {sizeof options, limit, reserve};
    assert_ok(aw_pool_destroy(pool));
    assert_ok(aw_pool_create(device, &options, &pool));
}

aw_pool_info pool_info(void) {
    aw_pool_info info = {.size = sizeof info};
    assert_ok(aw_pool_describe(pool, &info));
    return info;
}

aw_registry_info registry_info(void) {
    aw_registry_info info = {.size = sizeof info};
    assert_ok(aw_registry_describe(&info));
    return info;
}

void *allocate(size_t bytes) {
    void *memory = NULL;
    assert_ok(aw_pool_alloc(pool, stream, bytes, &memory));
    return memory;
}

void release(void *memory) {
    assert_ok(aw_pool_free(pool, stream, memory));
}

uint32_t *array_of(uint32_t value) {
    uint32_t *array = allocate(BYTES), words[WORDS];
    for (int i = 0; i < WORDS; i++)
        words[i] = value;
    assert_ok(aw_copy(stream, array, words, BYTES));
    assert_ok(aw_stream_synchronize(stream));
    return array;
}

void check_words(const void *memory, uint32_t value, const char *file, int line) {
    uint32_t words[WORDS];
    assert_ok(aw_copy(stream, words, memory, BYTES));
    assert_ok(aw_stream_synchronize(stream));
    for (int i = 0; i < WORDS; i++)
        _assert_int_equal(words[i], value, file, line);
}

void order(aw_stream *earlier, aw_stream *later) {
    aw_event *event = NULL;
    assert_ok(aw_event_create(device, &event));
    assert_ok(aw_event_record(event, earlier));
    assert_ok(aw_stream_wait(later, event));
    assert_ok(aw_event_destroy(event));
}

static const aw_launch_desc over_words = {sizeof over_words, {WORDS / THREADS}, THREADS};

aw_status add_with(const char *kernel, aw_stream *on, void *out, const void *in, uint32_t amount) {
    const add_arguments arguments = {out, in, WORDS, amount};
    return aw_launch(kernel, on, &over_words, &arguments, sizeof arguments);
}

void add(aw_stream *on, void *out, const void *in, uint32_t amount) {
    assert_ok(add_with("test.add", on, out, in, amount));
}

void add_slowly(aw_stream *on, void *out, const void *in, uint32_t amount) {
    const add_arguments arguments = {out, in, WORDS, amount, simulated ? 0 : DAWDLE};
    assert_ok(aw_launch("test.add", on, &over_words, &arguments, sizeof arguments));
}

void *open_plugin(int number) {
    char self[1024] = "", path[1100];
    assert_true(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    snprintf(path, sizeof path, "%.*s/libtest_plugin_%d.so", (int)(strrchr(self, '/') - self), self,
             number);
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        fail_msg("%s", dlerror());
    return library;
}

size_t host_bytes(void) {
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}
