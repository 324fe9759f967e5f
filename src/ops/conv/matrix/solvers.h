/* The portable matrix solvers: X(name) stands for aw_conv_name_solver. */
#define MATRIX_SOLVERS(X) X(matrix) X(matrix_winograd)
