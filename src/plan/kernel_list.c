#include "plan/kernel_list.h"

#include "base/memory.h"

#include <string.h>

bool aw_kernel_list_has(const aw_kernel_list *list, const aw_kernel_spec *spec) {
    for (int i = 0; i < list->count; i++) {
        const aw_kernel_spec *other = &list->kernel[i].spec;
        if (!strcmp(other->defines, spec->defines) && !strcmp(other->entry, spec->entry) &&
            !strcmp(other->file, spec->file))
            return true;
    }
    return false;
}

aw_status aw_kernel_list_add(aw_kernel_list *list, const aw_solver *solver,
                             const aw_kernel_spec *spec) {
    if (aw_kernel_list_has(list, spec))
        return AW_OK;
    aw_listed_kernel *all = aw_host_resize(list->kernel, (size_t)(list->count + 1) * sizeof *all);
    if (!all)
        return AW_OUT_OF_MEMORY;
    all[list->count++] = (aw_listed_kernel){solver, *spec};
    list->kernel = all;
    return AW_OK;
}

aw_status aw_kernel_list_visitor(void *listing, const aw_kernel_spec *spec) {
    const aw_listing *to = listing;
    return aw_kernel_list_add(to->list, to->solver, spec);
}

aw_status aw_kernel_list_add_program(aw_kernel_list *list, const aw_solver *solver,
                                     const aw_program *program, bool with_variants) {
    for (int i = 0; i < program->step_count; i++) {
        const aw_step *step = &program->steps[i];
        if (step->kernel.file)
            AW_TRY(aw_kernel_list_add(list, solver, &step->kernel));
        if (step->variants.visit && with_variants)
            AW_TRY(step->variants.visit(step->variants.dtype, aw_kernel_list_visitor,
                                        &(aw_listing){list, solver}));
    }
    return AW_OK;
}
