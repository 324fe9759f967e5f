/* gpu_knn_direct: measures every row for each query. It suits a few queries, or a small base. */
#include "ops/knn/gpu/select.h"

enum { WORKSPACE_BYTES = 256 << 20 };

static aw_status add_batch(aw_knn_builder *builder, const void *context) {
    (void)context;
    aw_knn_measured rows = {.slab.count.value =
                                (uint64_t)aw_spec_tensor(builder->spec, AW_KNN_BASE)->shape[0]};
    return aw_knn_add_measure(builder, &rows, (aw_knn_lists){0});
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    aw_knn_search search = aw_knn_search_of(aw_spec_of(problem));
    double busy = aw_knn_measure_microseconds(&search, device, (double)search.base.count);
    double idle_share = 16.0 * device->processors / fmax((double)search.queries.count, 1);
    aw_offers_add(offers, (aw_offer){{{1}}, busy});
    aw_offers_add(offers, (aw_offer){{{0}}, busy * fmax(idle_share, 1.1)});
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    aw_knn_builder builder = {program, aw_spec_of(problem), device, .whole = !config->value[0]};
    return aw_knn_add_batches(
        &builder, aw_knn_batch_size(&builder, WORKSPACE_BYTES, add_batch, NULL), add_batch, NULL);
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    return aw_knn_select_kernels(visit, context);
}

const aw_solver aw_knn_gpu_direct_solver = {.name = "gpu_knn_direct",
                                            .revision = 1,
                                            .gpu = true,
                                            .parameters = {"split"},
                                            .offer = offer,
                                            .build = build,
                                            .kernels = kernels};
