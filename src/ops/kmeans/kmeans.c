/* A step of k-means: its checks, its assignment, and its public functions. */
#include "ops/kmeans/kmeans.h"

#include "ops/common/check.h"
#include "ops/operators.h"

enum {
    POINTS = AW_KMEANS_POINTS,
    CENTROIDS = AW_KMEANS_CENTROIDS,
    MEANS = AW_KMEANS_MEANS,
    COUNTS = AW_KMEANS_COUNTS,
    ASSIGNMENTS = AW_KMEANS_ASSIGNMENTS,
    DISTANCES = AW_KMEANS_DISTANCES
};

static const char *const operand_names[AW_KMEANS_OPERANDS] = {"points", "centroids",   "means",
                                                              "counts", "assignments", "distances"};

static const aw_field fields[] = {
    AW_FIELD(aw_kmeans_desc, metric, AW_FIELD_NAMED, AW_L2, aw_metric_names),
    {NULL},
};

static aw_status check(aw_spec *spec) {
    AW_TRY(aw_knn_check_vectors(spec, POINTS));
    AW_TRY(aw_knn_check_vectors(spec, CENTROIDS));
    const int64_t *points = aw_spec_tensor(spec, POINTS)->shape;
    const int64_t shape[] = {aw_spec_tensor(spec, CENTROIDS)->shape[0], points[1]};
    if (!shape[0] || !points[0])
        return AW_FAIL(AW_INVALID, "k-means needs at least one point and one centroid");
    AW_TRY(aw_knn_check_dense(spec, CENTROIDS, AW_F32, 2, shape));
    AW_TRY(aw_knn_check_dense(spec, MEANS, AW_F32, 2, shape));
    AW_TRY(aw_knn_check_dense(spec, COUNTS, AW_I64, 1, shape));
    AW_TRY(aw_knn_check_dense(spec, ASSIGNMENTS, AW_I64, 1, points));
    AW_TRY(aw_knn_check_dense(spec, DISTANCES, AW_F32, 1, points));
    for (int output = MEANS; output <= DISTANCES; output++)
        AW_TRY(aw_mark_output(spec, output));
    return AW_OK;
}

static aw_tensor_desc as_column(const aw_tensor_desc *list) {
    aw_tensor_desc column = *list;
    column.rank = 2;
    column.shape[1] = 1;
    return column;
}

/* Free the part's program even on failure. */
static aw_status solve_assignment(aw_part *part, const aw_spec *spec,
                                  const aw_device_info *device) {
    aw_tensor_desc distances = as_column(aw_spec_tensor(spec, DISTANCES));
    aw_tensor_desc ids = as_column(aw_spec_tensor(spec, ASSIGNMENTS));
    const aw_tensor_desc *tensors[] = {aw_spec_tensor(spec, CENTROIDS),
                                       aw_spec_tensor(spec, POINTS), &distances, &ids};
    aw_knn_desc knn = {sizeof knn, spec->desc.kmeans.metric};
    aw_problem *problem = NULL;
    AW_TRY(aw_knn_problem(&knn, tensors, AW_COUNT(tensors), &problem));
    return aw_part_solve(part, problem, device);
}

aw_status aw_kmeans_offer(const aw_spec *spec, const aw_device_info *device,
                          double update_microseconds, aw_offers *offers) {
    aw_part part = {0};
    aw_status status = solve_assignment(&part, spec, device);
    if (status == AW_OK)
        aw_offers_add(offers, (aw_offer){.microseconds = part.microseconds + update_microseconds});
    aw_program_free(&part.program);
    return status;
}

aw_status aw_kmeans_add_assignment(aw_program *program, const aw_spec *spec,
                                   const aw_device_info *device) {
    const aw_place operands[AW_KNN_OPERANDS] = {
        aw_spec_place(spec, CENTROIDS), aw_spec_place(spec, POINTS), aw_spec_place(spec, DISTANCES),
        aw_spec_place(spec, ASSIGNMENTS)};
    aw_part part = {0};
    aw_status status = solve_assignment(&part, spec, device);
    if (status == AW_OK)
        status = aw_part_add(program, &part, operands,
                             aw_program_workspace(program, aw_part_scratch_bytes(&part)));
    aw_program_free(&part.program);
    return status;
}

void aw_kmeans_bind(aw_step *step, aw_kmeans_update *update, const aw_spec *spec) {
    *update = (aw_kmeans_update){aw_knn_vectors_of(aw_spec_tensor(spec, POINTS)),
                                 .clusters = aw_spec_tensor(spec, CENTROIDS)->shape[0],
                                 .spherical = spec->desc.kmeans.metric != AW_L2};
    const void *holes[] = {&update->points.at, &update->centroids, &update->means, &update->counts,
                           &update->assignments};
    for (int i = 0; i < AW_COUNT(holes); i++)
        aw_step_bind(step, holes[i], aw_spec_place(spec, i));
}

static double operations(const aw_spec *spec) {
    return (double)aw_tensor_elements(aw_spec_tensor(spec, POINTS)) *
           (2 * (double)aw_spec_tensor(spec, CENTROIDS)->shape[0] + 1);
}

static double reference_operations(const aw_problem *problem) {
    return 64 * (double)aw_tensor_elements(&problem->operands[POINTS].tensor);
}

static double epsilon_of(const aw_problem *problem, int output) {
    (void)problem;
    return output == MEANS ? 0x1p-22 : 0;
}

static const aw_solver *const solvers[] = {&aw_kmeans_cpu_solver, &aw_kmeans_gpu_solver, NULL};

const aw_op aw_kmeans_op = {
    .base = {AW_OP_BASE, .name = "kmeans", .operand_count = AW_KMEANS_OPERANDS,
             .operand_names = operand_names, .solvers = solvers,
             .reference_of = aw_kmeans_reference, .reference_operations = reference_operations,
             .epsilon_of = epsilon_of},
    .desc_bytes = sizeof(aw_kmeans_desc),
    .fields = fields,
    .passes = aw_forward_only,
    .check = check,
    .operations = operations,
};

aw_status aw_kmeans_problem(const aw_kmeans_desc *kmeans, const aw_tensor_desc *const *tensors,
                            int32_t tensor_count, aw_problem **problem) {
    return aw_op_problem(&aw_kmeans_op, 0, kmeans, tensors, tensor_count, problem);
}

aw_status aw_kmeans_step(aw_stream *stream, const aw_kmeans_desc *kmeans,
                         const aw_tensor_desc *const *tensors, const void *const *operands,
                         int32_t operand_count) {
    return aw_op_call(&aw_kmeans_op, stream, 0, kmeans, tensors, operands, operand_count);
}
