/* What the problems of one layer have in common, whatever their batch and image size. */
#ifndef AW_OPS_CONV_LAYER_H
#define AW_OPS_CONV_LAYER_H

#include "ops/conv/problem.h"

/* aw_operator's `layer`. The size is the number of y's positions. */
double aw_conv_layer(const aw_problem *problem, char key[AW_LINE_TEXT]);

#endif
