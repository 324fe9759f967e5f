/* Convolutions as command lines: what the parser and the speller share. */
#ifndef AW_OPS_CONV_LINE_H
#define AW_OPS_CONV_LINE_H

#include "ops/conv/problem.h"
#include "ops/line/words.h"

#include <anywave/line.h>

/* Indexed by their enums, and ended by NULL. */
extern const char *const aw_line_commands[], *const aw_line_pad_modes[];

/* The bit of -F for an aw_conv_pass. */
#define AW_LINE_PASS(pass) (1 << (pass))

typedef enum aw_line_padding { AW_AS_GIVEN, AW_SAME, AW_VALID } aw_line_padding;

typedef struct aw_line_list {
    int count; /* 0 where the flag is absent */
    int64_t value[5];
} aw_line_list;

/* The values of a line's flags. Arrays of three are depth, height and width; longer
 * ones are indexed by aw_conv_operand. */
typedef struct aw_line_flags {
    int64_t dtype, axes, batch, in_channels, out_channels, groups;
    int64_t in[3], filter[3], pad[3], stride[3], dilation[3], output_padding[3];
    aw_line_list pad_high, pad_fill;
    int64_t padding, transposed, flip, passes, strict;
    int64_t bias, dgrad_bias, bias_dtype, residual, activation;
    int64_t norm_groups, norm_parts, norm_weight, norm_bias; /* the last two are types, or -1 */
    int64_t in_activation, upsample, out_groups;
    double alpha, beta, slope, norm_epsilon;
    aw_word layout[AW_CONV_FUSED_OPERANDS];
    aw_line_list strides[AW_CONV_FUSED_OPERANDS];
    int64_t alignment[AW_CONV_FUSED_OPERANDS];
    int64_t verify, iterations, search;
    aw_word solver, config;
} aw_line_flags;

/* The words in `flags` point into `text`. */
aw_status aw_line_flags_read(const char *text, aw_line_flags *flags);

/* What each operand's flags begin with: --in_layout, --fil_strides, --out_align. */
extern const char *const aw_line_operands[AW_CONV_FUSED_OPERANDS];

/* Leaves the problems that it made in `line`, even on failure. */
aw_status aw_conv_parse(const char *text, aw_line *line);

void aw_conv_spell(const aw_problem *problem, char line[AW_LINE_TEXT]);

#endif
