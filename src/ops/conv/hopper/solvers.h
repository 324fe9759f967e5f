/* Hopper's solvers: X(name) stands for aw_conv_name_solver. */
#define HOPPER_SOLVERS(X) X(hopper_gather) X(hopper_wgrad)
