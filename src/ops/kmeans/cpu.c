/* cpu_kmeans: each task owns some clusters, and adds up their points in f64, in order. */
#include "base/arithmetic.h"
#include "ops/common/strided.h"
#include "ops/kmeans/kmeans.h"
#include "ops/knn/cpu/job.h"

enum { STRETCH = 1024, AHEAD = 8, STRIPE = 4096 };

typedef struct job {
    aw_kmeans_update update;
    const aw_simd *simd;
    int64_t task_clusters;
    double *sums; /* [clusters, dimension] */
} job;

/* Compilers make vectors of this loop. */
static void add_row(double *restrict sums, const float *restrict row, int64_t count) {
    for (int64_t at = 0; at < count; at++)
        sums[at] += row[at];
}

static void add_point(const job *all, int64_t point, float *scratch) {
    aw_knn_vectors stripe = all->update.points;
    int64_t cluster = all->update.assignments[point], dimension = stripe.dimension;
    all->update.counts[cluster]++;
    for (int64_t at = 0; at < dimension; at += STRIPE, stripe.at += STRIPE * stripe.step) {
        stripe.dimension = aw_min(STRIPE, dimension - at);
        add_row(all->sums + cluster * dimension + at,
                aw_knn_read(all->simd, &stripe, point, 1, scratch).at, stripe.dimension);
    }
}

static void prefetch_point(const aw_knn_vectors *points, int64_t point) {
    int64_t bytes = aw_min(points->dimension * points->step, 1024);
    for (int64_t at = 0; at < bytes; at += AW_LINE_BYTES)
        __builtin_prefetch(points->at + point * points->pitch + at);
}

static void write_mean(const job *all, int64_t cluster) {
    const aw_kmeans_update *update = &all->update;
    int64_t dimension = update->points.dimension, first = cluster * dimension;
    double divisor = (double)update->counts[cluster], square = 0;
    for (int64_t at = first; update->spherical && at < first + dimension; at++)
        square += all->sums[at] * all->sums[at];
    divisor = square > 0 ? sqrt(square) : divisor;
    for (int64_t at = first; at < first + dimension; at++)
        update->means[at] = divisor ? (float)(all->sums[at] / divisor) : update->centroids[at];
}

static void run_task(const void *arguments, int64_t task, void *scratch) {
    const job *all = arguments;
    const aw_kmeans_update *update = &all->update;
    int64_t first = task * all->task_clusters, dimension = update->points.dimension;
    int64_t clusters = aw_min(all->task_clusters, update->clusters - first);
    memset(all->sums + first * dimension, 0, (size_t)(clusters * dimension) * sizeof(double));
    memset(update->counts + first, 0, (size_t)clusters * sizeof *update->counts);
    for (int64_t begin = 0; begin < update->points.count; begin += STRETCH) {
        int64_t own[STRETCH], count = 0;
        for (int64_t point = begin; point < aw_min(begin + STRETCH, update->points.count);
             point++) {
            own[count] = point;
            count += (uint64_t)(update->assignments[point] - first) < (uint64_t)clusters;
        }
        for (int64_t i = -AHEAD; i < count; i++) {
            if (i + AHEAD < count)
                prefetch_point(&update->points, own[i + AHEAD]);
            if (i >= 0)
                add_point(all, own[i], scratch);
        }
    }
    for (int64_t cluster = first; cluster < first + clusters; cluster++)
        write_mean(all, cluster);
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    double elements = (double)aw_tensor_elements(&problem->operands[AW_KMEANS_POINTS].tensor);
    return aw_kmeans_offer(aw_spec_of(problem), device,
                           aw_cpu_pass_microseconds(elements, device->processors), offers);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)config;
    const aw_spec *spec = aw_spec_of(problem);
    AW_TRY(aw_kmeans_add_assignment(program, spec, device));
    job all = {.simd = aw_simd_for(device->target)};
    aw_step step = {.task = run_task, .arguments = &all, .argument_bytes = sizeof all};
    aw_kmeans_bind(&step, &all.update, spec);
    all.task_clusters = aw_ceil_div(all.update.clusters, device->processors);
    step.tasks = aw_ceil_div(all.update.clusters, all.task_clusters);
    int64_t sums = all.update.clusters * all.update.points.dimension;
    aw_step_bind(&step, &all.sums, aw_program_workspace(program, sums * (int64_t)sizeof(double)));
    return aw_program_add(program, &step);
}

const aw_solver aw_kmeans_cpu_solver = {
    .name = "cpu_kmeans", .revision = 1, .offer = offer, .build = build};
