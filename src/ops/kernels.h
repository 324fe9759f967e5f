/* The closed lists of all operators' GPU solvers, as one. */
#ifndef AW_OPS_KERNELS_H
#define AW_OPS_KERNELS_H

#include "plan/solver.h"

typedef struct aw_listed_kernel {
    const aw_solver *solver; /* the first that uses it */
    aw_kernel_spec spec;
} aw_listed_kernel;

typedef struct aw_kernel_list {
    int count;
    aw_listed_kernel *kernel; /* from aw_host_new */
} aw_kernel_list;

/* Does nothing if the list has the kernel. */
aw_status aw_kernel_list_add(aw_kernel_list *list, const aw_solver *solver,
                             const aw_kernel_spec *spec);

/* Each kernel appears once. Leaves `list` empty on failure. */
aw_status aw_kernel_list_of(const aw_device_info *device, aw_kernel_list *list);

#endif
