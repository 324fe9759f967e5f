/* cpu_knn_direct: measures every row. With a few queries that is as fast as the base is read. */
#include "base/arithmetic.h"
#include "ops/knn/cpu/job.h"

#include <math.h>

enum { PANEL_ELEMENTS = 1 << 12, MOST_PANEL_ROWS = 256, MOST_QUERIES = 32 };

static void search_item(const aw_knn_job *job, aw_knn_item *item) {
    const aw_knn_search *search = &job->search;
    float distances[MOST_PANEL_ROWS];
    bool admitted[MOST_PANEL_ROWS];
    for (int64_t first = item->first_row; first < item->end_row; first += job->panel_rows) {
        int64_t count = aw_min(job->panel_rows, item->end_row - first);
        aw_rows panel = aw_knn_read(job->simd, &search->base, first, count, item->panel);
        for (int64_t r = 0; r < count; r++)
            admitted[r] = aw_knn_admits(search, first + r);
        for (int64_t q = 0; q < item->queries.count; q++) {
            job->simd->search->distances(search->metric, item->queries.at + q * item->queries.pitch,
                                         panel, distances);
            aw_selector *selector = &item->selectors[q];
            float sign = search->metric == AW_L2 ? 1 : -1;
            float limit = sign * aw_entry_value(selector->bound, search->metric != AW_L2);
            for (int64_t r = 0; r < count; r++)
                if (!(sign * distances[r] >= limit) && admitted[r])
                    aw_selector_offer(selector, aw_knn_entry(search->metric, distances[r],
                                                             (uint32_t)(first + r)));
        }
    }
}

static aw_knn_job job_of(const aw_spec *spec, const aw_device_info *device) {
    aw_knn_job job = {aw_knn_search_of(spec), aw_simd_for(device->target), search_item};
    int64_t dimension = job.search.base.dimension;
    int64_t query_bytes = 4 * dimension + 8 * aw_selector_room(job.search.k);
    job.panel_rows = aw_min(aw_ceil_div(PANEL_ELEMENTS, dimension), MOST_PANEL_ROWS);
    aw_knn_divide(&job, device->processors,
                  aw_min(aw_ceil_div(AW_CPU_SCRATCH_BYTES / 2, query_bytes), MOST_QUERIES), 1);
    return job;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    aw_knn_job job = job_of(aw_spec_of(problem), device);
    double vectors = ceil((double)job.search.base.dimension * 4 / job.simd->vector_bytes);
    double pair_cycles = 6 + vectors * (job.search.metric == AW_COSINE ? 2 : 1.2);
    double pairs = (double)job.search.base.count * (double)job.search.queries.count;
    aw_offers_add(offers, (aw_offer){.microseconds = 2 + pairs * pair_cycles / AW_KNN_CYCLES /
                                                             device->processors});
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)config;
    const aw_spec *spec = aw_spec_of(problem);
    return aw_knn_add_job(program, spec, job_of(spec, device), device->processors, 0,
                          (aw_place){AW_SLOT_NONE});
}

const aw_solver aw_knn_cpu_direct_solver = {
    .name = "cpu_knn_direct", .revision = 1, .offer = offer, .build = build};
