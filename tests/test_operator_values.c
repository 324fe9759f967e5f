/* The operators' one-call helpers on the default device, with the values that the harness's
 * zero-mean random data never has. */
#include "base/dtype.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_BUFFERS = 16 };

static aw_device *device;
static aw_stream *stream;
static void *buffers[MOST_BUFFERS];
static int buffer_count;

typedef struct tensor {
    aw_tensor_desc desc;
    char *at;
    int64_t count;
} tensor;

#define SHAPE(...)                                                                                 \
    sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]) {                              \
        __VA_ARGS__                                                                                \
    }

/* `value` is asked for each offset; NULL gives zeros. */
static tensor make(aw_dtype dtype, aw_layout layout, int rank, const int64_t *shape,
                   double (*value)(int64_t)) {
    tensor made;
    size_t bytes = 0;
    assert_ok(aw_tensor_init(&made.desc, sizeof made.desc, dtype, rank, shape, layout));
    assert_ok(aw_tensor_bytes(&made.desc, &bytes));
    assert_ok(aw_malloc(device, bytes, &buffers[buffer_count]));
    made.at = buffers[buffer_count++];
    made.count = (int64_t)(bytes / aw_dtype_size(dtype));
    void *host = test_calloc(1, bytes);
    for (int64_t i = 0; i < made.count && value; i++)
        aw_set_element(dtype, host, i, value(i));
    assert_ok(aw_copy(stream, made.at, host, bytes));
    assert_ok(aw_stream_synchronize(stream));
    test_free(host);
    return made;
}

static double read_at(const tensor *from, int64_t offset) {
    double element = 0;
    size_t size = aw_dtype_size(from->desc.dtype);
    assert_ok(aw_copy(stream, &element, from->at + (size_t)offset * size, size));
    assert_ok(aw_stream_synchronize(stream));
    return aw_element(from->desc.dtype, &element, 0);
}

static void assert_near(double got, double wanted, double tolerance) {
    if (!(fabs(got - wanted) <= tolerance))
        fail_msg("%.9g should be %.9g, to within %g", got, wanted, tolerance);
}

static double noise(int64_t i) {
    return (double)((i * i * 31 + i * 17) % 257 - 128) / 128;
}

/* The sum of squares of such data has no digit left for its variance. It also drifts, so that the
 * means of its bands differ. */
static double far_from_zero(int64_t i) {
    return 3000 + noise(i) + (double)(i >> 11) / 4;
}

enum { CHANNELS = 24, GROUPS = 8, ROWS = 40, COLUMNS = 24, ELEMENTS = CHANNELS * ROWS * COLUMNS };

static int64_t group_at(aw_layout layout, int64_t i) {
    return (layout == AW_CHANNELS_LAST ? i % CHANNELS : i / (ROWS * COLUMNS)) / (CHANNELS / GROUPS);
}

static void assert_normalized(const tensor *y, aw_layout layout) {
    double mean[GROUPS] = {0}, variance[GROUPS] = {0}, count = (double)ELEMENTS / GROUPS;
    for (int64_t i = 0; i < ELEMENTS; i++)
        mean[group_at(layout, i)] += far_from_zero(i) / count;
    for (int64_t i = 0; i < ELEMENTS; i++)
        variance[group_at(layout, i)] +=
            pow(far_from_zero(i) - mean[group_at(layout, i)], 2) / count;
    for (int64_t i = 0; i < ELEMENTS; i += 97) {
        int64_t group = group_at(layout, i);
        double deviation = sqrt(variance[group] + 1e-5),
               wanted = (far_from_zero(i) - mean[group]) / deviation;
        assert_near(read_at(y, i), wanted,
                    0x1p-15 * fabs(wanted) + 0x1p-20 * mean[group] / deviation);
    }
}

static void group_norm_holds_far_from_zero(void **state) {
    (void)state;
    aw_group_norm_desc norm = {sizeof norm, GROUPS};
    for (aw_layout layout = AW_CHANNELS_FIRST; layout <= AW_CHANNELS_LAST; layout++) {
        tensor x = make(AW_F32, layout, SHAPE(1, CHANNELS, ROWS, COLUMNS), far_from_zero);
        assert_ok(aw_group_norm(stream, AW_GROUP_NORM_FORWARD, &norm,
                                (const aw_tensor_desc *[]){&x.desc, &x.desc},
                                (const void *[]){x.at, x.at}, 2));
        assert_normalized(&x, layout);
    }
}

/* The last part is never measured: its count of 0 leaves it out. */
static void uneven_bands_give_the_whole_norm(void **state) {
    (void)state;
    static const int64_t edges[] = {0, 1, 29, ROWS};
    aw_group_norm_desc norm = {sizeof norm, GROUPS};
    tensor x = make(AW_F32, AW_CHANNELS_LAST, SHAPE(1, CHANNELS, ROWS, COLUMNS), far_from_zero);
    tensor statistics = make(AW_F32, AW_CHANNELS_FIRST, SHAPE(4, 1, GROUPS, 3), NULL);
    for (aw_group_norm_pass pass = AW_GROUP_NORM_MEASURE; pass <= AW_GROUP_NORM_APPLY; pass++)
        for (int band = 0; band < 3; band++) {
            bool measures = pass == AW_GROUP_NORM_MEASURE;
            aw_tensor_desc rows = x.desc, parts = statistics.desc;
            rows.shape[2] = edges[band + 1] - edges[band];
            parts.shape[0] = measures ? 1 : parts.shape[0];
            const char *at = x.at + sizeof(float) * edges[band] * rows.strides[2];
            const char *part = statistics.at + sizeof(float) * measures * band * parts.strides[0];
            assert_ok(aw_group_norm(stream, pass, &norm,
                                    (const aw_tensor_desc *[]){&rows, &rows, NULL, NULL, &parts},
                                    (const void *[]){at, at, NULL, NULL, part}, 5));
        }
    assert_normalized(&x, AW_CHANNELS_LAST);
}

static double special(int64_t i) {
    static const double values[] = {-0.0,    INFINITY, -INFINITY,   NAN,
                                    0x1p-24, 65520,    1 + 0x1p-11, 1 + 0x3p-11};
    return values[i];
}

static void conversion_rounds_to_even_and_keeps_special_values(void **state) {
    (void)state;
    static const double halves[] = {-0.0,    INFINITY, -INFINITY, NAN,
                                    0x1p-24, INFINITY, 1,         1 + 0x1p-9};
    tensor x = make(AW_F32, AW_CHANNELS_FIRST, SHAPE(8), special);
    tensor y = make(AW_F16, AW_CHANNELS_FIRST, SHAPE(8), NULL);
    assert_ok(aw_elementwise(stream, &(aw_elementwise_desc){sizeof(aw_elementwise_desc)},
                             (const aw_tensor_desc *[]){&x.desc, &y.desc},
                             (const void *[]){x.at, y.at}, 2));
    for (int i = 0; i < y.count; i++)
        assert_true(isnan(halves[i]) ? isnan(read_at(&y, i)) : read_at(&y, i) == halves[i]);
    assert_true(signbit(read_at(&y, 0)));
}

/* Longer than a CPU thread's scratch. */
enum { MASKED = 1 << 20, UNMASKED = 3 };

static double masked(int64_t i) {
    return i < MASKED ? -INFINITY : 1e30;
}

static void softmax_takes_masks_and_huge_values(void **state) {
    (void)state;
    tensor x = make(AW_F32, AW_CHANNELS_FIRST, SHAPE(MASKED + UNMASKED), masked);
    assert_ok(aw_softmax(stream, &(aw_softmax_desc){sizeof(aw_softmax_desc)},
                         (const aw_tensor_desc *[]){&x.desc, &x.desc}, (const void *[]){x.at, x.at},
                         2));
    for (int64_t i = 0; i < MASKED; i += MASKED / 3)
        assert_near(read_at(&x, i), 0, 0);
    for (int64_t i = MASKED; i < x.count; i++)
        assert_near(read_at(&x, i), 1.0 / UNMASKED, 0x1p-15 / UNMASKED);
}

enum { KEYS = 72, WIDTH = 16 };

/* Against a query of 1024, 1, 0, 0..., key j scores 2^20 + j / 8: beyond f16, and in steps that
 * bf16 would lose. */
static double large_query(int64_t i) {
    return i == 0 ? 1024 : i == 1;
}

static double large_key(int64_t i) {
    int64_t key = i / WIDTH;
    return i % WIDTH == 0 ? 1024 : i % WIDTH == 1 ? (double)key / 8 : 0;
}

static void assert_attends_to_large_scores(aw_dtype dtype, int64_t value_width) {
    tensor q = make(dtype, AW_CHANNELS_FIRST, SHAPE(1, WIDTH), large_query);
    tensor k = make(dtype, AW_CHANNELS_FIRST, SHAPE(KEYS, WIDTH), large_key);
    tensor v = make(dtype, AW_CHANNELS_FIRST, SHAPE(KEYS, value_width), noise);
    tensor y = make(dtype, AW_CHANNELS_FIRST, SHAPE(1, value_width), NULL);
    assert_ok(aw_attention(stream, &(aw_attention_desc){sizeof(aw_attention_desc), 1},
                           (const aw_tensor_desc *[]){&q.desc, &k.desc, &v.desc, &y.desc},
                           (const void *[]){q.at, k.at, v.at, y.at}, 4));
    for (int64_t column = 0; column < value_width; column++) {
        double sum = 0, weights = 0;
        for (int key = 0; key < KEYS; key++) {
            sum += exp(key / 8.0) * noise(key * value_width + column);
            weights += exp(key / 8.0);
        }
        assert_near(read_at(&y, column), sum / weights, dtype == AW_F16 ? 0x1p-11 : 0x1p-8);
    }
}

/* A GPU's fused kernel takes only whole runs of values. */
static void attention_scores_neither_overflow_nor_round(void **state) {
    (void)state;
    assert_attends_to_large_scores(AW_F16, 8);
    assert_attends_to_large_scores(AW_BF16, 5);
}

static void a_product_with_one_b_is_right_as_a_convolution(void **state) {
    (void)state;
    enum { BATCH = 2, M = 5, K = 7, N = 3 };
    tensor a = make(AW_F32, AW_CHANNELS_FIRST, SHAPE(BATCH, M, K), noise);
    tensor b = make(AW_F32, AW_CHANNELS_LAST, SHAPE(1, K, N), noise); /* transposed */
    tensor c = make(AW_F32, AW_CHANNELS_FIRST, SHAPE(BATCH, M, N), noise);
    tensor bias = make(AW_F32, AW_CHANNELS_FIRST, SHAPE(N), noise);
    aw_matmul_desc matmul = {sizeof matmul, AW_RELU, .scaled = true, .alpha = 2, .beta = -1};
    assert_ok(aw_matmul(stream, &matmul,
                        (const aw_tensor_desc *[]){&a.desc, &b.desc, &c.desc, &bias.desc},
                        (const void *[]){a.at, b.at, c.at, bias.at}, 4));
    for (int64_t i = 0; i < c.count; i++) {
        double sum = 0;
        for (int64_t k = 0; k < K; k++)
            sum += noise(i / N * K + k) * noise(i % N * K + k);
        assert_near(read_at(&c, i), fmax(2 * sum + noise(i % N) - noise(i), 0), 0);
    }
}

/* With dy = x - 3000, dweight is the count times the deviation. */
static double near_zero(int64_t i) {
    return far_from_zero(i) - 3000;
}

static void batch_norm_holds_far_from_zero(void **state) {
    (void)state;
    enum { COUNT = ELEMENTS / 8 };
    aw_batch_norm_desc norm = {sizeof norm, 0, 1};
    tensor x = make(AW_F32, AW_CHANNELS_LAST, SHAPE(4, 8, COUNT / 4), far_from_zero);
    tensor dy = make(AW_F32, AW_CHANNELS_LAST, SHAPE(4, 8, COUNT / 4), near_zero);
    tensor out = make(AW_F32, AW_CHANNELS_LAST, SHAPE(4, 8, COUNT / 4), NULL);
    tensor variance = make(AW_F32, AW_CHANNELS_FIRST, SHAPE(8), NULL);
    tensor dweight = make(AW_F32, AW_CHANNELS_FIRST, SHAPE(8), NULL);
    assert_ok(aw_fill(stream, variance.at, 0xff, 8 * sizeof(float))); /* which must not be read */
    const aw_tensor_desc *tensors[AW_BATCH_NORM_OPERANDS] = {
        &x.desc,
        &out.desc,
        &dy.desc,
        &out.desc,
        [AW_BATCH_NORM_RUNNING_VARIANCE] = &variance.desc,
        [AW_BATCH_NORM_DWEIGHT] = &dweight.desc};
    const void *addresses[AW_BATCH_NORM_OPERANDS] = {x.at,
                                                     out.at,
                                                     dy.at,
                                                     out.at,
                                                     [AW_BATCH_NORM_RUNNING_VARIANCE] = variance.at,
                                                     [AW_BATCH_NORM_DWEIGHT] = dweight.at};
    double mean = 0, squares = 0;
    for (int64_t i = 0; i < ELEMENTS; i += 8)
        mean += far_from_zero(i) / COUNT;
    for (int64_t i = 0; i < ELEMENTS; i += 8)
        squares += pow(far_from_zero(i) - mean, 2);
    double deviation = sqrt(squares / COUNT + 1e-5), slack = 0x1p-20 * mean / deviation;
    assert_ok(aw_batch_norm(stream, AW_BATCH_NORM_TRAINING, &norm, tensors, addresses,
                            AW_BATCH_NORM_OPERANDS));
    assert_near(read_at(&out, 800), (far_from_zero(800) - mean) / deviation, slack);
    assert_near(read_at(&variance, 0), squares / (COUNT - 1), slack * squares / COUNT);
    assert_ok(aw_batch_norm(stream, AW_BATCH_NORM_BACKWARD, &norm, tensors, addresses,
                            AW_BATCH_NORM_OPERANDS));
    assert_near(read_at(&dweight, 0), squares / deviation, slack * COUNT);
    assert_near(read_at(&out, 800), 0, 2 * slack); /* the norm undoes any multiple of x */
}

static double awkward_row(int64_t i) {
    static const double row[] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, NAN, NAN, 5, 5};
    return row[i % 8];
}

static void a_maximum_is_the_first_and_never_padding(void **state) {
    (void)state;
    static const double maxima[] = {-INFINITY, -INFINITY, NAN, NAN}, places[] = {1, 0, 1, 0};
    aw_pooling_desc pooling = {sizeof pooling, AW_POOLING_MAX, {3}, {2}, {1}, {1}};
    for (int64_t width = 8; width <= 9; width++) { /* with runs, and without */
        tensor x = make(AW_F16, AW_CHANNELS_FIRST, SHAPE(1, 1, width), awkward_row);
        tensor y = make(AW_F16, AW_CHANNELS_FIRST, SHAPE(1, 1, width - 4), NULL);
        tensor indices = make(AW_I32, AW_CHANNELS_FIRST, SHAPE(1, 1, width - 4), NULL);
        assert_ok(aw_pooling(stream, AW_POOLING_FORWARD, &pooling,
                             (const aw_tensor_desc *[]){&x.desc, &y.desc, &indices.desc},
                             (const void *[]){x.at, y.at, indices.at}, 3));
        for (int i = 0; i < 4; i++) {
            assert_true(isnan(maxima[i]) ? isnan(read_at(&y, i)) : read_at(&y, i) == maxima[i]);
            assert_near(read_at(&indices, i), places[i], 0);
        }
    }
}

static double extreme(int64_t i) {
    return (double[]){-1e30, -200, -30, -1e-6, 1e-6, 30, 200, 1e30}[i];
}

static double unit(int64_t i) {
    (void)i;
    return 1;
}

static void curves_neither_overflow_nor_lose_small_values(void **state) {
    (void)state;
    static const aw_curve curves[] = {AW_CURVE_LOGISTIC, AW_CURVE_TANH, AW_CURVE_SOFTPLUS,
                                      AW_CURVE_ELU};
    tensor x = make(AW_F32, AW_CHANNELS_FIRST, SHAPE(8), extreme);
    tensor dy = make(AW_F32, AW_CHANNELS_FIRST, SHAPE(8), unit);
    tensor out = make(AW_F32, AW_CHANNELS_FIRST, SHAPE(8), NULL);
    for (int n = 0; n < 8; n++) {
        aw_activate_desc activate = {sizeof activate, curves[n / 2], 1, 1};
        assert_ok(aw_activate(stream, (aw_activate_pass)(n % 2), &activate,
                              (const aw_tensor_desc *[]){&x.desc, &out.desc, &dy.desc, &out.desc},
                              (const void *[]){x.at, out.at, dy.at, out.at}, 4));
        for (int i = 0; i < 8; i++) {
            double v = extreme(i), logistic = 1 / (1 + exp(-v));
            const double wanted[] = {logistic,
                                     logistic / (1 + exp(v)),
                                     tanh(v),
                                     pow(cosh(v), -2),
                                     fmax(v, 0) + log1p(exp(-fabs(v))),
                                     logistic,
                                     v > 0 ? v : expm1(v),
                                     v > 0 ? 1 : exp(v)};
            assert_near(read_at(&out, i), wanted[n], 0x1p-15 * fabs(wanted[n]) + 0x1p-120);
        }
    }
}

static void wrong_layers_are_refused_with_the_reason(void **state) {
    (void)state;
    static const char *const lines[][2] = {
        {"activate --pass bwd --curve abs --y f32:4 --dy f32:4 --dx f32:4", "give x"},
        {"pooling --x f32:1x1x8 --y f32:1x1x4 --window0 3 --stride0 2", "needs [1, 1, 3]"},
        {"pooling --x f32:1x1x8 --y f32:1x1x9 --window0 2 --pad_low0 2", "less than the window"},
        {"pooling --pass bwd --x f32:1x1x8 --y f32:1x1x8", "needs the tensor indices"},
        {"pooling --x f32:1x1x200 --y f32:1x1x1 --indices int8:1x1x1 --window0 200", "up to 128"},
        {"batch_norm --x f32:0x3 --y f32:0x3", "no statistics"},
        {"batch_norm --pass infer --x f32:2x3 --y f32:2x3", "needs the tensor running_mean"},
        {"batch_norm --pass bwd --x f32:2x3 --dy f32:2x3 --dx f32:2x3 --saved_mean f32:3", "both"},
    };
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        assert_fails(aw_line_parse(lines[i][0], &(aw_line){sizeof(aw_line)}), AW_INVALID,
                     lines[i][1]);
}

static int open_device(void **state) {
    (void)state;
    return aw_device_open(NULL, &device) != AW_OK || aw_stream_create(device, &stream) != AW_OK;
}

static int close_stream(void **state) {
    (void)state;
    return aw_stream_destroy(stream) != AW_OK;
}

static int free_buffers(void **state) {
    (void)state;
    while (buffer_count)
        aw_free(device, buffers[--buffer_count]);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(group_norm_holds_far_from_zero, free_buffers),
        cmocka_unit_test_teardown(uneven_bands_give_the_whole_norm, free_buffers),
        cmocka_unit_test_teardown(conversion_rounds_to_even_and_keeps_special_values, free_buffers),
        cmocka_unit_test_teardown(softmax_takes_masks_and_huge_values, free_buffers),
        cmocka_unit_test_teardown(attention_scores_neither_overflow_nor_round, free_buffers),
        cmocka_unit_test_teardown(a_product_with_one_b_is_right_as_a_convolution, free_buffers),
        cmocka_unit_test_teardown(batch_norm_holds_far_from_zero, free_buffers),
        cmocka_unit_test_teardown(a_maximum_is_the_first_and_never_padding, free_buffers),
        cmocka_unit_test_teardown(curves_neither_overflow_nor_lose_small_values, free_buffers),
        cmocka_unit_test(wrong_layers_are_refused_with_the_reason),
    };
    return cmocka_run_group_tests(tests, open_device, close_stream);
}
