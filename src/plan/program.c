#include "plan/program.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "runtime/kernel.h"

#include <stdalign.h>
#include <string.h>

enum { RESERVATION_STEP = 256 };

void aw_step_bind_map(aw_step *step, const void *field, aw_place place,
                      const aw_tensor_map_desc *map) {
    size_t offset = (size_t)((const char *)field - (const char *)step->arguments);
    if (step->binding_count < AW_MAX_BINDINGS)
        step->bindings[step->binding_count] = (aw_binding){offset, place, *map};
    step->binding_count++;
}

void aw_step_bind(aw_step *step, const void *field, aw_place place) {
    aw_step_bind_map(step, field, place, &(aw_tensor_map_desc){0});
}

aw_status aw_program_add(aw_program *program, const aw_step *step) {
    if (step->binding_count > AW_MAX_BINDINGS || step->argument_bytes > AW_ARGUMENT_BYTES)
        return AW_FAIL(AW_UNSUPPORTED, "a step has too many arguments: %d addresses, %zu bytes",
                       step->binding_count, step->argument_bytes);
    int count = program->step_count;
    aw_step *steps = program->steps;
    if (!(count & (count - 1))) /* doubles at each power of two */
        steps = aw_host_resize(steps, (size_t)aw_max(2 * count, 1) * sizeof *steps);
    if (!steps)
        return AW_OUT_OF_MEMORY;
    program->steps = steps;
    void *arguments = aw_host_copy(step->arguments, step->argument_bytes);
    if (!arguments)
        return AW_OUT_OF_MEMORY;
    steps[program->step_count] = *step;
    steps[program->step_count++].arguments = arguments;
    return AW_OK;
}

static aw_place reserve(int slot, size_t *used, int64_t bytes) {
    aw_place place = {slot, (int64_t)*used};
    *used += (size_t)aw_round_up(bytes, RESERVATION_STEP);
    return place;
}

aw_place aw_program_workspace(aw_program *program, int64_t bytes) {
    return reserve(AW_SLOT_WORKSPACE, &program->workspace_bytes, bytes);
}

aw_place aw_program_packed(aw_program *program, int64_t bytes) {
    return reserve(AW_SLOT_PACKED, &program->packed_bytes, bytes);
}

void aw_program_free(aw_program *program) {
    for (int i = 0; i < program->step_count; i++)
        aw_host_free((void *)program->steps[i].arguments);
    aw_host_free(program->steps);
    *program = (aw_program){0};
}

aw_status aw_program_load(aw_program *program, aw_device *device) {
    AW_TRY(aw_device_start(device));
    for (aw_step *step = program->steps; step < program->steps + program->step_count; step++) {
        if (step->prepare)
            AW_TRY(step->prepare(device, (void *)step->arguments));
        if (!step->task && !step->call)
            AW_TRY(aw_kernel_load(device, &step->kernel, &step->function));
    }
    return AW_OK;
}

static aw_status run_step(const aw_step *step, bool may_start_early, aw_stream *stream,
                          const void *const *slots) {
    alignas(AW_ARGUMENT_ALIGNMENT) char arguments[AW_ARGUMENT_BYTES];
    aw_hole holes[AW_MAX_BINDINGS];
    memcpy(arguments, step->arguments, step->argument_bytes);
    for (int i = 0; i < step->binding_count; i++) {
        const aw_binding *binding = &step->bindings[i];
        holes[i] = (aw_hole){binding->field, slots[binding->place.slot], binding->place.offset,
                             .map = binding->map};
        AW_TRY(aw_hole_fill(&holes[i], stream->device, arguments));
    }
    aw_work work = {
        .kind = step->task   ? AW_WORK_TASKS
                : step->call ? AW_WORK_CALL
                             : AW_WORK_LAUNCH,
        .function = step->function,
        .task = step->task,
        .call = step->call,
        .shape = step->shape,
        .tasks = step->tasks,
        .arguments = arguments,
        .argument_bytes = step->argument_bytes,
        .holes = holes,
        .hole_count = step->binding_count,
    };
    work.shape.early_start &= may_start_early;
    return aw_stream_queue(stream, &work);
}

aw_status aw_program_run(const aw_program *program, aw_steps which, aw_stream *stream,
                         const void *const slots[AW_SLOTS]) {
    for (int i = 0; i < program->step_count; i++)
        if (which == AW_ALL_STEPS || program->steps[i].packs == (which == AW_PACKING_STEPS))
            AW_TRY(run_step(&program->steps[i], which != AW_PACKING_STEPS, stream, slots));
    return AW_OK;
}
