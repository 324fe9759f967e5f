/* Finds the command in a line, and hands the line to its operator. */
#include "ops/common/parse.h"
#include "ops/conv/line.h"

#include <string.h>

static bool begins_with(aw_word word, const char *text) {
    int length = (int)strlen(text);
    return word.length >= length && aw_word_is((aw_word){word.start, length}, text);
}

static bool is_flag(aw_word word) {
    int dashes = (int)strspn(word.start, "-");
    int letter = (unsigned char)word.start[dashes];
    return dashes && dashes <= 2 && word.length > dashes &&
           ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
            strchr("_!@$#^%", letter));
}

/* The word after "MIOpenDriver" or "MIOpenDriver.exe". What comes before may hold a "#" that
 * begins no comment, as in "#7 12.5 MIOpen(HIP): ..." from a container's build. */
static aw_word logged_command(const char *text) {
    const char *driver = strstr(text, "MIOpenDriver");
    for (const char *at = text; driver && at < driver; at++)
        if (at[0] == '#' && (at[1] < '0' || at[1] > '9'))
            driver = NULL;
    return driver ? aw_word_next(aw_word_first(driver)) : (aw_word){text, 0};
}

/* A misspelt command, or the rest of a wrapped one, is better refused than skipped. */
static bool looks_damaged(aw_word first) {
    bool named = begins_with(first, "conv");
    aw_word value = aw_word_next(named ? aw_word_next(first) : first);
    return (named || is_flag(first)) && strspn(value.start, "0123456789") > 0;
}

/* Prose has "attention" and "softmax" too, so behind a prefix they must follow the program. */
static bool is_program(aw_word word) {
    int length = (int)strlen("anywave");
    return word.length >= length &&
           aw_word_is((aw_word){word.start + word.length - length, length}, "anywave");
}

aw_word aw_line_command(const char *text) {
    aw_word logged = logged_command(text), first = aw_word_first(text), none = {text, 0};
    if (logged.length)
        return begins_with(logged, "conv") ? logged : none;
    for (aw_word word = first, before = none; word.length; word = aw_word_next(word)) {
        aw_word next = aw_word_next(word);
        bool is_mode = aw_word_is(before, "-m") || aw_word_is(before, "--mode");
        if (aw_word_among(word, aw_line_commands) >= 0 && !is_mode &&
            (is_flag(next) || (!before.length && !next.length)))
            return word;
        if (aw_op_named(word) && is_flag(next) && (!before.length || is_program(before)))
            return word;
        before = word;
    }
    return looks_damaged(first) ? first : none;
}

aw_status aw_line_parse(const char *text, aw_line *line) {
    aw_line ours = {.size = sizeof ours};
    AW_TRY(aw_desc_write(line, &ours, sizeof ours, "line"));
    AW_REQUIRE(text);
    aw_word command = aw_line_command(text);
    command = command.length ? command : aw_word_first(text);
    aw_status status =
        aw_op_named(command) ? aw_op_parse(command, &ours) : aw_conv_parse(text, &ours);
    if (status == AW_OK)
        return aw_desc_write(line, &ours, sizeof ours, "line");
    aw_line_clear(&ours);
    return status;
}

aw_status aw_line_clear(aw_line *line) {
    while (line && line->problem_count > 0) {
        aw_problem **last = &line->problems[--line->problem_count];
        aw_problem_destroy(*last);
        *last = NULL;
    }
    return AW_OK;
}
