/* A set of GPU kernels, in the order in which they were added. */
#ifndef AW_PLAN_KERNEL_LIST_H
#define AW_PLAN_KERNEL_LIST_H

#include "plan/solver.h"

typedef struct aw_listed_kernel {
    const aw_solver *solver; /* the first that uses it */
    aw_kernel_spec spec;
} aw_listed_kernel;

typedef struct aw_kernel_list {
    int count;
    aw_listed_kernel *kernel; /* from aw_host_new */
} aw_kernel_list;

bool aw_kernel_list_has(const aw_kernel_list *list, const aw_kernel_spec *spec);

/* These pass over a kernel that the list has. */
aw_status aw_kernel_list_add(aw_kernel_list *list, const aw_solver *solver,
                             const aw_kernel_spec *spec);
aw_status aw_kernel_list_add_program(aw_kernel_list *list, const aw_solver *solver,
                                     const aw_program *program, bool with_variants);

typedef struct aw_listing {
    aw_kernel_list *list;
    const aw_solver *solver;
} aw_listing;

/* An aw_kernel_visitor that adds to an aw_listing. */
aw_status aw_kernel_list_visitor(void *listing, const aw_kernel_spec *spec);

#endif
