/* Modules, their functions, and launches. */
#include "engine/memory.h"
#include "standin/build.h"
#include "standin/core.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PARAMETERS = 64, PARAMETER_BYTES = 4096, UNASKED_SHARED_BYTES = 48 << 10 };

typedef struct module_object {
    sim_object object;
    sim_code *code;
} module_object;

typedef struct launch {
    sim_function *function;
    sim_launch_shape shape;
    size_t offsets[MOST_PARAMETERS];
    _Alignas(64) char parameters[PARAMETER_BYTES];
} launch;

static bool runs_on(const char *target, const sim_device *device) {
    if (device->vendor == SIM_AMD) /* code that names no feature runs with either setting */
        return !strcmp(target, device->target) ||
               (strlen(target) == strcspn(device->target, ":") &&
                !strncmp(target, device->target, strlen(target)));
    if (!strncmp(target, "gfx", 3))
        return false;
    char *suffix = NULL;
    long capability = strtol(strchr(target, '_') + 1, &suffix, 10);
    if (*suffix)
        return capability == device->capability;
    bool ptx = !strncmp(target, "compute_", 8);
    return capability <= device->capability && (ptx || capability / 10 == device->capability / 10);
}

int sim_module_load(sim_device *device, const void *image, void **module) {
    const sim_code *code = image;
    SIM_TRY(sim_check_no_capture("loading a module"));
    if (!code || strncmp(image, SIM_CODE_MAGIC, sizeof code->magic) != 0)
        return sim_refuse(SIM_INVALID_IMAGE, "the code is not from the simulator's compiler");
    if (!runs_on(code->target, device))
        return sim_refuse(SIM_NO_BINARY_FOR_GPU, "code for %s was loaded on %s", code->target,
                          device->target);
    size_t bytes = sizeof *code + strlen(code->source) + 1;
    module_object *m = sim_object_new("module", device, sizeof *m);
    m->code = memcpy(sim_zeroed(bytes), code, bytes);
    *module = m;
    return 0;
}

int sim_module_unload(void *module) {
    SIM_TRY(sim_object_check(module, "module", NULL));
    for (sim_function *f = sim_object_next("function", NULL), *next = NULL; f; f = next) {
        next = sim_object_next("function", f);
        if (f->module == module)
            sim_object_delete(f);
    }
    free(((module_object *)module)->code);
    sim_object_delete(module);
    return 0;
}

int sim_module_function(sim_device *device, void *module, const char *name, void **function) {
    SIM_TRY(sim_object_check(module, "module", device));
    SIM_TRY(sim_check_no_capture("loading a function"));
    char *log = NULL;
    const sim_kernel *kernel = sim_build(((module_object *)module)->code, name, &log);
    free(log);
    if (!kernel)
        return SIM_NOT_FOUND;
    sim_function *f = sim_object_new("function", device, sizeof *f);
    f->module = module;
    f->kernel = kernel;
    snprintf(f->name, sizeof f->name, "%s", name);
    /* The sanitizer's padding hides the true size, so only a plain run holds a kernel to it. */
    if (!sim_sanitized())
        f->static_shared_bytes = (int)(kernel->static_shared_end - kernel->static_shared);
    f->most_dynamic_shared_bytes =
        (device->vendor == SIM_AMD ? device->shared_bytes : UNASKED_SHARED_BYTES) -
        f->static_shared_bytes;
    *function = f;
    return 0;
}

static int check_shape(const sim_function *f, const sim_launch_shape *shape) {
    sim_xyz grid = shape->grid, block = shape->block;
    unsigned bound = (unsigned)f->kernel->launch_bound();
    if (!grid.x || !grid.y || !grid.z || grid.x >> 31 || grid.y >> 16 || grid.z >> 16)
        return sim_refuse(SIM_INVALID_VALUE, "%s has a grid of %u x %u x %u", f->name, grid.x,
                          grid.y, grid.z);
    if (block.y != 1 || block.z != 1)
        return sim_refuse(SIM_INVALID_VALUE, "only blocks along x are simulated");
    if (!block.x || block.x > (bound ? bound : SIM_MOST_THREADS))
        return sim_refuse(SIM_INVALID_VALUE, "%s has %u threads and a launch bound of %u", f->name,
                          block.x, bound);
    if ((long)shape->shared_bytes > f->most_dynamic_shared_bytes)
        return sim_refuse(SIM_INVALID_VALUE,
                          "%s asks for %u bytes of shared memory and may have %d", f->name,
                          shape->shared_bytes, f->most_dynamic_shared_bytes);
    return 0;
}

static int run_launch(void *data) {
    launch *l = data;
    const sim_function *f = l->function;
    void *parameters[MOST_PARAMETERS];
    SIM_TRY(sim_object_check(f, "function", NULL));
    for (int i = 0; i < f->kernel->parameter_count; i++)
        parameters[i] = l->parameters + l->offsets[i];
    const sim_grid grid = {f->name,
                           f->kernel,
                           parameters,
                           l->shape.grid,
                           l->shape.block.x,
                           l->shape.shared_bytes,
                           f->object.device->wave_size};
    return sim_grid_run(&grid) ? 0 : SIM_LAUNCH_FAILED;
}

int sim_launch(sim_device *device, void *stream, void *function, const sim_launch_shape *shape,
               void **parameters) {
    SIM_TRY(sim_object_check(function, "function", device));
    SIM_TRY(check_shape(function, shape));
    launch l = {function, *shape};
    const sim_kernel *kernel = l.function->kernel;
    size_t used = 0;
    for (int i = 0; i < kernel->parameter_count; i++) {
        size_t bytes = kernel->parameter_bytes[i];
        if (i == MOST_PARAMETERS || used + bytes > PARAMETER_BYTES || !parameters)
            return sim_refuse(SIM_INVALID_VALUE, "%s's parameters are missing or too large",
                              l.function->name);
        l.offsets[i] = used;
        memcpy(l.parameters + used, parameters[i], bytes);
        used += (bytes + 63) / 64 * 64;
    }
    return sim_enqueue(device, stream, run_launch, &l, offsetof(launch, parameters) + used);
}
