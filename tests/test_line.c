/* Lines: what the flags mean, what is refused, and that spelling loses nothing. */
#include "ops/conv/problem.h"
#include "support/random_conv.h"
#include "support/testing.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

static aw_problem_info describe(const aw_problem *problem) {
    aw_problem_info info = {.size = sizeof info};
    assert_ok(aw_problem_describe(problem, &info));
    return info;
}

static void assert_spelt(const char *text, const char *spelling) {
    aw_problem *problem = problem_of(text);
    aw_problem_info info = describe(problem);
    if (!strstr(info.line, spelling))
        fail_msg("\"%s\" is spelt\n%s\nwithout\n%s", text, info.line, spelling);
    aw_problem_destroy(problem);
}

static void spelling_gives_the_same_bytes(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 20000; seed++) {
        aw_problem *problem = random_conv(seed, ANY_DTYPE, seed % 2 ? 1e6 : 1e13);
        aw_problem_info info = describe(problem);
        aw_line line = {.size = sizeof line};
        if (aw_line_parse(info.line, &line) != AW_OK || line.problem_count != 1 ||
            memcmp(problem, line.problems[0], problem->op->problem_bytes) != 0)
            fail_msg("seed %d: %s", (int)seed, info.line);
        aw_line_clear(&line);
        aw_problem_destroy(problem);
    }
}

/* Stored databases depend on every character of these. */
static void spellings_never_change(void **state) {
    (void)state;
    static const char *const lines[] = {
        "convfp16 -n 8 -c 16 -H 28 -W 30 -k 32 -y 3 -x 5 -p 1 -q 2 -u 1 -v 2 -l 2 -j 1 "
        "--in_layout NHWC --fil_layout NHWC --out_layout NHWC -m conv -g 4 -F 2",
        "conv -n 1 -c 4 --in_d 5 -H 6 -W 7 -k 2 --fil_d 1 -y 2 -x 3 --pad_d 0 -p 1 -q 1 "
        "--conv_stride_d 2 -u 2 -v 1 --dilation_d 1 -l 1 -j 1 --trans_output_pad_d 1 -Y 0 -X 0 "
        "--spatial_dim 3 -m trans -g 1 -F 4 -M 0",
        "convbfp16 -n 2 -c 3 -W 9 -k 4 -x 3 -q 1 -v 1 -j 1 --spatial_dim 1 --in_strides 40,-10,1 "
        "--in_align 2 --out_layout NWC --residual_strides 0,1,4 -m conv -g 1 -F 1 --pad_high 2 "
        "--pad_fill reflect --flip 1 -b 1 --bias_dtype f32 --residual 1 --alpha 0.1 "
        "--beta -0.30000000000000004 --activation leaky_relu --slope 0.2",
        "convfp64 -n 2 -c 1 -H 3 -W 4 -k 5 -y 1 -x 1 -p 0 -q 0 -u 1 -v 1 -l 1 -j 1 -m conv -g 1 -F "
        "8",
    };
    for (int i = 0; i < AW_COUNT(lines); i++) {
        aw_problem *problem = problem_of(lines[i]);
        aw_problem_info info = describe(problem);
        assert_string_equal(info.line, lines[i]);
        aw_problem_destroy(problem);
    }
}

static void flags_mean_what_they_do_in_miopen(void **state) {
    (void)state;
    assert_spelt("conv", "conv -n 100 -c 3 -H 32 -W 32 -k 32 -y 3 -x 3 -p 0 -q 0 -u 1 -v 1 -l 1 "
                         "-j 1 -m conv -g 1 -F 1");
    assert_spelt("conv -n 5 --batchsize 7 -g 0 -Y 1 --in_d 0", "-n 7 -c 3 -H 32");
    assert_spelt("conv -_ 3 -! 9 -@ 2 -$ 1 -# 3 -^ 2 -% 2 -m trans # comment -n 1",
                 "-n 100 -c 3 --in_d 9 -H 32 -W 32 -k 32 --fil_d 2 -y 3 -x 3 --pad_d 1 -p 0 -q 0 "
                 "--conv_stride_d 3 -u 1 -v 1 --dilation_d 2 -l 1 -j 1 --trans_output_pad_d 2");
    assert_spelt("conv -z same -y 5 -x 4 -p 9", "-p 2 -q 1");
    assert_spelt("conv -z same -u 2 -v 2 -W 33", "-p 0 -q 1");
    assert_spelt("conv -z same -l 2 -p 7", "-p 7 -q 0");
    assert_spelt("conv -z valid -p 7", "-p 0 -q 0");
    assert_spelt("conv -n 2 -H 4 -W 5 -I CHWN", "--in_strides 1,40,10,2 ");
    assert_spelt("conv -_ 3 -I NCDHW --layout last --dtype bf16", "--out_layout NDHWC");
    assert_spelt("conv --dtype bf16", "convbfp16");
    assert_spelt("[2026-01-02 03:04:05] MIOpen(HIP): Command [LogCmdFindConvolution] "
                 "C:\\bin\\MIOpenDriver.exe convint8 -n 2 -m conv -t 1 -S 0",
                 "convint8 -n 2");
}

static void passes_follow_the_mask(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"conv", "fwd dgrad wgrad "},
        {"conv -F 5", "fwd wgrad "},
        {"conv -F 1 -b 1", "fwd "},
        {"conv -F 2 -b 1", "dgrad bgrad "},
        {"convint8 -F 0 -b 1", "fwd "},
        {"conv -F 8", "bgrad "},
        {"conv --activation relu --residual 1 -b 1", "fwd dgrad wgrad bgrad "},
    };
    for (int i = 0; i < AW_COUNT(cases); i++) {
        aw_line line = {.size = sizeof line};
        char passes[64] = "";
        assert_ok(aw_line_parse(cases[i][0], &line));
        for (int p = 0; p < line.problem_count; p++)
            aw_append(passes, sizeof passes, "%s ", describe(line.problems[p]).pass);
        assert_string_equal(passes, cases[i][1]);
        aw_line_clear(&line);
    }
}

static void a_line_says_how_to_run(void **state) {
    (void)state;
    aw_line line = {.size = sizeof line};
    assert_ok(aw_line_parse("conv -n 2 -F 1 -V 0 -i 7 -s 1 -S tiles --config a=1,b=2", &line));
    assert_true(!line.verify && line.search && line.iterations == 7);
    assert_string_equal(line.solver, "tiles");
    assert_string_equal(line.config, "a=1,b=2");
    aw_problem_info info = describe(line.problems[0]);
    assert_true(info.operations == 2.0 * 2 * 32 * 30 * 30 * 3 * 9);
    assert_true(info.bytes == 4.0 * (2 * 3 * 32 * 32 + 32 * 3 * 9 + 2 * 32 * 30 * 30));
    aw_line_clear(&line);
    assert_ok(aw_line_parse("conv -S 84", &line));
    assert_true(line.verify && !line.search && !line.iterations && !*line.solver);
    aw_line_clear(&line);
}

static void bad_lines_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "it takes conv, convfp16, convbfp16, convfp64 or convint8"},
        {"MIOpenDriver convfp8 -n 1", "begins with \"convfp8\""},
        {"conv -n", "-n needs a value"},
        {"conv --nope 1", "\"--nope\" is not a flag"},
        {"conv -n 1 2", "\"2\" is not a flag"},
        {"conv -n 1,024", "-n is \"1,024\"; it takes a whole number"},
        {"conv -n 99999999999999999999", "fits 64 bits"},
        {"conv -u 0", "-u is \"0\"; it must be at least 1"},
        {"conv -_ 3 -# 0", "--conv_stride_d and --dilation_d must be at least 1"},
        {"conv -F 16", "it must be at most 15"},
        {"conv -m back", "it takes conv or trans"},
        {"conv --alpha 0,5", "it takes a number such as 0.5"},
        {"conv -g 2", "-g is 2; it must divide -c (3) and -k (32)"},
        {"conv -I NCCW",
         "--in_layout is \"NCCW\"; it takes first, last, or an order of the letters NCHW"},
        {"conv --pad_high 1,2,3", "--pad_high has 3 values, but there are 2 spatial axes"},
        {"conv --pad_high 1,", "whole number"},
        {"conv --in_strides 1,2,3,4,5,6", "too many values"},
        {"conv --out_strides 1,2", "--out_strides has 2 values, but the tensor has 4 axes"},
        {"conv -d x.bin", "anywave has no --in_data"},
        {"conv -L 4", "anywave has no --vector_length"},
        {"conv --config a=1", "--config needs -S"},
        {"convint8 -F 3", "int8 has a forward pass only"},
        {"conv -H 2", "the output size along spatial axis 0 would be 0"},
    };
    for (int i = 0; i < AW_COUNT(cases); i++) {
        aw_line line = {.size = sizeof line};
        assert_fails(aw_line_parse(cases[i][0], &line), AW_INVALID, cases[i][1]);
        assert_int_equal(line.problem_count, 0);
    }
}

static void a_decimal_comma_changes_nothing(void **state) {
    (void)state;
    setenv("LOCPATH", BUILD_DIR "/tests", 1);
    if (!setlocale(LC_ALL, "comma"))
        skip();
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_spelt("conv --alpha 1.5", "--alpha 1.5");
    assert_string_equal(localeconv()->decimal_point, ",");
    setlocale(LC_ALL, "C");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spelling_gives_the_same_bytes),
        cmocka_unit_test(spellings_never_change),
        cmocka_unit_test(flags_mean_what_they_do_in_miopen),
        cmocka_unit_test(passes_follow_the_mask),
        cmocka_unit_test(a_line_says_how_to_run),
        cmocka_unit_test(bad_lines_are_refused),
        cmocka_unit_test(a_decimal_comma_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
