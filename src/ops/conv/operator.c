/* Convolution's entry in plan/: its operands, its solvers and its reference. */
#include "ops/conv/fusion/fusion.h"
#include "ops/conv/fusion/upsample.h"
#include "ops/conv/layer.h"
#include "ops/conv/line.h"
#include "ops/conv/reference.h"
#include "ops/conv/resize.h"
#include "plan/solver.h"

/* X(name) stands for aw_conv_name_solver. */
#define SOLVERS(X)                                                                                 \
    X(cpu_direct)                                                                                  \
    X(cpu_depthwise)                                                                               \
    X(cpu_planar)                                                                                  \
    X(cpu_winograd)                                                                                \
    X(cpu_gradient)                                                                                \
    X(cpu_winograd_gradient)                                                                       \
    X(matrix)                                                                                      \
    X(matrix_winograd)                                                                             \
    X(matrix_taps)                                                                                 \
    X(gpu_spread)                                                                                  \
    X(gpu_bias)                                                                                    \
    X(grouped_rows)                                                                                \
    X(grouped_window)                                                                              \
    X(depthwise_banded)                                                                            \
    X(grouped_diagonal)                                                                            \
    X(hopper_gather)                                                                               \
    X(hopper_fused)                                                                                \
    X(hopper_wgrad)                                                                                \
    X(hopper_planar)                                                                               \
    X(blas)

#define DECLARE(name) extern const aw_solver aw_conv_##name##_solver;
#define ROW(name) &aw_conv_##name##_solver,

SOLVERS(DECLARE)

static const aw_solver *const solvers[] = {SOLVERS(ROW) NULL};

static const char *const operand_names[AW_CONV_FUSED_OPERANDS] = {
    "x", "w", "y", "bias", "residual", "x_statistics", "norm_weight", "norm_bias", "y_statistics"};

static void describe(const aw_problem *problem, aw_problem_info *info) {
    static const char *const passes[] = {"fwd", "dgrad", "wgrad", "bgrad"};
    const aw_conv_spec *conv = aw_conv_of(problem);
    info->pass = passes[conv->given_pass];
    info->operations = (conv->pass == AW_CONV_GRAD_BIAS ? 1 : 2) * aw_conv_products(conv);
    aw_conv_spell(problem, info->line);
}

const aw_operator aw_conv_operator = {
    .name = "conv",
    .problem_bytes = sizeof(aw_conv_spec),
    .operand_count = AW_CONV_FUSED_OPERANDS,
    .operand_names = operand_names,
    .solvers = solvers,
    .describe = describe,
    .layer = aw_conv_layer,
    .reference = aw_conv_reference,
    .reference_operations = aw_conv_reference_operations,
    .epsilon = aw_conv_epsilon,
    .resized = aw_conv_resized,
    .offer = aw_fusion_offer,
    .build = aw_fusion_build,
    .kernel = &aw_upsample_kernel,
};
