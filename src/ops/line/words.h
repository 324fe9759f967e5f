/* The words of a line, and their values, for every operator. */
#ifndef AW_OPS_LINE_WORDS_H
#define AW_OPS_LINE_WORDS_H

#include "base/status.h"

/* A part of a line. Past the last word, its length is 0 and it starts at the comment or the end. */
typedef struct aw_word {
    const char *start;
    int length;
} aw_word;

/* Turns no-break spaces, byte-order marks and colour codes into spaces. */
void aw_line_tidy(char *text);

aw_word aw_word_first(const char *text);
aw_word aw_word_next(aw_word word);

/* Ignores case. */
bool aw_word_is(aw_word word, const char *text);

/* The word's place in a list that ends with NULL, or -1. */
int aw_word_among(aw_word word, const char *const *names);

/* Each of these fails with a message that says what the word should have been. */
aw_status aw_word_choose(aw_word word, const char *const *names, int64_t *place);
aw_status aw_word_number(aw_word word, int64_t least, int64_t most, int64_t *value);
aw_status aw_word_real(aw_word word, double *value);
aw_status aw_word_copy(aw_word word, char *text, int capacity);

/* The word that names the command, behind any prefix; of length 0 if the line holds none. */
aw_word aw_line_command(const char *text);

/* Indexed by their enums, and ended by NULL. */
extern const char *const aw_line_dtypes[], *const aw_line_activations[];

#endif
