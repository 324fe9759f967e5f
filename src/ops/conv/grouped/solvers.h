/* The depthwise and grouped solvers: X(name) stands for aw_conv_name_solver. */
#define GROUPED_SOLVERS(X) X(gpu_bias)
