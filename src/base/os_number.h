/* Numbers as text, whatever locale the host has set. */
#ifndef AW_BASE_OS_NUMBER_H
#define AW_BASE_OS_NUMBER_H

#include <stdbool.h>

/* False unless all of `word` is a number. */
bool aw_os_parse_real(const char *word, double *value);

typedef struct aw_real_text {
    char text[32];
} aw_real_text;

/* Few digits, but enough to give the same value back. */
aw_real_text aw_os_spell_real(double value);

#endif
