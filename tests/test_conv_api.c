/* Convolution through the public API on the CPU, with numbers that can be checked by eye. */
#include "support/testing.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

static aw_device *cpu;
static aw_stream *stream;

static int open_cpu(void **state) {
    (void)state;
    return aw_device_open("cpu", &cpu) != AW_OK || aw_stream_create(cpu, &stream) != AW_OK;
}

static int close_cpu(void **state) {
    (void)state;
    return aw_stream_destroy(stream) != AW_OK;
}

static aw_tensor_desc signal_of(int64_t batch, int64_t length) {
    aw_tensor_desc desc;
    assert_ok(aw_tensor_init(&desc, sizeof desc, AW_F32, 3, (int64_t[]){batch, 1, length},
                             AW_CHANNELS_FIRST));
    return desc;
}

static const float X[] = {1, 2, 3, 4}, W[] = {1, 10};

/* Convolves X with W, onto a y of ones. */
static void assert_forward(aw_conv_desc conv, int64_t count, const float *expected) {
    conv.size = sizeof conv;
    aw_tensor_desc x = signal_of(1, 4), w = signal_of(1, 2), y = {.size = sizeof y};
    float out[16];
    for (int i = 0; i < 16; i++)
        out[i] = 1;
    assert_ok(aw_conv_output(&conv, &x, &w, &y));
    assert_int_equal(y.shape[2], count);
    assert_ok(aw_conv(stream, AW_CONV_FORWARD, &conv, (const aw_tensor_desc *[]){&x, &w, &y},
                      (const void *[]){X, W, out}, 3));
    for (int i = 0; i < 16; i++)
        assert_float_equal(out[i], i < count ? expected[i] : 1, 0);
}

#define GIVES(...) sizeof((float[]){__VA_ARGS__}) / sizeof(float), ((float[]){__VA_ARGS__})

static void forward_passes(void **state) {
    (void)state;
    assert_forward((aw_conv_desc){0}, GIVES(21, 32, 43));
    assert_forward((aw_conv_desc){.flip_filter = true}, GIVES(12, 23, 34));
    assert_forward((aw_conv_desc){.stride = {2}}, GIVES(21, 43));
    assert_forward((aw_conv_desc){.dilation = {2}}, GIVES(31, 42));
    assert_forward((aw_conv_desc){.pad_low = {1}}, GIVES(10, 21, 32, 43));
    assert_forward((aw_conv_desc){.pad_low = {1}, .pad_high = {1}, .pad_mode = {AW_PAD_REFLECT}},
                   GIVES(12, 21, 32, 43, 34));
    assert_forward((aw_conv_desc){.pad_low = {1}, .pad_high = {1}, .pad_mode = {AW_PAD_REPLICATE}},
                   GIVES(11, 21, 32, 43, 44));
    assert_forward((aw_conv_desc){.pad_low = {1}, .pad_high = {1}, .pad_mode = {AW_PAD_CIRCULAR}},
                   GIVES(14, 21, 32, 43, 14));
    assert_forward((aw_conv_desc){.transposed = true, .stride = {2}, .output_padding = {1}},
                   GIVES(1, 10, 2, 20, 3, 30, 4, 40, 0));
    assert_forward((aw_conv_desc){.scaled = true, .alpha = -1, .beta = 32, .activation = AW_RELU},
                   GIVES(11, 0, 0));
}

static void gradients(void **state) {
    (void)state;
    aw_conv_desc conv = {.size = sizeof conv};
    aw_tensor_desc x = signal_of(1, 4), w = signal_of(1, 2), y = signal_of(1, 3), bias;
    assert_ok(aw_tensor_init(&bias, sizeof bias, AW_F32, 1, (int64_t[]){1}, AW_CHANNELS_FIRST));
    const aw_tensor_desc *tensors[] = {&x, &w, &y, &bias};
    float dy[] = {1, 2, 4}, dx[4], dw[2], db[1];
    assert_ok(aw_conv(stream, AW_CONV_GRAD_INPUT, &conv, tensors, (const void *[]){dx, W, dy}, 3));
    assert_ok(aw_conv(stream, AW_CONV_GRAD_WEIGHT, &conv, tensors, (const void *[]){X, dw, dy}, 3));
    assert_ok(aw_conv(stream, AW_CONV_GRAD_BIAS, &conv, tensors,
                      (const void *[]){NULL, NULL, dy, db}, 4));
    assert_memory_equal(dx, ((float[]){1, 12, 24, 40}), sizeof dx);
    assert_memory_equal(dw, ((float[]){17, 24}), sizeof dw);
    assert_float_equal(db[0], 7, 0);
}

static void an_empty_batch_needs_no_addresses(void **state) {
    (void)state;
    aw_conv_desc conv = {.size = sizeof conv};
    aw_tensor_desc x = signal_of(0, 4), w = signal_of(1, 2), y = signal_of(0, 3);
    const aw_tensor_desc *tensors[] = {&x, &w, &y};
    float dw[2] = {NAN, NAN};
    assert_ok(aw_conv(stream, AW_CONV_FORWARD, &conv, tensors, (const void *[]){0, W, 0}, 3));
    assert_ok(aw_conv(stream, AW_CONV_GRAD_WEIGHT, &conv, tensors, (const void *[]){0, dw, 0}, 3));
    assert_true(dw[0] == 0 && dw[1] == 0);
}

static void the_output_follows_the_inputs_layout(void **state) {
    (void)state;
    aw_conv_desc conv = {.size = sizeof conv};
    aw_tensor_desc x, w, y = {.size = sizeof y};
    assert_ok(aw_tensor_init(&x, sizeof x, AW_I8, 4, (int64_t[]){2, 3, 6, 7}, AW_CHANNELS_LAST));
    assert_ok(aw_tensor_init(&w, sizeof w, AW_I8, 4, (int64_t[]){8, 3, 3, 3}, AW_CHANNELS_FIRST));
    assert_ok(aw_conv_output(&conv, &x, &w, &y));
    assert_int_equal(y.dtype, AW_I32);
    assert_memory_equal(y.shape, ((int64_t[]){2, 8, 4, 5}), 4 * sizeof(int64_t));
    assert_memory_equal(y.strides, ((int64_t[]){160, 1, 40, 8}), 4 * sizeof(int64_t));
}

#define SIGNAL "conv --spatial_dim 1 -n 1 -c 1 -k 1 -W 4 -x 2 -F 1"

static aw_plan *plan_of(const char *line) {
    aw_problem *problem = problem_of(line);
    aw_plan_options options = {.size = sizeof options, .limit_workspace = true};
    aw_plan *plan = NULL;
    assert_ok(aw_plan_create(cpu, problem, &options, &plan));
    aw_problem_destroy(problem);
    return plan;
}

static void bad_addresses_are_refused(void **state) {
    (void)state;
    aw_plan *plan = plan_of(SIGNAL);
    float y[4];
    assert_fails(aw_plan_run(plan, stream, (const void *[]){X, W, y}, 2, NULL, 0), AW_INVALID,
                 "the address of y is NULL");
    assert_fails(aw_plan_run(plan, stream, (const void *[]){y, W, y}, 3, NULL, 0), AW_INVALID,
                 "x and the output y are both at");
    assert_fails(aw_plan_run(plan, stream, (const void *[]){X, W, (char *)y + 2}, 3, NULL, 0),
                 AW_INVALID, "f32 elements need a multiple of 4");
    assert_fails(aw_plan_run(plan, NULL, (const void *[]){X, W, y}, 3, NULL, 0), AW_INVALID,
                 "stream is NULL");
    aw_plan_destroy(plan);
}

static void bad_options_are_refused(void **state) {
    (void)state;
    aw_problem *problem = problem_of(SIGNAL);
    aw_plan *plan = plan_of(SIGNAL);
    aw_candidate choice = {.size = sizeof choice};
    assert_ok(aw_plan_describe(plan, &choice));
    aw_plan_destroy(plan);
    aw_plan_options options = {.size = sizeof options, .config = "a=1"};
    assert_fails(aw_plan_create(cpu, problem, &options, &plan), AW_INVALID, "needs options.solver");
    options.solver = "absent";
    assert_fails(aw_plan_create(cpu, problem, &options, &plan), AW_INVALID, choice.solver);
    options.solver = choice.solver;
    assert_fails(aw_plan_create(cpu, problem, &options, &plan), AW_UNSUPPORTED, "\"a=1\"");
    assert_null(plan);
    aw_problem_destroy(problem);
}

static void packed_weights_are_a_copy(void **state) {
    (void)state;
    aw_plan *plan = plan_of(SIGNAL);
    aw_packed *packed = NULL;
    float w[] = {1, 10}, y[3];
    assert_ok(aw_packed_create(plan, stream, w, &packed));
    aw_plan_destroy(plan);
    w[0] = NAN;
    assert_ok(aw_packed_run(packed, stream, (const void *[]){X, NULL, y}, 3, NULL, 0));
    assert_memory_equal(y, ((float[]){21, 32, 43}), sizeof y);
    aw_packed_destroy(packed);

    plan = plan_of(SIGNAL " -F 4");
    assert_fails(aw_packed_create(plan, stream, w, &packed), AW_INVALID, "nothing to pack");
    aw_plan_destroy(plan);
}

/* Gives the plan back if every run was right. */
static void *run_often(void *plan) {
    bool right = true;
    for (int i = 0; i < 2000 && right; i++) {
        float x[] = {0, 0, 0, (float)i}, y[3];
        right = aw_plan_run(plan, stream, (const void *[]){x, W, y}, 3, NULL, 0) == AW_OK &&
                y[2] == (float)(10 * i);
    }
    return right ? plan : NULL;
}

static void threads_share_a_plan(void **state) {
    (void)state;
    aw_plan *plan = plan_of(SIGNAL);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_often, plan), 0);
    for (int i = 0; i < 4; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        assert_ptr_equal(result, plan);
    }
    aw_plan_destroy(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forward_passes),
        cmocka_unit_test(gradients),
        cmocka_unit_test(an_empty_batch_needs_no_addresses),
        cmocka_unit_test(the_output_follows_the_inputs_layout),
        cmocka_unit_test(bad_addresses_are_refused),
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(packed_weights_are_a_copy),
        cmocka_unit_test(threads_share_a_plan),
    };
    return cmocka_run_group_tests(tests, open_cpu, close_cpu);
}
