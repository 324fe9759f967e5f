/* The CPU's solvers: X(name) stands for aw_conv_name_solver. */
#define CPU_SOLVERS(X)                                                                             \
    X(cpu_direct)                                                                                  \
    X(cpu_depthwise) X(cpu_planar) X(cpu_winograd) X(cpu_gradient) X(cpu_winograd_gradient)
