/* The depthwise and grouped solvers: X(name) stands for aw_conv_name_solver. */
#define GROUPED_SOLVERS(X) X(gpu_bias) X(grouped_window) X(depthwise_banded) X(grouped_diagonal)
