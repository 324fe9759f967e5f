/* Named GPU targets, their lists of kernels, and the host's side of tile/. */
#include "support/testing.h"
#include "tile/divide.h"
#include "tile/family.h"

#include <stdio.h>
#include <string.h>

static aw_device_info target_named(const char *name) {
    aw_device_info info = {.size = sizeof info};
    assert_ok(aw_target_describe(name, &info));
    return info;
}

static void targets_are_described(void **state) {
    (void)state;
    aw_device_info info = target_named("gfx90a:sramecc+:xnack-");
    assert_int_equal(info.backend, AW_HIP);
    assert_int_equal(info.wave_size, 64);
    assert_string_equal(info.target, "gfx90a:sramecc+:xnack-");
    assert_int_equal(target_named("sm_90").backend, AW_CUDA);
    assert_fails(aw_target_describe("gfx90", &info), AW_INVALID, "gfx942");
    assert_fails(aw_target_describe("sm_90:xnack-", &info), AW_INVALID, "not a known target");
    assert_fails(aw_target_describe("gfx90a:xnack- -include x", &info), AW_INVALID, "bad features");
    assert_null(aw_target_name(-1));
}

typedef struct seen {
    int count, stop_at;
    char names[512][320];
} seen;

static aw_status remember(void *context, const aw_target_kernel *kernel) {
    seen *kernels = context;
    char *name = kernels->names[kernels->count];
    snprintf(name, sizeof kernels->names[0], "%s %s", kernel->entry, kernel->defines);
    for (int i = 0; i < kernels->count; i++)
        assert_string_not_equal(kernels->names[i], name);
    assert_non_null(strstr(kernel->source, kernel->entry));
    assert_null(strstr(kernel->source, "\n#include \""));
    return ++kernels->count == kernels->stop_at ? AW_NOT_FOUND : AW_OK;
}

static void each_kernel_is_visited_once_and_whole(void **state) {
    (void)state;
    static seen kernels = {.stop_at = 512};
    assert_ok(aw_target_kernels("gfx942", remember, &kernels));
    assert_true(kernels.count > 20);
    kernels.count = 0;
    kernels.stop_at = 3;
    assert_int_equal(aw_target_kernels("gfx942", remember, &kernels), AW_NOT_FOUND);
    assert_int_equal(kernels.count, 3);
}

static void each_target_has_its_family(void **state) {
    (void)state;
    static const struct {
        const char *target;
        aw_family f16, bf16, f32;
        bool tf32;
    } expected[] = {
        {"sm_75", AW_FAMILY_MMA, AW_FAMILY_FMA, AW_FAMILY_FMA, false},
        {"sm_120", AW_FAMILY_MMA, AW_FAMILY_MMA, AW_FAMILY_FMA, true},
        {"gfx942", AW_FAMILY_MFMA, AW_FAMILY_MFMA, AW_FAMILY_MFMA, false},
        {"gfx1030", AW_FAMILY_DOT, AW_FAMILY_FMA, AW_FAMILY_FMA, false},
        {"gfx1151", AW_FAMILY_WMMA11, AW_FAMILY_WMMA11, AW_FAMILY_FMA, false},
        {"gfx1201", AW_FAMILY_WMMA12, AW_FAMILY_WMMA12, AW_FAMILY_FMA, false},
    };
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        aw_device_info info = target_named(expected[i].target);
        assert_int_equal(aw_matrix_unit_of(&info, AW_F16, false).family, expected[i].f16);
        assert_int_equal(aw_matrix_unit_of(&info, AW_BF16, false).family, expected[i].bf16);
        assert_int_equal(aw_matrix_unit_of(&info, AW_F32, false).family, expected[i].f32);
        assert_int_equal(aw_matrix_unit_of(&info, AW_F32, true).tf32, expected[i].tf32);
    }
}

/* As divide.cuh does. A multiplier that is off shows first beside the largest multiples. */
static void check_divisor(int64_t value, int64_t largest) {
    int64_t top = largest / value * value;
    int64_t numbers[] = {0, value - 1, value, top - 1, top, largest};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        uint64_t n = (uint64_t)numbers[i];
        aw_divisor64 wide = aw_divisor64_of(value);
        uint64_t high = (uint64_t)((unsigned __int128)n * wide.multiplier >> 64);
        assert_int_equal((high + n) >> wide.shift, numbers[i] / value);
        if (largest > INT32_MAX)
            continue;
        aw_divisor narrow = aw_divisor_of(value);
        assert_int_equal(narrow.multiplier, (wide.multiplier >> 32) + 1);
        assert_int_equal((uint32_t)((n * narrow.multiplier >> 32) + n) >> narrow.shift,
                         numbers[i] / value);
    }
}

static void divisors_are_exact(void **state) {
    (void)state;
    for (int64_t value = 1; value < 3000; value++) {
        check_divisor(value, INT32_MAX);
        check_divisor(INT32_MAX / value, INT32_MAX);
        check_divisor(value, INT64_MAX);
        check_divisor(INT64_MAX / value, INT64_MAX);
    }
    for (int bit = 1; bit < 63; bit++)
        for (int64_t near = -1; near <= 1; near++)
            check_divisor((INT64_C(1) << bit) + near, bit < 31 ? INT32_MAX : INT64_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(targets_are_described),
        cmocka_unit_test(each_kernel_is_visited_once_and_whole),
        cmocka_unit_test(each_target_has_its_family),
        cmocka_unit_test(divisors_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
