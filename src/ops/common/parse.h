/* The lines of the operators other than convolution. */
#ifndef AW_OPS_COMMON_PARSE_H
#define AW_OPS_COMMON_PARSE_H

#include "ops/common/spec.h"
#include "ops/line/words.h"

/* The operator that a command names, or NULL. */
const aw_op *aw_op_named(aw_word command);

/* Reads the flags that follow a command which names one. */
aw_status aw_op_parse(aw_word command, aw_line *line);

#endif
