/* GPU targets by name, and the library's kernels for them. Nothing here needs a GPU. */
#ifndef ANYWAVE_TARGET_H
#define ANYWAVE_TARGET_H

#include <anywave/device.h>

/* The known targets, such as "sm_90" and "gfx942"; NULL past the last. */
AW_API const char *aw_target_name(int32_t index);

/* Describes a typical card of a known target. AMD's ":feature" suffixes may follow the name. The
 * caller sets info->size. */
AW_API aw_status aw_target_describe(const char *target, aw_device_info *info);

/* It and its strings last until the visit returns. */
typedef struct aw_target_kernel {
    size_t size;
    const char *solver;  /* the first that uses it, or "trial" */
    const char *entry;   /* the function's name */
    const char *defines; /* which variant of it: "ELEMENT=1 ROWS=128" */
    const char *source;  /* a whole translation unit */
} aw_target_kernel;

/* A status other than AW_OK ends the walk, and becomes its result. */
typedef aw_status (*aw_target_kernel_fn)(void *context, const aw_target_kernel *kernel);

/* Visits, once each, every kernel that fast mode can choose on a target, and that of trials. */
AW_API aw_status aw_target_kernels(const char *target, aw_target_kernel_fn visit, void *context);

/* Gives the code object of the kernel being visited, from this machine's compiler. The code lasts
 * until the visit returns. */
AW_API aw_status aw_target_kernel_code(const aw_target_kernel *kernel, const void **code,
                                       size_t *bytes);

#endif
