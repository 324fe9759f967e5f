#include "ops/kernels.h"

#include "base/memory.h"
#include "ops/index/kernels.h"
#include "ops/operators.h"
#include "plan/trial_data.h"
#include "runtime/compile.h"

#include <anywave/target.h>

#include <string.h>

static aw_status add_all(const aw_device_info *device, aw_kernel_list *list) {
    for (const aw_operator *const *op = aw_operators; *op; op++) {
        for (const aw_solver *const *solver = (*op)->solvers; *solver; solver++) {
            aw_listing listing = {list, *solver};
            if (!(*solver)->gpu || !(*solver)->kernels)
                continue;
            AW_TRY((*solver)->kernels(device, aw_kernel_list_visitor, &listing));
            if ((*op)->kernel) /* listed once, under the first solver */
                AW_TRY(aw_kernel_list_visitor(&listing, (*op)->kernel));
        }
    }
    return aw_index_solver.kernels(device, aw_kernel_list_visitor,
                                   &(aw_listing){list, &aw_index_solver});
}

aw_status aw_kernel_list_of(const aw_device_info *device, aw_kernel_list *list) {
    *list = (aw_kernel_list){0};
    aw_status status = add_all(device, list);
    if (status != AW_OK) {
        aw_host_free(list->kernel);
        *list = (aw_kernel_list){0};
    }
    return status;
}

/* What stands behind the kernel that a visitor is given. */
typedef struct visited_kernel {
    aw_target_kernel shown;
    const aw_device_info *device;
    const aw_kernel_spec *spec;
    aw_blob *code;
} visited_kernel;

aw_status aw_target_kernel_code(const aw_target_kernel *kernel, const void **code, size_t *bytes) {
    AW_REQUIRE(kernel);
    AW_REQUIRE(code);
    AW_REQUIRE(bytes);
    const visited_kernel *visited = (const visited_kernel *)kernel;
    if (!visited->code->bytes)
        AW_TRY(aw_kernel_compile_here(visited->device, visited->spec, visited->code));
    *code = visited->code->bytes;
    *bytes = visited->code->size;
    return AW_OK;
}

static aw_status show(const aw_listed_kernel *kernel, const aw_device_info *device,
                      aw_target_kernel_fn visit, void *context) {
    const aw_kernel_spec *spec = &kernel->spec;
    char defines[sizeof spec->defines] = "";
    aw_append(defines, sizeof defines, "%.*s", (int)strlen(spec->defines) - 1, spec->defines);
    aw_text source = {0};
    aw_blob code = {0};
    aw_status status = aw_kernel_source(spec, device->wave_size, &source);
    if (status == AW_OK) {
        aw_target_kernel shown = {sizeof shown, kernel->solver ? kernel->solver->name : "trial",
                                  spec->entry, defines, source.chars};
        status = visit(context, &(visited_kernel){shown, device, spec, &code}.shown);
    }
    aw_host_free(source.chars);
    aw_host_free(code.bytes);
    return status;
}

aw_status aw_target_kernels(const char *target, aw_target_kernel_fn visit, void *context) {
    AW_REQUIRE(visit);
    aw_device_info device = {.size = sizeof device};
    AW_TRY(aw_target_describe(target, &device));
    aw_kernel_list list;
    aw_kernel_spec trial = aw_trial_kernel();
    aw_status status = aw_kernel_list_of(&device, &list);
    if (status == AW_OK)
        status = aw_kernel_list_add(&list, NULL, &trial);
    for (int i = 0; i < list.count && status == AW_OK; i++)
        status = show(&list.kernel[i], &device, visit, context);
    aw_host_free(list.kernel);
    return status;
}
