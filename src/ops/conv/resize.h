/* A convolution's layer at other sizes: aw_operator.resized. */
#ifndef AW_OPS_CONV_RESIZE_H
#define AW_OPS_CONV_RESIZE_H

#include "plan/problem.h"

aw_status aw_conv_resized(const aw_problem *problem, int index, aw_problem **resized);

#endif
