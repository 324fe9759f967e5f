/* Splits a line into words, and finds the command among them. */
#include "ops/conv/line.h"

#include <string.h>

const char *const aw_line_commands[] = {
    [AW_F32] = "conv",     [AW_F16] = "convfp16", [AW_BF16] = "convbfp16",
    [AW_F64] = "convfp64", [AW_I8] = "convint8",  NULL,
};

/* The bytes of a separator at `at`, or 0. Pasted text brings quotes, no-break spaces and byte-order
 * marks with it, and terminals leave colour codes in logs. */
static size_t separator(const char *at) {
    if (*at && strchr(" \t\r\n\f\v\"'`", *at))
        return 1;
    if (!strncmp(at, "\xc2\xa0", 2))
        return 2;
    if (!strncmp(at, "\xef\xbb\xbf", 3))
        return 3;
    if (!strncmp(at, "\033[", 2)) {
        size_t length = 2 + strspn(at + 2, "0123456789;");
        return length + (at[length] != '\0');
    }
    return 0;
}

void aw_line_tidy(char *text) {
    const char *from = text;
    for (; *from; text++) {
        size_t length = separator(from);
        *text = length > 1 ? ' ' : *from;
        from += length > 1 ? length : 1;
    }
    *text = '\0';
}

aw_word aw_word_first(const char *text) {
    while (separator(text))
        text += separator(text);
    aw_word word = {text, 0};
    while (*text != '#' && text[word.length] && !separator(text + word.length) &&
           word.length < INT32_MAX)
        word.length++;
    return word;
}

aw_word aw_word_next(aw_word word) {
    return aw_word_first(word.start + word.length);
}

/* tolower would follow the locale, and Turkish has another I. */
static int lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool aw_word_is(aw_word word, const char *text) {
    for (int i = 0; i < word.length; i++)
        if (lower(word.start[i]) != lower(text[i]))
            return false;
    return !text[word.length];
}

int aw_word_among(aw_word word, const char *const *names) {
    for (int i = 0; names[i]; i++)
        if (aw_word_is(word, names[i]))
            return i;
    return -1;
}

static bool begins_with(aw_word word, const char *text) {
    int length = (int)strlen(text);
    return word.length >= length && aw_word_is((aw_word){word.start, length}, text);
}

static bool is_flag(aw_word word) {
    int dashes = (int)strspn(word.start, "-");
    int letter = lower(word.start[dashes]);
    return dashes && dashes <= 2 && word.length > dashes &&
           ((letter >= 'a' && letter <= 'z') || strchr("_!@$#^%", letter));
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
        before = word;
    }
    return looks_damaged(first) ? first : none;
}
