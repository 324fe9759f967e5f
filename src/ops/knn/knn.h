/* Exact search as its solvers see it. */
#ifndef AW_OPS_KNN_KNN_H
#define AW_OPS_KNN_KNN_H

#include "ops/common/spec.h"
#include "ops/knn/search_args.h"

/* Indexed by aw_metric, and ended by NULL. */
extern const char *const aw_metric_names[];

extern const char *const aw_knn_operand_names[AW_KNN_OPERANDS];

/* Of rank 2, with a dimension, and of a type that search takes. */
aw_status aw_knn_check_form(const aw_tensor_desc *tensor, const char *name);
aw_status aw_knn_check_vectors(const aw_spec *spec, int operand);

/* Present, of that type and shape, and with its elements in order. */
aw_status aw_knn_check_dense(const aw_spec *spec, int operand, aw_dtype dtype, int rank,
                             const int64_t *shape);

/* These leave the addresses for aw_step_bind. */
aw_knn_vectors aw_knn_vectors_of(const aw_tensor_desc *tensor);
aw_knn_search aw_knn_search_of(const aw_spec *spec);

/* `search` lies in the step's arguments. It takes six bindings. */
void aw_knn_bind(aw_step *step, aw_knn_search *search, const aw_spec *spec);

/* The definition of a distance, one element at a time, between two vectors of a trial's data. */
float aw_knn_reference_distance(const aw_problem *problem, uint64_t seed, aw_metric metric,
                                int query_operand, int64_t query, int base_operand, int64_t row);

aw_expected aw_knn_reference(const aw_problem *problem, uint64_t seed, int output,
                             const int64_t *index);

extern const aw_solver aw_knn_cpu_direct_solver, aw_knn_cpu_screen_solver, aw_knn_gpu_direct_solver,
    aw_knn_gpu_screen_solver, aw_knn_hopper_screen_solver;

#endif
