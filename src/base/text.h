/* A string that grows. After a failed allocation further appends do nothing, so a writer checks
 * once, at the end. Start from {0}, and free `chars` with aw_host_free. */
#ifndef AW_BASE_TEXT_H
#define AW_BASE_TEXT_H

#include "base/status.h"

typedef struct aw_text {
    char *chars;
    size_t length, capacity;
    bool failed;
} aw_text;

void aw_text_append(aw_text *text, const char *chars, size_t count);
void aw_text_print(aw_text *text, const char *format, ...) AW_PRINTF(2, 3);

/* Appends to the string in a fixed buffer, and cuts what does not fit. */
void aw_append(char *buffer, size_t capacity, const char *format, ...) AW_PRINTF(3, 4);

#endif
