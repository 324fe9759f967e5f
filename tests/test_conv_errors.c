/* Every way to get a convolution's arguments wrong, and what is said about it. */
#include "support/testing.h"

#include <math.h>

/* A valid forward pass, for each test to damage. */
typedef struct call {
    aw_conv_pass pass;
    aw_conv_desc conv;
    aw_tensor_desc x, w, y, bias, residual;
    bool with_bias, with_residual;
} call;

static aw_tensor_desc tensor(aw_dtype dtype, int32_t rank, const int64_t *shape) {
    aw_tensor_desc desc;
    assert_ok(aw_tensor_init(&desc, sizeof desc, dtype, rank, shape, AW_CHANNELS_FIRST));
    return desc;
}

static call valid(aw_dtype dtype) {
    aw_dtype sums = dtype == AW_I8 ? AW_I32 : dtype;
    return (call){.conv = {.size = sizeof(aw_conv_desc)},
                  .x = tensor(dtype, 4, (int64_t[]){2, 4, 8, 9}),
                  .w = tensor(dtype, 4, (int64_t[]){6, 4, 3, 3}),
                  .y = tensor(sums, 4, (int64_t[]){2, 6, 6, 7}),
                  .bias = tensor(sums, 1, (int64_t[]){6}),
                  .residual = tensor(sums, 4, (int64_t[]){2, 6, 6, 7})};
}

static aw_status attempt(const call *c) {
    const aw_tensor_desc *tensors[] = {&c->x, &c->w, &c->y, c->with_bias ? &c->bias : NULL,
                                       c->with_residual ? &c->residual : NULL};
    aw_problem *problem = NULL;
    aw_status status = aw_conv_problem(c->pass, &c->conv, tensors, AW_CONV_OPERANDS, &problem);
    assert_true((status == AW_OK) == (problem != NULL));
    aw_problem_destroy(problem);
    return status;
}

/* The expressions after the message change `c`. */
#define REFUSED(dtype, message, ...)                                                               \
    do {                                                                                           \
        call c = valid(dtype);                                                                     \
        assert_ok(attempt(&c));                                                                    \
        __VA_ARGS__;                                                                               \
        assert_fails(attempt(&c), AW_INVALID, message);                                            \
    } while (0)

static void descriptor(void **state) {
    (void)state;
    REFUSED(AW_F32, "conv.size is 0; set it to the sizeof", c.conv.size = 0);
    REFUSED(AW_F32, "pass is 4, which is no aw_conv_pass", c.pass = 4);
    REFUSED(AW_F32, "stride[1] is -1; it must be from 1 to", c.conv.stride[1] = -1);
    REFUSED(AW_F32, "dilation[0] is 2147483648", c.conv.dilation[0] = 1LL << 31);
    REFUSED(AW_F32, "pad_low[0] is -2; it must be from 0", c.conv.pad_low[0] = -2);
    REFUSED(AW_F32, "pad_high[1] is -1", c.conv.pad_high[1] = -1);
    REFUSED(AW_F32, "pad_mode[1] is 9", c.conv.pad_mode[1] = 9);
    REFUSED(AW_F32, "groups is -1", c.conv.groups = -1);
    REFUSED(AW_F32, "activation is 5", c.conv.activation = 5);
    REFUSED(AW_F32, "is not transposed", c.conv.output_padding[0] = 1);
    REFUSED(AW_F32, "output_padding[0] is 2; it must be below the stride (2) or the dilation (1)",
            c.conv.transposed = true, c.conv.stride[0] = c.conv.output_padding[0] = 2);
    REFUSED(AW_F32, "alpha is 2 and beta is 0, but they count only with `scaled`",
            c.conv.alpha = 2);
    REFUSED(AW_F32, "must be finite", c.conv.scaled = true, c.conv.beta = NAN);
}

static void tensors(void **state) {
    (void)state;
    REFUSED(AW_F32, "w.size is 0", c.w.size = 0);
    REFUSED(AW_F32, "x has dtype 17", c.x.dtype = 17);
    REFUSED(AW_F32, "y has rank 9", c.y.rank = 9);
    REFUSED(AW_F32, "x has shape [2, 4, -8, 9]; sizes cannot be negative", c.x.shape[2] = -8);
    REFUSED(AW_F32, "more than 2^58 elements", c.x.shape[0] = c.x.shape[2] = 1LL << 40);
    REFUSED(AW_F32, "span over 2^58 elements", c.x.strides[0] = INT64_MIN);
    REFUSED(AW_F32, "x has alignment 2; f32 needs a power of two", c.x.alignment = 2);
    REFUSED(AW_F16, "w has alignment 6", c.w.alignment = 6);
    REFUSED(AW_F32, "the output y has shape [2, 6, 6, 7] and strides [252, 42, 6, 1]",
            c.y.strides[2] = 6);
    REFUSED(AW_F32, "strides must be positive", c.pass = AW_CONV_GRAD_INPUT, c.x.strides[3] = -1);
}

static void shapes(void **state) {
    (void)state;
    REFUSED(AW_F32, "x has shape [2, 4]; a convolution takes tensors of rank 3, 4 or 5",
            c.x.rank = 2);
    REFUSED(AW_F32, "their ranks must be equal", c.w.rank = 3);
    REFUSED(AW_F32, "x has shape [2, 0, 8, 9]; only the batch may be empty", c.x.shape[1] = 0);
    REFUSED(AW_F32, "w has shape [0, 4, 3, 3]", c.w.shape[0] = 0);
    REFUSED(AW_F32, "groups is 4; it must divide x's 4 channels and w's first size, 6",
            c.conv.groups = 4);
    REFUSED(AW_F32, "x has 4 channels, but w of shape [6, 4, 3, 3] with groups = 2 expects 8",
            c.conv.groups = 2);
    REFUSED(AW_F32, "with groups = 1 expects 6", c.conv.transposed = true);
    REFUSED(AW_F32, "y has shape [2, 6, 6, 7]; this convolution needs [2, 6, 3, 7]",
            c.conv.stride[0] = 2);
    REFUSED(AW_F32,
            "axis 1 would be -1, from input 9, filter 3, stride 1, dilation 5 and padding 0 + 0",
            c.conv.dilation[1] = 5);
    REFUSED(AW_F32, "would be beyond", c.w.shape[2] = 1LL << 40, c.conv.dilation[0] = 1 << 30);
    REFUSED(AW_F32, "reflect padding of 8 along spatial axis 0 needs a size of at least 9, got 8",
            c.conv.pad_mode[0] = AW_PAD_REFLECT, c.conv.pad_high[0] = 8);
    REFUSED(AW_F32,
            "circular padding of 10 along spatial axis 1 needs a size of at least 10, got 9",
            c.conv.pad_mode[1] = AW_PAD_CIRCULAR, c.conv.pad_low[1] = 10);
}

static void types(void **state) {
    (void)state;
    REFUSED(AW_F32, "x, w and y are f32, f16 and f32", c.w.dtype = AW_F16);
    REFUSED(AW_I8, "x, w and y are int8, int8 and int8", c.y.dtype = AW_I8);
    REFUSED(AW_I8, "are int32, int32 and int32", c.x.dtype = c.w.dtype = AW_I32);
    REFUSED(AW_I8, "int8 has a forward pass only", c.pass = AW_CONV_GRAD_WEIGHT);
    REFUSED(AW_I8, "int8 takes only the identity or ReLU", c.conv.activation = AW_GELU);
    REFUSED(AW_I8, "alpha is 0.5 and beta is 0; int8 needs 32-bit whole numbers",
            c.conv.scaled = true, c.conv.alpha = 0.5);
    REFUSED(AW_I8, "a bias gradient needs a floating-point type", c.pass = AW_CONV_GRAD_BIAS,
            c.with_bias = true);
}

static void epilogue(void **state) {
    (void)state;
    REFUSED(AW_F32, "bias has shape [5]; this convolution needs [6]", c.with_bias = true,
            c.bias.shape[0] = 5);
    REFUSED(AW_F32, "needs [4]", c.with_bias = true, c.pass = AW_CONV_GRAD_INPUT);
    REFUSED(AW_F16, "bias is bf16; it must be f16 or f32", c.with_bias = true,
            c.bias.dtype = AW_BF16);
    REFUSED(AW_F64, "bias is f32; it must be f64", c.with_bias = true, c.bias.dtype = AW_F32);
    REFUSED(AW_F32, "residual is f16; it must be f32", c.with_residual = true,
            c.residual.dtype = AW_F16);
    REFUSED(AW_F32, "residual has shape [1, 6, 6, 7]", c.with_residual = true,
            c.residual.shape[0] = 1);
    REFUSED(AW_F32, "no added bias, residual or activation", c.pass = AW_CONV_GRAD_WEIGHT,
            c.with_bias = true);
    REFUSED(AW_F32, "no added bias, residual or activation", c.pass = AW_CONV_GRAD_BIAS,
            c.with_bias = true, c.conv.activation = AW_RELU);
    REFUSED(AW_F32, "bias is NULL", c.pass = AW_CONV_GRAD_BIAS);
}

static void null_pointers(void **state) {
    (void)state;
    call c = valid(AW_F32);
    const aw_tensor_desc *all[] = {&c.x, &c.w, &c.y};
    aw_problem *problem = NULL;
    assert_fails(aw_conv_problem(c.pass, &c.conv, all, 3, NULL), AW_INVALID, "problem is NULL");
    assert_fails(aw_conv_problem(c.pass, NULL, all, 3, &problem), AW_INVALID, "conv is NULL");
    assert_fails(aw_conv_problem(c.pass, &c.conv, NULL, 3, &problem), AW_INVALID,
                 "tensors is NULL");
    assert_fails(aw_conv_problem(c.pass, &c.conv, all, 2, &problem), AW_INVALID, "y is NULL");
    assert_fails(aw_conv_output(&c.conv, &c.x, NULL, &c.y), AW_INVALID, "w is NULL");
    assert_fails(aw_conv_output(&c.conv, &c.x, &c.w, NULL), AW_INVALID, "y is NULL");
}

/* A program built against another release has descriptors of another size. */
static void descriptors_grow(void **state) {
    (void)state;
    call c = valid(AW_F32);
    c.conv.size = offsetof(aw_conv_desc, groups);
    c.conv.groups = -1;
    assert_ok(attempt(&c));
    struct {
        aw_conv_desc known;
        int64_t later;
    } longer = {{.size = sizeof longer}};
    assert_ok(aw_conv_output(&longer.known, &c.x, &c.w, &c.y));
    longer.later = 1;
    assert_fails(aw_conv_output(&longer.known, &c.x, &c.w, &c.y), AW_UNSUPPORTED, "sets a field");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(descriptor),       cmocka_unit_test(tensors),
        cmocka_unit_test(shapes),           cmocka_unit_test(types),
        cmocka_unit_test(epilogue),         cmocka_unit_test(null_pointers),
        cmocka_unit_test(descriptors_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
