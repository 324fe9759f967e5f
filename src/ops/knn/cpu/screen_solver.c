/* cpu_knn_screen: its configurations, their estimates, and its steps. */
#include "base/arithmetic.h"
#include "base/os_cpu.h"
#include "ops/knn/cpu/screen.h"

enum { BF16, ROWS, COLUMNS };

enum { MOST_QUERIES = 2048 };

static aw_knn_job job_of(const aw_spec *spec, const aw_device_info *device,
                         const aw_config *config) {
    aw_knn_job job = {aw_knn_search_of(spec),      aw_simd_for(device->target),
                      aw_knn_screen_item,          .panel_rows = config->value[ROWS],
                      .bf16 = config->value[BF16], .columns = config->value[COLUMNS]};
    /* A block's queries stay in the second-level cache, and its selectors in the scratch. */
    int64_t cached = aw_max(device->cache_bytes, 1 << 19) / 2 / (4 * aw_knn_screen_terms(&job));
    int64_t selectors = AW_CPU_SCRATCH_BYTES / 2 / (8 * aw_selector_room(job.search.k));
    int64_t most = aw_min(aw_min(aw_max(cached, 256), selectors), MOST_QUERIES);
    aw_knn_divide(&job, device->processors, aw_max(most, AW_KNN_COLUMN_GRAIN), AW_KNN_COLUMN_GRAIN);
    return job;
}

static double estimate(const aw_knn_job *job, int threads) {
    const aw_knn_search *search = &job->search;
    double lanes = job->simd->vector_bytes / 4.0, terms = (double)aw_knn_screen_terms(job);
    double vectors = ceil((double)search->base.dimension / lanes), k = search->k;
    double rows = (double)job->part_rows, panel = (double)job->panel_rows;
    double term_cycles = !job->bf16                              ? 0.55
                         : job->simd->pairs == AW_PAIRS_IN_RUNS  ? 0.12
                         : job->simd->pairs == AW_PAIRS_EMULATED ? 2
                                                                 : 0.6;
    if (job->bf16 && job->simd->pairs == AW_PAIRS_IN_RUNS)
        terms = fmax(terms, AW_PAIR_RUN);
    double products = rows / lanes * (terms * term_cycles + 2);
    /* Rounding widens the ball around a query, and more so where neighbours are relatively near. */
    double spacing = pow(fmin(k / rows, 1), 2 / (double)search->base.dimension);
    double widening = job->bf16 ? pow(1 + 0x1p-7 / spacing, fmin(terms, 32)) : 1;
    double hits = widening * k * (1 + log(fmax(rows / (k == 1 ? panel : k), 1)));
    double query = products + fmin(hits, rows) * (60 + 2 * vectors) + 100 + 6 * vectors;
    double calls = ceil(rows / panel) * ceil((double)job->block_queries / (double)job->columns);
    double item = (double)job->block_queries * query + rows * (25 + 5 * vectors) + 300 * calls;
    int64_t items = aw_ceil_div(search->queries.count, job->block_queries) * job->parts;
    double survey = 400 * (double)search->base.dimension;
    return 5 + (survey + (double)aw_ceil_div(items, threads) * item) / AW_KNN_CYCLES;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_spec *spec = aw_spec_of(problem);
    const aw_tensor_desc *base = aw_spec_tensor(spec, AW_KNN_BASE);
    const aw_simd *simd = aw_simd_for(device->target);
    if (!base->shape[0] || base->shape[1] > AW_KNN_SCREEN_DIMENSIONS)
        return AW_REFUSE("screening needs a row, and at most %d dimensions",
                         AW_KNN_SCREEN_DIMENSIONS);
    for (int bf16 = 0; bf16 <= (simd->multiply[AW_PRODUCT_PAIRS] != NULL); bf16++)
        for (int rows = 96; rows <= 384; rows *= 2)
            for (int columns = 32; columns <= 128; columns *= 2) {
                aw_config config = {{bf16, rows, columns}};
                aw_knn_job job = job_of(spec, device, &config);
                double liking = rows == 96 && columns == 64 ? 1 : 1.2;
                aw_offers_add(offers,
                              (aw_offer){config, liking * estimate(&job, device->processors)});
            }
    return AW_OK;
}

static aw_status enable_amx(aw_device *device, void *arguments) {
    (void)device;
    (void)arguments;
    return aw_os_enable_amx();
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_spec *spec = aw_spec_of(problem);
    aw_knn_job job = job_of(spec, device, config);
    aw_place frame =
        aw_program_workspace(program, (int64_t)sizeof(aw_knn_frame) +
                                          job.search.base.dimension * (int64_t)sizeof(float));
    aw_step step = {
        .task = aw_knn_survey, .tasks = 1, .arguments = &job, .argument_bytes = sizeof job};
    if (job.bf16 && job.simd->pairs == AW_PAIRS_IN_RUNS)
        step.prepare = enable_amx;
    aw_knn_bind(&step, &job.search, spec);
    aw_step_bind(&step, &job.frame, frame);
    AW_TRY(aw_program_add(program, &step));
    return aw_knn_add_job(program, spec, job, device->processors, aw_knn_screen_bytes(&job), frame);
}

const aw_solver aw_knn_cpu_screen_solver = {.name = "cpu_knn_screen",
                                            .revision = 1,
                                            .parameters = {"bf16", "rows", "columns"},
                                            .offer = offer,
                                            .build = build};
