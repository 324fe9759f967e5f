/* Lists and logs of commands, as people save them. */
#include "base/text.h"
#include "support/testing.h"

#include <stdio.h>
#include <string.h>

#define PATH BUILD_DIR "/test_line_file.txt"

enum { SEEN_BYTES = 1024 };

static aw_status note(void *seen, int64_t number, const char *command, const char *comment) {
    aw_append(seen, SEEN_BYTES, "%d:", (int)number);
    for (; *command; command++) /* a joined line has runs of spaces */
        if (command[0] != ' ' || command[1] != ' ')
            aw_append(seen, SEEN_BYTES, "%c", *command);
    aw_append(seen, SEEN_BYTES, "(%s)", comment);
    return AW_OK;
}

static void save(const char *bytes, size_t count) {
    FILE *file = fopen(PATH, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, count, file), count);
    assert_int_equal(fclose(file), 0);
}

static void assert_read(const char *bytes, size_t count, const char *expected) {
    char seen[SEEN_BYTES] = "";
    save(bytes, count);
    assert_ok(aw_lines_read(PATH, note, seen));
    assert_string_equal(seen, expected);
}

#define READS(text, expected) assert_read(text, sizeof(text) - 1, expected)

static void lists(void **state) {
    (void)state;
    READS("# conv -n 9\n\nconv -n 1  # first \nconvfp16\t-# 2",
          "3:conv -n 1(first)4:convfp16\t-# 2()");
    READS("\xef\xbb\xbf"
          "conv -n 1\r\n\r\nconv -n 2\rconv -n 3\r\n",
          "1:conv -n 1()3:conv -n 2()4:conv -n 3()");
    READS("\xff\xfe"
          "c\0o\0n\0v\0\r\0\n\0",
          "1:conv()");
    READS("conv\xc2\xa0-n 1 #\xc2\xa0it's\xc2\xa0red\033[0m", "1:conv -n 1(it's red)");
    READS("My layers\n```\n$ `conv -n 1`\n```\n\"conv -n 2\"\n", "3:conv -n 1()5:conv -n 2()");
}

static void continued_lines(void **state) {
    (void)state;
    READS("conv -n 1 \\\n  -c 2 \\ \r\n -k 3\nconv -n 2\n", "1:conv -n 1 -c 2 -k 3()4:conv -n 2()");
    READS("MIOpenDriver.exe ^\r\nconv -n 1 `\r\n-c 2\r\n", "1:conv -n 1 -c 2()");
    READS("conv -n 1 # in C:\\\nconv -n 2\n", "1:conv -n 1(in C:\\)2:conv -n 2()");
}

static void logs(void **state) {
    (void)state;
    READS(
        "loading conv weights, 12 of 40\n"
        "12:00:01 MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver convfp16 -n 1 -t 1\n"
        "MIOpen(HIP): Command [LogCmdBNorm] ./bin/MIOpenDriver bnorm -n 1 -c 2 -m conv -F 1\n"
        "\033[32mMIOpen: Command MIOpenDriver.exe conv -n 2\033[0m\n"
        "[rank 0] anywave conv -n 3 --device cuda:0  # solver=a\n",
        "2:convfp16 -n 1 -t 1()4:conv -n 2()5:conv -n 3 --device cuda:0(solver=a)");
    READS(
        "#3 12.5 MIOpenDriver conv -n 1\n# MIOpenDriver conv -n 2\nstep #4 MIOpenDriver conv -n 3",
        "1:conv -n 1()3:conv -n 3()");
    READS("python train.py --epochs 3 --batch 8 -n 2 -c 3 -k 4\npython -W 1\nconv -n 1",
          "3:conv -n 1()");
}

/* They are handed on, for the parser to refuse. */
static void damaged_commands_are_not_skipped(void **state) {
    (void)state;
    READS("conv \xe2\x80\x93n 1", "1:conv \xe2\x80\x93n 1()"); /* a word processor's dash */
    READS("convf16 -n 1\nconv -n 1\n -k 8 -m conv -g 1\nMIOpenDriver convfp8 -n 1\n",
          "1:convf16 -n 1()2:conv -n 1()3:-k 8 -m conv -g 1()4:convfp8 -n 1()");
}

static aw_status stop(void *calls, int64_t number, const char *command, const char *comment) {
    (void)number, (void)command, (void)comment;
    ++*(int *)calls;
    return AW_NOT_FOUND;
}

static void failures(void **state) {
    (void)state;
    int calls = 0;
    assert_fails(aw_lines_read(PATH ".absent", stop, &calls), AW_NOT_FOUND, ".absent");
    save("", 0);
    assert_fails(aw_lines_read(PATH, stop, &calls), AW_INVALID, "holds no command");
    save("c\0o\0n\0v\0", 8);
    assert_fails(aw_lines_read(PATH, stop, &calls), AW_INVALID, "save it as UTF-8");
    assert_int_equal(calls, 0);
    save("conv\nconv\n", 10);
    assert_int_equal(aw_lines_read(PATH, stop, &calls), AW_NOT_FOUND);
    assert_int_equal(calls, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists),    cmocka_unit_test(continued_lines),
        cmocka_unit_test(logs),     cmocka_unit_test(damaged_commands_are_not_skipped),
        cmocka_unit_test(failures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
