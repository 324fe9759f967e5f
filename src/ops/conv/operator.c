/* Convolution's entry in plan/: its operands and its table of solvers. */
#include "ops/conv/cpu/solvers.h"
#include "ops/conv/grouped/solvers.h"
#include "ops/conv/hopper/solvers.h"
#include "ops/conv/library/solvers.h"
#include "ops/conv/matrix/solvers.h"
#include "ops/conv/problem.h"
#include "plan/solver.h"

#define SOLVERS(X)                                                                                 \
    CPU_SOLVERS(X) MATRIX_SOLVERS(X) GROUPED_SOLVERS(X) HOPPER_SOLVERS(X) LIBRARY_SOLVERS(X)

#define DECLARE(name) extern const aw_solver aw_conv_##name##_solver;
#define ROW(name) &aw_conv_##name##_solver,

SOLVERS(DECLARE)

static const aw_solver *const solvers[] = {SOLVERS(ROW) NULL};

static const char *const operand_names[AW_CONV_OPERANDS] = {"x", "w", "y", "bias", "residual"};

const aw_operator aw_conv_operator = {
    .name = "conv",
    .problem_bytes = sizeof(aw_conv_spec),
    .operand_count = AW_CONV_OPERANDS,
    .operand_names = operand_names,
    .solvers = solvers,
};
