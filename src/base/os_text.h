/* Text files, and numbers as text whatever locale the host has set. */
#ifndef AW_BASE_OS_TEXT_H
#define AW_BASE_OS_TEXT_H

#include "base/text.h"

/* Fills an empty `text` with a whole file as UTF-8; "-" is standard input. The caller frees
 * text->chars even after a failure. */
aw_status aw_os_read_text(const char *path, aw_text *text);

/* False unless all of `word` is a number. */
bool aw_os_parse_real(const char *word, double *value);

typedef struct aw_real_text {
    char text[32];
} aw_real_text;

/* Few digits, but enough to give the same value back. */
aw_real_text aw_os_spell_real(double value);

#endif
