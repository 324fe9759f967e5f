/* Convolutions as command lines: what the reader, the parser and the speller share. */
#ifndef AW_OPS_CONV_LINE_H
#define AW_OPS_CONV_LINE_H

#include "ops/conv/problem.h"

#include <anywave/line.h>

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

/* The word that names the command, behind any prefix; of length 0 if the line holds none. */
aw_word aw_line_command(const char *text);

/* Indexed by their enums, and ended by NULL. */
extern const char *const aw_line_commands[], *const aw_line_pad_modes[],
                                                 *const aw_line_activations[];

/* The bit of -F for an aw_conv_pass. */
#define AW_LINE_PASS(pass) (1 << (pass))

typedef enum aw_line_padding { AW_AS_GIVEN, AW_SAME, AW_VALID } aw_line_padding;

typedef struct aw_line_list {
    int count; /* 0 where the flag is absent */
    int64_t value[5];
} aw_line_list;

/* The values of a line's flags. Arrays of three are depth, height and width; arrays of
 * AW_CONV_OPERANDS are indexed by aw_conv_operand. */
typedef struct aw_line_flags {
    int64_t dtype, axes, batch, in_channels, out_channels, groups;
    int64_t in[3], filter[3], pad[3], stride[3], dilation[3], output_padding[3];
    aw_line_list pad_high, pad_fill;
    int64_t padding, transposed, flip, passes, strict;
    int64_t bias, dgrad_bias, bias_dtype, residual, activation;
    double alpha, beta, slope;
    aw_word layout[AW_CONV_OPERANDS];
    aw_line_list strides[AW_CONV_OPERANDS];
    int64_t alignment[AW_CONV_OPERANDS];
    int64_t verify, iterations, search;
    aw_word solver, config;
} aw_line_flags;

/* The words in `flags` point into `text`. */
aw_status aw_line_flags_read(const char *text, aw_line_flags *flags);

/* What each operand's flags begin with: --in_layout, --fil_strides, --out_align. */
extern const char *const aw_line_operands[AW_CONV_OPERANDS];

void aw_conv_spell(const aw_problem *problem, char line[AW_LINE_TEXT]);

#endif
