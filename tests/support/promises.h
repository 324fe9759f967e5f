/* What solvers promise before anything runs. */
#ifndef AW_TESTS_PROMISES_H
#define AW_TESTS_PROMISES_H

#include "ops/kernels.h"

/* AW_INVALID unless every offer has a sound estimate, builds, and launches within the device's
 * limits; in fast mode, only kernels of `closed`, which may be NULL. `lean` says whether fast mode
 * has an offer without a workspace. AW_UNSUPPORTED if the problem is too large. */
aw_status check_promises(const aw_problem *problem, const aw_device_info *device,
                         const aw_kernel_list *closed, bool *lean);

#endif
