/* The CPU's solvers: X(name) stands for aw_conv_name_solver. */
#define CPU_SOLVERS(X)
