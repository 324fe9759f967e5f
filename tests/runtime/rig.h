/* What the runtime's tests share. Each test gets a fresh stream, a second one and a pool. */
#ifndef AW_TESTS_RUNTIME_RIG_H
#define AW_TESTS_RUNTIME_RIG_H

#include "add.h"
#include "support/testing.h"

#define MIB ((size_t)1 << 20)

/* The length of the tests' small arrays. */
enum { WORDS = 64, BYTES = WORDS * sizeof(uint32_t) };

extern aw_device *device;
extern aw_backend backend;
extern bool simulated;
extern aw_stream *stream, *other;
extern aw_pool *pool;

#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

int rig_set_up(void **state);
int rig_tear_down(void **state);

/* Runs the tests on each device. With a `setting`, GPUs run them with it on and with it off. */
#define RIG_RUN(tests, setting) rig_run(argc, argv, tests, sizeof(tests) / sizeof *(tests), setting)
int rig_run(int argc, char **argv, const struct CMUnitTest *tests, size_t count,
            const char *setting);

/* Sets `device`, `backend` and `simulated`. False if there is no such device. */
bool rig_open(const char *id);

bool setting_is_off(const char *name);

void replace_pool(size_t limit, size_t reserve);
aw_pool_info pool_info(void);
aw_registry_info registry_info(void);

/* From `pool`, on `stream`. */
void *allocate(size_t bytes);
void release(void *memory);

/* WORDS of one value. */
uint32_t *array_of(uint32_t value);

/* Waits for `stream`. */
#define assert_words(memory, value) check_words(memory, value, __FILE__, __LINE__)
void check_words(const void *memory, uint32_t value, const char *file, int line);

/* Makes `later` wait for what is now queued on `earlier`. */
void order(aw_stream *earlier, aw_stream *later);

/* These launch an add kernel over WORDS. The rig's own is "test.add", which adds nothing more. */
aw_status add_with(const char *kernel, aw_stream *on, void *out, const void *in, uint32_t amount);
void add(aw_stream *on, void *out, const void *in, uint32_t amount);
void add_slowly(aw_stream *on, void *out, const void *in, uint32_t amount);

/* Opens the library that plugin.c makes for that number. */
void *open_plugin(int number);

/* The bytes that malloc has given out. */
size_t host_bytes(void);

/* A forward convolution in bf16, with x and w in `pool`. */
typedef struct conv_case {
    aw_conv_desc desc;
    aw_tensor_desc x, w, y;
    size_t x_bytes, w_bytes, y_bytes;
    void *x_memory, *w_memory;
} conv_case;

conv_case make_conv(int64_t batch);
void *conv_input(const conv_case *conv, unsigned seed);
aw_status run_conv(const conv_case *conv, aw_stream *on, const void *x, void *y);
aw_plan *plan_conv(const conv_case *conv);

/* `y` holds what aw_conv gives for `x`, which is not all zeros. */
void assert_conv_result(const conv_case *conv, const void *x, const void *y);

/* The part of a host program that captures `on` with the vendor's API, in its strictest mode. */
void host_capture_begin(aw_stream *on);
void host_capture_end(aw_stream *on, int replays);
void host_graph_destroy(void);

#endif
