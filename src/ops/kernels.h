/* The closed lists of all operators' GPU solvers, as one. */
#ifndef AW_OPS_KERNELS_H
#define AW_OPS_KERNELS_H

#include "plan/kernel_list.h"

/* Each kernel appears once. Leaves `list` empty on failure. */
aw_status aw_kernel_list_of(const aw_device_info *device, aw_kernel_list *list);

#endif
