/* gpu_knn_screen and hopper_knn_screen: one scheme, with two kernels to multiply. */
#include "base/arithmetic.h"
#include "ops/common/part.h"
#include "ops/common/walk.h"
#include "ops/knn/gpu/hopper_args.h"
#include "ops/knn/gpu/scheme.h"
#include "tile/family.h"

enum { SAMPLE, MEMORY };

static aw_knn_multiplier multiplier_of(const aw_device_info *device, bool hopper) {
    double peak = aw_matrix_unit_of(device, AW_F16, false).products_per_microsecond;
    if (hopper)
        return (aw_knn_multiplier){"ops/knn/gpu/hopper.cu",
                                   "knn_hopper",
                                   .bulk_copies = true,
                                   .tile_queries = AW_KNN_HOPPER_QUERIES,
                                   .stage_depth = AW_KNN_HOPPER_DEPTH,
                                   .threads = AW_KNN_HOPPER_THREADS,
                                   .shared_bytes = AW_KNN_HOPPER_SHARED_BYTES,
                                   .blocks = 1,
                                   .products_per_microsecond =
                                       0.65 * 2048 * aw_cycles_per_microsecond(device)};
    int slots = aw_has_async_copy(device) ? 8 : 6; /* as screen.cu lays them out */
    int shared_bytes = slots * AW_KNN_TILE_ROWS * AW_KNN_TILE_DEPTH * 2 + 512;
    return (aw_knn_multiplier){"ops/knn/gpu/screen.cu",
                               "knn_screen",
                               .tile_queries = 128,
                               .stage_depth = AW_KNN_TILE_DEPTH,
                               .threads = 256,
                               .shared_bytes = shared_bytes,
                               .blocks = device->shared_bytes >= 2 * (int64_t)shared_bytes ? 2 : 1,
                               .products_per_microsecond = 0.5 * peak};
}

/* A slab takes up to 60% of the workspace. */
static aw_knn_scheme scheme_of(const aw_spec *spec, const aw_device_info *device, bool hopper,
                               const aw_config *config) {
    const int64_t *shape = aw_spec_tensor(spec, AW_KNN_BASE)->shape;
    aw_knn_scheme scheme = {multiplier_of(device, hopper), config->value[SAMPLE],
                            (int64_t)config->value[MEMORY] << 20,
                            aw_round_up(shape[1], AW_KNN_TILE_DEPTH)};
    int64_t most = aw_max(scheme.bytes * 3 / 5 / (2 * scheme.depth + 8), AW_KNN_TILE_ROWS);
    scheme.slab_rows = aw_ceil_div(shape[0], aw_ceil_div(shape[0], most));
    scheme.slabs = aw_ceil_div(shape[0], scheme.slab_rows);
    return scheme;
}

static double estimate(const aw_knn_scheme *scheme, const aw_knn_builder *builder, double batches) {
    aw_knn_search search = aw_knn_search_of(builder->spec);
    const aw_device_info *device = builder->device;
    aw_knn_pass sample = aw_knn_pass_of(scheme, builder, scheme->slab_rows, false);
    aw_knn_pass collect = aw_knn_pass_of(scheme, builder, scheme->slab_rows, true);
    double rows = (double)scheme->slab_rows, groups = (double)sample.segments * AW_KNN_GROUPS;
    double rank = groups > search.k ? -groups * log1p(-search.k / groups) : rows;
    double candidates = fmin(1.1 * rank * (double)collect.tiles / (double)sample.tiles, rows);
    double packing = aw_gpu_pass_microseconds(
        device, 1, rows * (double)scheme->depth * (2 + (double)aw_dtype_size(search.base.dtype)));
    double measuring = aw_knn_measure_microseconds(&search, device, candidates);
    search.base.dimension = search.base.count = 1;
    double merging = aw_knn_measure_microseconds(&search, device, groups) / 2;
    double listing = 30 * candidates * (double)search.queries.count / device->processors /
                     aw_cycles_per_microsecond(device);
    double slab = batches * (40 + sample.microseconds + collect.microseconds) + merging + listing +
                  measuring + packing * (scheme->slabs > 1 ? batches : 1);
    return 10 + (double)scheme->slabs * slab;
}

static aw_status offer_with(bool hopper, const aw_problem *problem, const aw_device_info *device,
                            aw_offers *offers) {
    const aw_spec *spec = aw_spec_of(problem);
    const int64_t *shape = aw_spec_tensor(spec, AW_KNN_BASE)->shape;
    int64_t queries = aw_spec_tensor(spec, AW_KNN_QUERIES)->shape[0];
    if (!shape[0] || shape[1] > AW_KNN_SCREEN_DIMENSIONS)
        return AW_REFUSE("screening needs a row, and at most %d dimensions",
                         AW_KNN_SCREEN_DIMENSIONS);
    for (int memory = 500; memory; memory /= 8)
        for (int sample = 1; sample <= 64; sample *= 2) {
            aw_config config = {{sample, memory}};
            aw_knn_scheme scheme = scheme_of(spec, device, hopper, &config);
            if (sample > aw_ceil_div(scheme.slab_rows, AW_KNN_TILE_ROWS))
                break;
            aw_knn_builder builder = {NULL, spec, device};
            builder.queries = aw_knn_scheme_batch(&scheme, &builder);
            int64_t batches = aw_ceil_div(queries, builder.queries);
            if (batches * scheme.slabs <= AW_MOST_REPEATS)
                aw_offers_add(offers,
                              (aw_offer){config, estimate(&scheme, &builder, (double)batches)});
        }
    return offers->count ? AW_OK
                         : AW_REFUSE("it would take over %d batches and slabs", AW_MOST_REPEATS);
}

static aw_status build_with(bool hopper, const aw_problem *problem, const aw_device_info *device,
                            const aw_config *config, aw_program *program) {
    aw_knn_builder builder = {program, aw_spec_of(problem), device};
    aw_knn_scheme scheme = scheme_of(builder.spec, device, hopper, config);
    return aw_knn_scheme_build(&scheme, &builder);
}

static aw_status kernels_with(bool hopper, const aw_device_info *device, aw_kernel_visitor visit,
                              void *context) {
    aw_knn_multiplier multiplier = multiplier_of(device, hopper);
    const aw_kernel_spec own[] = {aw_knn_survey_kernel, aw_knn_pack_kernel,
                                  aw_knn_screen_kernel(&multiplier, false),
                                  aw_knn_screen_kernel(&multiplier, true)};
    for (int i = 0; i < AW_COUNT(own); i++)
        AW_TRY(visit(context, &own[i]));
    return aw_knn_select_kernels(visit, context);
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    return offer_with(false, problem, device, offers);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    return build_with(false, problem, device, config, program);
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    return kernels_with(false, device, visit, context);
}

const aw_solver aw_knn_gpu_screen_solver = {.name = "gpu_knn_screen",
                                            .revision = 1,
                                            .gpu = true,
                                            .parameters = {"sample", "memory"},
                                            .offer = offer,
                                            .build = build,
                                            .kernels = kernels};

static aw_status offer_hopper(const aw_problem *problem, const aw_device_info *device,
                              aw_offers *offers) {
    if (aw_sm_version(device) != 90)
        return AW_REFUSE("it needs sm_90, and this is %s", device->target);
    return offer_with(true, problem, device, offers);
}

static aw_status build_hopper(const aw_problem *problem, const aw_device_info *device,
                              const aw_config *config, aw_program *program) {
    return build_with(true, problem, device, config, program);
}

static aw_status kernels_hopper(const aw_device_info *device, aw_kernel_visitor visit,
                                void *context) {
    return aw_sm_version(device) == 90 ? kernels_with(true, device, visit, context) : AW_OK;
}

const aw_solver aw_knn_hopper_screen_solver = {.name = "hopper_knn_screen",
                                               .revision = 1,
                                               .gpu = true,
                                               .parameters = {"sample", "memory"},
                                               .offer = offer_hopper,
                                               .build = build_hopper,
                                               .kernels = kernels_hopper};
