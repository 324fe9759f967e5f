#include "base/text.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Makes room for `count` more characters and their terminator. */
static bool reserve(aw_text *text, size_t count) {
    if (!text->failed && text->length + count >= text->capacity) {
        size_t capacity = 2 * (text->length + count) + 64;
        char *chars = aw_host_resize(text->chars, capacity);
        text->failed = !chars;
        if (chars) {
            text->chars = chars;
            text->capacity = capacity;
        }
    }
    return !text->failed;
}

void aw_text_append(aw_text *text, const char *chars, size_t count) {
    if (!reserve(text, count))
        return;
    memcpy(text->chars + text->length, chars, count);
    text->length += count;
    text->chars[text->length] = '\0';
}

void aw_text_print(aw_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int count = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (count < 0 || !reserve(text, (size_t)count))
        return;
    va_start(arguments, format);
    vsnprintf(text->chars + text->length, (size_t)count + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)count;
}

void aw_append(char *buffer, size_t capacity, const char *format, ...) {
    size_t length = strlen(buffer);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer + length, capacity - length, format, arguments);
    va_end(arguments);
}
