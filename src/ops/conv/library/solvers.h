/* The solvers on a vendor's GEMM: X(name) stands for aw_conv_name_solver. */
#define LIBRARY_SOLVERS(X) X(blas)
