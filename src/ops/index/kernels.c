#include "ops/index/kernels.h"

const aw_kernel_spec aw_index_kernels[AW_INDEX_KERNELS] = {
    {"ops/index/move.cu", "index_move"},
    {"ops/index/normalize.cu", "index_normalize"},
    {"ops/index/route.cu", "index_tally"},
    {"ops/index/route.cu", "index_allot"},
    {"ops/index/route.cu", "index_deal"},
    {"ops/index/scan.cu", "index_scan", "CODED=0 INNER_PRODUCT=0 "},
    {"ops/index/scan.cu", "index_scan", "CODED=0 INNER_PRODUCT=1 "},
    {"ops/index/scan.cu", "index_scan", "CODED=1 INNER_PRODUCT=0 "},
    {"ops/index/scan.cu", "index_scan", "CODED=1 INNER_PRODUCT=1 "},
    {"ops/index/select.cu", "index_select", "SPILL=0 "},
    {"ops/index/select.cu", "index_select", "SPILL=1 "},
    {"ops/index/rerank.cu", "index_rerank", "KEPT=0 "},
    {"ops/index/rerank.cu", "index_rerank", "KEPT=1 "},
};

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    for (int i = 0; i < AW_INDEX_KERNELS; i++)
        AW_TRY(visit(context, &aw_index_kernels[i]));
    return AW_OK;
}

const aw_solver aw_index_solver = {.name = "gpu_index", .gpu = true, .kernels = kernels};
