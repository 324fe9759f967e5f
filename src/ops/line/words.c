#include "ops/line/words.h"

#include "base/os_number.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *const aw_line_dtypes[] = {"f32",   "f16",   "bf16",  "f64", "int8",
                                      "int32", "int64", "uint8", NULL};
const char *const aw_line_activations[] = {"identity", "relu", "leaky_relu", "silu", "gelu", NULL};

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

aw_status aw_word_choose(aw_word word, const char *const *names, int64_t *place) {
    *place = aw_word_among(word, names);
    if (*place >= 0)
        return AW_OK;
    char all[128] = "";
    for (int i = 0; names[i]; i++)
        aw_append(all, sizeof all, "%s%s", !i ? "" : names[i + 1] ? ", " : " or ", names[i]);
    return AW_FAIL(AW_INVALID, "it takes %s", all);
}

aw_status aw_word_number(aw_word word, int64_t least, int64_t most, int64_t *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoll(word.start, &end, 10);
    if (!word.length || end != word.start + word.length || errno)
        return AW_FAIL(AW_INVALID, "it takes a whole number that fits 64 bits");
    if (*value < least)
        return AW_FAIL(AW_INVALID, "it must be at least %" PRId64, least);
    if (*value > most)
        return AW_FAIL(AW_INVALID, "it must be at most %" PRId64, most);
    return AW_OK;
}

aw_status aw_word_copy(aw_word word, char *text, int capacity) {
    if (word.length >= capacity)
        return AW_FAIL(AW_INVALID, "it is over %d characters long", capacity - 1);
    memcpy(text, word.start, (size_t)word.length);
    text[word.length] = '\0';
    return AW_OK;
}

aw_status aw_word_real(aw_word word, double *value) {
    char text[128];
    AW_TRY(aw_word_copy(word, text, sizeof text));
    return aw_os_parse_real(text, value) ? AW_OK
                                         : AW_FAIL(AW_INVALID, "it takes a number such as 0.5");
}
