/* One pass of an activation, for the host and the kernel. */
#ifndef AW_OPS_ACTIVATE_CURVE_ARGS_H
#define AW_OPS_ACTIVATE_CURVE_ARGS_H

enum { AW_ACTIVATE_IN, AW_ACTIVATE_OUT, AW_ACTIVATE_GRADIENT, AW_ACTIVATE_ROLES };

/* What is computed from the input. */
enum { AW_CURVE_VALUE, AW_CURVE_SLOPE_AT_X, AW_CURVE_SLOPE_AT_Y };

typedef struct aw_curve_args {
    int curve, form;
    float a, b, g;
} aw_curve_args;

#endif
