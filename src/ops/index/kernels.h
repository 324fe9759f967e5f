/* The GPU kernels of indexes. */
#ifndef AW_OPS_INDEX_KERNELS_H
#define AW_OPS_INDEX_KERNELS_H

#include "plan/solver.h"

enum {
    AW_INDEX_MOVE,
    AW_INDEX_NORMALIZE,
    AW_INDEX_TALLY,
    AW_INDEX_ALLOT,
    AW_INDEX_DEAL,
    AW_INDEX_SCAN, /* plus 1 for inner products, and plus 2 for coded vectors */
    AW_INDEX_SELECT = AW_INDEX_SCAN + 4,   /* plus 1 with a spill */
    AW_INDEX_RERANK = AW_INDEX_SELECT + 2, /* plus 1 for kept vectors */
    AW_INDEX_KERNELS = AW_INDEX_RERANK + 2
};

extern const aw_kernel_spec aw_index_kernels[AW_INDEX_KERNELS];

/* An index is no operator, so this only lists the kernels, for those who compile them ahead. */
extern const aw_solver aw_index_solver;

#endif
