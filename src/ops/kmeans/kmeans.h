/* A step of k-means as its solvers see it. */
#ifndef AW_OPS_KMEANS_KMEANS_H
#define AW_OPS_KMEANS_KMEANS_H

#include "ops/common/part.h"
#include "ops/kmeans/update_args.h"
#include "ops/knn/knn.h"

/* Offers the one configuration: the best search for the assignments, and then an update. */
aw_status aw_kmeans_offer(const aw_spec *spec, const aw_device_info *device,
                          double update_microseconds, aw_offers *offers);

aw_status aw_kmeans_add_assignment(aw_program *program, const aw_spec *spec,
                                   const aw_device_info *device);

/* Fills `update`, which lies in the step's arguments, and binds its operands. */
void aw_kmeans_bind(aw_step *step, aw_kmeans_update *update, const aw_spec *spec);

aw_expected aw_kmeans_reference(const aw_problem *problem, uint64_t seed, int output,
                                const int64_t *index);

extern const aw_solver aw_kmeans_cpu_solver, aw_kmeans_gpu_solver;

#endif
