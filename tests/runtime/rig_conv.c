#include "base/dtype.h"
#include "rig.h"

#include <stdlib.h>

static void *small_integers(size_t bytes, unsigned seed) {
    uint16_t *values = malloc(bytes);
    for (size_t i = 0; i < bytes / sizeof *values; i++)
        values[i] = aw_float_to_bf16((float)(rand_r(&seed) % 5 - 2));
    void *memory = allocate(bytes);
    assert_ok(aw_copy(stream, memory, values, bytes));
    assert_ok(aw_stream_synchronize(stream));
    free(values);
    return memory;
}

void *conv_input(const conv_case *conv, unsigned seed) {
    return small_integers(conv->x_bytes, seed);
}

/* On a real GPU it is large enough for the solvers that use tensor maps. */
conv_case make_conv(int64_t batch) {
    bool large = backend != AW_CPU && !simulated;
    const int64_t channels = large ? 128 : 16, side = large ? 64 : 4;
    const int64_t x_shape[] = {batch, channels, side, side}, w_shape[] = {channels, channels, 3, 3};
    conv_case conv = {{sizeof conv.desc, .pad_low = {1, 1}, .pad_high = {1, 1}},
                      .y = {sizeof conv.y}};
    assert_ok(aw_tensor_init(&conv.x, sizeof conv.x, AW_BF16, 4, x_shape, AW_CHANNELS_LAST));
    assert_ok(aw_tensor_init(&conv.w, sizeof conv.w, AW_BF16, 4, w_shape, AW_CHANNELS_FIRST));
    assert_ok(aw_conv_output(&conv.desc, &conv.x, &conv.w, &conv.y));
    assert_ok(aw_tensor_bytes(&conv.x, &conv.x_bytes));
    assert_ok(aw_tensor_bytes(&conv.w, &conv.w_bytes));
    assert_ok(aw_tensor_bytes(&conv.y, &conv.y_bytes));
    conv.x_memory = conv_input(&conv, 1);
    conv.w_memory = small_integers(conv.w_bytes, 2);
    return conv;
}

aw_status run_conv(const conv_case *conv, aw_stream *on, const void *x, void *y) {
    return aw_conv(on, AW_CONV_FORWARD, &conv->desc,
                   (const aw_tensor_desc *[]){&conv->x, &conv->w, &conv->y},
                   (const void *[]){x, conv->w_memory, y}, 3);
}

aw_plan *plan_conv(const conv_case *conv) {
    aw_problem *problem = NULL;
    aw_plan *plan = NULL;
    assert_ok(aw_conv_problem(AW_CONV_FORWARD, &conv->desc,
                              (const aw_tensor_desc *[]){&conv->x, &conv->w, &conv->y}, 3,
                              &problem));
    assert_ok(aw_plan_create(device, problem, NULL, &plan));
    assert_ok(aw_problem_destroy(problem));
    return plan;
}

void assert_conv_result(const conv_case *conv, const void *x, const void *y) {
    size_t bytes = conv->y_bytes;
    char *host = calloc(3, bytes), *got = host, *wanted = host + bytes, *zeros = host + 2 * bytes;
    void *direct = allocate(bytes);
    assert_ok(aw_copy(stream, got, y, bytes));
    assert_ok(run_conv(conv, stream, x, direct));
    assert_ok(aw_copy(stream, wanted, direct, bytes));
    assert_ok(aw_fill(stream, direct, 0xff, bytes)); /* so that a later y cannot find it there */
    assert_ok(aw_stream_synchronize(stream));
    assert_memory_not_equal(wanted, zeros, bytes);
    assert_memory_equal(got, wanted, bytes);
    release(direct);
    free(host);
}
