/* The microkernels of every instruction set that this processor has, against scalar arithmetic. */
#include "base/arithmetic.h"
#include "base/dtype.h"
#include "base/os_cpu.h"
#include "base/status.h"
#include "simd/simd.h"
#include "support/testing.h"

#include <math.h>

enum { MOST = 160, TERMS = 300, ELEMENTS = 1 << 16 };

static const float UNTOUCHED = 12345;
static const aw_simd *simd;

static float small_number(int64_t index) {
    return (float)(aw_hash(AW_HASH_START, &index, sizeof index) % 17) - 8;
}

/* Small whole numbers, so that every sum is exact in every type. */
static void fill(aw_dtype type, void *array, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        aw_set_element(type, array, i, small_number(i));
}

static double expected_sum(aw_product_kind kind, aw_dtype type, const aw_product *product,
                           int64_t row, int64_t column) {
    int parts = kind == AW_PRODUCT_PAIRS ? 2 : 1;
    double sum = product->accumulate ? UNTOUCHED : 0;
    for (const aw_offsets *term = product->term; term < product->term + product->terms; term++)
        for (int part = 0; part < parts; part++)
            sum += aw_element(type, product->a + product->row[row].first + term->first,
                              kind == AW_PRODUCT_LANEWISE ? column : part) *
                   aw_element(type, product->b + term->second, column * parts + part);
    return sum;
}

/* Rows and terms come in runs of `run`, with gaps between. */
static void check_product(aw_product_kind kind, int64_t rows, int64_t terms, int64_t columns,
                          int64_t run) {
    static double a[ELEMENTS], b[ELEMENTS], c[MOST * MOST];
    static aw_offsets row[MOST], term[TERMS];
    aw_dtype sum_type = kind == AW_PRODUCT_F64 ? AW_F64 : AW_F32;
    aw_dtype type = kind == AW_PRODUCT_PAIRS ? AW_BF16 : sum_type;
    int64_t word = (int64_t)aw_dtype_size(sum_type);
    int64_t step = kind == AW_PRODUCT_LANEWISE ? MOST * word : word;
    static int filled = -1;
    if (filled != (int)type) {
        fill(filled = type, a, (int64_t)(sizeof a / aw_dtype_size(type)));
        fill(type, b, (int64_t)(sizeof b / aw_dtype_size(type)));
    }
    for (int64_t r = 0; r < rows; r++)
        row[r] = (aw_offsets){(r + r / run) * step, r * MOST * word};
    for (int64_t t = 0; t < terms; t++)
        term[t] = (aw_offsets){(t + t / run) * step, (t * MOST + 1) * word};
    for (int64_t i = 0; i < (rows + 1) * MOST; i++)
        aw_set_element(sum_type, c, i, UNTOUCHED);

    aw_product product = {(char *)a, (char *)b, (char *)c, row,        term,
                          rows,      terms,     columns,   columns % 2};
    simd->multiply[kind](&product);
    for (int64_t i = 0; i < (rows + 1) * MOST; i++) {
        bool inside = i / MOST < rows && i % MOST < columns;
        double wanted = inside ? expected_sum(kind, type, &product, i / MOST, i % MOST) : UNTOUCHED;
        if (aw_element(sum_type, c, i) != wanted)
            fail_msg("kind %d, %d x %d x %d in runs of %d: element %d is %g, not %g", kind,
                     (int)rows, (int)terms, (int)columns, (int)run, (int)i,
                     aw_element(sum_type, c, i), wanted);
    }
}

static void products_are_exact_at_every_edge(void **state) {
    (void)state;
    for (aw_product_kind kind = 0; kind < AW_PRODUCT_KINDS; kind++) {
        if (!simd->multiply[kind])
            continue;
        for (int64_t rows = 1; rows <= 14; rows++)
            for (int64_t columns = 1; columns < MOST; columns += 1 + columns / 6)
                check_product(kind, rows, 1 + (rows + columns) % 5, columns, MOST);
        for (int64_t run = 1; run <= 37; run++)
            check_product(kind, run * (1 + run % 3), TERMS / run * run, 15 + run, run);
    }
}

static void check_copy(aw_dtype to_type, aw_dtype from_type, int64_t rows, int64_t columns,
                       int64_t row_step, int64_t column_step) {
    static float from[MOST * MOST], to[MOST * MOST];
    int64_t to_size = (int64_t)aw_dtype_size(to_type), size = (int64_t)aw_dtype_size(from_type);
    int64_t pitch = columns + 1, start = row_step < 0 ? -row_step * rows : 0;
    fill(from_type, from, aw_abs(row_step) * (rows + 1) + column_step * columns);
    for (int64_t i = 0; i < (rows + 1) * pitch; i++)
        aw_set_element(to_type, to, i, 99);
    aw_extent extents[AW_MAX_EXTENTS] = {{1}, {rows, pitch * to_size, row_step * size}, {1},
                                         {1}, {columns, to_size, column_step * size},   {1}};
    aw_simd_copy(simd, (char *)to, to_type, (char *)from + start * size, from_type, extents);
    for (int64_t i = 0; i < (rows + 1) * pitch; i++) {
        int64_t row = i / pitch, column = i % pitch;
        bool inside = row < rows && column < columns;
        double wanted = inside ? small_number(start + row * row_step + column * column_step) : 99;
        assert_true(aw_element(to_type, to, i) == wanted);
    }
}

static void copies_take_any_strides(void **state) {
    (void)state;
    static const aw_dtype types[][2] = {{AW_F32, AW_F32}, {AW_F32, AW_F16},  {AW_F32, AW_BF16},
                                        {AW_F16, AW_F32}, {AW_BF16, AW_F32}, {AW_BF16, AW_BF16}};
    for (int i = 0; i < AW_COUNT(types); i++)
        for (int64_t rows = 1; rows < 36; rows += 1 + rows / 2)
            for (int64_t columns = 1; columns < 36; columns++) {
                for (int64_t step = 1; step <= 3; step++)
                    check_copy(types[i][0], types[i][1], rows, columns, step == 1 ? -110 : 110,
                               step);
                for (int64_t step = 1; step <= 2; step++)
                    check_copy(types[i][0], types[i][1], rows, columns, step, 75);
            }
}

static void copy_array(void *to, aw_dtype to_type, const void *from, aw_dtype from_type) {
    aw_extent all = {ELEMENTS, (int64_t)aw_dtype_size(to_type), (int64_t)aw_dtype_size(from_type)};
    aw_simd_copy(simd, to, to_type, from, from_type, (aw_extent[]){all, {1}, {1}, {1}, {1}, {1}});
}

static bool same_number(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && signbit(a) == signbit(b);
}

/* Every 16-bit value, and every tie between two of them with its two neighbours. */
static void conversions_round_to_nearest_even(void **state) {
    (void)state;
    static uint16_t every[ELEMENTS], narrow[ELEMENTS];
    static float wide[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++)
        every[i] = (uint16_t)i;
    for (aw_dtype type = AW_F16; type <= AW_BF16; type++)
        for (int beside = -1; beside <= 1; beside++) {
            copy_array(wide, AW_F32, every, type);
            for (int i = 0; i < ELEMENTS; i++) {
                assert_true(same_number(wide[i], aw_element(type, every, i)));
                uint32_t tie = aw_float_bits(wide[i]) + (type == AW_F16 ? 0x1000 : 0x8000);
                wide[i] = aw_float_from_bits(tie + (uint32_t)beside);
            }
            copy_array(narrow, type, wide, AW_F32);
            for (int i = 0; i < ELEMENTS; i++) {
                uint16_t wanted =
                    type == AW_F16 ? aw_float_to_f16(wide[i]) : aw_float_to_bf16(wide[i]);
                assert_true(same_number(aw_element(type, narrow, i), aw_element(type, &wanted, 0)));
            }
        }
}

static double exact_activation(aw_activation activation, double x) {
    if (activation == AW_SILU)
        return x / (1 + exp(-x));
    if (activation == AW_GELU)
        return x * erfc(-x / sqrt(2)) / 2;
    return x < 0 ? x * (activation == AW_RELU ? 0 : 0.25) : x;
}

static void activations_hold_over_the_whole_range(void **state) {
    (void)state;
    static float values[ELEMENTS];
    for (aw_activation activation = AW_RELU; activation <= AW_GELU; activation++) {
        for (int i = 0; i < ELEMENTS; i++)
            values[i] = aw_bf16_to_float((uint16_t)i);
        simd->finish(&(aw_epilogue){.sums = (char *)values,
                                    .rows = 1,
                                    .columns = ELEMENTS,
                                    .alpha = 1,
                                    .leaky_slope = 0.25F,
                                    .activation = activation});
        for (int i = 0; i < ELEMENTS; i++) {
            double x = aw_bf16_to_float((uint16_t)i), wanted = exact_activation(activation, x);
            bool right = isfinite(x) ? fabs(values[i] - wanted) <= 5e-7 * fabs(x) + 1e-38
                                     : x < 0 || same_number(values[i], wanted);
            if (!right)
                fail_msg("activation %d of %g is %g, not %g", activation, x, values[i], wanted);
        }
    }
}

int main(void) {
    static const char *const best_first[] = {"amx",  "avx512bf16", "avx512",
                                             "avx2", "neon",       "portable"};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_are_exact_at_every_edge),
        cmocka_unit_test(copies_take_any_strides),
        cmocka_unit_test(conversions_round_to_nearest_even),
        cmocka_unit_test(activations_hold_over_the_whole_range),
    };
    aw_device *cpu = NULL;
    aw_device_info info = {.size = sizeof info};
    if (aw_device_open("cpu", &cpu) != AW_OK || aw_device_describe(cpu, &info) != AW_OK ||
        (!strcmp(info.target, "amx") && aw_os_enable_amx() != AW_OK))
        return 1;
    int failures = 0;
    bool present = false;
    for (int i = 0; i < AW_COUNT(best_first); i++) {
        present = present || !strcmp(info.target, best_first[i]);
        simd = aw_simd_for(best_first[i]);
        if (present && !strcmp(simd->name, best_first[i])) {
            print_message("%s\n", simd->name);
            failures += cmocka_run_group_tests(tests, NULL, NULL);
        }
    }
    return failures;
}
